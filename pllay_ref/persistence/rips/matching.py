"""A matching of the simplices that enter with each edge, which leaves few of them critical.

If a lune is a cone, its apex matches every simplex (an edge collapse: Boissonnat and Pritam 2020).
Otherwise a clique of the lune is matched with itself plus the first vertex that extends it, if that
vertex comes before all of its own (the apparent pairs of Bauer 2021). Matched simplices are pairs
of length zero.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.types import Index
from ..bits import count_bits, lowest_bit
from .graph import Graph, below, bit, connect, find_lune, rank, slot

NO_APEX, NO_LUNE = -1, -2
_ONE_IN = 256  # of the lunes that are no cones, so many are searched for an estimate
_MOST_FOUND = 1 << 20  # vertices of the critical cliques of such a lune


@kernel
def survey(graph: Graph, max_dim: int, most: int, apex: Index) -> tuple[int, int]:
    """Write each lune's apex, bound the dimensions with bars, and estimate the sweep's steps.

    It gives up once the estimate is over `most`.
    """
    words, allowance = graph.alone.copy(), np.full(1, most // _ONE_IN)
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    candidates = np.empty(graph.width, np.int64)
    top, lunes = 1, 0
    for edge in range(len(graph.ends)):
        size = find_lune(graph, words, edge, blocks, lune)
        apex[edge] = _apex(graph, words, blocks, lune, size, candidates) if size else NO_LUNE
        if apex[edge] == NO_APEX:
            points, lunes = 0, lunes + 1
            for i in range(size):
                points += count_bits(lune[i])
            top = max(top, min(max_dim, points // 2 + 1))  # a k-sphere takes 2k + 2 vertices
            for k in range(1, top + 1 if lunes % _ONE_IN == 0 else 0):
                critical_cliques(
                    graph, words, blocks, lune, size, k, allowance, int(np.int64(_MOST_FOUND))
                )
            if allowance[0] < 0:
                break
        connect(graph, words, edge)
    return top, (most // _ONE_IN - allowance[0]) * _ONE_IN


@subroutine
def _apex(
    graph: Graph, words: Index, blocks: Index, lune: Index, size: int, candidates: Index
) -> int:
    """A point of the lune that is next to all the others, or `NO_APEX`.

    `candidates` holds the points that may still be one. If a candidate is not next to the point
    `missed`, it is no apex, and neither is any other point that is not next to `missed`.
    """
    for i in range(size):
        candidates[i] = lune[i]
    for i in range(size):
        while candidates[i]:
            v = 64 * blocks[i] + lowest_bit(candidates[i])
            missed = -1
            for j in range(size):
                far = lune[j] & ~words[slot(graph, v, blocks[j])]
                if far:
                    missed = 64 * blocks[j] + lowest_bit(far)
                    break
            if missed < 0:
                return v
            for j in range(i, size):
                candidates[j] &= words[slot(graph, missed, blocks[j])]
    return NO_APEX


@kernel
def critical_cliques(
    graph: Graph,
    words: Index,
    blocks: Index,
    lune: Index,
    size: int,
    points: int,
    allowance: Index,
    room: int,
) -> list[int]:
    """The unmatched cliques with `points` vertices in a lune that is no cone, laid end to end.

    The search goes depth first, each vertex before the last one. `path` is the clique so far,
    `among[depth]` holds the earlier vertices that extend its first `depth`, and `left[depth]` those
    of them that are still to be tried.

    A whole clique is matched with a larger one if some earlier vertex extends it. It is matched
    with a smaller one if its lowest vertex is the first that extends the rest. That gives two ways
    to prune. If the first vertex of `among[depth]` is next to all the others, it extends every
    clique down that branch that does not end with it, so none there is critical. And at the last
    depth, a vertex extends the cliques that end with its later neighbours, so those are skipped.

    Each step is taken from `allowance[0]`. The search ends early if that falls below 0, or if the
    result grows longer than `room`.
    """
    found = [0][:0]
    among, left = np.empty((points + 1, size), np.int64), np.empty((points + 1, size), np.int64)
    path = np.full(points, -1)
    for i in range(size):
        among[0, i] = left[0, i] = lune[i]
    depth = 0
    while depth >= 0 and allowance[0] >= 0 and len(found) <= room:
        allowance[0] -= 1
        i = 0
        while i < size and not left[depth, i]:
            i += 1
        if i == size:
            path[depth] = -1
            depth -= 1
            continue
        first, last = path[depth] < 0, depth == points - 1
        v = path[depth] = 64 * blocks[i] + lowest_bit(left[depth, i])
        left[depth, i] ^= bit(v)
        extensible = apart = 0
        for j in range(size):
            near = words[slot(graph, v, blocks[j])]
            earlier = -1 if j < i else below(v) if j == i else 0
            among[depth + 1, j] = left[depth + 1, j] = among[depth, j] & near & earlier
            extensible |= among[depth + 1, j]
            apart |= left[depth, j] & ~near
            if last:  # `v` extends its later neighbours, so they are matched
                left[depth, j] &= ~near
        if first and not apart:  # a cone on its first vertex
            path[depth] = -1
            depth -= 1
        elif extensible and not last:
            depth += 1
        elif last and not first and not extensible:
            for k in range(points):
                found.append(path[k])
    return found


@subroutine
def last_edge(graph: Graph, simplex: Index, size: int) -> int:
    """The edge with which `simplex[:size]` enters."""
    edge = 0
    for i in range(size):
        for j in range(i):
            edge = max(edge, rank(graph, simplex[i], simplex[j]))
    return edge


@subroutine
def partner(graph: Graph, apex: Index, simplex: Index, size: int, edge: int) -> int:
    """The vertex that extends `simplex[:size]`, which enters with `edge`, to its match, or -1.

    It is the lune's apex if there is one. Otherwise it is the first vertex that earlier edges join
    to the whole simplex, if that comes before `stop`, the simplex's first vertex in the lune.
    """
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    stop = len(graph.starts)
    for i in range(size):
        if simplex[i] == apex[edge]:
            return -1
        if simplex[i] != a and simplex[i] != b:
            stop = min(stop, simplex[i])
    if apex[edge] != NO_APEX:
        return max(apex[edge], -1)
    for at in range(graph.starts[a], graph.starts[a + 1]):
        common = graph.final[at]
        for i in range(size):
            common &= graph.final[slot(graph, simplex[i], graph.blocks[at])]
        while common:
            v = 64 * graph.blocks[at] + lowest_bit(common)
            if v >= stop:
                return -1
            common ^= bit(v)
            i = 0
            while i < size and rank(graph, simplex[i], v) < edge:
                i += 1
            if i == size:
                return v
    return -1
