"""torch-topological, whose Rips persistence is giotto-ph's, in float32."""

from types import SimpleNamespace

import gudhi
import numpy as np
from torch_topological import nn

from pllay_ref.oracle import Unsupported

from . import glue_torch


def adapt():
    """GUDHI 3.13 refuses the tensors that this version hands it. They become lists, unchanged."""

    def cubical(dimensions, top_dimensional_cells):
        cells = top_dimensional_cells.tolist()
        return gudhi.CubicalComplex(dimensions=list(dimensions), top_dimensional_cells=cells)

    nn.cubical_complex.gudhi = SimpleNamespace(CubicalComplex=cubical)


class Backend:
    dtype = np.float32

    def __init__(self):
        adapt()

    def Cubical(self, stage):
        def one(x):
            if x.isinf().any():
                raise Unsupported("masks")
            return [found.diagram for found in nn.CubicalComplex(dim=stage.ndim)(x)]

        if (stage.construction, stage.essential) != ("T", "max"):
            return NotImplemented
        return glue_torch.bars(one, stage.ndim, stage.max_dim + 1)

    def Rips(self, stage):
        keep, matrix = stage.essential == "keep", stage.metric == "precomputed"
        rips = nn.VietorisRipsComplex(stage.max_dim, 2, stage.threshold, keep)

        def one(x):
            return [found.diagram for found in rips(x, treat_as_distances=matrix)]

        if stage.essential == "max":
            return NotImplemented
        return glue_torch.bars(one, 2, stage.max_dim + 1)

    def WassersteinLoss(self, stage):
        def distance(a, b):
            sides = ([nn.PersistenceInformation([], bars, 0)] for bars in (a, b))
            return nn.WassersteinDistance(stage.ground, stage.q)(*sides)

        return glue_torch.losses(distance, stage)
