"""Maxout over channels (Goodfellow et al. 2013), as the branches of Hofer's network use it."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent, integer
from .._core.jit import outer_kernel
from .._core.ragged import ragged
from .._core.types import Array, Index, Seed
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from .layers import glorot


class Maxout(Stage):
    """`(..., channels, n)` to `(..., n)`: the largest of `filters` affine mixes of the channels.

    `weight` is `(filters, channels)`, and `bias` is `(filters,)`. Of equal mixes, the first counts.

    Parameters
    ----------
    channels, filters : int
        The numbers of channels in the input, and of mixes.
    rng : int or numpy.random.Generator, optional
        Seeds the first parameters.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> layer = nn.Maxout(2, 2)
    >>> layer.params["weight"] = [[1, 0], [0, 1]]
    >>> layer([[1, 5], [3, 2]]).tolist()
    [3.0, 5.0]
    """

    def __init__(self, channels: int, filters: int, rng: Seed = None) -> None:
        self.channels = integer(channels, "channels")
        self.filters = integer(filters, "filters")
        weight = glorot((self.filters, self.channels), self.filters + self.channels, rng)
        self.params = Parameters({"weight": weight, "bias": np.zeros(self.filters)})

    @ragged
    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch, params = Batch.read(x, 2, "x"), snapshot(self)
        n = batch.given[-1] if isinstance(batch.given, tuple) else batch.shapes[:, 1].max(initial=0)
        rows, shape = batch.stacked((self.channels, n)), (*batch.shape, n)
        y, winners = _largest(params["weight"] @ rows, params["bias"])

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, shape).reshape(y.shape)
            d_rows, d_weight, d_bias = _slopes(rows, params["weight"], winners, dy)
            return Gradients(batch.restore(d_rows), {"weight": d_weight, "bias": d_bias})

        return y.reshape(shape), pullback


@outer_kernel
def _largest(mixes: Array, bias: Array) -> tuple[Array, Index]:
    """The largest of `mixes + bias` over the filters, and the first filter that attains it."""
    samples, filters, n = mixes.shape
    y, winners = np.full((samples, n), -np.inf), np.zeros((samples, n), np.int64)
    for s in range(samples):
        for f in range(filters):
            for i in range(n):
                value = mixes[s, f, i] + bias[f]
                winners[s, i] = f if value > y[s, i] else winners[s, i]
                y[s, i] = max(y[s, i], value)
    return y, winners


@outer_kernel
def _slopes(rows: Array, weight: Array, winners: Index, dy: Array) -> tuple[Array, Array, Array]:
    """The gradients of the input, `weight` and `bias`. Only the filter `winners[s, i]` has any."""
    d_rows, d_weight, d_bias = np.empty(rows.shape), np.zeros(weight.shape), np.zeros(len(weight))
    for s in range(len(rows)):
        for i in range(rows.shape[2]):
            f = winners[s, i]
            d_bias[f] += dy[s, i]
            for c in range(rows.shape[1]):
                d_rows[s, c, i] = dy[s, i] * weight[f, c]
                d_weight[f, c] += dy[s, i] * rows[s, c, i]
    return d_rows, d_weight, d_bias
