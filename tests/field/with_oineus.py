"""oineus's differentiable diagrams, on PyTorch's tensors. They hold the finite bars alone."""

import numpy as np
from oineus import diff

from pllay_ref.oracle import Unsupported

from . import glue, glue_torch


def _diagrams(stage, filtration, ndim):
    def one(x):
        diagrams = diff.persistence_diagram(filtration(x))
        found = [diagrams[k] for k in range(stage.max_dim + 1) if k in diagrams]
        return [bars[bars[:, 1] != np.inf] for bars in found]

    if stage.essential != "drop":
        return NotImplemented
    return glue_torch.bars(one, ndim, stage.max_dim + 1)


class Backend:
    def Cubical(self, stage):
        values_on = {"T": "cells", "V": "vertices"}[stage.construction]
        return _diagrams(stage, lambda x: diff.cube_filtration(x, values_on=values_on), stage.ndim)

    def Rips(self, stage):
        matrix = stage.metric == "precomputed"

        def filtration(x):
            glue.require_small(stage, x)
            if not matrix and x.shape[1] > 5:
                raise Unsupported("over 5 coordinates")
            # By default, 1e-6 is added to each squared length. This only keeps a root from 0.
            eps = np.finfo(float).tiny
            return diff.vr_filtration(x, matrix, stage.max_dim + 1, stage.threshold, eps)

        return _diagrams(stage, filtration, 2)
