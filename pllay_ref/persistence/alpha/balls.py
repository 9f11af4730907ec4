"""Smallest enclosing balls of simplices and clouds, and the derivative of their radii.

The smallest ball around some points is the circumball of a subset, its support, that has the centre
in its convex hull. With the centre's barycentric weights `w`, the radius `r` has the derivative
`w[i] * (p[i] - centre) / r` in point `i`.
"""

import math
from typing import TypeAlias

import numpy as np

from ..._core.jit import in_place, kernel, subroutine
from ..._core.switches import Switch
from ..._core.types import Array, Index
from .vectors import Cell, Corners, Vector, cell_of, corners_of, dot, minus, vector

# Radii that agree to this factor are one radius, reached through different formulas.
_ROUNDING = 2e-15
# With every weight above this, a triangle is taken as its own support, without a search.
_WELL_INSIDE = Switch(1e-3, low=1e-6, high=1.0)

# The radius, the weight of each corner, and the centre less the first corner.
Ball: TypeAlias = tuple[float, tuple[float, float, float, float], Vector]
_OUTSIDE: Ball = -1.0, (0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0)


@subroutine
def _circumball(corners: Corners, size: int) -> Ball:
    """The ball through the first `size` corners. It is `_OUTSIDE` if its centre is not among them.

    The weights `a`, `b`, `c` of the edges `u`, `v`, `w` from the first corner solve a system whose
    matrix is their inner products, and whose right side is half its diagonal. Elimination on it is
    backward stable, so the radius is accurate even where the simplex is nearly flat.
    """
    u, v = minus(corners[1], corners[0]), minus(corners[2], corners[0])
    w = minus(corners[3], corners[0])
    uu, uv, uw, vv, vw, ww = dot(u, u), dot(u, v), dot(u, w), dot(v, v), dot(v, w), dot(w, w)
    a = b = c = 0.0
    if size > 2:
        # What is left of the second row once `u` is eliminated. If nothing, the simplex is flat.
        vv_left, vw_left, v_side = vv - uv / uu * uv, vw - uv / uu * uw, vv / 2 - uv / uu * (uu / 2)
        if vv_left <= 0:
            return _OUTSIDE
        if size > 3:
            ww_left = ww - uw / uu * uw - vw_left / vv_left * vw_left
            if ww_left <= 0:
                return _OUTSIDE
            c = (ww / 2 - uw / uu * (uu / 2) - vw_left / vv_left * v_side) / ww_left
        b = (v_side - vw_left * c) / vv_left
    if size > 1:
        a = (uu / 2 - uv * b - uw * c) / uu
    weights = 1 - c - b - a, a, b, c
    if not (weights[0] > 0 and (a > 0 or size < 2) and (b > 0 or size < 3) and (c > 0 or size < 4)):
        return _OUTSIDE
    # The weighted variance of the corners, in which errors of the weights cancel to first order.
    x, y, z = (u[0], v[0], w[0]), (u[1], v[1], w[1]), (u[2], v[2], w[2])
    centre, square = (dot((a, b, c), x), dot((a, b, c), y), dot((a, b, c), z)), 0.0
    for axis, (p, q, r) in enumerate((x, y, z)):
        square = square + a * p * p + b * q * q + c * r * r - centre[axis] * centre[axis]
    return math.sqrt(square), weights, centre


@subroutine
def half_length(p: Vector, q: Vector) -> float:
    """The radius of the smallest ball around an edge."""
    edge = minus(q, p)
    return math.sqrt(dot(edge, edge)) / 2


@subroutine
def simplex_radius(corners: Corners, size: int, facets: float) -> float:
    """The same for a larger simplex: its own circumradius, or `facets`, the largest of theirs."""
    radius = _circumball(corners, size)[0]
    return radius if radius > facets * (1 + _ROUNDING) else facets


@kernel
def radii(points: Array, simplices: Index, facets: Index, facet_radii: Array) -> Array:
    """The radius of each simplex, from those of its `facets`."""
    found, size = np.empty(len(simplices)), simplices.shape[1]
    for row in range(len(simplices)):
        corners, largest = corners_of(points, cell_of(simplices, row)), 0.0
        for i in range(size):
            largest = max(largest, facet_radii[facets[row, i]])
        if size == 2:
            found[row] = half_length(corners[0], corners[1])
        else:
            found[row] = simplex_radius(corners, size, largest)
    return found


@in_place
def _smallest_ball(points: Array, vertices: Index) -> tuple[Cell, Ball]:
    """The support and the ball of at most five vertices. A support is filled up with weight 0.

    Of supports that tie, the one whose last vertex comes first is taken.
    """
    count, first, last = len(vertices), vertices[0], vertices[-1]
    support = first, vertices[1 % count], vertices[2 % count], last
    ball, least = _circumball(corners_of(points, support), count), np.inf
    # An edge, or a triangle with its centre well inside, is its own support. A tetrahedron may be
    # flat, and then its weights are not to be trusted.
    clear = count <= 3 and ball[0] >= 0
    for i in range(min(count, 3)):
        clear = clear and ball[1][i] > _WELL_INSIDE.value
    for subset in range(1, 1 if clear else 1 << count):
        cell, size = (last, last, last, last), 0
        for i in range(count - 1, -1, -1):
            if subset >> i & 1:
                cell, size = (vertices[i], cell[0], cell[1], cell[2]), size + 1
        if size <= points.shape[1] + 1:
            corners = corners_of(points, cell)
            trial = _circumball(corners, size)
            radius, _, centre = trial
            # The true radius lies between `radius` and `reach`, which meet at the true support.
            reach = 0.0
            for i in range(count):
                offset = minus(minus(vector(points, vertices[i]), corners[0]), centre)
                reach = max(reach, math.sqrt(dot(offset, offset)))
            if radius >= 0 and reach - radius * (1 - _ROUNDING) < least:
                support, ball, least = cell, trial, reach - radius
    return support, ball


@in_place
def add_radii_gradient(points: Array, cells: Index, cotangent: Array, gradient: Array) -> None:
    """Add the gradient of each cell's radius, times its cotangent. Cells are filled up with -1."""
    for row in range(len(cells)):
        count = 0
        for i in range(cells.shape[1]):
            count += cells[row, i] >= 0
        if count > 1 and cotangent[row] != 0:  # a vertex has the radius 0 wherever it is
            support, (radius, weights, centre) = _smallest_ball(points, cells[row, :count])
            corners = corners_of(points, support)
            for i in range(4):
                offset = minus(minus(corners[i], corners[0]), centre)
                for axis in range(gradient.shape[1]):
                    slope = weights[i] * offset[axis] / radius
                    gradient[support[i], axis] += cotangent[row] * slope


def enclosing_ball(points: Array) -> tuple[float, Index]:
    """The radius and the support of the smallest ball around a cloud (Gärtner's pivoting)."""
    support, seen = np.zeros(1, dtype=np.int64), set()
    while True:
        cell, (radius, weights, centre) = _smallest_ball(points, support)
        distances = np.linalg.norm(points - points[cell[0]] - centre[: points.shape[1]], axis=1)
        support = np.compress(np.greater(weights, 0), cell)
        # The radius grows at each turn, so a support comes again only by rounding.
        if distances.max() <= radius * (1 + _ROUNDING) or tuple(support) in seen:
            return radius, support
        seen.add(tuple(support))
        support = np.union1d(support, distances.argmax())
