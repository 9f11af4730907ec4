"""The exact Delaunay triangulation of a cloud, inside a simplex far around it.

The far vertices give every cloud full dimension, be it one point, a line or a plane.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.types import Array, Index
from ...resources import require_memory
from ..order import lexsort
from .insertion import NONE, insert, insertion_order

_UNIT_BITS = 150
UNIT = 2.0**_UNIT_BITS  # coordinates are below this in size,
GRAIN = 2.0**-200  # and multiples of this

# Positively oriented, around the cube [-1, 1]^d, and more than its diameter away from it.
_FAR = {
    2: [(-5, -3), (5, -3), (0, 6)],
    3: [(4, 4, 4), (4, -4, -4), (-4, 4, -4), (-4, -4, 4)],
}
_CELL_BYTES = 700  # at the peak, with the cell's faces and their persistence


class Triangulation(NamedTuple):
    """Triangles or tetrahedra on the `n` points of a cloud, and on far vertices from `n` up."""

    cells: Index  # (m, d + 1): the vertices of each, in positive orientation
    neighbours: Index  # (m, d + 1): the cell across the facet opposite each vertex, or -1
    first: Index  # (n,): the first point equal to each; only such points are vertices


def normalised(cloud: Array) -> tuple[Array, int]:
    """The cloud as `triangulate` wants it, and the power of two that scales its lengths back.

    Moving and scaling are exact. Only a coordinate below 1e-89 of the cloud's extent is rounded.
    """
    axes = cloud.T.copy()
    low, high = axes.min(axis=1), axes.max(axis=1)
    # A difference of numbers within a factor of two is exact. Any other axis is near 0.
    axes -= (low * ((low >= high / 2) | (high <= low / 2)))[:, None]
    exponent = math.frexp(np.abs(axes).max())[1] - _UNIT_BITS
    points = np.zeros((len(cloud), max(len(axes), 2)))  # a line is laid in the plane
    with np.errstate(under="ignore"):
        points.T[: len(axes)] += np.rint(np.ldexp(axes, -exponent) / GRAIN) * GRAIN  # no -0.0
    return points, exponent


def triangulate(points: Array) -> Triangulation:
    """The triangulation of `normalised` points. Its simplices depend on their coordinates alone."""
    count, axes = points.shape
    order = lexsort(points.view(np.int64))
    ordered = with_far_vertices(points.take(order, axis=0))
    # Equal points now follow each other, the first first. Only that one is inserted.
    new = np.append(True, (ordered[1:count] != ordered[: count - 1]).T.any(axis=0))
    first, turns = np.empty_like(order), insertion_order(ordered[:count])
    first[order], turns = order[new][new.cumsum() - 1], turns[new[turns]]
    room = expected_memory(count + 16, axes) // _CELL_BYTES
    while True:
        require_memory(_CELL_BYTES * room, f"triangulating {count} points", "pass fewer points")
        cells, neighbours = np.empty((2, room, axes + 1), np.int64)
        if insert(ordered, turns, cells, neighbours, tuple(range(axes + 1))):
            break
        room *= 2
    # Rows that are not in use go, and vertices get the cloud's own numbers.
    used, names = cells[:, 0] != NONE, np.append(order, np.arange(count, len(ordered)))
    moved = np.append(used.cumsum() - 1, NONE)
    cells, neighbours = cells.compress(used, axis=0), neighbours.compress(used, axis=0)
    return Triangulation(names.take(cells), moved.take(neighbours), first)


def with_far_vertices(points: Array) -> Array:
    """`points`, and then the vertices of the simplex around them."""
    return np.concatenate([points, UNIT * np.array(_FAR[points.shape[1]])])


def expected_memory(count: int, axes: int) -> int:
    """The bytes that a cloud in general position needs."""
    return _CELL_BYTES * count * (7 if axes == 3 else 2)
