"""H1 in one sweep over the edges, with no triangle stored (after RedZeD, arXiv:2606.06310).

Each point of a new edge's lune proposes the sum of the annotations of its two sides as the edge's
own. Two proposals that differ show a loop that is now filled.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import inline, kernel
from ..._types import Index
from ..bits import lowest_bit
from .annotations import EMPTY_POOL, add, create, current, kill
from .graph import Graph, bit, connect, find_lune, no_edges, place, slot


class Sweep(NamedTuple):
    """Where a sweep has got to, so that it can go on in a graph with more edges."""

    pool: Index = EMPTY_POOL
    annotations: Index = EMPTY_POOL[:0]  # of each edge so far
    live: int = 0  # the number of classes


@kernel
def sweep_loops(graph: Graph, ended: Index, before: Sweep, room: int) -> Sweep:
    """Go on until the last loop dies, the edges end, or the pool has more than `room` words.

    `ended[edge]` is negative unless the edge joins two components. It may stop short of the last
    edge, if no later one has an empty lune.
    """
    words, pool, live = no_edges(graph), list(before.pool), before.live
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    annotations = np.empty(len(graph.ends), np.int64)
    # An edge whose annotation may not be empty is marked at each end, and its annotation kept.
    marked, sides = np.zeros(len(words), np.int64), np.empty(2 * len(graph.ends), np.int64)
    marks = np.zeros(len(graph.starts), np.int64)  # at each vertex
    edge = 0
    while edge < len(graph.ends) and (live or edge < len(ended)) and len(pool) <= room:
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        own, size = -1, 0  # no proposal yet
        if edge < len(before.annotations):
            own = current(pool, before.annotations[edge]) if before.annotations[edge] else 0
        elif edge < len(ended) or marks[a] or marks[b]:
            size = find_lune(graph, words, edge, blocks, lune)
            if size == 0 and ended[edge] < 0:
                own = create(pool, 1, edge)
                live += 1
        for i in range(size):  # a point with no marked side proposes the empty set
            either = marked[slot(graph, a, blocks[i])] | marked[slot(graph, b, blocks[i])]
            own = 0 if lune[i] & ~either else own
            lune[i] &= either
        for i in range(size):
            while lune[i]:
                w = 64 * blocks[i] + lowest_bit(lune[i])
                for j in range(i, size):  # its neighbours would propose the same
                    lune[j] &= ~words[slot(graph, w, blocks[j])]
                x = _side(graph, pool, sides, marked, marks, a, w)
                y = _side(graph, pool, sides, marked, marks, b, w)
                proposal = add(pool, x, y)
                if own >= 0 and proposal != own:
                    loop = add(pool, proposal, own)
                    if loop:
                        kill(pool, loop, edge)
                        live -= 1
                        proposal = current(pool, proposal)
                own = proposal
        connect(graph, words, edge)
        annotations[edge] = max(own, 0)
        if own > 0:
            connect(graph, marked, edge)
            sides[place(graph, a, b)] = sides[place(graph, b, a)] = own
            marks[a] += 1
            marks[b] += 1
        edge += 1
    return Sweep(np.array(pool), annotations[:edge], live)


@inline
def _side(
    graph: Graph, pool: list[int], sides: Index, marked: Index, marks: Index, v: int, w: int
) -> int:
    """The annotation of the edge from `v` to `w`, which loses its mark if that has become empty."""
    at, annotation = slot(graph, v, w >> 6), 0
    if marked[at] & bit(w):
        annotation = current(pool, sides[place(graph, v, w)])
        if not annotation:
            marked[at] ^= bit(w)
            marks[v] -= 1
    return annotation
