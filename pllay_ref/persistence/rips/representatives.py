"""A cycle for each bar of H1: its last edge is the birth, and it is a boundary at the death."""

import numpy as np

from ..._core.jit import kernel
from ..._core.threads import abandoned, checkpoint
from ..._core.types import Index
from ..bits import lowest_bit
from ..cycles import in_blocks, in_walking_order
from ..order import lexsort
from ..simplicial.skeleton import CELL_BYTES, Skeleton
from .budget import Budget
from .pairs import Pairs
from .sweep.graph import Graph, build_graph, connect, find_lune, rank, slot, with_ranks


def representatives(pairs: Pairs, births: Index, budget: Budget) -> list[Index]:
    """The cycles of the classes that are born at the edges `births`, `(m, 2)`."""
    n, ends, classes = len(pairs.entries), pairs.edges.ends, pairs.classes
    cells = ends[classes["birth"]] @ [n, 1]
    order = cells.argsort()
    chosen = order[cells.searchsorted(births @ [n, 1], sorter=order)]
    born, deaths = classes["birth"][chosen], classes["death"]
    if pairs.dual is not None:
        sides, sizes = pairs.dual.sides.ravel(), np.empty_like(born)
        dual = sides, sides.argsort(), np.append(0, np.bincount(sides).cumsum())

        def walk(owners: Index, edges: Index) -> list[Index]:
            last_first = lexsort(np.column_stack([owners, -edges]))
            return in_walking_order(owners, ends[edges[last_first]])

        dying = pairs.dual.dying[chosen]
        return in_blocks(lambda most: (sizes, _rims(*dual, dying, born, most, sizes)), walk)
    count = max(born.max(), deaths[chosen].max()) + 1
    budget.require(CELL_BYTES * count)
    graph = with_ranks(build_graph(ends[:count], n, pairs.edges.labels))
    faces = _triangles(graph, np.isin(np.arange(count), deaths)).reshape(-1, 3)
    checkpoint()
    entries = np.arange(count, dtype=np.float64)
    return Skeleton.of(ends[:count], faces, entries, entries[faces[:, 0]]).loops(born)


@kernel
def _triangles(graph: Graph, kills: np.ndarray) -> Index:
    """Enough triangles to give H1 at all times: the three edges of each, with the last one first.

    One triangle on an edge fills the loop that the edge would start. Unless the edge `kills` a
    class, its other triangles are bounded by what is a boundary already. Even if it does, two
    neighbours in its lune give triangles that differ by a boundary, so one of them is enough.
    """
    words, sides = graph.alone.copy(), [0][:0]
    blocks, lune = np.empty(graph.width, np.int64), np.empty(graph.width, np.int64)
    for edge in range(len(graph.ends)):
        if abandoned():
            break
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        size = find_lune(graph, words, edge, blocks, lune)
        for i in range(size):
            while lune[i]:
                w = 64 * blocks[i] + lowest_bit(lune[i])
                sides.extend((edge, rank(graph, a, w), rank(graph, b, w)))
                for j in range(i, size):
                    lune[j] &= ~words[slot(graph, w, blocks[j])] if kills[edge] else 0
        connect(graph, words, edge)
    return np.array(sides, np.int64)


@kernel
def _rims(
    sides: Index,
    by_face: Index,
    starts: Index,
    dying: Index,
    births: Index,
    most: int,
    sizes: Index,
) -> Index:
    """In the plane: the edges around the faces that later edges join to the one that dies.

    The cycles lie end to end, and `sizes` gets their lengths. Edge `e` has the faces `sides[2 * e]`
    and `sides[2 * e + 1]`, and `by_face[starts[f]:starts[f + 1]]` are the places of `f` there.
    """
    inside, rims = np.full(len(starts), -1), [0][:0]
    for i in range(len(dying)):
        stack, inside[dying[i]], before = [dying[i]], i, len(rims)
        while stack and len(rims) <= most and not abandoned():
            face = stack.pop()
            for at in by_face[starts[face] : starts[face + 1]]:
                if at // 2 <= births[i]:
                    rims.append(at // 2)  # one with both sides inside comes twice, and cancels
                elif inside[sides[at ^ 1]] != i:
                    inside[sides[at ^ 1]] = i
                    stack.append(sides[at ^ 1])
        sizes[i] = len(rims) - before
    return np.array(rims, np.int64)
