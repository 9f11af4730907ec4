"""A cycle for each bar of H1: its last edge is the birth, and it is a boundary at the death."""

from collections import deque
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel, outer_kernel, subroutine
from ..._core.types import Index
from ..bits import highest_bit, lowest_bit
from ..cycles import in_walking_order
from .budget import Budget
from .graph import Graph, bit, build_graph, connect, find_lune, rank, slot, with_ranks
from .pairs import Dual, Pairs


def representatives(pairs: Pairs, births: Index, budget: Budget) -> list[Index]:
    """The cycles of the classes that are born at the edges `births`, `(m, 2)`."""
    n, ends, classes = len(pairs.entries), pairs.edges.ends, pairs.classes
    cells = ends[classes["birth"]] @ [n, 1]
    order = cells.argsort()
    chosen = order[cells.searchsorted(births @ [n, 1], sorter=order)]
    born, dies = classes["birth"][chosen], classes["death"][chosen]
    if pairs.dual is not None:
        cycles = _rims(pairs.dual, chosen, born)
    else:
        paths = iter(_shortest_cycles(ends, born[dies < 0]))
        filled = iter(_filled_cycles(pairs, born[dies >= 0], int(dies.max()) + 1, budget))
        cycles = [next(paths if death < 0 else filled) for death in dies]
    return [in_walking_order(ends[np.sort(cycle)[::-1]].tolist()) for cycle in cycles]


def _incidence(ends: Index) -> tuple[list[int], list[int], list[int]]:
    """Where each node's list starts; and in those lists, its edges and their other ends."""
    order = ends.ravel().argsort(kind="stable")
    starts = np.append(0, np.bincount(ends.ravel()).cumsum())
    return starts.tolist(), (order // 2).tolist(), ends.ravel()[order ^ 1].tolist()


def _rims(dual: Dual, chosen: Index, births: Index) -> list[list[int]]:
    """In the plane: the edges around the faces that later edges join to the one that dies."""
    starts, edges, others = _incidence(dual.sides)
    cycles = []
    for face, birth in zip(dual.dying[chosen].tolist(), births.tolist(), strict=True):
        inside, stack, rim = {face}, [face], []
        while stack:
            face = stack.pop()
            for at in range(starts[face], starts[face + 1]):
                if edges[at] <= birth:
                    rim.append(edges[at])  # one with both sides inside comes twice, and cancels
                elif others[at] not in inside:
                    inside.add(others[at])
                    stack.append(others[at])
        cycles.append(rim)
    return cycles


def _shortest_cycles(ends: Index, births: Index) -> list[list[int]]:
    """For classes that never die, any path of earlier edges will close the birth edge."""
    starts, edges, others = _incidence(ends[: births.max(initial=0) + 1])
    cycles = []
    for birth, (a, b) in zip(births.tolist(), ends[births].tolist(), strict=True):
        came_by, queue = {a: (birth, a)}, deque([a])
        while b not in came_by:
            v = queue.popleft()
            for at in range(starts[v], starts[v + 1]):
                if edges[at] < birth and others[at] not in came_by:
                    came_by[others[at]] = edges[at], v
                    queue.append(others[at])
        cycles.append([birth])
        while b != a:
            edge, b = came_by[b]
            cycles[-1].append(edge)
    return cycles


def _filled_cycles(pairs: Pairs, births: Index, count: int, budget: Budget) -> list[list[int]]:
    """For classes that die within the first `count` edges, the reduced columns of their deaths."""
    if not len(births):
        return []
    graph = with_ranks(
        build_graph(pairs.edges.ends[:count], len(pairs.entries), pairs.edges.labels)
    )
    deaths = pairs.classes["death"]
    deaths = np.bincount(deaths[(deaths >= 0) & (deaths < count)], minlength=count)
    starts, stops = np.zeros((2, count), np.int64)
    places, words = _reduce(graph, deaths, starts, stops, (budget.share - budget.held) // 64)
    if not len(places):
        budget.outgrown()
    cycles = []
    for start, stop in zip(starts[births], stops[births], strict=True):
        octets = words[start:stop].astype("<i8").view(np.uint8)
        bits = np.unpackbits(octets, bitorder="little").nonzero()[0]
        cycles.append((64 * places[start + (bits >> 6)] + (bits & 63)).tolist())
    return cycles


class _Cycles(NamedTuple):
    """The cycle that ends with the birth `e` has the words from `starts[e]` to `stops[e]`."""

    starts: Index
    stops: Index  # 0 until that cycle is found
    places: list[int]  # where each word belongs in a column
    words: list[int]  # only those that are not 0


@outer_kernel
def _reduce(
    graph: Graph, deaths: Index, starts: Index, stops: Index, room: int
) -> tuple[Index, Index]:
    """The textbook reduction, for only the edges at which some number of `deaths` take place.

    Two points of such an edge's lune span a quadrilateral with it, which it fills. That cycle is
    `column`, with a bit for each edge. While its last edge has a point in its lune, the edge gives
    way to its two sides at that point, and while it is the birth of a class that died earlier,
    that class's cycle is added. Either adds a boundary. What is left is nothing, or a cycle whose
    last edge is the birth of a class that dies now.

    The result is the other two fields of `_Cycles`. They are empty if they outgrew `room`.
    """
    words, column = graph.alone.copy(), np.zeros(len(deaths) // 64 + 1, np.int64)
    cycles = _Cycles(starts, stops, [0][:0], [0][:0])
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    sides = np.full((len(deaths), 2), -1)  # of each edge, once they have been looked for
    for edge in range(len(deaths)):
        a, b, left, first = graph.ends[edge, 0], graph.ends[edge, 1], deaths[edge], -1
        size = find_lune(graph, words, edge, blocks, lune) if left else 0
        for i in range(size):
            while lune[i] and left:
                w = 64 * blocks[i] + lowest_bit(lune[i])
                for j in range(i, size):  # a neighbour of `w` would give the same class
                    lune[j] &= ~words[slot(graph, w, blocks[j])]
                if first < 0:
                    first = w
                    continue
                for v, end in ((first, a), (first, b), (w, a), (w, b)):
                    side = rank(graph, v, end)
                    column[side >> 6] ^= bit(side)
                birth = _reduce_column(graph, column, sides, cycles)
                if birth >= 0:
                    starts[birth] = len(cycles.words)
                    for place in range((birth >> 6) + 1):
                        if column[place]:
                            cycles.places.append(place)
                            cycles.words.append(column[place])
                            column[place] = 0
                    stops[birth] = len(cycles.words)
                    left -= 1
        connect(graph, words, edge)
        if len(cycles.words) > room:
            return column[:0], column[:0]
    return np.array(cycles.places), np.array(cycles.words)


@kernel
def _reduce_column(graph: Graph, column: Index, sides: Index, cycles: _Cycles) -> int:
    """Reduce `column` in place, and return its last edge, or -1 if nothing is left."""
    for place in range(len(column) - 1, -1, -1):
        while column[place]:
            last = 64 * place + highest_bit(column[place])
            if cycles.stops[last]:
                for at in range(cycles.starts[last], cycles.stops[last]):
                    column[cycles.places[at]] ^= cycles.words[at]
                continue
            if sides[last, 0] < 0:
                sides[last, 0], sides[last, 1] = _earliest_sides(graph, last)
            if sides[last, 0] == last:
                return last
            for edge in (last, sides[last, 0], sides[last, 1]):
                column[edge >> 6] ^= bit(edge)
    return -1


@subroutine
def _earliest_sides(graph: Graph, edge: int) -> tuple[int, int]:
    """The two sides of `edge` at the most central point of its lune, or else `edge` twice.

    That point about halves the edge, which keeps the cycles short.
    """
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    later = earlier = edge
    for at in range(graph.starts[a], graph.starts[a + 1]):
        common = graph.final[at] & graph.final[slot(graph, b, graph.blocks[at])]
        while common:
            w = 64 * graph.blocks[at] + lowest_bit(common)
            common ^= bit(w)
            if w != a and w != b:
                x, y = rank(graph, a, w), rank(graph, b, w)
                if max(x, y) < later:
                    later, earlier = max(x, y), min(x, y)
    return later, earlier
