"""A hash table of the simplices that a sweep has met, and their annotations."""

from typing import Any, NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.types import Index

UNKNOWN = -1
NO_VERTEX: Any = np.int64(-1)  # typed, as Numba would compile a callee once more for a bare -1


class Met(NamedTuple):
    """A simplex has the row that its hash picks, or the first free one after it."""

    vertices: np.ndarray  # (rows, width): ascending, then `NO_VERTEX`; `rows` is a power of two
    annotations: Index  # `UNKNOWN` until one is needed
    used: Index  # (1,): the number of rows that are not free
    wanted: Index  # (width,): the row that is being looked for
    pending: Index  # (rows,): room for a stack of rows

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def empty_table(rows: int, width: int) -> Met:
    """A table for simplices of up to `width` vertices."""
    vertices, annotations = np.full((rows, width), NO_VERTEX, np.int32), np.full(rows, UNKNOWN)
    wanted, pending = np.empty(width, np.int64), np.empty(rows, np.int64)
    return Met(vertices, annotations, np.zeros(1, np.int64), wanted, pending)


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
        met.wanted[i] = NO_VERTEX
    row = key >> 16
    while True:
        row &= len(met.annotations) - 1
        if met.vertices[row, 0] == NO_VERTEX:
            met.used[0] += 1
            for i in range(width):
                met.vertices[row, i] = met.wanted[i]
        same = True
        for i in range(width):
            same &= met.vertices[row, i] == met.wanted[i]
        if same:
            return row
        row += 1


@in_place
def copy_rows(old: Met, new: Met) -> None:
    """Enter the simplices of `old` whose annotations are known in `new`."""
    for row in range(len(old.annotations)):
        if old.annotations[row] != UNKNOWN:
            place = row_of(new, old.vertices[row], len(old.wanted), NO_VERTEX)
            new.annotations[place] = old.annotations[row]
