"""Every dimension from 1 up, in one sweep over the critical simplices.

A critical simplex kills the youngest class on its boundary, or else gives birth. Any other simplex
has the annotation that makes the boundary of its match zero, which is found when first asked for.

The invariant is that of `edge_sweep.py` in every dimension: the annotation of a cycle, the sum of
those of its simplices, names its class in the complex so far.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Index
from .annotations import Classes, Pool, add, create, current, enlarged, has_room, kill, store
from .graph import Graph, connect, find_lune, no_edges
from .matching import NO_APEX, NO_LUNE, critical_cliques, last_edge, partner

_UNKNOWN = -1


class Met(NamedTuple):
    """The simplices that have been met, numbered in that order."""

    numbers: dict[int, int]  # from a hash of the vertices, or the next free key after it
    starts: list[int]  # simplex `s` has `vertices[starts[s]:starts[s + 1]]`, ascending
    vertices: list[int]
    annotations: list[int]  # `_UNKNOWN` until it is needed


@kernel
def sweep_simplices(
    graph: Graph, ended: Index, apex: Index, max_dim: int, pool: Pool, room: int
) -> Classes | None:
    """All classes up to `max_dim`; None if the sweep outgrew `room` bytes.

    `ended[edge]` is negative unless the edge joins two components, and `apex` is from `survey`.
    """
    words, met = no_edges(graph), Met({0: 0}, [0, 0], [0][:0], [0])
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    live = np.zeros(max_dim + 1, np.int64)  # the number of classes of each dimension
    since = np.zeros(max_dim + 1, np.int64)  # before this edge, all annotations are empty
    simplex, match = np.empty(max_dim + 2, np.int64), np.empty(max_dim + 2, np.int64)
    facets = np.empty(max_dim + 2, np.int64)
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
                while not has_room(pool, dim + 2) or (
                    live[dim - 1]
                    and not _add_boundary(
                        graph, apex, since[dim - 1], met, pool, simplex, dim + 1, match, facets
                    )
                ):
                    pool = enlarged(pool, dim + 2)
                if live[dim - 1] and kill(pool, edge):
                    live[dim - 1] -= 1
                elif dim <= max_dim:
                    met.annotations[_number(met, simplex, dim + 1, -1)] = create(pool, dim, edge)
                    since[dim] = since[dim] if live[dim] else edge
                    live[dim] += 1
                # Arrays that grow are held twice for a moment.
                kept = len(pool.entries) + 2 * len(pool.sets) + 4 * len(pool.classes)
                if 16 * (kept + len(met.vertices) + 6 * len(met.starts)) > room:
                    return None
        connect(graph, words, edge)
    return pool.classes[: pool.used[0]["classes"]]


@kernel
def _insert(simplex: Index, size: int, v: int) -> None:
    """Add `v` to the ascending `simplex[:size]`."""
    while size and simplex[size - 1] > v:
        simplex[size] = simplex[size - 1]
        size -= 1
    simplex[size] = v


@kernel
def _number(met: Met, simplex: Index, size: int, but: int) -> int:
    """The number of `simplex[:size]` without the vertex `but`; a new one if it was never met."""
    numbers, starts, vertices, annotations = met
    start, key = len(vertices), 0
    for i in range(size):
        if simplex[i] != but:
            vertices.append(simplex[i])
            key = (key * 1_000_003 + simplex[i] + 1) % (1 << 42)
    length = len(vertices) - start
    while key in numbers:
        number = numbers[key]
        same = starts[number + 1] - starts[number] == length
        for i in range(length if same else 0):
            same &= vertices[starts[number] + i] == vertices[start + i]
        if same:
            for _ in range(length):
                vertices.pop()
            return number
        key += 1
    numbers[key] = len(annotations)
    starts.append(len(vertices))
    annotations.append(_UNKNOWN)
    return len(annotations) - 1


@kernel
def _add_boundary(
    graph: Graph,
    apex: Index,
    since: int,
    met: Met,
    pool: Pool,
    simplex: Index,
    size: int,
    match: Index,
    facets: Index,
) -> bool:
    """Add the annotations of the facets of `simplex[:size]` to the pool's sum.

    `pending` is a stack of simplices whose annotations are needed first. If the pool fills up
    before they are all found, nothing is added and the result is False. Those found are kept.
    """
    pending = [0][:0]
    while has_room(pool, size + 1):
        if not pending and _add_facets(met, pool, simplex, size, -1, facets, pending):
            return True
        number = pending[-1]
        if met.annotations[number] != _UNKNOWN:
            pending.pop()
            continue
        for i in range(size - 1):
            match[i] = met.vertices[met.starts[number] + i]
        edge = last_edge(graph, match, size - 1)
        v = partner(graph, apex, match, size - 1, edge) if edge >= since else -1
        if v < 0:
            met.annotations[number] = 0
        else:
            _insert(match, size - 1, v)
            if _add_facets(met, pool, match, size, v, facets, pending):
                met.annotations[number] = store(pool)
    return False


@kernel
def _add_facets(
    met: Met, pool: Pool, simplex: Index, size: int, kept: int, facets: Index, pending: list[int]
) -> bool:
    """Add the annotations of the facets that hold the vertex `kept` to the pool's sum.

    If some are unknown, put those on `pending` instead, and return False.
    """
    waiting = len(pending)
    for i in range(size):
        facets[i] = 0
        if simplex[i] != kept:
            number = _number(met, simplex, size, simplex[i])
            facets[i] = met.annotations[number]
            if facets[i] == _UNKNOWN:
                pending.append(number)
    if len(pending) > waiting:
        return False
    for i in range(size):
        facets[i] = current(pool, facets[i]) if facets[i] else 0
    for i in range(size):
        add(pool, facets[i])
    return True
