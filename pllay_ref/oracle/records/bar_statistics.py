"""`BarStatistics` and `StandardizeBars`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import BarStatistics, StandardizeBars, literal
from ..._core.types import Array
from ...layers.bar_statistics import SLOPES
from ..cases.draw import Draw
from ..record import Case, Record, register
from ..ties.branches import Branches, unit_rows
from ..ties.rules import Probed


def _statistics(d: Draw) -> Case:
    x, quantiles = d.diagrams(), d.pick((0, 0.3, 1), (0.5,), (0.9, 0.25))
    return Case(BarStatistics(d.dims(x), quantiles, d.count(1, 4)), x)


def _statistics_twin(s: BarStatistics, x: Any) -> list[Array]:
    return [literal.bar_statistics(x.intervals(k), s.quantiles.tolist(), s.groups) for k in s.dims]


class _Orders(Probed):
    """Each kind of value is sorted on its own, so each may order its ties in another way."""

    def own(self, dy: Branches, dx: Branches) -> Branches:
        return super().own(dy, dx).with_groups(self._exchanges(dy))

    def _exchanges(self, dy: Branches) -> Iterator[Array]:
        """Two tied neighbours may pass each other what the columns that go by rank receive."""
        x, names = self.x, self.stage.names
        sizes, essential = dy.extent.reshape(-1, len(names)), np.isinf(x.bars[:, 1])
        ends = np.where(np.isinf(x.bars), 0, x.bars)
        slack = 4 * (self.incoming + self.rounding * np.abs(ends).max(axis=1))
        for kind, slopes in SLOPES.items():
            starts = (f"{kind} at", f"deviation of {kind}", f"{kind}s ")
            amounts = sizes[:, [name.startswith(starts) for name in names]].sum(axis=1)
            values, of_kind = ends @ slopes, essential == (kind == "essential birth")
            for span, amount in zip(x.spans(self.stage.dims).reshape(-1, 2), amounts, strict=True):
                rows = np.arange(*span)[of_kind[slice(*span)]]
                rows = rows[np.argsort(values[rows])]
                for i in np.flatnonzero(np.diff(values[rows]) <= slack[rows[1:]]):
                    columns = (2 * rows[i : i + 2, None] + (0, 1)).ravel()
                    move = unit_rows(columns, x.bars.size, np.kron([amount, -amount], slopes))
                    yield np.outer([1, -1], move.sum(axis=0))


def _standardize(d: Draw) -> Case:
    return Case(StandardizeBars(d.scale / 4, d.pick(0.5, 2)), d.diagrams())


def _standardize_twin(s: StandardizeBars, x: Any) -> list[Array]:
    return [(x.intervals(k) - s.origin) / s.unit for k in range(x.max_dim + 1)]


register(
    Record(BarStatistics, _statistics, _statistics_twin, ties=_Orders, shrinks=("dims", "groups")),
    Record(StandardizeBars, _standardize, _standardize_twin),
)
