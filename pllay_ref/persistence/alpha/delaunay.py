"""The exact Delaunay triangulation of a cloud, inside a simplex far around it.

The far vertices give every cloud full dimension, be it one point, a line or a plane.
"""

from typing import NamedTuple

import numpy as np

from ..._core.types import Array, Index
from ...resources import require_memory
from ..order import lexsort
from .insertion import NONE, insert, insertion_order

UNIT = 2.0**150  # coordinates are below this in size,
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
    columns = np.zeros((max(cloud.shape[1], 2), len(cloud)))  # a line is laid in the plane
    columns[: cloud.shape[1]] = cloud.T
    low, high = columns.min(axis=1), columns.max(axis=1)
    # The difference of numbers within a factor of two is exact. Any other axis is near the origin.
    remote = (low >= high / 2) | (high <= low / 2)
    columns -= np.where(remote, low, 0)[:, None]
    exponent = int(np.frexp(np.abs(columns).max())[1] - np.log2(UNIT))
    grains = np.rint(np.ldexp(columns, -exponent) / GRAIN) + 0.0  # no -0.0
    return np.ascontiguousarray(grains.T * GRAIN), exponent


def triangulate(points: Array) -> Triangulation:
    """The triangulation of `normalised` points. Its simplices depend on their coordinates alone."""
    count, axes = points.shape
    order = lexsort(points.view(np.int64))
    ordered = with_far_vertices(points.take(order, axis=0))
    distinct = np.ones(count, bool)
    distinct[1:] = np.logical_or.reduce([x[1:] != x[:-1] for x in ordered[:count].T])
    first = np.empty_like(order)
    first[order] = order[distinct][distinct.cumsum() - 1]
    turns = insertion_order(ordered[:count])
    turns, sides = turns[distinct[turns]], tuple(range(axes + 1))
    room = expected_memory(count + 16, axes) // _CELL_BYTES
    while True:
        require_memory(_CELL_BYTES * room, f"triangulating {count} points", "pass fewer points")
        cells, neighbours = np.full((2, room, axes + 1), NONE)
        if insert(ordered, turns, cells, neighbours, sides):
            break
        room *= 2
    used = np.flatnonzero(cells[:, 0] != NONE)
    rows = np.full(room + 1, NONE)  # its last entry is where `NONE` leads
    rows[used] = np.arange(len(used))
    names = np.concatenate([order, np.arange(count, count + axes + 1)])
    return Triangulation(names[cells.take(used, 0)], rows[neighbours.take(used, 0)], first)


def with_far_vertices(points: Array) -> Array:
    """`points`, and then the vertices of the simplex around them."""
    return np.concatenate([points, UNIT * np.array(_FAR[points.shape[1]])])


def expected_memory(count: int, axes: int) -> int:
    """The bytes that a cloud in general position needs."""
    return _CELL_BYTES * count * (7 if axes == 3 else 2)
