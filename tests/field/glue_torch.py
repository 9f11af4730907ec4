"""What the backends with PyTorch's gradients share."""

import numpy as np
import torch

from pllay_ref.frameworks.torch import candidate, pad_bars

from . import glue


def bars(function, ndim, dims):
    """A candidate from `function`, which lists one sample's bars by dimension."""

    def padded(x):
        batch, each = glue.samples(x, ndim)
        y = pad_bars([function(sample)[:dims] for sample in each], dims)
        return y.reshape((*batch, *y.shape[1:]))

    return candidate(padded)


def losses(distance, stage):
    """`WassersteinLoss`, from the `distance` between two diagrams of finite bars."""

    def function(x):
        batch = np.broadcast_shapes(x[0].shape[:-3], x[1].shape[:-3])
        sides = [side.expand((*batch, *side.shape[-3:])) for side in x]
        y = torch.zeros(batch, dtype=x[0].dtype)
        for i in np.ndindex(batch):
            for k in stage.dims or range(x[0].shape[-3]):
                y[i] += (
                    distance(*(glue.intervals(s[i][k], essential=False) for s in sides)) ** stage.q
                )
        return y

    return candidate(function)
