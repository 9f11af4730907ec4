"""The edge with which the Rips complex covers each face of the relative neighbourhood graph.

A face is covered as soon as the edges among its own vertices fill its rim. For let an edge `xy`
cross an edge `ab` of the rim. The end nearest to the crossing cannot be `x` or `y`, which would lie
in the lune of `ab`. Say it is `a`. By the triangle inequality, `ax` and `ay` are then shorter than
`xy`, so whatever enters the face can be pushed onto its vertices (Edelsbrunner and Tan 1993).

So each face becomes a graph of its own, with a vertex for each corner, and the general sweep runs
on them all. The rim enters first, which makes it the eldest class, and then the other pairs of
corners in their usual order. The face is covered when that class dies.

If the longest Delaunay edge in the face has length `L`, this happens by `L`, since the Delaunay
edges cover the face, and not before `L * sqrt(3) / 2` (Clémot et al., arXiv:2502.20215).
"""

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.types import Array, Index
from ..order import lexsort
from ..union_find import merge
from .annotations import empty_pool
from .budget import Budget
from .edge_sweep import UNSWEPT
from .edges import SPARSE_EDGE_BYTES
from .faces import Faces, Mesh, length
from .graph import build_graph
from .pairs import annotate

_EARLIEST = 0.866  # just under sqrt(3) / 2
_PAIRS_A_POINT = 1000  # with more, a search for neighbours within a threshold is likely quicker
_RIM = -1  # a key that sorts before every length


def covering_edges(
    mesh: Mesh, faces: Faces, limit: float, budget: Budget
) -> tuple[Index, Array] | None:
    """The ends and the length of each face's edge, or `inf` if it is longer than `limit`.

    The result is None if the general route must serve, or would be no slower.
    """
    n, earliest = len(mesh.points), _EARLIEST * faces.longest
    sizes, in_time = np.diff(faces.starts), (earliest <= limit) & (earliest < np.inf)
    corners, sizes = mesh.tails[faces.walks[in_time.repeat(sizes)]], sizes * in_time
    # The work is quadratic in each face's corners, and on a circle one face has all the points.
    most = n * (n / 2 if limit == np.inf else min(n / 2, _PAIRS_A_POINT))
    if sizes @ sizes > most or mesh.nearly_equal(corners, faces.longest.repeat(sizes)):
        return None
    _thin(mesh.points, corners, sizes, earliest)

    vertices, radii, held = int(sizes.sum()), np.minimum(faces.longest, limit), budget.held
    count, room = 4 * vertices, -1  # a first guess
    while count > room:
        budget.hold(held + SPARSE_EDGE_BYTES * (room := count))
        keys, ends = np.empty((room + 1, 3), np.int64), np.empty((room + 1, 2), np.int64)
        count = _list_pairs(mesh.points, corners, sizes, radii, keys, ends)
    order = lexsort(keys[:count])
    ends, annotations = ends.take(order, axis=0), np.full(count, UNSWEPT)
    graph, ended = build_graph(ends, vertices, None), merge(ends, vertices)
    classes = annotate(graph, ended, annotations, empty_pool(2 * len(sizes)), budget).born

    face, birth, _ = keys.take(order[classes["birth"]], axis=0).T
    covered = (birth == _RIM) & (classes["death"] >= 0)
    _, death, cell = keys.take(order[classes["death"][covered]], axis=0).T
    covers, lengths = np.zeros((len(sizes), 2), np.int64), np.full(len(sizes), np.inf)
    covers[face[covered]] = np.column_stack(np.divmod(cell, n))
    lengths[face[covered]] = death.view(np.float64)
    return covers, lengths


@in_place
def _thin(points: Array, corners: Index, sizes: Index, earliest: Array) -> None:
    """Take out the corners that cannot matter, and close up `corners` and `sizes`.

    No face is covered before its `earliest`, so all edges shorter than that may as well enter at
    once. If from then on some corner `w` is next to all that `v` is next to, the complex collapses
    onto the one without `v` (Barmak and Minian 2012), and no edge at `v` ends a class. The rim can
    skip `v` if the edge between its two neighbours is short too. Around a large hole, this leaves
    only the few corners that stand out into it.
    """
    read = first = 0
    for face in range(len(sizes)):
        stop, short = first + sizes[face], earliest[face]
        for i in range(first, stop):
            corners[i] = corners[read]
            read += 1
        for i in range(stop - 1, first - 1, -1):
            before = corners[i - 1 if i > first else stop - 1]
            after = corners[i + 1 if i + 1 < stop else first]
            if length(points, before, after) < short and _is_dominated(
                points, corners, first, stop, i, short
            ):
                stop -= 1
                for j in range(i, stop):
                    corners[j] = corners[j + 1]
        sizes[face], first = stop - first, stop


@subroutine
def _is_dominated(
    points: Array, corners: Index, first: int, stop: int, i: int, short: float
) -> bool:
    """Whether some corner's edges are each `short`, or shorter than the same one at corner `i`.

    The corner `x` that rules out one candidate tends to rule out the next, so it is tried first.
    """
    v, x = corners[i], i
    for step in range(1, stop - first):
        w = corners[i - step if i - step >= first else i - step + stop - first]
        for _ in range(first, stop):
            reach = length(points, w, corners[x])
            if w != v and reach >= short and reach >= length(points, v, corners[x]):
                break
            x = x + 1 if x + 1 < stop else first
        else:
            return True
    return False


@in_place
def _list_pairs(
    points: Array, corners: Index, sizes: Index, radii: Array, keys: Index, ends: Index
) -> int:
    """Count the pairs of each face's corners on its rim or within its radius; write those that fit.

    A pair's key is its face, the bits of its length or `_RIM`, and its edge's flat index.
    """
    count = first = 0
    for face in range(len(sizes)):
        stop = first + sizes[face]
        for i in range(first, stop):
            for j in range(i + 1, stop):
                a, b = min(corners[i], corners[j]), max(corners[i], corners[j])
                on_rim, own = (j == i + 1) | (j - i == sizes[face] - 1), length(points, a, b)
                row = min(count, len(keys) - 1)
                keys[row, 0], keys[row, 2] = face, a * len(points) + b
                keys[row, 1] = _RIM if on_rim else np.float64(own).view(np.int64)
                ends[row, 0], ends[row, 1] = i, j
                count += on_rim | (own <= radii[face])
        first = stop
    return count
