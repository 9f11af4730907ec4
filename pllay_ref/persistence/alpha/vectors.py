"""Points as tuples of three floats, which kernels keep in registers. In the plane, z is 0."""

from typing import TypeAlias

from ..._core.jit import subroutine
from ..._core.types import Array, Index

Vector: TypeAlias = tuple[float, float, float]
Corners: TypeAlias = tuple[Vector, Vector, Vector, Vector]
Cell: TypeAlias = tuple[int, int, int, int]  # the vertices of a simplex, its last one repeated


@subroutine
def vector(points: Array, i: int) -> Vector:
    """Point `i`."""
    return points[i, 0], points[i, 1], points[i, 2] if points.shape[1] == 3 else 0.0


@subroutine
def cell_of(simplices: Index, row: int) -> Cell:
    """One row of a table of edges, triangles or tetrahedra."""
    third = min(2, simplices.shape[1] - 1)
    return simplices[row, 0], simplices[row, 1], simplices[row, third], simplices[row, -1]


@subroutine
def corners_of(points: Array, cell: Cell) -> Corners:
    """The points of `cell`."""
    a, b, c, d = cell
    return vector(points, a), vector(points, b), vector(points, c), vector(points, d)


@subroutine
def minus(p: Vector, q: Vector) -> Vector:
    """The vector from `q` to `p`."""
    return p[0] - q[0], p[1] - q[1], p[2] - q[2]


@subroutine
def dot(u: Vector, v: Vector) -> float:
    """The inner product."""
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]
