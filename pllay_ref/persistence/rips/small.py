"""Small samples side by side, as the components of one graph, so that they share each call.

Components do not act on each other, so it is enough that each one's edges are in order. Up to H1,
a sample of at most 64 points also has a sweep of its own, which compiles far sooner than the
general one. It keeps each live class as its cocycle (de Silva, Morozov and Vejdemo-Johansson 2011).
"""

from itertools import accumulate

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.types import Index
from ..order import lexsort
from .inputs.edges import NEVER, threshold_bits
from .inputs.graphs import Tables
from .inputs.lengths import distance_matrices
from .pairs import CLASS, Classes, Edges, Pairs


def edges_side_by_side(tables: Tables, threshold: float) -> Edges:
    """All edges within the threshold and the enclosing radii: see `inputs/edges.py`."""
    matrices = distance_matrices(tables) if tables.points else tables.values
    starts = np.array([0, *accumulate(tables.shapes[:, 0].tolist())])
    keys, ends = np.empty((2, len(matrices) // 2 + 1, 2), np.int64)
    count = _list_edges(matrices.view(np.int64), starts, threshold_bits(threshold), keys, ends)
    order = lexsort(keys[:count])
    return Edges(starts, ends.take(order, axis=0), keys[:, 1][order].view(np.float64), count)


@in_place
def _list_edges(matrices: Index, starts: Index, limit: int, keys: Index, ends: Index) -> int:
    """Write each edge's ends, and as its key its sample and the bits of its length; count them."""
    read = count = 0
    for s in range(len(starts) - 1):
        first = starts[s]
        n, radius = starts[s + 1] - first, NEVER
        for i in range(n):
            farthest = 0
            for j in range(n):
                farthest = max(farthest, matrices[np.uint64(read + i * n + j)])
            radius = min(radius, farthest)
        for i in range(n):
            for j in range(i + 1, n):
                bits = keys[count, 1] = matrices[read + i * n + j]
                keys[count, 0], ends[count, 0], ends[count, 1] = s, first + i, first + j
                count += (bits <= radius) & (bits <= limit)
        read += n * n
    return count


def sweep_words(edges: Edges, most: int) -> Pairs:
    """H0 and H1 of samples with at `most` 64 vertices each."""
    ended, classes = np.empty(len(edges.ends), np.int64), np.empty(len(edges.ends), CLASS)
    # The edges with empty lunes form no triangle, so they are at most a quarter of all entries.
    room = np.empty((most * most // 4 + 2, most + 2), np.int64)
    count = _sweep(edges.starts, edges.ends, room[0], room[1], room[2:], ended, classes)
    return Pairs(np.zeros(edges.starts[-1]), edges, ended, classes[:count])


@in_place
def _sweep(
    starts: Index,
    ends: Index,
    near: Index,
    eldest: Index,
    cocycles: Index,
    ended: Index,
    classes: Classes,
) -> int:
    """Write `ended` and `classes`, and count the classes.

    `near[v]` has a bit for each neighbour of `v`, and `eldest[v]` names its component. `cocycles`
    has a row for each live class, the eldest first: for each vertex the bits of the edges on which
    the cocycle is 1, then its residue (see `_fill_lune`), then the number of the class.
    """
    edge = count = 0
    for s in range(len(starts) - 1):
        first, n, live = starts[s], starts[s + 1] - starts[s], 0
        for v in range(n):
            near[v], eldest[v] = 0, v
        while edge < len(ends) and ends[edge, 0] < first + n:
            a, b = ends[edge, 0] - first, ends[edge, 1] - first
            ended[edge], lune = -1, near[a] & near[b]
            if lune:
                if live:
                    live = _fill_lune(cocycles, live, a, b, lune, edge, classes)
            elif eldest[a] != eldest[b]:
                elder, younger = min(eldest[a], eldest[b]), max(eldest[a], eldest[b])
                ended[edge] = first + younger
                for v in range(n):
                    if eldest[v] == younger:
                        eldest[v] = elder
            else:
                for v in range(len(near)):
                    cocycles[live, v] = 0
                cocycles[live, a], cocycles[live, b] = np.int64(1) << b, np.int64(1) << a
                cocycles[live, -1], born = count, classes[count]
                born["dim"], born["birth"], born["death"] = 1, edge, -1
                live, count = live + 1, count + 1
            near[a] |= np.int64(1) << b
            near[b] |= np.int64(1) << a
            edge += 1
    return count


@subroutine
def _fill_lune(
    cocycles: Index, live: int, a: int, b: int, lune: int, edge: int, classes: Classes
) -> int:
    """Let the triangles on the edge `ab` enter, and return the number of classes that live on.

    Each cocycle takes the value on `ab` that makes it 0 on the first triangle. Its residue is the
    set of triangles on which it is still 1. The youngest class with a residue dies, and is added to
    the elder ones that are 1 on the same triangle.
    """
    residue, width = cocycles.shape[1] - 2, cocycles.shape[1]
    for c in range(live):
        sides = (cocycles[c, a] ^ cocycles[c, b]) & lune
        if sides & lune & (~lune + 1):
            cocycles[c, a] |= np.int64(1) << b
            cocycles[c, b] |= np.int64(1) << a
            sides ^= lune
        cocycles[c, residue] = sides
    for c in range(live - 1, -1, -1):
        triangles = cocycles[c, residue]
        if triangles:
            classes[cocycles[c, -1]]["death"] = edge
            for elder in range(c):
                if cocycles[elder, residue] & triangles & (~triangles + 1):
                    for v in range(width - 1):
                        cocycles[elder, v] ^= cocycles[c, v]
            live -= 1
            for younger in range(c, live):
                for v in range(width):
                    cocycles[younger, v] = cocycles[younger + 1, v]
    return live
