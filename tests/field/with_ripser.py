"""ripser.py, which has no gradients and computes in float32."""

import numpy as np
from ripser import ripser

from . import glue


class Backend:
    dtype = np.float32

    def Rips(self, stage):
        def one(x):
            matrix = stage.metric == "precomputed"
            return ripser(x, stage.max_dim, stage.threshold, distance_matrix=matrix)["dgms"]

        return glue.bars(one, 2, stage.essential)
