"""Every dimension from 1 up, in one sweep over the critical simplices.

A critical simplex kills the youngest class on its boundary, or else gives birth. Any other simplex
has the annotation that makes the boundary of its match zero, which is found when first asked for.

A simplex that has been met is a record in `cells`: its annotation, its size, then its vertices in
ascending order. `index` leads from a hash of the vertices to the record.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Index
from .annotations import EMPTY_POOL, add, create, current, kill
from .graph import Graph, connect, find_lune, no_edges
from .matching import NO_APEX, NO_LUNE, critical_cliques, last_edge, partner

_UNKNOWN = -1
_SIZE, _VERTICES = 1, 2


@kernel
def sweep_simplices(graph: Graph, ended: Index, apex: Index, max_dim: int, room: int) -> Index:
    """The final pool; empty if the sweep outgrew `room` words of memory."""
    words, pool = no_edges(graph), [int(field) for field in EMPTY_POOL]
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    index, cells = {0: 0}, [0, 0]
    live = np.zeros(max_dim + 1, np.int64)
    since = np.zeros(max_dim + 1, np.int64)  # before this edge, all annotations are empty
    simplex, spare = np.empty(max_dim + 2, np.int64), np.empty(max_dim + 2, np.int64)
    for edge in range(len(graph.ends)):
        size = find_lune(graph, words, edge, blocks, lune) if apex[edge] == NO_APEX else 0
        for dim in range(1, max_dim + 2):
            if dim == 1:
                if apex[edge] != NO_LUNE or ended[edge] >= 0:
                    continue
                cliques = [0]
            elif size and (dim <= max_dim or live[max_dim]):
                cliques = critical_cliques(graph, words, blocks, lune, size, dim - 1)
            else:
                break
            for start in range(0, len(cliques), max(dim - 1, 1)):
                simplex[0] = graph.ends[edge, 0]
                _insert(simplex, 1, graph.ends[edge, 1])
                for i in range(dim - 1):
                    _insert(simplex, 2 + i, cliques[start + i])
                boundary = 0
                if live[dim - 1]:
                    boundary = _boundary(
                        graph, apex, since[dim - 1], index, cells, pool, simplex, dim + 1, spare
                    )
                if boundary:
                    kill(pool, boundary, edge)
                    live[dim - 1] -= 1
                elif dim <= max_dim:
                    cells[_record(index, cells, simplex, dim + 1, -1)] = create(pool, dim, edge)
                    since[dim] = since[dim] if live[dim] else edge
                    live[dim] += 1
                if len(pool) + len(cells) + 6 * len(index) > room:
                    return np.empty(0, np.int64)
        connect(graph, words, edge)
    return np.array(pool)


@kernel
def _insert(simplex: Index, size: int, v: int) -> None:
    """Add `v` to the ascending `simplex[:size]`."""
    while size and simplex[size - 1] > v:
        simplex[size] = simplex[size - 1]
        size -= 1
    simplex[size] = v


@kernel
def _record(index: dict[int, int], cells: list[int], simplex: Index, size: int, but: int) -> int:
    """The record of `simplex[:size]` without the vertex `but`, made if there is none."""
    start = len(cells)
    cells.append(_UNKNOWN)
    cells.append(0)
    key = 0
    for i in range(size):
        if simplex[i] != but:
            cells.append(simplex[i])
            key = (key * 1_000_003 + simplex[i] + 1) % (1 << 42)
    length = len(cells) - start
    cells[start + _SIZE] = length - _VERTICES
    while key in index:
        at, i = index[key], _SIZE
        while i < length and cells[at + i] == cells[start + i]:
            i += 1
        if i == length:
            for _ in range(length):
                cells.pop()
            return at
        key += 1
    index[key] = start
    return start


@kernel
def _boundary(
    graph: Graph,
    apex: Index,
    since: int,
    index: dict[int, int],
    cells: list[int],
    pool: list[int],
    simplex: Index,
    size: int,
    match: Index,
) -> int:
    """The sum of the annotations of the facets of `simplex[:size]`."""
    pending = [0][:0]
    while True:
        if not pending:
            total = _sum_facets(index, cells, pool, simplex, size, -1, pending)
            if total != _UNKNOWN:
                return total
        at = pending[-1]
        if cells[at] != _UNKNOWN:
            pending.pop()
            continue
        for i in range(size - 1):
            match[i] = cells[at + _VERTICES + i]
        edge = last_edge(graph, match, size - 1)
        v = partner(graph, apex, match, size - 1, edge) if edge >= since else -1
        if v < 0:
            cells[at] = 0
        else:
            _insert(match, size - 1, v)
            cells[at] = _sum_facets(index, cells, pool, match, size, v, pending)


@kernel
def _sum_facets(
    index: dict[int, int],
    cells: list[int],
    pool: list[int],
    simplex: Index,
    size: int,
    kept: int,
    pending: list[int],
) -> int:
    """The sum over the facets that hold the vertex `kept`. Unknown ones are added to `pending`."""
    total = 0
    for i in range(size):
        if simplex[i] != kept:
            at = _record(index, cells, simplex, size, simplex[i])
            if cells[at] == _UNKNOWN:
                pending.append(at)
                total = _UNKNOWN
            elif total != _UNKNOWN:
                total = add(pool, total, current(pool, cells[at]))
    return total
