"""What the backends share: one sample at a time, and the policies for essential bars."""

import math

import numpy as np

from pllay_ref.oracle import Unsupported, per_sample


def samples(x, ndim):
    """The batch axes of `x`, and its samples of `ndim` axes. It takes arrays and tensors."""
    shape = tuple(x.shape[: len(x.shape) - ndim])
    return shape, [x[index] for index in np.ndindex(shape)]


def values(function, ndim, shape=()):
    """A candidate without gradients, from `function` of one sample, whose result has `shape`."""

    def candidate(x):
        batch, each = samples(x, ndim)
        return np.reshape([function(sample) for sample in each], (*batch, *shape)), None

    return candidate


def bars(function, ndim, essential):
    """A candidate without gradients. `function` lists the bars of one sample by dimension."""

    def dropped(sample):
        return [[bar for bar in own if bar[1] < np.inf] for own in function(sample)]

    if essential == "max":
        return NotImplemented
    return per_sample(dropped if essential == "drop" else function, ndim)


def intervals(padded, essential=True):
    """One padded diagram without its filling. Without `essential`, such bars are declined."""
    real = padded[padded[:, 0] < padded[:, 1]]
    if not essential and (real == np.inf).any():
        raise Unsupported("essential bars")
    return real


def finite(padded):
    """The finite bars of one padded diagram."""
    return intervals(padded[padded[:, 1] < np.inf])


def closed(padded, t):
    """Its bars, with the essential ones ending so late that their tents still rise at all `t`."""
    births, deaths = padded.T
    deaths = np.where(deaths < np.inf, deaths, 2 * t.max() - births)
    return intervals(np.column_stack([births, deaths]))


def losses(distance, stage):
    """`WassersteinLoss` without gradients, from the `distance` between two padded diagrams."""

    def candidate(x):
        batch = np.broadcast_shapes(x[0].shape[:-3], x[1].shape[:-3])
        a, b = (np.broadcast_to(side, (*batch, *side.shape[-3:])) for side in x)
        dims = stage.dims or range(a.shape[-3])
        y = [sum(distance(a[i][k], b[i][k]) ** stage.q for k in dims) for i in np.ndindex(batch)]
        return np.reshape(y, batch), None

    return candidate


def require_small(stage, x):
    """A library that lists every simplex of a Rips complex is not given more than a million."""
    if math.comb(len(x), stage.max_dim + 2) > 10**6:
        raise Unsupported("over 10⁶ simplices")


def neighbours(stage, points):
    """The DTM's mass as a number of neighbours, which these libraries need to be whole."""
    k = stage.m0 * len(points)
    if abs(k - round(k)) > 1e-12:
        raise Unsupported("m0 × n is not whole")
    return round(k)


def queries(stage):
    """The places at which a DTM is taken, and the shape of its result."""
    if hasattr(stage.at, "nodes"):
        return np.array(stage.at.nodes), stage.at.shape
    return np.array(stage.at), (len(stage.at),)
