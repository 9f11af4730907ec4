"""The exact signs on which a Delaunay triangulation rests, after Shewchuk (1997).

A determinant is first taken in floating point. If rounding could have changed its sign, it is taken
again in expansions: sums of floats whose bits do not overlap, held smallest first. Neither
overflows or underflows if coordinates are multiples of 2**-200 below 2**160.
"""

import numpy as np

from ..._core.jit import inline, kernel
from ..._core.types import Array, Index

_ROUNDING = 1e-14  # of the sum of a determinant's absolute terms; over five times what is possible

# An expansion is a row of the workspace: its number of terms, then the terms. There is one for the
# minor on each of the 16 sets of a matrix's rows, and then one for each of its 16 entries.
_ENTRIES = 16
_LONGEST = 1820  # terms, each with a bit of its own between 2**-1000 and 2**820

Row = tuple[float, float, float]
Cell = tuple[int, int, int, int]  # a tetrahedron; or a triangle, with its last vertex twice


@inline
def vertices(cells: Index, row: int) -> Cell:
    """A row of `cells` as a tuple, which is cheaper to hand on than a view."""
    return cells[row, 0], cells[row, 1], cells[row, 2], cells[row, -1]


@kernel
def replaced(cell: Cell, place: int, point: int) -> Cell:
    """`cell` with `point` for its vertex at `place`."""
    a, b, c, d = cell
    old = cell[place]
    return (
        point if a == old else a,
        point if b == old else b,
        point if c == old else c,
        point if d == old else d,
    )


@kernel
def orientation(points: Array, cell: Cell) -> int:
    """The sign of the volume of `cell`."""
    size, origin = points.shape[1], cell[3]
    u, v = _row(points, cell[0], origin), _row(points, cell[1], origin)
    w = _row(points, cell[2], origin)
    value, terms = _volume(u, v, w if size == 3 else (0.0, 0.0, 1.0))
    if abs(value) < _ROUNDING * terms:
        value = _exact_sign(points, cell, size, origin)
    return int(np.sign(value))


@kernel
def encloses(points: Array, cell: Cell, point: int) -> bool:
    """Whether the circumsphere of `cell`, of positive orientation, has `point` inside.

    Of points on one sphere, the one with the highest index is taken to lie just outside it. This
    makes the Delaunay triangulation unique (Edelsbrunner and Mücke 1990).
    """
    u, v = _row(points, cell[0], point), _row(points, cell[1], point)
    w, x = _row(points, cell[2], point), _row(points, cell[3], point)
    if points.shape[1] == 2:
        value, terms = _volume(_lifted(u), _lifted(v), _lifted(w))
    else:
        value = terms = 0.0
        for sign in (-1.0, 1.0, -1.0, 1.0):
            minor, minor_terms = _volume(v, w, x)
            value += sign * _square(u) * minor
            terms += _square(u) * minor_terms
            u, v, w, x = v, w, x, u
    return value > 0 if abs(value) > _ROUNDING * terms else _encloses_exactly(points, cell, point)


@kernel
def _encloses_exactly(points: Array, cell: Cell, point: int) -> bool:
    size, vertex = points.shape[1] + 1, len(points)
    sign = _exact_sign(points, cell, size, point)
    while sign == 0:
        # Lifting a vertex brings inside what lies on its side of the opposite facet.
        highest, place = point, -1
        for i in range(size):
            if highest < cell[i] < vertex:
                highest, place = cell[i], i
        if place < 0:
            return False
        vertex, sign = highest, orientation(points, replaced(cell, place, point))
    return sign > 0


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
def _exact_sign(points: Array, cell: Cell, size: int, origin: int) -> int:
    """The sign of the determinant of the first `size` points of `cell`, less the point `origin`.

    If a column is lacking, it holds the squared lengths of the rows.
    """
    axes = points.shape[1]
    work = np.empty((2 * _ENTRIES, _LONGEST + 2))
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
