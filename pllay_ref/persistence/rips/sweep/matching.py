"""A matching of the simplices that enter with each edge, which leaves few of them critical.

If a lune is a cone, its apex matches every simplex (an edge collapse: Boissonnat and Pritam 2020).
Otherwise a clique of the lune is matched with itself plus the first vertex that extends it, if that
vertex comes before all of its own (the apparent pairs of Bauer 2021). Matched simplices are pairs
of length zero.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned
from ...._core.types import Index
from ...bits import count_bits, lowest_bit
from .graph import Graph, below, bit, connect, find_lune, rank, slot

NO_APEX, NO_LUNE = -1, -2
_ONE_IN = 256  # of the lunes that are no cones, so many are searched for an estimate
_MOST_FOUND = 1 << 20  # vertices of the critical cliques of such a lune


class Search(NamedTuple):
    """The room in which a lune is searched."""

    blocks: Index  # (width,), and
    lune: Index  # (width,): as `find_lune` writes them
    among: Index  # (max_dim + 1, width), and
    left: Index  # (max_dim + 1, width), and
    path: Index  # (max_dim,): see `critical_cliques`
    allowance: Index  # (1,): the steps that may still be taken


def empty_search(graph: Graph, max_dim: int, steps: int) -> Search:
    rows = np.empty((2, max_dim + 2, graph.width), np.int64)
    path = np.empty(max_dim, np.int64)
    return Search(rows[0, 0], rows[1, 0], rows[0, 1:], rows[1, 1:], path, np.array([steps]))


def survey(graph: Graph, max_dim: int, most: int) -> tuple[Index, int, int]:
    """Each lune's apex, a bound on the dimensions with bars, and an estimate of the sweep's steps.

    It gives up once the estimate is over `most`.
    """
    apex, search = (
        np.empty(len(graph.ends), np.int64),
        empty_search(graph, max_dim, most // _ONE_IN),
    )
    top = _survey(graph, graph.alone.copy(), max_dim, search, _MOST_FOUND, apex)
    return apex, top, (most // _ONE_IN - int(search.allowance[0])) * _ONE_IN


@in_place
def _survey(
    graph: Graph, words: Index, max_dim: int, search: Search, most: int, apex: Index
) -> int:
    blocks, lune, candidates = search.blocks, search.lune, search.left[0]
    top, lunes = 1, 0
    for edge in range(len(graph.ends)):
        size = find_lune(graph, words, edge, blocks, lune)
        apex[edge] = _apex(graph, words, blocks, lune, size, candidates) if size else NO_LUNE
        if apex[edge] == NO_APEX:
            points, lunes = 0, lunes + 1
            for i in range(size):
                points += count_bits(lune[i])
            top = max(top, min(max_dim, points // 2 + 1))  # a k-sphere takes 2k + 2 vertices
            if lunes % _ONE_IN == 0:
                for k in range(1, top + 1):
                    critical_cliques(graph, words, search, size, k, apex[:0], most)
        if search.allowance[0] < 0 or (edge & 63 == 0 and abandoned()):
            break
        connect(graph, words, edge)
    return top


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


@subroutine
def critical_cliques(
    graph: Graph, words: Index, search: Search, size: int, points: int, found: Index, most: int
) -> int:
    """Count the vertices of the unmatched cliques of so many `points` in a lune that is no cone.

    The cliques are laid end to end in `found`, as far as they fit.

    The search goes depth first, each vertex before the last one. `path` is the clique so far,
    `among[depth]` holds the earlier vertices that extend its first `depth`, and `left[depth]` those
    of them that are still to be tried.

    A whole clique is matched with a larger one if some earlier vertex extends it. It is matched
    with a smaller one if its lowest vertex is the first that extends the rest. That gives two ways
    to prune. If the first vertex of `among[depth]` is next to all the others, it extends every
    clique down that branch that does not end with it, so none there is critical. And at the last
    depth, a vertex extends the cliques that end with its later neighbours, so those are skipped.

    Each step is taken from `allowance[0]`. The search ends early if that falls below 0, or if the
    count passes `most`.
    """
    blocks, lune, among, left, path, allowance = search
    for k in range(points):
        path[k] = -1
    for i in range(size):
        among[0, i] = left[0, i] = lune[i]
    depth = count = 0
    while depth >= 0 and allowance[0] >= 0 and count <= most:
        allowance[0] -= 1
        if allowance[0] & 0xFFFF == 0 and abandoned():
            allowance[0] = -1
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
                if count < len(found):
                    found[count] = path[k]
                count += 1
    return count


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
