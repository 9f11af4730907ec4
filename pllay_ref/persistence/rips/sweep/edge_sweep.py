"""H1 in one sweep over the edges, with no triangle stored (after RedZeD, arXiv:2606.06310).

The invariant is that the annotation of any cycle, the sum of those of its edges, names its class in
the complex so far. The boundary of a triangle must therefore sum to zero. So each point of a new
edge's lune proposes the sum of the annotations of its two sides as the edge's own, and two
proposals that differ show a class that is now a boundary.

Two shortcuts spare most proposals. If the points `v` and `w` of the lune of `ab` are neighbours,
the triangles `avw` and `bvw` are in the complex, so both propose the same and one need not be
asked. And a point whose sides both have empty annotations proposes the empty set, which is seen
for 64 points at a time.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned
from ...._core.types import Index
from ...bits import lowest_bit
from .annotations import Pool, add, create, current, has_room, kill, store
from .graph import Graph, bit, connect, find_lune, place, slot

UNSWEPT = -1
WRITES = 3  # the most sets that one proposal writes: its two sides, and their sum


class _Swept(NamedTuple):
    """The edges that have entered."""

    words: Index  # their bits in the slots of the graph
    marked: Index  # the same, for those whose annotations may not be empty
    marks: Index  # the number of marked edges at each vertex
    sides: Index  # the annotation of each marked edge, by `place`


def sweep_edges(graph: Graph, ended: Index, annotations: Index, pool: Pool) -> bool:
    """Sweep until the last class has died or the edges end; False if the pool fills up first.

    `ended[edge]` is negative unless the edge joins two components. It may stop short of the last
    edge, if no later one has an empty lune. `annotations` holds each edge's set, or `UNSWEPT`. So a
    sweep can go on from an earlier one, with more edges or a larger pool. An edge that was left
    half done is begun again, which is harmless: what it has killed stays dead.
    """
    marked, marks = np.zeros(len(graph.alone), np.int64), np.zeros(len(graph.starts), np.int64)
    swept = _Swept(graph.alone.copy(), marked, marks, np.empty(2 * len(graph.ends), np.int64))
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    return _sweep(graph, ended, annotations, pool, swept, blocks, lune)


@in_place
def _sweep(
    graph: Graph,
    ended: Index,
    annotations: Index,
    pool: Pool,
    swept: _Swept,
    blocks: Index,
    lune: Index,
) -> bool:
    words, marked, marks, sides = swept
    live = 0
    for c in range(pool.used[0]["classes"]):
        live += pool.classes[c]["death"] < 0
    for edge in range(len(graph.ends)):
        if (edge >= len(ended) and not live) or (edge & 63 == 0 and abandoned()):
            break
        if not has_room(pool, WRITES):
            return False
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        own, size = annotations[edge], 0
        if own > 0:
            own = current(pool, own)
        elif own == UNSWEPT and (edge < len(ended) or marks[a] or marks[b]):
            size = find_lune(graph, words, edge, blocks, lune)
            if size == 0 and ended[edge] < 0:
                own = create(pool, 1, edge)
                live += 1
        for i in range(size):
            either = marked[slot(graph, a, blocks[i])] | marked[slot(graph, b, blocks[i])]
            own = 0 if lune[i] & ~either else own
            lune[i] &= either
        for i in range(size):
            while lune[i]:
                if not has_room(pool, WRITES):
                    return False
                w = 64 * blocks[i] + lowest_bit(lune[i])
                for j in range(i, size):
                    lune[j] &= ~words[slot(graph, w, blocks[j])]
                x = _side(graph, pool, swept, a, w)
                y = _side(graph, pool, swept, b, w)
                # The sum of two names is plain if they are equal, or one is the empty set.
                proposal = x ^ y if x == y or x == 0 or y == 0 else UNSWEPT
                if own == UNSWEPT and proposal != UNSWEPT:
                    own = proposal
                elif own == UNSWEPT:
                    own = _sum(pool, x, y)
                elif own != proposal:
                    live -= _equate(pool, x, y, own, edge)
        connect(graph, words, edge)
        annotations[edge] = max(own, 0)
        if own > 0:
            connect(graph, marked, edge)
            sides[place(graph, a, b)] = sides[place(graph, b, a)] = own
            marks[a] += 1
            marks[b] += 1
    return True


@subroutine
def _sum(pool: Pool, x: int, y: int) -> int:
    for side in (x, y):
        add(pool, side)
    return store(pool)


@subroutine
def _equate(pool: Pool, x: int, y: int, own: int, edge: int) -> bool:
    """Let a triangle with these three sides enter with `edge`, and say whether a class died."""
    for side in (x, y, own):
        add(pool, side)
    return kill(pool, edge)


@subroutine
def _side(graph: Graph, pool: Pool, swept: _Swept, v: int, w: int) -> int:
    """The annotation of the edge from `v` to `w`, which loses its mark if that has become empty."""
    at, annotation = slot(graph, v, w >> 6), 0
    if swept.marked[at] & bit(w):
        annotation = current(pool, swept.sides[place(graph, v, w)])
        if not annotation:
            swept.marked[at] ^= bit(w)
            swept.marks[v] -= 1
    return annotation
