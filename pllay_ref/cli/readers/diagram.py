"""Diagrams that other programs wrote, with one bar a row.

Hera has `birth death`. GUDHI may put the dimension before them, and the field before that. R's TDA
names its columns. CubicalRipser has the dimension, the birth, the death, and then two cells.
"""

import numpy as np

from ..._core.types import Array
from .reading import MAX_DIM, Reading

_BIRTH_COLUMN = {2: 0, 3: 1, 4: 2, 9: 1, 11: 1}  # by the number of columns
_LARGEST = (3.4028e38, 1.7976e308)  # those of float32 and float64 stand for inf, to five digits


def is_diagram(rows: Array) -> bool:
    """Whether all rows are bars, and some death is infinite."""
    if rows.ndim != 2 or rows.shape[1] not in _BIRTH_COLUMN:
        return False
    bars = _bars(rows)
    one_field = rows.shape[1] != 4 or (rows[:, 0] == rows[0, 0]).all()
    return bool(one_field and _valid(bars).all() and np.isinf(bars[:, 2]).any())


def read_diagram(rows: Array, notes: list[str]) -> Reading:
    """Its values are `(bars, 3)`: the dimension, the birth and the death."""
    if rows.ndim != 2 or rows.shape[1] not in _BIRTH_COLUMN:
        raise ValueError("a diagram's columns are the dimension, if any, the birth and the death")
    bars = _bars(rows)
    if not (valid := _valid(bars)).all():
        dim, birth, death = bars[valid.argmin()]
        raise ValueError(
            f"it has a bar from {birth:g} to {death:g} in dimension {dim:g}: a dimension is 0 to "
            f"{MAX_DIM}, and a birth is not after its death, so negate those of superlevel sets"
        )
    if rows.shape[1] == 2:
        notes = [*notes, "it gives no dimension, so its bars are listed under H0"]
    return Reading("diagram", bars, [f"a persistence diagram of {len(bars)} bars", *notes])


def _bars(rows: Array) -> Array:
    at = _BIRTH_COLUMN[rows.shape[1]]
    births, deaths = rows[:, at], rows[:, at + 1]
    endless = np.isclose(deaths[:, None], _LARGEST, rtol=1e-4).any(axis=1)
    dims = rows[:, at - 1] if at else np.zeros(len(rows))
    return np.column_stack([dims, births, np.where(endless, np.inf, deaths)])


def _valid(bars: Array) -> np.ndarray:
    dims, births, deaths = bars.T
    return np.isin(dims, range(MAX_DIM + 1)) & np.isfinite(births) & (births <= deaths)
