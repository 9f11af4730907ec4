"""redzed, which takes distances, computes in float32 and has no gradients."""

import numpy as np
import redzed_tda

from pllay_ref.oracle import Unsupported

from . import glue


class Backend:
    dtype = np.float32

    def Rips(self, stage):
        def one(x):
            if np.isinf(x).any():
                raise Unsupported("masks")
            distances = x if stage.metric == "precomputed" else redzed_tda.pairwise_distances(x)
            return redzed_tda.rips(distances, stage.max_dim, stage.threshold)

        return glue.bars(one, 2, stage.essential)
