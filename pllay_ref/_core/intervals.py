"""Reading one dimension's bars, as users and other libraries give them."""

import numbers
from typing import Any

import numpy as np

from .checks import real_array
from .types import Array


def first_invalid(bars: Array) -> int | None:
    """The first row that is no bar, if any."""
    invalid = ~(np.isfinite(bars[:, 0]) & (bars[:, 0] <= bars[:, 1]))
    return int(invalid.argmax()) if invalid.any() else None


def invalid_bar(where: str, bar: Array) -> ValueError:
    return ValueError(
        f"{where} has the bar {tuple(bar.tolist())}: "
        "a birth must be finite, and its death no smaller (inf for an essential bar)"
    )


def read_bars(x: Any, name: str) -> Array:
    """A private `(k, 2)` copy of valid bars. `[]` is the empty diagram."""
    _refuse_other_lists(x, name)
    bars = real_array(x, name)
    if bars.shape == (0,):
        return bars.reshape(0, 2)
    if bars.ndim != 2 or bars.shape[1] != 2:
        raise ValueError(f"{name} has shape {bars.shape}: it must be (k, 2), births and deaths")
    if (row := first_invalid(bars)) is not None:
        raise invalid_bar(f"row {row} of {name}", bars[row])
    return with_infinities(bars)


def with_infinities(bars: Array) -> Array:
    """`bars`, changed in place: cripser and others write the largest float for "never dies"."""
    births, deaths = bars.T
    largest = (deaths == np.finfo(np.float64).max) | (deaths == np.finfo(np.float32).max)
    deaths[largest & (births < deaths)] = np.inf
    return bars


def _refuse_other_lists(x: Any, name: str) -> None:
    """Name the remedy for the two lists that are most often taken for one dimension's bars."""
    if not isinstance(x, list | tuple) or not x:
        return
    if _has_a_dimension(x) or _has_a_dimension(x[0]):
        raise ValueError(
            f"{name} holds (dimension, (birth, death)), as GUDHI's persistence() gives: take each "
            "dimension's bars from persistence_intervals_in_dimension(dim) instead"
        )
    if _is_a_table(x[0]) or _is_a_table(x[-1]):
        raise ValueError(
            f"{name} is a list of arrays of bars, as ripser gives one for each dimension: pass one "
            f"of them, such as {name}[0]. For many, make Diagrams.from_intervals of each sample, "
            "and join them with Diagrams.stack"
        )


def _has_a_dimension(x: Any) -> bool:
    match x:
        case (numbers.Integral(), (_, _)):
            return True
    return False


def _is_a_table(x: Any) -> bool:
    match x:
        case ((_, _), *_):
            return True
    return getattr(x, "ndim", None) == 2
