"""CubicalRipser, through its own PyTorch function."""

import cripser
import torch

from . import glue_torch


class Backend:
    def Cubical(self, stage):
        def one(x):
            table = cripser.compute_ph_torch(x, filtration=stage.construction, maxdim=stage.max_dim)
            bars = torch.where(table[:, 1:3] > 1e308, torch.inf, table[:, 1:3])
            kept = bars[:, 1].isfinite() | (stage.essential == "keep")
            return [bars[kept & (table[:, 0] == k)] for k in range(stage.max_dim + 1)]

        if stage.essential == "max":
            return NotImplemented
        return glue_torch.bars(one, stage.ndim, stage.max_dim + 1)
