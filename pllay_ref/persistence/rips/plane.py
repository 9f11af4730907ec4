"""H0 and H1 of a cloud in the plane, face by face (after Clémot et al., arXiv:2502.20215).

Only an edge with an empty lune joins components or gives birth to a loop, and these edges form a
plane graph. The Rips complex has the H1 of the region that it covers in the plane (Chambers et al.
2010), so each bounded face of that graph is a hole until it is covered. By duality, the bars come
from a union-find on the faces: backward in time, a face appears when it is uncovered, and two faces
are joined when the edge between them goes.

The moment at which a face is covered is found in `covering.py`. The inequalities behind all this
are strict, so it holds however ties are ranked.

Rounding can make a strict inequality a tie only if two points are nearer than about 1e-8 of an edge
at them, as the square of that ratio is what the triangle inequality has to spare. Such a cloud is
left to the general route. Points that are equal do no harm: every edge at a later one comes after
the same edge at the first, so the later ones are in no bar.
"""

import numpy as np

from ..._core.types import Array, Index
from ..alpha.delaunay import normalised, triangulate
from ..order import ranks
from ..union_find import merge
from .annotations import CLASS, Classes
from .budget import Budget
from .covering import covering_edges
from .edges import Edges, extremes, in_order, threshold_bits
from .faces import Faces, Mesh, build_mesh, empty_lunes, find_faces
from .lengths import distance_matrix
from .pairs import Dual, Pairs

_POINT_BYTES = 700  # for the triangulation and the faces


def planar_pairs(cloud: Array, threshold: float, last: bool, budget: Budget) -> Pairs | None:
    """The pairs of `cloud`, with the last edge if asked; None if the general route must serve."""
    n = len(cloud)
    budget.hold(_POINT_BYTES * n)
    points, exponent = normalised(cloud)
    triangulation = triangulate(points)
    repeats = np.flatnonzero(triangulation.first != np.arange(n))
    if abs(exponent) > 700 or (cloud[repeats] != cloud[triangulation.first[repeats]]).any():
        return None  # lengths may round as they are scaled back, or points did as they were scaled
    mesh = build_mesh(points, triangulation)
    inner = mesh.lengths < np.inf
    if mesh.nearly_equal(mesh.tails[inner], mesh.lengths[inner]):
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
        if (covers := covering_edges(mesh, faces, limit, budget)) is None:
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
    if matrix[i, j] > limit or mesh.nearly_equal(outer, matrix[i, j]):
        return None
    return matrix[i, j], hull[i] * n + hull[j]
