"""H1 in one sweep over the edges, with no triangle stored (after RedZeD, arXiv:2606.06310)."""

import numpy as np

from ..._jit import kernel
from ..._types import Index
from ..bits import lowest_bit
from .annotations import add, create, current, kill, list_pairs, new_pool
from .graph import Graph, connect, find_lune, no_edges, rank, slot


@kernel
def pair_loops(graph: Graph, ended: Index, room: int) -> tuple[Index, int]:
    """The pairs of H1, and the words of memory they took: it gives up once that is over `room`.

    `ended[edge]` is negative unless the edge joins two components. Each point of an edge's lune
    proposes the sum of its two sides as the edge's annotation; a difference of proposals is a loop
    that is now filled. Neighbours in the lune propose the same, so only one of them is asked.
    """
    words, pool = no_edges(graph), new_pool()
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    annotation = np.zeros(len(graph.ends), np.int64)
    live = 0
    for edge in range(len(graph.ends)):
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        size = find_lune(graph, words, edge, blocks, lune)
        if size == 0 and ended[edge] < 0:
            annotation[edge] = create(pool, 1, edge)
            live += 1
        own = -1
        for i in range(size if live else 0):
            while lune[i]:
                w = 64 * blocks[i] + lowest_bit(lune[i])
                for j in range(i, size):
                    lune[j] &= ~words[slot(graph, w, blocks[j])]
                x, y = annotation[rank(graph, a, w)], annotation[rank(graph, b, w)]
                proposal = add(pool, current(pool, x), current(pool, y)) if x != y else 0
                if own < 0:
                    own = annotation[edge] = proposal
                elif proposal != own:
                    loop = add(pool, proposal, current(pool, own))
                    if loop:
                        kill(pool, loop, edge)
                        live -= 1
        connect(graph, words, edge)
        if len(pool) > room:
            break
    return list_pairs(pool), len(pool)
