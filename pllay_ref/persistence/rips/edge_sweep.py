"""H1 in one sweep over the edges, with no triangle stored (after RedZeD, arXiv:2606.06310).

Each point of a new edge's lune proposes the sum of the annotations of its two sides as the edge's
own. Two proposals that differ show a loop that is now filled.
"""

import numpy as np

from ..._core.jit import inline, kernel
from ..._core.types import Index
from ..bits import lowest_bit
from .annotations import add, create, current, kill
from .graph import Graph, bit, connect, find_lune, no_edges, place, slot


@kernel
def sweep_edges(
    graph: Graph, ended: Index, annotations: Index, before: Index, live: int, room: int
) -> Index:
    """The pool once the last loop has died or the edges have ended; empty if it outgrew `room`.

    `ended[edge]` is negative unless the edge joins two components. It may stop short of the last
    edge, if no later one has an empty lune. The sweep goes on from an earlier one over fewer edges,
    which left the pool `before`, with `live` classes, and filled `annotations` up to the first -1.
    """
    words, pool = no_edges(graph), list(before)
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    # An edge whose annotation may not be empty is marked at each end, and its annotation kept.
    marked, sides = np.zeros(len(words), np.int64), np.empty(2 * len(graph.ends), np.int64)
    marks = np.zeros(len(graph.starts), np.int64)  # at each vertex
    for edge in range(len(graph.ends)):
        if edge >= len(ended) and not live:
            break
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        own, size = -1, 0  # no proposal yet
        if annotations[edge] >= 0:
            own = current(pool, annotations[edge]) if annotations[edge] else 0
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
        if len(pool) > room:
            return np.empty(0, np.int64)
    return np.array(pool)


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
