"""Bars to and from the padded form, `(..., dimensions, rows, 2)`, in linear time.

Between two modules of a framework every bar crosses here four times. So a bar is moved as one
complex number, which NumPy gathers far faster than a row, and sorts by birth, then death.
"""

import math
from typing import Any

import numpy as np

from .batch import sample_name
from .checks import as_real
from .intervals import invalid_bar, with_infinities
from .limits import require_memory
from .types import Array, Index, Mask


def as_complex(bars: Any, name: str = "bars") -> np.ndarray:
    """`(..., 2)` births and deaths as complex numbers."""
    return np.ascontiguousarray(as_real(bars, name), np.float64).view(np.complex128)[..., 0]


def as_rows(bars: np.ndarray) -> Array:
    """The inverse of `as_complex`."""
    return bars[..., None].view(np.float64)


def spread(bars: Array, places: Index | Mask, shape: tuple[int, ...]) -> Array:
    """An array of `shape` with `bars` at these `places` among its rows, and 0 elsewhere."""
    padded = np.zeros(shape[:-1], np.complex128)
    padded.reshape(-1)[places] = as_complex(bars)
    return as_rows(padded)


def used_rows(counts: Index) -> Mask:
    """Which rows hold a bar, for `counts` of bars `(..., dimensions)`."""
    rows = int(counts.max(initial=0))
    require_memory(17 * counts.size * rows, "the padded form", "pad fewer samples")
    return np.arange(rows) < counts[..., None]


def read_padded(padded: Any) -> tuple[tuple[Array, Index, Index, tuple[int, ...], int], Index]:
    """The arguments of `Diagrams`, and for each bar the row of `padded` that it came from."""
    array = as_real(padded, "array")
    if array.ndim < 3 or array.shape[-1] != 2 or not array.shape[-3]:
        raise ValueError(f"array has shape {array.shape}: it must be (..., dims, rows, 2)")
    *shape, dims, rows, _ = array.shape
    require_memory(40 * array.size, f"array of shape {array.shape}", "pass less at a time")
    table = as_complex(array).reshape(math.prod(shape) * dims, rows)
    births, deaths = table.real, table.imag
    if np.isinf(births).any() or not (births <= deaths).all():
        filling = (births == deaths) | (np.isnan(births) & np.isnan(deaths))
        invalid = np.argwhere(~(filling | (np.isfinite(births) & (births < deaths))))
        if len(invalid):
            group, row = invalid[0]
            where = f"array: {sample_name(group // dims, tuple(shape))}, dimension {group % dims},"
            raise invalid_bar(where, as_rows(table)[group, row])
    if ((deaths >= np.finfo(np.float32).max) & (deaths < np.inf)).any():
        table = as_complex(with_infinities(as_rows(table).copy()))
    # A stable sort takes linear time on rows that are in order already, as a module's are.
    order = np.argsort(table, kind="stable") + rows * np.arange(len(table))[:, None]
    ranked = table.reshape(-1)[order]
    kept = ranked.real < ranked.imag
    counts = np.count_nonzero(kept, axis=1)
    sample, dim = (np.repeat(column, counts) for column in np.divmod(np.arange(len(table)), dims))
    return (as_rows(ranked[kept]), sample, dim, tuple(shape), dims - 1), order[kept]
