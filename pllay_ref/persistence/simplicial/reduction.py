"""Persistence pairs of any complex whose cells are listed, over Z/2.

The coboundary matrix of each dimension is reduced in turn, with clearing (Chen and Kerber 2011;
de Silva, Morozov and Vejdemo-Johansson 2011). A matrix with at most two entries a column is a
graph, and goes to the union-find: that is H0, and the top dimension of a grid or a surface.
"""

import numpy as np

from ..._core.jit import in_place, outer_kernel, subroutine
from ..._core.limits import require_memory
from ..._core.switches import Switch
from ..._core.threads import checkpoint
from ..._core.types import Index, Mask
from ..bits import lowest_bit
from ..union_find import merge

_GROWTH = Switch(2, low=1, high=16)  # the room for reduced columns, as a multiple of what is needed
# A small matrix can take minutes. After adding so many entries, the kernel gives Ctrl-C a turn.
_TURN = Switch(2**24, low=1, high=2**62)


def pair_cells(vertices: int, facets: list[Index], max_dim: int) -> list[tuple[Index, Index]]:
    """For each dimension `k` up to `max_dim`: the `k`-cells that give birth, and their killers.

    Cells are numbered, within each dimension, in the order in which they enter. Row `j` of
    `facets[k]` lists the `k`-cells that bound `(k + 1)`-cell `j`. A class that never dies has the
    killer -1. Pairs of length zero are included.
    """
    counts = [vertices] + [len(table) for table in facets]
    top = len(facets) - 1
    # Known early, the top pairs take their rows out of the matrix below.
    top_killers = _top_killers(facets[top], counts[top]) if 0 < top <= max_dim + 1 else None
    pairs = []
    positive = np.ones(vertices, dtype=bool)
    for k in range(min(max_dim, top + 1) + 1):
        if k > top:
            killers = np.full(counts[k], -1)
        elif k == 0:
            killers = _inverse(merge(facets[0], vertices), vertices)
        elif k == top and top_killers is not None:
            killers = top_killers
        else:
            known = k + 1 == top and top_killers is not None
            rows = np.less(top_killers, 0) if known else np.ones(counts[k + 1], dtype=bool)  # type: ignore[arg-type]
            starts, entries = _coboundaries(facets[k], positive, rows)
            killers = reduce_columns(starts[:-1], starts[1:], entries, counts[k + 1])
        births = np.flatnonzero(positive)
        pairs.append((births, killers[births]))
        if k <= top:
            positive = _inverse(killers, counts[k + 1]) < 0
    none = np.empty(0, dtype=np.int64)
    return pairs + [(none, none)] * (max_dim + 1 - len(pairs))


def _inverse(partner: Index, size: int) -> Index:
    inverse = np.full(size + 1, -1)
    inverse[partner] = np.arange(len(partner))  # -1, no partner, lands in the spare entry
    return inverse[:size]


def _top_killers(facets: Index, cells: int) -> Index | None:
    """The top pairs, by a sweep downward through the dual graph; None if it is no graph."""
    edges, is_graph = _dual_graph(facets, cells)
    if not is_graph:
        return None
    ended = merge(edges, len(facets) + 1)[::-1]
    return np.where(ended < 0, -1, len(facets) - ended)


@outer_kernel
def _dual_graph(facets: Index, cells: int) -> tuple[Index, bool]:
    """Each cell as an edge between its cofacets, all in reverse order. Node 0 is the outside."""
    edges = np.zeros((cells, 2), np.int64)
    for cofacet in range(len(facets)):
        for j in range(facets.shape[1]):
            edge = cells - 1 - facets[cofacet, j]
            if edges[edge, 1]:
                return edges, False
            edges[edge, 1] = edges[edge, 0]
            edges[edge, 0] = len(facets) - cofacet
    return edges, True


@outer_kernel
def _coboundaries(facets: Index, columns: Mask, rows: Mask) -> tuple[Index, Index]:
    """The chosen rows and columns: column `c` is `entries[starts[c]:starts[c + 1]]`, ascending."""
    starts = np.zeros(len(columns) + 2, np.int64)
    for row in range(len(facets)):
        if rows[row]:
            for j in range(facets.shape[1]):
                starts[facets[row, j] + 2] += columns[facets[row, j]]
    for column in range(len(columns)):
        starts[column + 2] += starts[column + 1]
    entries = np.empty(starts[-1], np.int64)
    for row in range(len(facets)):
        if rows[row]:
            for j in range(facets.shape[1]):
                column = facets[row, j]
                if columns[column]:
                    entries[starts[column + 1]] = row
                    starts[column + 1] += 1
    return starts[:-1], entries


def reduce_columns(starts: Index, stops: Index, entries: Index, rows: int) -> Index:
    """Each column's pivot, its first row, or -1, once later columns have been added to it.

    Column `c` holds the rows `entries[starts[c]:stops[c]]`, in any order.
    """
    pivots, owned = np.full(len(starts), -1), np.zeros((rows, 2), np.int64)
    work = np.zeros((3, rows // 64 + 1), np.int64)
    starts, stops = np.ascontiguousarray(starts), np.ascontiguousarray(stops)
    left, used, stored, room = len(starts), len(entries), entries, -1
    while left:
        checkpoint()
        if used + rows > room:
            room = _GROWTH.value * (used + rows)
            require_memory(4 * (used + room), "reducing this complex", "pass a smaller one")
            entries, stored = stored[:used], np.empty(room, np.int32)
            stored[:used] = entries
        left, used = _reduce(starts[:left], stops, stored, used, pivots, owned, work)
    return pivots


@in_place
def _reduce(
    starts: Index,
    stops: Index,
    stored: np.ndarray,
    used: int,
    pivots: Index,
    owned: Index,
    work: Index,
) -> tuple[int, int]:
    """Reduce the columns from the last, for one turn, while `stored` has room after `used`.

    Returns the number of columns that are left, and the new `used`. `owned[row]` is the start and
    the stop in `stored` of the reduced column with that pivot, or zeros. `work` is the working
    column, as `_toggle` describes, and is empty between columns.
    """
    rows, added = len(owned), 0
    for column in range(len(starts) - 1, -1, -1):
        start, stop, pivot = starts[column], stops[column], rows
        for i in range(start, stop):
            pivot = min(pivot, stored[i])
        if start < stop and owned[pivot, 1]:
            if used + rows > len(stored) or added >= _TURN.value:
                return column + 1, used
            size, row = _toggle(work, stored, start, stop), pivot
            while size and owned[pivot, 1]:
                added += owned[pivot, 1] - owned[pivot, 0]
                size += _toggle(work, stored, owned[pivot, 0], owned[pivot, 1])
                row = pivot = _first(work, pivot) if size else -1
            start, stop = used, used + size
            for i in range(start, stop):
                row = stored[i] = _first(work, row)
                _toggle(work, stored, i, i + 1)
            used = stop
        if start < stop:
            pivots[column], owned[pivot, 0], owned[pivot, 1] = pivot, start, stop
    return 0, used


@subroutine
def _toggle(work: Index, entries: np.ndarray, start: int, stop: int) -> int:
    """Add a column to the working one, and return the change in its size.

    `work[0]` is a bitset of rows. A bit of each further level says that a word below is not zero
    (the bit tree of Bauer, Kerber, Reininghaus and Wagner 2017).
    """
    change = 0
    for i in range(start, stop):
        bit = np.int64(entries[i])
        change += 1 - 2 * ((work[0, bit >> 6] >> (bit & 63)) & 1)
        for level in range(3):
            before = work[level, bit >> 6]
            after = work[level, bit >> 6] = before ^ (1 << (bit & 63))
            if before and after:
                break
            bit >>= 6
    return change


@subroutine
def _first(work: Index, bound: int) -> int:
    """The first row of a working column that is not empty, and has no row before `bound`."""
    word = int(bound) >> 18
    while not work[2, word]:
        word += 1
    for level in range(2, -1, -1):
        word = (word << 6) + lowest_bit(work[level, word])
    return word
