"""The two exact tests on which a Delaunay triangulation rests, after Shewchuk (1997).

A determinant is first taken in floating point. Only if rounding could have changed its sign is it
taken again exactly. A triangle is given as four corners, of which the last is ignored.
"""

from ..._core.jit import kernel, subroutine
from ..._core.switches import Switch
from .expansions import exact_sign
from .vectors import Cell, Corners, Vector, dot, minus

# As a share of the sum of a determinant's absolute terms. Rounding stays under the low end, and at
# the high end every sign is taken exactly.
_ROUNDING = Switch(1e-14, low=2e-15, high=2.0)


@kernel
def orientation(corners: Corners, place: int, point: Vector, axes: int) -> float:
    """A number with the sign of the volume of the cell, with `point` for its corner at `place`."""
    a, b = point if place == 0 else corners[0], point if place == 1 else corners[1]
    c, d = point if place == 2 else corners[2], point if place == 3 else corners[3]
    if axes == 2:
        origin = c
        value, terms = _area(minus(a, c), minus(b, c))
    else:
        origin = d
        value, terms = _volume(minus(a, d), minus(b, d), minus(c, d))
    if abs(value) >= _ROUNDING.value * terms:
        return value
    return exact_sign((a, b, c, d), origin, axes, axes)


@kernel
def encloses(corners: Corners, cell: Cell, point: Vector, index: int, axes: int) -> bool:
    """Whether the circumsphere of a cell of positive orientation has `point` inside.

    `cell` and `index` number the corners and the point. Of points on one sphere, the one with the
    highest number is taken to lie just outside it. This makes the Delaunay triangulation unique
    (Edelsbrunner and Mücke 1990).
    """
    u, v = minus(corners[0], point), minus(corners[1], point)
    w, x = minus(corners[2], point), minus(corners[3], point)
    if axes == 2:
        value, terms = _volume(
            (u[0], u[1], dot(u, u)), (v[0], v[1], dot(v, v)), (w[0], w[1], dot(w, w))
        )
    else:
        value = terms = 0.0
        for sign in (-1.0, 1.0, -1.0, 1.0):
            minor, minor_terms = _volume(v, w, x)
            value += sign * dot(u, u) * minor
            terms += dot(u, u) * minor_terms
            u, v, w, x = v, w, x, u
    if abs(value) > _ROUNDING.value * terms:
        return value > 0
    return _encloses_exactly(corners, cell, point, index, axes)


@kernel
def _encloses_exactly(corners: Corners, cell: Cell, point: Vector, index: int, axes: int) -> bool:
    sign, lifted = exact_sign(corners, point, axes + 1, axes), 1 << 62
    while sign == 0:
        # Lifting a corner brings inside what lies on its side of the opposite facet.
        highest, place = index, axes + 1
        for i in range(axes + 1):
            if highest < cell[i] < lifted:
                highest, place = cell[i], i
        if place > axes:
            return False
        lifted, sign = highest, orientation(corners, place, point, axes)
    return sign > 0


@subroutine
def _area(u: Vector, v: Vector) -> tuple[float, float]:
    """The determinant of the x and y of two rows, and the sum of its absolute terms."""
    left, right = u[0] * v[1], u[1] * v[0]
    return left - right, abs(left) + abs(right)


@subroutine
def _volume(u: Vector, v: Vector, w: Vector) -> tuple[float, float]:
    """The same for three whole rows."""
    (a, a_terms), (b, b_terms), (c, c_terms) = _area(v, w), _area(w, u), _area(u, v)
    terms = abs(u[2]) * a_terms + abs(v[2]) * b_terms + abs(w[2]) * c_terms
    return u[2] * a + v[2] * b + w[2] * c, terms
