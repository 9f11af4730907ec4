"""Summaries of a diagram's bars, after Ali et al. 2023 (arXiv:2212.09703)."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import cotangent, finite_array, frozen, homology_dims, integer
from .._core.limits import require_memory
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..stage import Gradients, Pullback, Stage
from .selection import selected, slots

# Some columns of the output, and the map from their cotangent to the gradient of their values.
_Columns: TypeAlias = tuple[Array, Callable[[Array], Array]]

# Each kind of value, and its derivative in its bar's birth and death.
SLOPES = {
    "birth": (1, 0),
    "death": (0, 1),
    "midpoint": (0.5, 0.5),
    "length": (-1, 1),
    "essential birth": (1, 0),
}
_ROUNDING = 1e-14  # a spread this far below the values' size is taken for 0


class BarStatistics(Stage):
    r"""`Diagrams` to `(..., len(dims), len(names))`: summaries of each dimension's bars.

    They see what the top levels of a landscape hide: short bars beneath long ones. In order:

    1. The number of finite bars, and that of essential ones.
    2. The mean, the standard deviation and the `quantiles` of the finite bars' births, deaths,
       midpoints and lengths, and of the essential bars' births. With no such bar, all are 0.
    3. The total finite length $L$, and the entropy $-\sum_i (\ell_i / L) \log (\ell_i / L)$.
    4. The finite lengths from the longest down, filled up with zeros, and averaged over the ranks
       1, 2, 3 to 4, 5 to 8, and so on.

    The first two groups jump when a bar appears, however short, so no stability theorem holds for
    them. Counts, and a deviation of 0, have gradient 0. Of equal values, the earlier row is the
    smaller. The columns have different units: put `Flatten(2)` and `nn.Ranks` after them.

    Parameters
    ----------
    dims : tuple of int
        The homology dimensions, in the order of the output.
    quantiles : sequence of float
        Shares from 0 to 1. They are interpolated as in `np.quantile`.
    groups : int
        The number of groups of ranks. Together they hold the `2 ** (groups - 1)` longest bars.

    Examples
    --------
    >>> from pllay_ref import BarStatistics, Diagrams
    >>> stage = BarStatistics(dims=(0,))
    >>> row = stage(Diagrams.from_intervals([[(0, float("inf")), (1, 5), (2, 4)]]))[0]
    >>> summary = dict(zip(stage.names, row.tolist()))
    >>> summary["finite bars"], summary["mean length"], summary["birth at 0.5"]
    (2.0, 3.0, 1.5)
    """

    takes = Diagrams

    def __init__(
        self,
        dims: Any = (0, 1),
        quantiles: Any = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1),
        groups: int = 10,
    ) -> None:
        self.dims = homology_dims(dims)
        self.quantiles = frozen(finite_array(quantiles, "quantiles"))
        if self.quantiles.ndim != 1 or ((self.quantiles < 0) | (self.quantiles > 1)).any():
            raise ValueError(f"quantiles must be a list of shares from 0 to 1, not {quantiles!r}")
        self.groups = integer(groups, "groups", least=0)
        if self.groups > 40:
            raise ValueError(f"groups is {groups}: 40 of them hold more bars than memory does")

    @property
    def names(self) -> list[str]:
        """What each column of the output holds."""
        names = ["finite bars", "essential bars"]
        for kind in SLOPES:
            names += [f"mean {kind}", f"deviation of {kind}"]
            names += [f"{kind} at {share:g}" for share in self.quantiles]
        ranks = [f"lengths {2**g // 2 + 1} to {2**g}" for g in range(self.groups)]
        return [*names, "total length", "entropy", *ranks]

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams = read_diagrams(x, self.dims)
        bars, shape = diagrams.bars, (*diagrams.shape, len(self.dims), len(self.names))
        size = 64 * math.prod(shape) + 300 * len(bars)
        require_memory(size, f"statistics of {len(bars)} bars", "pass fewer samples")
        finite, essential = (_Bars(diagrams, self.dims, kind) for kind in ("finite", "essential"))
        births, deaths = bars[finite.rows].T
        with np.errstate(over="ignore", invalid="ignore"):
            values = {
                "birth": finite.ascending(births),
                "death": finite.ascending(deaths),
                "midpoint": finite.ascending(births / 2 + deaths / 2),
                "length": finite.ascending(deaths - births),
                "essential birth": essential.ascending(bars[essential.rows, 0]),
            }
            blocks = []
            for kind, own in values.items():
                blocks += [(kind, own.moments()), (kind, own.quantiles(self.quantiles))]
            lengths = values["length"]
            blocks += [("length", lengths.entropy()), ("length", lengths.by_rank(self.groups))]
        columns = [finite.counts[:, None], essential.counts[:, None], *(b[0] for _, b in blocks)]
        y, cuts = np.hstack(columns), np.cumsum([part.shape[1] for part in columns[:-1]])
        if not np.isfinite(y).all():
            raise ValueError("a sum of the bars overflows float64: use a larger unit of length")

        def pullback(dy: Any) -> Gradients:
            parts = np.split(cotangent(dy, shape).reshape(-1, shape[-1]), cuts, axis=1)
            d_bars = np.zeros(bars.shape)
            for (kind, (_, back)), part in zip(blocks, parts[2:], strict=True):
                d_bars[values[kind].rows] += np.outer(back(part), SLOPES[kind])
            return Gradients(d_bars, {})

        return y.reshape(shape), pullback


class _Bars:
    """The `rows` of one kind of bars. A bar's `owner` numbers its sample and dimension."""

    def __init__(self, diagrams: Diagrams, dims: tuple[int, ...], kind: str) -> None:
        rows = np.flatnonzero(selected(diagrams, dims, kind))
        owner = diagrams.sample[rows] * len(dims) + slots(diagrams, rows, dims)
        order = np.argsort(owner, kind="stable")
        self.rows, self.owner = rows[order], owner[order]
        self.counts = np.bincount(owner, minlength=diagrams.size * len(dims))
        self.starts = self.counts.cumsum() - self.counts

    def ascending(self, values: Array) -> "_Values":
        order = _sorted_within(values, self.starts, self.counts)
        return _Values(self, values[order], self.rows[order])


class _Values:
    """One value for each of `bars`, ascending within each owner, and their bars' `rows`."""

    def __init__(self, bars: _Bars, values: Array, rows: Index) -> None:
        self.values, self.rows = values, rows
        self.owner, self.counts, self.starts = bars.owner, bars.counts, bars.starts

    def _sum(self, terms: Array) -> Array:
        return _add(self.owner, terms, len(self.counts))

    def moments(self) -> _Columns:
        """The mean and the standard deviation."""
        owner, n = self.owner, np.maximum(self.counts, 1)
        unit = np.abs(self.quantiles(np.array([0.0, 1.0]))[0]).max(axis=1)
        unit[unit == 0] = 1
        scaled = self.values / unit[owner]  # squares neither overflow nor underflow
        mean = self._sum(scaled) / n
        offsets = scaled - mean[owner]
        offsets -= (self._sum(offsets) / n)[owner]  # the mean's rounding is no spread
        spread = np.sqrt(self._sum(offsets**2) / n)
        spread[spread < _ROUNDING] = 0

        def back(dy: Array) -> Array:
            per_offset = np.divide(dy[:, 1], spread, out=np.zeros_like(spread), where=spread > 0)
            return (dy[owner, 0] + per_offset[owner] * offsets) / n[owner]

        return unit[:, None] * np.column_stack([mean, spread]), back

    def quantiles(self, shares: Array) -> _Columns:
        """Each is a weighted mean of two neighbouring values."""
        some = self.counts > 0
        places = shares * (self.counts[some, None] - 1)
        low, high = (self.starts[some, None] + f(places).astype(int) for f in (np.floor, np.ceil))
        weight, size = places % 1, len(self.values)
        y = np.zeros((len(some), len(shares)))
        y[some] = self.values[low] + weight * (self.values[high] - self.values[low])
        return (
            y,
            lambda dy: (
                _add(low, (1 - weight) * dy[some], size) + _add(high, weight * dy[some], size)
            ),
        )

    def entropy(self) -> _Columns:
        """The total of positive values, and the entropy of their shares of it."""
        owner, total = self.owner, self._sum(self.values)
        shares = self.values / total[owner]
        surprise = -np.log(np.maximum(shares, np.finfo(float).tiny))
        entropy = self._sum(shares * surprise)
        return np.column_stack(
            [total, entropy]
        ), lambda dy: dy[owner, 0] + dy[owner, 1] * (surprise - entropy[owner]) / total[owner]

    def by_rank(self, groups: int) -> _Columns:
        """The means over the ranks 1, 2, 3 to 4, and so on, from the largest value down."""
        above = (self.starts + self.counts - 1)[self.owner] - np.arange(len(self.values))
        group = np.frexp(above)[1]  # the number of binary digits
        held = group < groups
        cells, sizes = (self.owner * groups + group)[held], np.ceil(2.0 ** (group[held] - 1))
        y = _add(cells, self.values[held] / sizes, len(self.counts) * groups)
        return y.reshape(len(self.counts), groups), lambda dy: _add(
            np.flatnonzero(held), dy.ravel()[cells] / sizes, len(held)
        )


def _sorted_within(values: Array, starts: Index, counts: Index) -> Index:
    """The stable order that sorts each run of `values`. Runs of one length are sorted together."""
    order = np.empty(len(values), np.int64)
    for count in np.unique(counts):
        first = starts[counts == count, None]
        places = first + np.arange(count)
        order[places] = first + np.argsort(values[places], kind="stable")
    return order


def _add(places: Index, terms: Array, size: int) -> Array:
    """The sum of the `terms` at each of `size` places."""
    return np.bincount(places.ravel(), terms.ravel(), size).astype(np.float64, copy=False)
