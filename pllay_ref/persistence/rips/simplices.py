"""A hash table of the simplices that a sweep has met, and their annotations."""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.types import Index

UNKNOWN = -1
_NONE = -1


class Met(NamedTuple):
    """A simplex has the row that its hash picks, or the first free one after it."""

    vertices: np.ndarray  # (rows, width): ascending, then `_NONE`; `rows` is a power of two
    annotations: Index  # `UNKNOWN` until one is needed
    used: Index  # (1,): the number of rows that are not free
    wanted: Index  # (width,): the row that is being looked for


@kernel
def empty_table(rows: int, width: int) -> Met:
    """A table for simplices of up to `width` vertices."""
    vertices, annotations = np.full((rows, width), _NONE, np.int32), np.full(rows, UNKNOWN)
    return Met(vertices, annotations, np.zeros(1, np.int64), np.empty(width, np.int64))


@subroutine
def has_rows(met: Met, count: int) -> bool:
    """Whether `count` more simplices would leave the table sparse enough to be quick."""
    return bool(3 * (met.used[0] + count) <= 2 * len(met.annotations))


@subroutine
def row_of(met: Met, simplex: Index, size: int, but: int) -> int:
    """The row of `simplex[:size]` without the vertex `but`; a new one if it was never met."""
    width, kept, key = len(met.wanted), 0, 0
    for i in range(size):
        if simplex[i] != but:
            met.wanted[kept] = simplex[i]
            kept += 1
            key = (key ^ (key >> 15) ^ int(simplex[i])) % 2**31 * 2_654_435_761
    for i in range(kept, width):
        met.wanted[i] = _NONE
    row = key >> 16
    while True:
        row &= len(met.annotations) - 1
        if met.vertices[row, 0] == _NONE:
            met.used[0] += 1
            for i in range(width):
                met.vertices[row, i] = met.wanted[i]
        same = True
        for i in range(width):
            same &= met.vertices[row, i] == met.wanted[i]
        if same:
            return row
        row += 1


@subroutine
def copy_rows(old: Met, new: Met) -> None:
    """Enter the simplices of `old` whose annotations are known in `new`."""
    for row in range(len(old.annotations)):
        if old.annotations[row] != UNKNOWN:
            place = row_of(new, old.vertices[row], len(old.wanted), int(np.int64(_NONE)))
            new.annotations[place] = old.annotations[row]
