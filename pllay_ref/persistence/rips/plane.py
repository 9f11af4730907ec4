"""H0 and H1 of a cloud in the plane, face by face (after Clémot et al., arXiv:2502.20215).

Only an edge with an empty lune joins components or gives birth to a loop, and these edges form a
plane graph. The Rips complex has the H1 of the region that it covers in the plane (Chambers et al.
2010), so each bounded face of that graph is a hole until it is covered. By duality, the bars come
from a union-find on the faces: backward in time, a face appears when it is uncovered, and two faces
are joined when the edge between them goes.

A face is covered as soon as the edges among its own vertices fill its rim. For let an edge `xy`
cross an edge `ab` of the rim. The end nearest to the crossing cannot be `x` or `y`, which would lie
in the lune of `ab`. Say it is `a`. By the triangle inequality, `ax` and `ay` are then shorter than
`xy`, so whatever enters the face can be pushed onto its vertices (Edelsbrunner and Tan 1993). Those
inequalities are strict, so the argument holds however ties are ranked. The moment is found by the
general sweep, on each face's vertices alone.

Rounding can make a strict inequality a tie only if two points are nearer than about 1e-8 of an edge
at them, as the square of that ratio is what the triangle inequality has to spare. Such a cloud is
left to the general route. Points that are equal do no harm: every edge at a later one comes after
the same edge at the first, so the later ones are in no bar.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ..alpha.delaunay import normalised, triangulate
from ..order import lexsort, ranks
from ..union_find import merge
from .annotations import CLASS, Classes, empty_pool
from .budget import Budget
from .edge_sweep import UNSWEPT
from .edges import SPARSE_EDGE_BYTES, Edges, extremes, in_order, threshold_bits
from .faces import Faces, Mesh, build_mesh, empty_lunes, find_faces, length
from .graph import build_graph
from .lengths import distance_matrix
from .pairs import Dual, Pairs, annotate

POINT_BYTES = 700  # for the triangulation and the faces
_NEARLY_EQUAL = 2.0**-23  # the square of this is 64 units in the last place
_RIM = -1  # a key that sorts before every length


def planar_pairs(cloud: Array, threshold: float, last: bool, budget: Budget) -> Pairs | None:
    """The pairs of `cloud`, with the last edge if asked; None if the general route must serve."""
    n = len(cloud)
    budget.hold(POINT_BYTES * n)
    points, exponent = normalised(cloud)
    triangulation = triangulate(points)
    repeats = np.flatnonzero(triangulation.first != np.arange(n))
    if abs(exponent) > 700 or (cloud[repeats] != cloud[triangulation.first[repeats]]).any():
        return None  # lengths may round as they are scaled back, or points did as they were scaled
    mesh = build_mesh(points, triangulation)
    inner = mesh.lengths < np.inf
    if _nearly_equal(mesh, mesh.tails[inner], mesh.lengths[inner]):
        return None
    halves = empty_lunes(mesh)
    halves = halves[(mesh.tails[halves] * n + mesh.heads[halves]).argsort()]
    halves, lengths = in_order(halves, mesh.lengths[halves])
    ends = np.column_stack([mesh.tails[halves], mesh.heads[halves]])
    with np.errstate(over="ignore", under="ignore"):
        limit = float(np.ldexp(threshold, -exponent))
    count = int(lengths.searchsorted(limit, "right"))
    ended, classes, dual = merge(ends[:count], n), np.empty(0, CLASS), None

    if budget.max_dim and len(ends) >= n - len(repeats):  # the graph is more than a tree
        faces = find_faces(mesh, halves)
        if (covers := _covering_edges(mesh, faces, limit, budget)) is None:
            return None
        dual, classes = _join_faces(mesh, faces, halves, *covers, count)
        ends, lengths = np.concatenate([ends, covers[0]]), np.concatenate([lengths, covers[1]])

    diameter = _diameter(mesh, triangulation.first, limit, budget) if last else (0.0, 0)
    if diameter is None:
        return None
    longest = np.ldexp([diameter[0]], exponent), np.array([diameter[1]])
    entries = np.zeros(n)
    entries[repeats] = np.inf
    edges = Edges(np.array([0, n]), ends, np.ldexp(lengths, exponent), count, *longest)
    return Pairs(entries, edges, ended, classes, dual)


def _nearly_equal(mesh: Mesh, vertices: Index, reach: Array | float) -> bool:
    """Whether a vertex has a neighbour so near that edges as long as its `reach` confuse them."""
    return bool((mesh.nearest[vertices] < _NEARLY_EQUAL * reach).any())


def _covering_edges(
    mesh: Mesh, faces: Faces, limit: float, budget: Budget
) -> tuple[Index, Array] | None:
    """The ends and the length of the edge that covers each face; `inf` if none within `limit`.

    Each face becomes a graph of its own, with a vertex for each corner. Its rim enters first, which
    makes the rim the eldest class, and then the other pairs of corners in their usual order. The
    Delaunay edges in the face cover it, so no longer pair is needed.
    """
    sizes, corners, n = np.diff(faces.starts), mesh.tails[faces.walks], len(mesh.points)
    bounded = faces.longest < np.inf
    if _nearly_equal(mesh, corners, np.where(bounded, faces.longest, 0).repeat(sizes)):
        return None
    if (sizes[bounded] ** 2).sum() > n * n / 4:
        return None  # as on a circle, where one face has all points and nothing would be gained
    radii = np.where(bounded, np.minimum(faces.longest, limit), -1.0)
    count, room = 6 * len(corners), 0
    while count > room:
        budget.hold(POINT_BYTES * n + SPARSE_EDGE_BYTES * count)
        keys, ends, room = np.empty((count + 1, 3), np.int64), np.empty((count + 1, 2), int), count
        count = _list_pairs(mesh.points, corners, faces.starts, radii, keys, ends)
    order = lexsort(keys[:count])
    ends, annotations = ends.take(order, axis=0), np.full(count, UNSWEPT)
    graph, ended = build_graph(ends, len(corners), None), merge(ends, len(corners))
    classes = annotate(graph, ended, annotations, empty_pool(n), budget).born
    face, birth, _ = keys.take(order[classes["birth"]], axis=0).T
    covered = (birth == _RIM) & (classes["death"] >= 0)
    _, death, cell = keys.take(order[classes["death"][covered]], axis=0).T
    covers, lengths = np.zeros((len(sizes), 2), np.int64), np.full(len(sizes), np.inf)
    covers[face[covered]] = np.column_stack(np.divmod(cell, n))
    lengths[face[covered]] = death.view(np.float64)
    return covers, lengths


@kernel
def _list_pairs(
    points: Array, corners: Index, starts: Index, radii: Array, keys: Index, ends: Index
) -> int:
    """Count the pairs of each face's corners that are within its radius, and write those that fit.

    A pair's key is its face, the bits of its length or `_RIM`, and its edge's flat index.
    """
    count = 0
    for face in range(len(radii)):
        first, last = starts[face], starts[face + 1] - 1
        for i in range(first, last if radii[face] >= 0 else first):
            for j in range(i + 1, last + 1):
                a, b = min(corners[i], corners[j]), max(corners[i], corners[j])
                on_rim, own = (j == i + 1) | (j - i == last - first), length(points, a, b)
                row, key = min(count, len(keys) - 1), np.float64(own).view(np.int64)
                keys[row, 0], keys[row, 2] = face, a * len(points) + b
                keys[row, 1] = _RIM if on_rim else key
                ends[row, 0], ends[row, 1] = i, j
                count += on_rim | (own <= radii[face])
    return count


def _join_faces(
    mesh: Mesh, faces: Faces, halves: Index, covers: Index, lengths: Array, count: int
) -> tuple[Dual, Classes]:
    """The classes that the first `count` edges start. Face `f` dies at edge `len(halves) + f`."""
    by_age = np.lexsort((covers[:, 1], covers[:, 0], lengths))[::-1]  # the last covered is eldest
    face_of = np.empty(len(mesh.tails), np.int64)
    face_of[faces.walks] = ranks(by_age).repeat(np.diff(faces.starts))
    sides = np.column_stack([face_of[halves], face_of[mesh.twins[halves]]])
    ended = merge(sides[::-1].copy(), len(by_age))[::-1]
    births = np.flatnonzero(ended[:count] >= 0)
    face = by_age[ended[births]]
    classes = np.empty(len(births), CLASS)
    classes["dim"], classes["birth"] = 1, births
    classes["death"] = np.where(lengths[face] < np.inf, len(halves) + face, -1)
    return Dual(sides, ended[births]), classes


def _diameter(mesh: Mesh, first: Index, limit: float, budget: Budget) -> tuple[float, int] | None:
    """The length and the flat index of the last edge; None if it is too long, or hard to tell.

    Its ends are corners of the convex hull, which are all next to a far vertex. Of equal points,
    it takes the last.
    """
    n = len(first)
    outer = np.unique(mesh.tails[(mesh.heads >= n) & (mesh.tails < n)])
    latest = np.zeros(n, np.int64)
    np.maximum.at(latest, first, np.arange(n))
    hull = np.sort(latest[outer])
    budget.require(8 * len(hull) ** 2)
    matrix = distance_matrix(mesh.points[hull])
    i, j = divmod(extremes(matrix.view(np.int64), threshold_bits(np.inf))[1], len(hull))
    if matrix[i, j] > limit or _nearly_equal(mesh, outer, matrix[i, j]):
        return None
    return matrix[i, j], hull[i] * n + hull[j]
