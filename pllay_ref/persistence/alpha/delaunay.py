"""The exact Delaunay triangulation of a cloud, inside a simplex far around it.

The far vertices give every cloud full dimension, be it one point, a line or a plane.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.limits import require_memory
from ..._core.switches import Switch
from ..._core.threads import checkpoint, interruptibly
from ..._core.types import Array, Index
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
_ROOM = Switch(1, low=0, high=16)  # the rows for cells at first, as a multiple of those expected


class Triangulation(NamedTuple):
    """Triangles or tetrahedra on the `n` points of a cloud, and on far vertices from `n` up."""

    cells: Index  # (m, d + 1): the vertices of each, in positive orientation
    neighbours: Index  # (m, d + 1): the cell across the facet opposite each vertex, or -1
    first: Index  # (n,): the first point equal to each; only such points are vertices


def normalised(cloud: Array) -> tuple[Array, int]:
    """The cloud as `triangulate` wants it, and the power of two that scales its lengths back.

    Moving and scaling are exact. Only a coordinate below 1e-89 of the cloud's extent is rounded.
    """
    points = np.zeros((len(cloud), max(cloud.shape[1], 2)))  # a line is laid in the plane
    return points, _normalise(np.ascontiguousarray(cloud, np.float64), points)


@in_place
def _normalise(cloud: Array, points: Array) -> int:
    largest = 0.0
    for axis in range(cloud.shape[1]):
        low = high = cloud[0, axis]
        for i in range(len(cloud)):
            low, high = min(low, cloud[i, axis]), max(high, cloud[i, axis])
        # A difference of numbers within a factor of two is exact. Any other axis is near 0.
        origin = low if low >= high / 2 or high <= low / 2 else 0.0
        largest = max(largest, high - origin, origin - low)
        for i in range(len(cloud)):
            points[i, axis] = cloud[i, axis] - origin
    exponent = math.frexp(largest)[1] - _UNIT_BITS
    for i in range(len(cloud)):
        for axis in range(cloud.shape[1]):
            grains = np.rint(scaled(points[i, axis], -exponent) / GRAIN) + 0.0  # no -0.0
            points[i, axis] = grains * GRAIN
    return exponent


@subroutine
def scaled(x: float, exponent: int) -> float:
    """`x` times a power of two, which may itself be beyond the range of floats."""
    half = exponent >> 1
    return float(x) * math.ldexp(1.0, half) * math.ldexp(1.0, exponent - half)


def triangulate(points: Array) -> Triangulation:
    """The triangulation of `normalised` points. Its simplices depend on their coordinates alone."""
    count, axes = points.shape
    order = lexsort(points.view(np.int64))
    ordered, first = with_far_vertices(points.take(order, axis=0)), np.empty_like(order)
    turns = insertion_order(ordered[:count])
    turns = turns[: _skip_repeats(ordered, order, first, turns)]
    room = max(_ROOM.value * expected_memory(count + 16, axes) // _CELL_BYTES, 1)
    while True:
        require_memory(_CELL_BYTES * room, f"triangulating {count} points", "pass fewer points")
        cells, neighbours = np.empty((2, room, axes + 1), np.int64)
        work = partial(insert, ordered, turns, cells, neighbours, tuple(range(axes + 1)))
        fits = interruptibly(work, seconds=1e-5 * room)  # if most signs must be taken exactly
        checkpoint()
        if fits:
            used = _compact(cells, neighbours, order, np.empty(room, np.int64))
            return Triangulation(cells[:used], neighbours[:used], first)
        room *= 2


@in_place
def _skip_repeats(ordered: Array, order: Index, first: Index, turns: Index) -> int:
    """Fill `first`, and move the `turns` of first points to the front. Returns their number.

    `ordered[i]` is the cloud's point `order[i]`. Equal points follow each other, the first first.
    """
    for i in range(len(order)):
        repeats = i > 0
        for axis in range(ordered.shape[1]):
            repeats &= ordered[i, axis] == ordered[i - 1, axis]
        first[order[i]] = first[order[i - 1]] if repeats else order[i]
    count = 0
    for turn in range(len(turns)):
        i = turns[count] = turns[turn]
        count += first[order[i]] == order[i]
    return count


@in_place
def _compact(cells: Index, neighbours: Index, order: Index, moved: Index) -> int:
    """Move the rows in use to the front, with the cloud's own vertices. `moved` is each new row."""
    used = 0
    for row in range(len(cells)):
        moved[row] = used
        used += cells[row, 0] != NONE
    for row in range(len(cells)):
        for i in range(cells.shape[1] if cells[row, 0] != NONE else 0):
            vertex, neighbour = cells[row, i], neighbours[row, i]
            cells[moved[row], i] = order[vertex] if vertex < len(order) else vertex
            neighbours[moved[row], i] = NONE if neighbour == NONE else moved[neighbour]
    return used


def with_far_vertices(points: Array) -> Array:
    """`points`, and then the vertices of the simplex around them."""
    return np.concatenate([points, UNIT * np.array(_FAR[points.shape[1]])])


def expected_memory(count: int, axes: int) -> int:
    """The bytes that a cloud in general position needs."""
    return _CELL_BYTES * count * (7 if axes == 3 else 2)
