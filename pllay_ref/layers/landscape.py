"""Persistence landscapes, Eq. (2): the k-th largest tent at each sample `t`."""

import math
from typing import Any

import numpy as np

from .._core.checks import cotangent, finite_array, frozen, homology_dims, integer
from .._core.jit import kernel
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..resources import map_chunks, require_memory
from ..stage import Gradients, Pullback, Stage


def read_samples(t: Any) -> Array:
    """The points at which a function of the filtration value is sampled, read-only."""
    samples = finite_array(t, "t")
    if samples.ndim != 1 or not samples.size:
        raise ValueError(
            f"t has shape {samples.shape}: give one or more numbers, as np.linspace does"
        )
    return frozen(samples)


class Landscape(Stage):
    """`Diagrams` to `(..., len(dims), k_max, len(t))`: unscaled, and exact at each `t`."""

    takes = Diagrams

    def __init__(self, t: Any, k_max: int, dims: Any = (0, 1)) -> None:
        self.t = read_samples(t)
        self.k_max = integer(k_max, "k_max")
        self.dims = homology_dims(dims)

    @classmethod
    def fit(
        cls, diagrams: Diagrams, k_max: int = 5, samples: int = 100, dims: Any = None
    ) -> "Landscape":
        """Samples spread evenly from the first birth to the last finite end of training diagrams.

        They reach a quarter of that range beyond the last birth of an essential bar.
        By default `dims` is 0 and 1, as far as they were computed.
        """
        if dims is None:
            dims = range(min(read_diagrams(diagrams, ()).max_dim, 1) + 1)
        dims = homology_dims(dims)
        bars = read_diagrams(diagrams, dims).bars[np.isin(diagrams.dim, dims)]
        ends = bars[np.isfinite(bars)]
        if not ends.size or ends.min() == ends.max():
            raise ValueError(
                f"diagrams span no range in dimensions {dims}: fit on samples with finite bars"
            )
        low, high = ends.min(), ends.max()
        # An essential bar's ramp is 0 up to its birth, so some samples must lie beyond that.
        high = max(high, bars[np.isinf(bars[:, 1]), 0].max(initial=low) + (high - low) / 4)
        return cls(np.linspace(low, high, integer(samples, "samples", 3)), k_max, dims)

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
        ends = np.empty(levels.shape, np.int64)
        map_chunks(
            lambda a, b: _top_tents(bars, spans[a:b], t, places, levels[a:b], ends[a:b]),
            len(spans),
            seconds=3e-8 * len(bars) + 2e-9 * size,
        )

        def pullback(dy: Any) -> Gradients:
            return Gradients(_slopes(ends.ravel(), cotangent(dy, shape).ravel(), len(bars)), {})

        return levels.reshape(shape), pullback


@kernel
def _top_tents(
    bars: Array, spans: Index, t: Array, places: Index, levels: Array, ends: Index
) -> None:
    """Insert each tent among the highest so far. `t` ascends, and `t[i]` is column `places[i]`.

    `ends` gets the flat index in `bars` of the birth or death on which each level depends.
    """
    last = levels.shape[1] - 1
    ends.fill(-1)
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


@kernel
def _slopes(ends: Index, dy: Array, rows: int) -> Array:
    """A level falls as its bar's birth grows, and rises with its death."""
    gradient = np.zeros(2 * rows)
    for i in range(len(ends)):
        if ends[i] >= 0:
            gradient[ends[i]] += dy[i] if ends[i] & 1 else -dy[i]
    return gradient.reshape(rows, 2)
