"""Every dimension from 1 up, in one sweep over the critical simplices.

A critical simplex kills the youngest class on its boundary, or else gives birth. Any other simplex
has the annotation that makes the boundary of its match zero, which is found when first asked for.

The invariant is that of `edge_sweep.py` in every dimension: the annotation of a cycle, the sum of
those of its simplices, names its class in the complex so far.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned
from ...._core.types import Index
from .annotations import Pool, add, create, current, has_room, kill, store
from .graph import Graph, connect
from .matching import (
    NO_APEX,
    NO_LUNE,
    Matching,
    Search,
    critical_cliques,
    find_core,
    last_edge,
    partner,
)
from .simplices import NO_VERTEX, UNKNOWN, Met, has_rows, row_of

DONE, POOL_IS_FULL, TABLE_IS_FULL, CLIQUES_ARE_FULL, OUT_OF_STEPS = range(5)


class Progress(NamedTuple):
    """How far a sweep has come, so that it can go on with more room."""

    place: Index  # (3,): the next critical simplex, as its edge, its dimension and its number
    words: Index  # the edges before that one
    live: Index  # the number of classes of each dimension
    since: Index  # for each dimension, the edge before which all annotations are empty
    scratch: Index  # (3, max_dim + 2), for `_add_boundary`; the first row is the critical simplex


def at_the_start(graph: Graph, max_dim: int) -> Progress:
    live, since = np.zeros((2, max_dim + 1), np.int64)
    scratch = np.empty((3, max_dim + 2), np.int64)
    return Progress(np.array([0, 1, 0]), graph.alone.copy(), live, since, scratch)


@in_place
def sweep_simplices(
    graph: Graph,
    ended: Index,
    matching: Matching,
    progress: Progress,
    search: Search,
    cliques: Index,
    pool: Pool,
    met: Met,
) -> int:
    """Sweep on from `progress`, and say why it stopped. The classes are those of the `pool`.

    `ended[edge]` is negative unless the edge joins two components.
    """
    place, words, live, since, scratch = progress
    simplex, max_dim, apex = scratch[0], len(live) - 1, matching.apex
    for edge in range(place[0], len(graph.ends)):
        if apex[edge] >= 0:
            connect(graph, words, edge)
            continue
        place[0], size = edge, 0
        if apex[edge] == NO_APEX:
            if abandoned():
                return DONE
            size = find_core(graph, words, matching, edge, search)
        for dim in range(place[1], max_dim + 2):
            place[1], points = dim, dim - 1
            if dim == 1:
                count = int(apex[edge] == NO_LUNE and ended[edge] < 0)
            elif size and (dim <= max_dim or live[max_dim]):
                count = critical_cliques(graph, words, search, size, points, cliques, len(cliques))
                if search.allowance[0] < 0:
                    return OUT_OF_STEPS
                if count > len(cliques):
                    return CLIQUES_ARE_FULL
                count //= points
            else:
                break
            for number in range(place[2], count):
                if abandoned():
                    return DONE
                place[2] = number
                for i in range(dim + 1):
                    v = graph.ends[edge, i] if i < 2 else cliques[number * points + i - 2]
                    _insert(simplex, i, v)
                first = since[dim - 1] if live[dim - 1] else edge + 1
                if not _add_boundary(graph, matching, first, edge, met, pool, scratch, dim):
                    return TABLE_IS_FULL if has_room(pool, dim + 2) else POOL_IS_FULL
                if live[dim - 1] and kill(pool, edge):
                    live[dim - 1] -= 1
                elif dim <= max_dim:
                    row = row_of(met, simplex, dim + 1, NO_VERTEX)
                    met.annotations[row] = create(pool, dim, edge)
                    since[dim] = since[dim] if live[dim] else edge
                    live[dim] += 1
            place[2] = 0
        place[1], place[2] = 1, 0  # a resumed sweep may have left by `break`, with its old number
        connect(graph, words, edge)
    return DONE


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
    matching: Matching,
    since: int,
    now: int,
    met: Met,
    pool: Pool,
    scratch: Index,
    dim: int,
) -> bool:
    """Add the annotations of the facets of the critical simplex to the pool's sum.

    It enters with the edge `now`, and facets from before the edge `since` have empty annotations.
    `pending` is a stack of the rows whose annotations are needed first. If anything fills up before
    they are all found, nothing is added and the result is False. Those that were found are kept.
    `match` holds the vertices of one such row's match, and `facets` the annotations of its facets.
    """
    simplex, match, facets, pending = scratch[0], scratch[1], scratch[2], met.pending
    depth = len(pending[:0])  # 0, but typed as `NO_VERTEX` is
    while has_room(pool, dim + 2) and has_rows(met, dim + 2) and depth + dim < len(pending):
        if not depth:
            if since <= now:
                depth = _add_facets(met, pool, simplex, dim, NO_VERTEX, facets, pending, depth)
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
        v = partner(graph, matching, match, dim, edge) if edge >= since else -1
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
