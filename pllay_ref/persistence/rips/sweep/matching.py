"""A matching of the simplices that enter with each edge, which leaves few of them critical.

A simplex that enters with an edge is that edge and a clique of its lune. Matched simplices are
pairs of length zero. The first of three rules that applies to a clique matches it:

1. If the lune is a cone, each clique is matched with itself plus the apex (an edge collapse:
   Boissonnat and Pritam 2020).
2. If the neighbours that a point has in the lune form a cone, each clique that holds the point is
   matched with itself plus that cone's apex. The point is then folded away, which may free others
   (a strong collapse: Barmak and Minian 2012). Folding may stop at any time. What is left is the
   lune's core.
3. A clique of the core is matched with itself plus the first point of the core that extends it, if
   that point comes before all of its own (the apparent pairs of Bauer 2021).
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.switches import Switch
from ...._core.threads import abandoned
from ...._core.types import Index
from ...bits import count_bits, highest_bit, lowest_bit
from .graph import Graph, below, bit, connect, find_lune, rank, slot

NO_APEX, NO_LUNE = -1, -2
_ONE_IN = 256  # of the lunes that are no cones, so many are searched for an estimate
_MOST_FOUND = 1 << 20  # vertices of the critical cliques of such a lune
# Points of a lune. In a larger one, long chains of folds can make the sweep many times slower.
_LARGEST_FOLDED = Switch(64, low=0, high=2**40)
_FOLDS_AN_EDGE = Switch(2, low=0, high=64)  # the room for folds; once it is used, none is made


class Matching(NamedTuple):
    apex: Index  # for each edge, the apex of its lune, or `NO_APEX`, or `NO_LUNE`
    starts: Index  # the edge has the folds from `starts[edge]` to `starts[edge + 1]`
    folds: np.ndarray  # (folds, 2), in the order in which they were made: a point, and its apex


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


def survey(graph: Graph, max_dim: int, most: int) -> tuple[Matching, int, int]:
    """The matching, a bound on the dimensions with bars, and an estimate of the sweep's steps.

    It gives up once the estimate is over `most`.
    """
    m, search = len(graph.ends), empty_search(graph, max_dim, most // _ONE_IN)
    folds = np.empty((_FOLDS_AN_EDGE.value * m, 2), np.int32)
    matching = Matching(np.empty(m, np.int64), np.zeros(m + 1, np.int64), folds)
    top = _survey(graph, graph.alone.copy(), max_dim, search, _MOST_FOUND, matching)
    return matching, top, (most // _ONE_IN - int(search.allowance[0])) * _ONE_IN


@in_place
def _survey(
    graph: Graph, words: Index, max_dim: int, search: Search, most: int, matching: Matching
) -> int:
    blocks, lune, candidates, apex = search.blocks, search.lune, search.left[0], matching.apex
    top, lunes, used = 1, 0, matching.starts[0]
    for edge in range(len(graph.ends)):
        size = find_lune(graph, words, edge, blocks, lune)
        apex[edge] = _apex(graph, words, blocks, lune, size, candidates) if size else NO_LUNE
        if apex[edge] == NO_APEX:
            points, lunes = 0, lunes + 1
            for i in range(size):
                points += count_bits(lune[i])
            if points <= _LARGEST_FOLDED.value:
                folded = _fold(graph, words, search, size, matching.folds[used:])
                points, used = points - folded, used + folded
            top = max(top, min(max_dim, points // 2 + 1))  # a k-sphere takes 2k + 2 vertices
            if lunes % _ONE_IN == 0:
                for k in range(1, top + 1):
                    critical_cliques(graph, words, search, size, k, apex[:0], most)
        matching.starts[edge + 1] = used
        if search.allowance[0] < 0 or (edge & 63 == 0 and abandoned()):
            break
        connect(graph, words, edge)
    return top


@subroutine
def _fold(graph: Graph, words: Index, search: Search, size: int, folds: np.ndarray) -> int:
    """Fold the lune down to its core. Write the folds, as many as fit, and count them.

    `untried` holds the points whose neighbours have changed since they were last tried.
    """
    blocks, lune, candidates = search.blocks, search.lune, search.left[0]
    link, untried = search.among[0], search.among[1]
    for i in range(size):
        untried[i] = lune[i]
    count, i = 0, size - 1
    while i >= 0 and count < len(folds):
        if not untried[i]:
            i -= 1
            continue
        v = 64 * blocks[i] + highest_bit(untried[i])
        untried[i] ^= bit(v)
        for j in range(size):
            link[j] = lune[j] & words[slot(graph, v, blocks[j])]
        link[i] ^= bit(v)
        apex = _apex(graph, words, blocks, link, size, candidates)
        if apex != NO_APEX:
            folds[count, 0], folds[count, 1] = v, apex
            lune[i] ^= bit(v)
            for j in range(size):
                untried[j] |= link[j]
            count, i = count + 1, size - 1
    return count


@subroutine
def find_core(graph: Graph, words: Index, matching: Matching, edge: int, search: Search) -> int:
    """As `find_lune`, without the points that were folded away."""
    size = find_lune(graph, words, edge, search.blocks, search.lune)
    for fold in range(matching.starts[edge], matching.starts[edge + 1]):
        v = int(np.int64(matching.folds[fold, 0]))
        for i in range(size):
            search.lune[i] &= ~bit(v) if search.blocks[i] == v >> 6 else -1
    return size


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
    """Count the vertices of the unmatched cliques of so many `points` in the core of a lune.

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
def partner(graph: Graph, matching: Matching, simplex: Index, size: int, edge: int) -> int:
    """The vertex that extends `simplex[:size]`, which enters with `edge`, to its match.

    The result is -1 if the simplex is critical, or is the larger of its pair. `stop` is the
    simplex's first vertex in the lune.
    """
    a, b, apex, folds = (
        graph.ends[edge, 0],
        graph.ends[edge, 1],
        matching.apex[edge],
        matching.folds,
    )
    fold, last = matching.starts[edge], matching.starts[edge + 1]
    while fold < last and not _holds(simplex, size, int(np.int64(folds[fold, 0]))):
        fold += 1
    if fold < last:
        apex = np.int64(folds[fold, 1])
    if apex != NO_APEX:
        return -1 if apex == NO_LUNE or _holds(simplex, size, apex) else apex
    stop = len(graph.starts)
    for i in range(size):
        if simplex[i] != a and simplex[i] != b:
            stop = min(stop, simplex[i])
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
                fold = matching.starts[edge]
                while fold < last and folds[fold, 0] != v:
                    fold += 1
                if fold == last:
                    return v
    return -1


@subroutine
def _holds(simplex: Index, size: int, v: int) -> bool:
    found = False
    for i in range(size):
        found |= simplex[i] == v
    return found
