"""Representative cycles of H1, from the edges and faces of a filtration.

A cycle represents a bar if its last edge is the bar's birth, and it is a boundary at the death. It
then bounds no earlier, or the birth would be paired with an earlier face. The reduced boundary of
the killing face is such a cycle (Edelsbrunner, Letscher and Zomorodian 2002), but often a long one.
So the shortest cycle that the birth edge closes is tried first, and taken if it bounds in time.
"""

import heapq
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.threads import abandoned
from ..._core.types import Array, Index
from ..cycles import in_blocks, in_walking_order
from ..order import ascending, ranks
from .complex import Complex
from .reduction import pair_cells

CELL_BYTES = 200  # for an edge or a face, with its pair and its reduced column


class Skeleton(NamedTuple):
    """The edges and faces of a filtration, each numbered in the order in which they enter."""

    edges: Index  # (m, 2): vertices
    faces: Index  # (f, 3 or 4): edges
    killers: Index  # (m,): the face that kills the class born at each edge, or -1
    births: Index  # the edges at which a class is born
    edge_values: Array
    face_values: Array

    @classmethod
    def of(cls, edges: Index, faces: Index, edge_values: Array, face_values: Array) -> "Skeleton":
        """From cells in any order. They enter by value, then row; those of value `inf` never."""
        edge_order, face_order = ascending(edge_values), ascending(face_values)
        edge_values, face_values = edge_values[edge_order], face_values[face_order]
        faces = ranks(edge_order)[faces[face_order[face_values < np.inf]]]
        edges = edges[edge_order[edge_values < np.inf]]
        births, deaths = pair_cells(edges.max(initial=0) + 1, [edges, faces], 1)[1]
        killers = np.full(len(edges), -1)
        killers[births] = deaths
        return cls(edges, faces, killers, births, edge_values, face_values)

    @classmethod
    def of_complex(cls, complex_: Complex, values: Array) -> "Skeleton":
        """From the values of the simplices, by their numbers. The complex must have an edge."""
        tables = [*complex_.simplices, np.empty((0, 3), np.int64)]
        faces = complex_.facets[1] if complex_.dimension > 1 else tables[-1]
        levels = np.split(values, np.cumsum([len(table) for table in tables[:3]]))
        return cls.of(tables[1], faces, levels[1], levels[2])

    def loops(self, births: Index) -> list[Index]:
        """`cycles`, each as the vertices of its edges in walking order."""
        return in_blocks(
            partial(self.cycles, births),
            lambda owners, edges: in_walking_order(owners, self.edges[edges]),
        )

    def edges_between(self, ends: Index) -> Index:
        """The numbers of the birth edges that have the vertices `ends`, `(k, 2)`."""
        own, wanted = (a @ [self.edges.max() + 1, 1] for a in (self.edges[self.births], ends))
        order = own.argsort()
        return self.births[order[own[order].searchsorted(wanted)]]

    def edges_spanning(self, spans: Array) -> Index:
        """A different birth edge for each of `spans`, `(k, 2)`, the values of a birth and a death.

        Each gets the first free class with that birth which dies no earlier. So an essential bar
        that was closed at the last value finds its class too.
        """
        deaths = np.append(self.face_values, np.inf)[self.killers[self.births]]
        own = np.column_stack([self.edge_values[self.births], deaths])
        # Complex numbers sort by their real part, then by their imaginary part.
        own, wanted = (np.ascontiguousarray(a).view(complex)[:, 0] for a in (own, spans))
        order, turn = own.argsort(kind="stable"), wanted.argsort(kind="stable")
        repeats = ranks(turn) - wanted[turn].searchsorted(wanted)
        return self.births[order[own[order].searchsorted(wanted) + repeats]]

    def cycles(self, births: Index, most: int) -> tuple[Index, Index]:
        """For `in_blocks`: a cycle for each birth edge, with that one first."""
        order = np.argsort(self.edges, axis=None, kind="stable")
        starts = np.append(0, np.bincount(self.edges.ravel()).cumsum())
        sizes = np.empty_like(births)
        graph = self.edges, self.faces, self.killers, starts, order // 2
        return sizes, _cycles(*graph, births, most, sizes)


@kernel
def _cycles(
    edges: Index,
    faces: Index,
    killers: Index,
    starts: Index,
    incident: Index,
    births: Index,
    most: int,
    sizes: Index,
) -> Index:
    """The cycles end to end, with their lengths written into `sizes`.

    The edges at vertex `v` are `incident[starts[v]:starts[v + 1]]`, ascending. The reduced column
    whose last edge is `e` is `stored[spans[e, 0]:spans[e, 1]]`, descending, or empty until needed.
    """
    stored, spans = [0][:0], np.zeros((len(edges), 2), np.int64)
    via, barred = np.full(len(starts), -1), np.zeros(len(edges), np.bool_)
    outside = np.ones(len(edges), np.bool_)  # the edges that are not in the present column
    cycles = [0][:0]
    for i in range(len(births)):
        if abandoned() or len(cycles) > most:
            break
        birth = births[i]
        cycle = _shortest(birth, edges, starts, incident, barred, via)
        if killers[birth] >= 0 and not _bounds(cycle, faces, killers, spans, stored):
            # The column may be a loop with islands inside. Often the loop alone will do.
            column = stored[spans[birth, 0] : spans[birth, 1]]
            for edge in column:
                outside[edge] = False
            cycle = _shortest(birth, edges, starts, incident, outside, via)
            for edge in column:
                outside[edge] = True
            if len(cycle) < len(column) and not _bounds(cycle, faces, killers, spans, stored):
                cycle = column
        cycles.extend(cycle)
        sizes[i] = len(cycle)
    return np.array(cycles)


@kernel
def _shortest(
    birth: int, edges: Index, starts: Index, incident: Index, barred: np.ndarray, via: Index
) -> list[int]:
    """`birth`, then a shortest path of earlier edges between its ends, by a breadth-first search.

    `via` holds the edge by which each vertex was reached. It is all -1 before and after.
    """
    source, target = edges[birth, 0], edges[birth, 1]
    queue, head, via[source] = [source], 0, birth
    while via[target] < 0:
        vertex = queue[head]
        head += 1
        for at in range(starts[vertex], starts[vertex + 1]):
            edge = incident[at]
            if edge >= birth:
                break
            other = edges[edge, 0] + edges[edge, 1] - vertex
            if via[other] < 0 and not barred[edge]:
                via[other] = edge
                queue.append(other)
    cycle = [birth]
    while target != source:
        cycle.append(via[target])
        target = edges[cycle[-1], 0] + edges[cycle[-1], 1] - target
    for vertex in queue:
        via[vertex] = -1
    return cycle


@kernel
def _bounds(
    cycle: list[int], faces: Index, killers: Index, spans: Index, stored: list[int]
) -> bool:
    """Whether `cycle` is a boundary when the class of its last edge, `cycle[0]`, dies.

    It is if the reduced columns up to that death cancel it. A column that is needed on the way is
    reduced first, and stored. `pending` holds the last edges of the columns in progress, each of
    which waits for the next. One heap holds all their edges, the latest column's on top.
    """
    size, pending = len(killers), [-1]
    heap = [-edge for edge in cycle]
    heapq.heapify(heap)
    while True:
        floor = size * (len(pending) - 1)  # what is added to the edges of the latest column
        edge = _pop(heap, floor)
        if edge < 0 or abandoned():
            return True
        if edge == pending[-1]:
            spans[edge, 0] = len(stored)
            while edge >= 0:
                stored.append(edge)
                edge = _pop(heap, floor)
            spans[pending.pop(), 1] = len(stored)
        elif not 0 <= killers[edge] <= killers[cycle[0]]:
            return False
        elif spans[edge, 1]:
            for at in range(spans[edge, 0] + 1, spans[edge, 1]):
                heapq.heappush(heap, -floor - stored[at])
        else:
            heapq.heappush(heap, -floor - edge)
            pending.append(edge)
            for side in faces[killers[edge]]:
                heapq.heappush(heap, -floor - size - side)


@kernel
def _pop(heap: list[int], floor: int) -> int:
    """Remove the last edge that the latest column holds an odd number of times; -1 if none."""
    while heap and -heap[0] >= floor:
        top = heapq.heappop(heap)
        if not heap or heap[0] != top:
            return -top - floor
        heapq.heappop(heap)
    return -1
