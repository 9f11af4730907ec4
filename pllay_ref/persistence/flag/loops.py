"""H1 in one sweep over the edges, with no triangle stored (after RedZeD, arXiv:2606.06310).

Each point of a new edge's lune proposes the sum of the annotations of its two sides as the edge's
own. Two proposals that differ show a loop that is now filled.
"""

import numpy as np

from ..._jit import inline, kernel
from ..._types import Index
from ..bits import lowest_bit
from .annotations import add, create, current, kill, list_pairs, new_pool
from .graph import Graph, bit, connect, find_lune, no_edges, place, slot


@kernel
def pair_loops(graph: Graph, ended: Index, room: int) -> tuple[Index, int]:
    """The pairs of H1, and the words of memory they took: it gives up once that is over `room`.

    `ended[edge]` is negative unless the edge joins two components. It may stop short of the
    last edge, if no later one has an empty lune.
    """
    words, pool = no_edges(graph), new_pool()
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    annotation = np.empty(2 * len(graph.ends), np.int64)  # of each marked edge, from each end
    marked = np.zeros(len(words), np.int64)  # the edges whose annotations may not be empty
    live = 0
    for edge in range(len(graph.ends)):
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        size = find_lune(graph, words, edge, blocks, lune)
        own = -1  # no proposal yet
        if size == 0 and ended[edge] < 0:
            own = create(pool, 1, edge)
            live += 1
        for i in range(size):  # a point with no marked side proposes the empty set
            sides = marked[slot(graph, a, blocks[i])] | marked[slot(graph, b, blocks[i])]
            own = 0 if lune[i] & ~sides else own
            lune[i] &= sides
        for i in range(size if live else 0):
            while lune[i]:
                w = 64 * blocks[i] + lowest_bit(lune[i])
                for j in range(i, size):  # its neighbours would propose the same
                    lune[j] &= ~words[slot(graph, w, blocks[j])]
                x = _side(graph, pool, annotation, marked, a, w)
                y = _side(graph, pool, annotation, marked, b, w)
                proposal = add(pool, x, y)
                if own >= 0 and proposal != own:
                    loop = add(pool, proposal, own)
                    if loop:
                        kill(pool, loop, edge)
                        live -= 1
                        proposal = current(pool, proposal)
                own = proposal
        connect(graph, words, edge)
        if own > 0:
            connect(graph, marked, edge)
            annotation[place(graph, a, b)] = annotation[place(graph, b, a)] = own
        if len(pool) > room or (edge >= len(ended) and not live):
            break
    return list_pairs(pool), len(pool)


@inline
def _side(graph: Graph, pool: list[int], annotation: Index, marked: Index, v: int, w: int) -> int:
    """The annotation of the edge from `v` to `w`, which loses its mark if that has become empty."""
    at = slot(graph, v, w >> 6)
    x = current(pool, annotation[place(graph, v, w)]) if marked[at] & bit(w) else 0
    marked[at] &= -1 if x else ~bit(w)
    return x
