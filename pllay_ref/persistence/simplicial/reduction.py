"""Persistence pairs of any complex whose cells are listed, over Z/2.

The coboundary matrix of each dimension is reduced in turn, with clearing (Chen and Kerber 2011;
de Silva, Morozov and Vejdemo-Johansson 2011). A matrix with at most two entries a column is a
graph, and goes to the union-find: that is H0, and the top dimension of a grid or a surface.
"""

import numpy as np

from ..._core.jit import kernel, outer_kernel
from ..._core.types import Index, Mask
from ..bits import lowest_bit
from ..union_find import merge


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
            killers = _reduce(*_coboundaries(facets[k], positive, rows), counts[k + 1])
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


@kernel
def _reduce(starts: Index, entries: Index, rows: int) -> Index:
    """Each column's pivot, its first row, or -1, once later columns have been added to it."""
    columns = len(starts) - 1
    pivots = np.full(columns, -1)
    owned = np.zeros((rows, 2), np.int64)  # where the reduced column with this pivot is stored
    used = len(entries)
    work = np.zeros((3, rows // 64 + 1), np.int64)
    for column in range(columns - 1, -1, -1):
        start, stop = starts[column], starts[column + 1]
        if start < stop and owned[entries[start], 1]:
            size = _toggle(work, entries, start, stop)
            pivot = entries[start]
            while size and owned[pivot, 1]:
                size += _toggle(work, entries, owned[pivot, 0], owned[pivot, 1])
                pivot = _first(work, pivot) if size else -1
            if used + size > len(entries):
                entries = np.concatenate((entries, np.empty(used + size, np.int64)))
            start, stop = used, used + size
            for used in range(start, stop):
                pivot = entries[used] = _first(work, pivot)
                _toggle(work, entries, used, used + 1)
            used = stop
        if start < stop:
            pivots[column] = entries[start]
            owned[entries[start], 0], owned[entries[start], 1] = start, stop
    return pivots


@kernel
def _toggle(work: Index, entries: Index, start: int, stop: int) -> int:
    """Add a column to the working one, and return the change in its size.

    `work[0]` is a bitset of rows. A bit of each further level says that a word below is not zero.
    """
    change = 0
    for i in range(start, stop):
        bit = entries[i]
        change += 1 - 2 * ((work[0, bit >> 6] >> (bit & 63)) & 1)
        for level in range(3):
            before = work[level, bit >> 6]
            after = work[level, bit >> 6] = before ^ (1 << (bit & 63))
            if before and after:
                break
            bit >>= 6
    return change


@kernel
def _first(work: Index, bound: int) -> int:
    """The first row of a working column that is not empty, and has no row before `bound`."""
    word = bound >> 18
    while not work[2, word]:
        word += 1
    for level in range(2, -1, -1):
        word = (word << 6) + lowest_bit(work[level, word])
    return word
