"""Persistence landscapes, Eq. (2): the k-th largest tent at each sample `t`."""

import math
from typing import Any

import numpy as np

from .._core.checks import cotangent, finite_array, frozen, homology_dims, integer
from .._core.jit import in_place
from .._core.limits import require_memory
from .._core.threads import map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..stage import Gradients, Pullback, Stage
from .fitting import fitted_dims, samples_among_bars


def read_samples(t: Any) -> Array:
    """The points at which a function of the filtration value is sampled, read-only."""
    samples = finite_array(t, "t")
    if samples.ndim != 1 or not samples.size:
        raise ValueError(
            f"t has shape {samples.shape}: give one or more numbers, as np.linspace does"
        )
    return frozen(samples)


class Landscape(Stage):
    r"""`Diagrams` to `(..., len(dims), k_max, len(t))`: the persistence landscapes of Eq. (2).

    A bar $(b, d)$ carries the tent $\Lambda(t) = \max(0, \min(t - b, d - t))$, and the level
    $\lambda_k(t)$ is the $k$-th highest tent at $t$. The values are exact and unscaled: the bar
    (0, 2) peaks at 1. An essential bar's tent is the ramp $\max(0, t - b)$. Levels beyond the
    number of bars are 0. `Landscape.fit` chooses `t` from training diagrams.

    Parameters
    ----------
    t : array of shape (samples,)
        The filtration values at which the levels are sampled, in any order and spacing.
    k_max : int
        The number of levels.
    dims : tuple of int
        The homology dimensions, in the order of the output.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Landscape
    >>> diagrams = Diagrams.from_intervals([[(0, 4), (1, 3)]])
    >>> Landscape([1, 2, 3], k_max=2, dims=(0,))(diagrams).tolist()
    [[[1.0, 2.0, 1.0], [0.0, 1.0, 0.0]]]
    """

    takes = Diagrams

    def __init__(self, t: Any, k_max: int, dims: Any = (0, 1)) -> None:
        self.t = read_samples(t)
        self.k_max = integer(k_max, "k_max")
        self.dims = homology_dims(dims)

    @classmethod
    def fit(
        cls, diagrams: Diagrams, k_max: int = 5, samples: int = 100, dims: Any = None
    ) -> "Landscape":
        """A landscape whose samples `t` lie where the bars of training diagrams are.

        Each dimension draws an equal share of the samples to the range of its own bars, so `t` is
        not evenly spaced. It reaches past the births of essential bars. It follows a rare class
        up to 100 times as far out as the other samples, and a larger minority farther still.

        Parameters
        ----------
        diagrams : Diagrams
            The training diagrams.
        k_max : int
            The number of levels.
        samples : int
            The length of `t`.
        dims : tuple of int, optional
            The homology dimensions. By default, all that were computed.

        Examples
        --------
        >>> from pllay_ref import Diagrams, Landscape
        >>> diagrams = Diagrams.from_intervals([[(0, 8)], [(10, 11)]])
        >>> Landscape.fit(diagrams, samples=4).t.round(6).tolist()
        [2.0, 6.0, 10.25, 10.75]
        """
        dims = fitted_dims(diagrams, dims)
        return cls(samples_among_bars(diagrams, dims, integer(samples, "samples", 3)), k_max, dims)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The shape of one sample's landscapes."""
        return len(self.dims), self.k_max, len(self.t)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams = read_diagrams(x, self.dims)
        bars, shape = diagrams.bars, (*diagrams.shape, *self.shape)
        size = math.prod(shape)
        require_memory(
            16 * size, f"landscapes of shape {shape}", "lower k_max, len(t) or the batch"
        )
        spans = diagrams.spans(self.dims).reshape(-1, 2)
        places = np.argsort(self.t)
        t = self.t[places]
        levels = np.zeros((len(spans), *self.shape[1:]))
        ends = np.full(levels.shape, -1)
        map_chunks(
            lambda a, b: _top_tents(bars, spans[a:b], t, places, levels[a:b], ends[a:b]),
            len(spans),
            seconds=3e-8 * len(bars) + 2e-9 * size,
        )

        def pullback(dy: Any) -> Gradients:
            gradient = np.zeros(bars.shape)
            _add_slopes(ends.ravel(), cotangent(dy, shape).ravel(), gradient.ravel())
            return Gradients(gradient, {})

        return levels.reshape(shape), pullback


@in_place
def _top_tents(
    bars: Array, spans: Index, t: Array, places: Index, levels: Array, ends: Index
) -> None:
    """Eq. (2) by insertion: each bar's tent is sorted in among the highest ones so far.

    `spans[s]` are the rows of diagram `s` in `bars`. `t` ascends, and `t[i]` belongs in the column
    `places[i]` of the output. After each bar, `levels[s, :, column]` holds the highest tents of the
    bars so far in descending order, and then zeros. `ends` holds, for each level, the index in
    `bars.ravel()` of the birth or death on which it depends, or -1 for a level of 0.

    Two things are skipped. A tent is 0 outside its bar, so only the samples inside are visited.
    After `n` bars at most `n` levels are not 0, so the next tent can start at level `n`.
    """
    last = levels.shape[1] - 1
    for s in range(len(spans)):
        first = 0  # the first sample after the birth; it moves little, as births ascend
        for row in range(spans[s, 0], spans[s, 1]):
            birth, death = bars[row, 0], bars[row, 1]
            while first > 0 and t[first - 1] > birth:
                first -= 1
            while first < len(t) and t[first] <= birth:
                first += 1
            for i in range(first, len(t)):
                if t[i] >= death:
                    break
                rising, falling = t[i] - birth, death - t[i]
                tent, column = min(rising, falling), places[i]
                k = min(last, row - spans[s, 0])
                if tent > levels[s, k, column]:
                    while k > 0 and tent > levels[s, k - 1, column]:  # of equals, the earlier row
                        levels[s, k, column] = levels[s, k - 1, column]
                        ends[s, k, column] = ends[s, k - 1, column]
                        k -= 1
                    levels[s, k, column] = tent
                    ends[s, k, column] = 2 * row + (falling < rising)  # the apex counts as rising


@in_place
def _add_slopes(ends: Index, dy: Array, gradient: Array) -> None:
    """The gradient of the flat bars, where births have the even indices, and deaths the odd ones.

    A level is `t - birth` or `death - t` of the end named in `ends`.
    """
    for i in range(len(ends)):
        if ends[i] >= 0:
            gradient[ends[i]] += dy[i] if ends[i] & 1 else -dy[i]
