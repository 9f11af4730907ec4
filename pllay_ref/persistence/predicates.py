"""The exact signs on which a Delaunay triangulation rests, after Shewchuk (1997).

A determinant is first taken in floating point. If rounding could have changed its sign, it is taken
again in expansions: sums of floats whose bits do not overlap, held smallest first. Neither
overflows or underflows if coordinates are multiples of 2**-200 below 2**160.
"""

import numpy as np

from .._jit import inline, kernel
from .._types import Array, Index

_ROUNDING = 1e-14  # of the sum of a determinant's absolute terms; over five times what is possible

# Rows of the workspace: 16 minors, one for each set of the matrix's rows, then its 16 entries.
_ENTRIES = 16

Row = tuple[float, float, float]


def workspace() -> Array:
    """Room for expansions of any length. Column 0 holds each one's number of terms."""
    return np.empty((32, 2100))


@kernel
def orientation(points: Array, cell: Index, work: Array) -> int:
    """The sign of the volume of the triangle, or tetrahedron, on the points `cell`."""
    size = points.shape[1]
    origin = cell[size]
    u, v = _row(points, cell[0], origin), _row(points, cell[1], origin)
    value, terms = _volume(u, v, _row(points, cell[2], origin) if size == 3 else (0.0, 0.0, 1.0))
    if abs(value) >= _ROUNDING * terms:
        return int(np.sign(value))
    return _exact_sign(points, cell, size, origin, work)


@kernel
def encloses(points: Array, cell: Index, point: int, work: Array) -> bool:
    """Whether the circumsphere of `cell`, of positive orientation, has `point` inside.

    Of points on one sphere, the one with the highest index is taken to lie just outside it. This
    makes the Delaunay triangulation unique (Edelsbrunner and Mücke 1990).
    """
    size = len(cell)
    u, v = _row(points, cell[0], point), _row(points, cell[1], point)
    w = _row(points, cell[2], point)
    if size == 3:
        value, terms = _volume(_lifted(u), _lifted(v), _lifted(w))
    else:
        x = _row(points, cell[3], point)
        value = terms = 0.0
        for sign in (-1.0, 1.0, -1.0, 1.0):
            minor, minor_terms = _volume(v, w, x)
            value += sign * _square(u) * minor
            terms += _square(u) * minor_terms
            u, v, w, x = v, w, x, u
    if abs(value) <= _ROUNDING * terms:
        value = _exact_sign(points, cell, size, point, work)
    vertex = len(points)
    while value == 0:
        # Lifting a vertex brings inside what lies on its side of the opposite facet.
        highest, place = point, -1
        for i in range(size):
            if highest < cell[i] < vertex:
                highest, place = cell[i], i
        if place < 0:
            return False
        vertex, value = highest, side(points, cell, place, point, work)
    return value > 0


@kernel
def side(points: Array, cell: Index, place: int, point: int, work: Array) -> int:
    """The orientation of `cell` with `point` for its vertex at `place`."""
    vertex, cell[place] = cell[place], point
    sign = orientation(points, cell, work)
    cell[place] = vertex
    return sign


@inline
def _row(points: Array, i: int, origin: int) -> Row:
    z = points[i, 2] - points[origin, 2] if points.shape[1] == 3 else 0.0
    return points[i, 0] - points[origin, 0], points[i, 1] - points[origin, 1], z


@kernel
def _square(u: Row) -> float:
    return u[0] * u[0] + u[1] * u[1] + u[2] * u[2]


@kernel
def _lifted(u: Row) -> Row:
    return u[0], u[1], _square(u)


@kernel
def _volume(u: Row, v: Row, w: Row) -> tuple[float, float]:
    """The determinant of three rows, and the sum of its absolute terms."""
    value = terms = 0.0
    for _ in range(3):
        left, right = v[0] * w[1], v[1] * w[0]
        value += u[2] * (left - right)
        terms += abs(u[2]) * (abs(left) + abs(right))
        u, v, w = v, w, u
    return value, terms


@kernel
def _exact_sign(points: Array, cell: Index, size: int, origin: int, work: Array) -> int:
    """The sign of the determinant of the first `size` points of `cell`, less the point `origin`.

    If a column is lacking, it holds the squared lengths of the rows.
    """
    axes = points.shape[1]
    for row in range(len(work)):
        work[row, 0] = 0
    for i in range(size):
        for axis in range(axes):
            entry = _ENTRIES + 4 * i + axis
            _add(work, entry, points[cell[i], axis])
            _add(work, entry, -points[origin, axis])
            if size > axes:
                _add_product(work, _ENTRIES + 4 * i + axes, entry, entry, 1.0)
    work[0, 0] = work[0, 1] = 1
    for rows in range(1, 1 << size):
        # Laplace's expansion of the minor on these rows, along its last column.
        column = -1
        for i in range(size):
            column += (rows >> i) & 1
        sign = 1.0
        for i in range(size - 1, -1, -1):
            if (rows >> i) & 1:
                _add_product(work, rows, rows ^ (1 << i), _ENTRIES + 4 * i + column, sign)
                sign = -sign
    whole = (1 << size) - 1
    return int(np.sign(work[whole, int(work[whole, 0])]))  # no terms: the count itself, 0


@inline
def _add(work: Array, row: int, x: float) -> None:
    """Add `x` to an expansion, without error."""
    if x != 0:
        count = 0
        for i in range(1, int(work[row, 0]) + 1):
            total = x + work[row, i]
            taken = total - x
            error = (x - (total - taken)) + (work[row, i] - taken)
            x, work[row, count + 1] = total, error
            count += error != 0
        work[row, count + 1] = x
        work[row, 0] = count + (x != 0)


@kernel
def _halves(x: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to `x` (Dekker 1971)."""
    spread = (2.0**27 + 1) * x
    high = spread - (spread - x)
    return high, x - high


@kernel
def _add_product(work: Array, row: int, left: int, right: int, sign: float) -> None:
    """Add `sign` times the product of two expansions to a third, without error."""
    for i in range(1, int(work[left, 0]) + 1):
        x = sign * work[left, i]
        a, b = _halves(x)
        for j in range(1, int(work[right, 0]) + 1):
            c, d = _halves(work[right, j])
            product = x * work[right, j]
            _add(work, row, b * d - (((product - a * c) - b * c) - a * d))
            _add(work, row, product)
