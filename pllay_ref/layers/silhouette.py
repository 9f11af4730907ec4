"""The power-weighted silhouette of Chazal et al. 2014: a weighted mean of a diagram's tents."""

import math
from typing import Any

import numpy as np

from .._core.checks import cotangent, homology_dims, number
from .._core.jit import kernel
from .._core.limits import require_memory
from .._core.threads import map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..stage import Gradients, Pullback, Stage
from .landscape import read_samples


class Silhouette(Stage):
    r"""`Diagrams` to `(..., len(dims), len(t))`: the weighted mean of the bars' tents.

    It is $\sum_j w_j \Lambda_j(t) / \sum_j w_j$ with $w_j = (d_j - b_j)^\mathrm{power}$ (Chazal et
    al. 2014). Only finite bars count, and where there is none it is 0. It is unscaled, as a
    landscape is. Gradients flow through the weights too.

    An essential bar would have an infinite weight. To count such bars, as of a graph's cycles,
    close them at a value `top` beyond every bar:
    `Diagrams.from_padded(np.minimum(diagrams.padded(), top))`.

    Parameters
    ----------
    t : array of shape (samples,)
        The filtration values at which it is sampled.
    power : float
        At 0 all bars weigh the same. As it grows, the longest bar takes over.
    dims : tuple of int
        The homology dimensions, in the order of the output.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Silhouette
    >>> diagrams = Diagrams.from_intervals([[(0, 2), (0, 6)]])
    >>> Silhouette([1, 3], dims=(0,))(diagrams).round(6).tolist()
    [[1.0, 2.25]]
    """

    takes = Diagrams

    def __init__(self, t: Any, power: float = 1, dims: Any = (0, 1)) -> None:
        self.t = read_samples(t)
        self.power = number(power, "power", "[0, inf)")
        self.dims = homology_dims(dims)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams = read_diagrams(x, self.dims)
        bars, t, power = diagrams.bars, self.t.copy(), self.power
        shape = (*diagrams.shape, len(self.dims), len(t))
        require_memory(
            24 * math.prod(shape), f"silhouettes of shape {shape}", "lower len(t) or the batch"
        )
        spans = diagrams.spans(self.dims).reshape(-1, 2)
        shares, y = np.zeros(len(bars)), np.zeros((len(spans), len(t)))
        map_chunks(
            lambda a, b: _mean_tents(bars, spans[a:b], t, power, shares, y[a:b]),
            len(spans),
            seconds=len(bars) * (3e-8 + 3e-10 * len(t)),
        )

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, shape).reshape(y.shape)
            gradient = _slopes(bars, spans, t, power, shares, y, dy)
            return Gradients(np.nan_to_num(gradient), {})  # a subnormal length can overflow it

        return y.reshape(shape).copy(), pullback


@kernel
def _mean_tents(bars: Array, spans: Index, t: Array, power: float, shares: Array, y: Array) -> None:
    """Fill `y[s]` with the silhouette of the rows `spans[s]` of `bars`. Both outputs start at 0.

    `shares[row]` becomes the bar's weight over its diagram's total, and stays 0 for a bar that is
    essential or has no length.
    """
    for s in range(len(spans)):
        longest = total = 0.0
        for row in range(spans[s, 0], spans[s, 1]):
            if bars[row, 1] < np.inf:
                longest = max(longest, bars[row, 1] - bars[row, 0])
        for row in range(spans[s, 0], spans[s, 1]):
            if bars[row, 0] < bars[row, 1] < np.inf:
                # Relative lengths keep the weights in range at any scale and power.
                shares[row] = ((bars[row, 1] - bars[row, 0]) / longest) ** power
                total += shares[row]
        for row in range(spans[s, 0], spans[s, 1]):
            if shares[row] > 0:
                shares[row] /= total
                birth, death, share = bars[row, 0], bars[row, 1], shares[row]
                for i in range(len(t)):
                    y[s, i] += share * max(0.0, min(t[i] - birth, death - t[i]))


@kernel
def _slopes(
    bars: Array, spans: Index, t: Array, power: float, shares: Array, y: Array, dy: Array
) -> Array:
    """The gradient of the bars, from the `shares` and `y` of `_mean_tents`.

    An end moves its bar's tent, and also its weight. By the quotient rule, a longer bar pulls the
    mean toward its own tent at the rate `power * share * (tent - y) / length`.
    """
    gradient = np.zeros(bars.shape)
    for s in range(len(spans)):
        for row in range(spans[s, 0], spans[s, 1]):
            if shares[row] > 0:
                birth, death = bars[row, 0], bars[row, 1]
                d_birth = d_death = pull = 0.0
                for i in range(len(t)):
                    rising, falling = t[i] - birth, death - t[i]
                    tent = max(0.0, min(rising, falling))
                    pull += dy[s, i] * (tent - y[s, i])
                    if tent > 0 and falling < rising:
                        d_death += dy[s, i]
                    elif tent > 0:  # the apex counts as rising
                        d_birth -= dy[s, i]
                d_length = power * shares[row] * pull / (death - birth)
                gradient[row, 0] = shares[row] * d_birth - d_length
                gradient[row, 1] = shares[row] * d_death + d_length
    return gradient
