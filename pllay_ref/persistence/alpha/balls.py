"""Smallest enclosing balls of simplices and clouds, and the derivative of their radii.

The smallest ball around some points is the circumball of a subset, its support, that has the centre
in its convex hull. With the centre's barycentric weights `w`, the radius `r` has the derivative
`w[i] * (p[i] - centre) / r` in point `i`.
"""

import numpy as np

from ..._core.jit import inline, kernel, outer_kernel
from ..._core.types import Array, Index

# Radii that agree to this factor are one radius, reached through different formulas.
_ROUNDING = 2e-15

# Rows of the workspace after the three of the linear system.
_WEIGHTS, _CENTRE = 3, 4


@inline
def _circumball(points: Array, cells: Index, row: int, size: int, work: Array) -> float:
    """The circumradius of `cells[row, :size]`, or -1 if the centre is outside their hull.

    Leaves in `work` the weights, and the centre less the first vertex. Elimination on the Gram
    matrix is backward stable, so the radius is accurate even where the simplex is nearly flat.
    """
    first, edges, axes = cells[row, 0], size - 1, points.shape[1]
    for i in range(edges):
        for j in range(i, edges):
            work[i, j] = 0.0
            for axis in range(axes):
                along = points[cells[row, i + 1], axis] - points[first, axis]
                work[i, j] += along * (points[cells[row, j + 1], axis] - points[first, axis])
        work[i, 3] = work[i, i] / 2
    inside = True
    for i in range(edges):
        inside &= work[i, i] > 0
        for j in range(i + 1, edges):
            factor = work[i, j] / work[i, i]
            work[j, 3] -= factor * work[i, 3]
            for k in range(j, edges):
                work[j, k] -= factor * work[i, k]
    work[_WEIGHTS, 0] = 1.0
    for i in range(edges - 1, -1, -1):
        for j in range(i + 1, edges):
            work[i, 3] -= work[i, j] * work[_WEIGHTS, j + 1]
        weight = work[_WEIGHTS, i + 1] = work[i, 3] / work[i, i]
        work[_WEIGHTS, 0] -= weight
        inside &= weight > 0
    if not (inside and work[_WEIGHTS, 0] > 0):
        return -1.0
    # The weighted variance of the vertices, in which errors of the weights cancel to first order.
    square = 0.0
    for axis in range(axes):
        centre = 0.0
        for i in range(1, size):
            along = points[cells[row, i], axis] - points[first, axis]
            centre += work[_WEIGHTS, i] * along
            square += work[_WEIGHTS, i] * along * along
        work[_CENTRE, axis] = centre
        square -= centre * centre
    return np.sqrt(square)


@kernel
def edge_radii(points: Array, edges: Index) -> Array:
    """Half of each edge's length."""
    found = np.zeros(len(edges))
    for row in range(len(edges)):
        for axis in range(points.shape[1]):
            found[row] += (points[edges[row, 0], axis] - points[edges[row, 1], axis]) ** 2
        found[row] = np.sqrt(found[row]) / 2
    return found


@kernel
def radii(points: Array, simplices: Index, facets: Index, facet_radii: Array) -> Array:
    """The radius of the smallest ball around each simplex: its own circumball, or a facet's."""
    found = np.zeros(len(simplices))
    work = np.empty((5, 4))
    for row in range(len(simplices)):
        for i in range(facets.shape[1]):
            found[row] = max(found[row], facet_radii[facets[row, i]])
        radius = _circumball(points, simplices, row, simplices.shape[1], work)
        if radius > found[row] * (1 + _ROUNDING):
            found[row] = radius
    return found


@outer_kernel
def smallest_balls(points: Array, cells: Index) -> tuple[Array, Array, Array]:
    """For each row of a few vertices, filled up with -1: the radius, weights and offsets.

    An offset is a vertex less the centre. Of supports that tie, the one whose last vertex comes
    first is taken.
    """
    (count, width), axes = cells.shape, points.shape[1]
    found, weights = np.zeros(count), np.zeros((count, width))
    offsets = np.zeros((count, width, axes))
    support, work, trial = np.empty((1, width), np.int64), np.empty((5, 4)), np.empty((width, axes))
    for row in range(count):
        vertices, least = 0, np.inf
        while vertices < width and cells[row, vertices] >= 0:
            vertices += 1
        for subset in range(1, 1 << vertices):
            size = 0
            for i in range(vertices):
                support[0, size] = cells[row, i]
                size += (subset >> i) & 1
            radius = _circumball(points, support, 0, size, work) if size <= axes + 1 else -1.0
            # The true radius lies between `radius` and `reach`, which meet at the true support.
            reach = 0.0
            for i in range(vertices):
                square = 0.0
                for axis in range(axes):
                    along = points[cells[row, i], axis] - points[support[0, 0], axis]
                    trial[i, axis] = along - work[_CENTRE, axis]
                    square += trial[i, axis] * trial[i, axis]
                reach = max(reach, np.sqrt(square))
            if radius >= 0 and reach - radius * (1 - _ROUNDING) < least:
                found[row], least, size = radius, reach - radius, 0
                for i in range(vertices):
                    weights[row, i] = work[_WEIGHTS, size] if (subset >> i) & 1 else 0.0
                    size += (subset >> i) & 1
                    for axis in range(axes):
                        offsets[row, i, axis] = trial[i, axis]
    return found, weights, offsets


def enclosing_ball(points: Array) -> tuple[float, Index]:
    """The radius and the support of the smallest ball around a cloud (Gärtner's pivoting)."""
    support, seen = np.zeros(1, dtype=np.int64), set()
    while True:
        radius, weights, offsets = (a[0] for a in smallest_balls(points, support[None]))
        distances = np.linalg.norm(points - points[support[0]] + offsets[0], axis=1)
        support = support[weights > 0]
        # The radius grows at each turn, so a support comes again only by rounding.
        if distances.max() <= radius * (1 + _ROUNDING) or tuple(support) in seen:
            return radius, support
        seen.add(tuple(support))
        support = np.union1d(support, distances.argmax())
