"""Every dimension from 1 up, in one sweep over the critical simplices.

A critical simplex kills the youngest class on its boundary, or else gives birth. Any other simplex
has the annotation that makes the boundary of its match zero, which is found when first asked for.

The invariant is that of `edge_sweep.py` in every dimension: the annotation of a cycle, the sum of
those of its simplices, names its class in the complex so far.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.types import Index
from .annotations import Classes, Pool, add, create, current, enlarged, has_room, kill, store
from .graph import Graph, connect, find_lune
from .matching import NO_APEX, NO_LUNE, critical_cliques, last_edge, partner
from .simplices import UNKNOWN, Met, copy_rows, empty_table, has_rows, row_of

_FIRST_ROWS = 1 << 10


class _Scratch(NamedTuple):
    simplex: Index  # the vertices of the critical simplex that enters
    match: Index  # those of the match of a simplex whose annotation is needed
    facets: Index  # the annotations of the facets of one of these


@kernel
def sweep_simplices(
    graph: Graph, ended: Index, apex: Index, max_dim: int, pool: Pool, allowance: Index, room: int
) -> Classes | None:
    """All classes up to `max_dim`; None if the sweep outgrew `room` bytes, or `allowance` of steps.

    `ended[edge]` is negative unless the edge joins two components, and `apex` is from `survey`.
    """
    words, rows, width = graph.alone.copy(), int(np.int64(_FIRST_ROWS)), max_dim + 1
    met, pending = empty_table(rows, width), np.empty(rows, np.int64)
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    live = np.zeros(width, np.int64)  # the number of classes of each dimension
    since = np.zeros(width, np.int64)  # before this edge, all annotations are empty
    simplex = np.empty(width + 1, np.int64)
    scratch = _Scratch(simplex, simplex.copy(), simplex.copy())
    for edge in range(len(graph.ends)):
        size = find_lune(graph, words, edge, blocks, lune) if apex[edge] == NO_APEX else 0
        for dim in range(1, max_dim + 2):
            if dim == 1:
                if apex[edge] != NO_LUNE or ended[edge] >= 0:
                    continue
                cliques = [0]
            elif size and (dim <= max_dim or live[max_dim]):
                cliques = critical_cliques(
                    graph, words, blocks, lune, size, dim - 1, allowance, room // 64
                )
                if allowance[0] < 0 or len(cliques) > room // 64:
                    return None
            else:
                break
            for start in range(0, len(cliques), max(dim - 1, 1)):
                for i in range(dim + 1):
                    _insert(simplex, i, graph.ends[edge, i] if i < 2 else cliques[start + i - 2])
                first = since[dim - 1] if live[dim - 1] else edge + 1
                while not _add_boundary(graph, apex, first, edge, met, pool, pending, scratch, dim):
                    # An array that doubles is held three times for a moment.
                    kept = len(pool.entries) + 2 * len(pool.sets) + 4 * len(pool.classes)
                    if 3 * 8 * (kept + rows * (width + 2)) > room:
                        return None
                    if has_room(pool, dim + 2):
                        rows, full = 2 * rows, met
                        met, pending = empty_table(rows, width), np.empty(rows, np.int64)
                        copy_rows(full, met)
                    else:
                        pool = enlarged(pool, dim + 2)
                if live[dim - 1] and kill(pool, edge):
                    live[dim - 1] -= 1
                elif dim <= max_dim:
                    row = row_of(met, simplex, dim + 1, int(np.int64(-1)))
                    met.annotations[row] = create(pool, dim, edge)
                    since[dim] = since[dim] if live[dim] else edge
                    live[dim] += 1
        connect(graph, words, edge)
    return pool.classes[: pool.used[0]["classes"]]


@subroutine
def _insert(simplex: Index, size: int, v: int) -> None:
    """Add `v` to the ascending `simplex[:size]`."""
    while size and simplex[size - 1] > v:
        simplex[size] = simplex[size - 1]
        size -= 1
    simplex[size] = v


@subroutine
def _add_boundary(
    graph: Graph,
    apex: Index,
    since: int,
    now: int,
    met: Met,
    pool: Pool,
    pending: Index,
    scratch: _Scratch,
    dim: int,
) -> bool:
    """Add the annotations of the facets of the critical simplex to the pool's sum.

    It enters with the edge `now`, and facets from before the edge `since` have empty annotations.
    `pending` is a stack of the rows whose annotations are needed first. If anything fills up before
    they are all found, nothing is added and the result is False. Those that were found are kept.
    """
    simplex, match, facets = scratch
    depth = int(np.int64(0))
    while has_room(pool, dim + 2) and has_rows(met, dim + 2) and depth + dim < len(pending):
        if not depth:
            if since <= now:
                depth = _add_facets(
                    met, pool, simplex, dim, int(np.int64(-1)), facets, pending, depth
                )
            if not depth:
                return True
            continue
        row = pending[depth - 1]
        if met.annotations[row] != UNKNOWN:
            depth -= 1
            continue
        for i in range(dim):
            match[i] = met.vertices[row, i]
        edge = last_edge(graph, match, dim)
        v = partner(graph, apex, match, dim, edge) if edge >= since else -1
        if v < 0:
            met.annotations[row] = 0
            continue
        _insert(match, dim, v)
        before, depth = depth, _add_facets(met, pool, match, dim, v, facets, pending, depth)
        if depth == before:
            met.annotations[row] = store(pool)
    return False


@subroutine
def _add_facets(
    met: Met,
    pool: Pool,
    simplex: Index,
    dim: int,
    kept: int,
    facets: Index,
    pending: Index,
    depth: int,
) -> int:
    """Add the annotations of the facets that hold the vertex `kept` to the pool's sum.

    If some are unknown, put those on `pending` instead. The result is its new depth.
    """
    before = depth
    for i in range(dim + 1):
        facets[i] = 0
        if simplex[i] != kept:
            pending[depth] = row_of(met, simplex, dim + 1, simplex[i])
            facets[i] = met.annotations[pending[depth]]
            depth += facets[i] == UNKNOWN
    if depth == before:
        for i in range(dim + 1):
            facets[i] = current(pool, facets[i]) if facets[i] else 0
        for i in range(dim + 1):
            add(pool, facets[i])
    return depth
