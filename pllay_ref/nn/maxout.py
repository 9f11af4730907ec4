"""Maxout over channels (Goodfellow et al. 2013), as the branches of Hofer's network use it."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent, integer
from .._core.types import Seed
from .._nested.ragged import is_ragged, one_at_a_time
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

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch, params = Batch.read(x, 2, "x"), snapshot(self)
        n = batch.given[-1] if isinstance(batch.given, tuple) else batch.shapes[:, 1].max(initial=0)
        rows, shape = batch.stacked((self.channels, n)), (*batch.shape, n)
        mixes = params["weight"] @ rows + params["bias"][:, None]
        wins = mixes.argmax(axis=1, keepdims=True) == np.arange(self.filters)[:, None]

        def pullback(dy: Any) -> Gradients:
            d_mixes = wins * cotangent(dy, shape).reshape(len(rows), 1, n)
            grads = {"weight": (d_mixes @ rows.mT).sum(axis=0), "bias": d_mixes.sum(axis=(0, 2))}
            return Gradients(batch.restore(params["weight"].T @ d_mixes), grads)

        return mixes.max(axis=1).reshape(shape), pullback
