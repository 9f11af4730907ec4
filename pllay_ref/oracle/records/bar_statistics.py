"""`BarStatistics` and `StandardizeBars`."""

from typing import Any

from ... import BarStatistics, StandardizeBars, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, register


def _statistics(d: Draw) -> Case:
    x, quantiles = d.diagrams(), d.pick((0, 0.3, 1), (0.5,), (0.9, 0.25))
    return Case(BarStatistics(d.dims(x), quantiles, d.count(1, 4)), x)


def _statistics_twin(s: BarStatistics, x: Any) -> list[Array]:
    return [literal.bar_statistics(x.intervals(k), s.quantiles.tolist(), s.groups) for k in s.dims]


def _standardize(d: Draw) -> Case:
    return Case(StandardizeBars(d.scale / 4, d.pick(0.5, 2)), d.diagrams())


def _standardize_twin(s: StandardizeBars, x: Any) -> list[Array]:
    return [(x.intervals(k) - s.origin) / s.unit for k in range(x.max_dim + 1)]


register(
    Record(BarStatistics, _statistics, _statistics_twin, shrinks=("dims", "groups")),
    Record(StandardizeBars, _standardize, _standardize_twin),
)
