"""The exact Delaunay triangulation of a cloud, inside a simplex far around it.

The far vertices give every cloud full dimension, be it one point, a line or a plane. Points are
inserted one by one (Bowyer 1981; Watson 1981), and every decision is an exact predicate.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...resources import require_memory
from ..order import lexsort
from .predicates import encloses, orientation, replaced, vertices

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
    ordered = points.take(order, axis=0)
    distinct = np.append(True, np.diff(ordered, axis=0).any(axis=1))
    names, first = np.append(order[distinct], count + np.arange(axes + 1)), np.empty_like(order)
    first[order] = names[distinct.cumsum() - 1]
    cells, neighbours = by_insertion(with_far_vertices(ordered[distinct]))
    return Triangulation(names[cells], neighbours, first)


def with_far_vertices(points: Array) -> Array:
    """`points`, and then the vertices of the simplex around them."""
    return np.concatenate([points, UNIT * np.array(_FAR[points.shape[1]])])


def expected_memory(count: int, axes: int) -> int:
    """The bytes that a cloud in general position needs."""
    return _CELL_BYTES * count * (7 if axes == 3 else 2)


def by_insertion(points: Array) -> tuple[Index, Index]:
    """The triangulation of `points`, which end with the far ones, after Bowyer and Watson."""
    from scipy.spatial import KDTree

    count, axes = len(points) - points.shape[1] - 1, points.shape[1]
    # Random rounds of growing size bound the work, and a spatial order within each keeps the walks
    # short (Amenta, Choi and Rote 2003). The result does not depend on the order.
    order = KDTree(points[:count]).indices.astype(np.int64)
    order = order[np.argsort(-np.random.default_rng(0).geometric(0.75, count), kind="stable")]
    room = expected_memory(count + 16, axes) // _CELL_BYTES
    while True:
        require_memory(_CELL_BYTES * room, f"triangulating {count} points", "pass fewer points")
        cells, neighbours = np.full((2, room, axes + 1), -1)
        if _insert(points, order, cells, neighbours):
            used = cells[:, 0] >= 0
            return cells[used], np.append(used.cumsum() - 1, -1)[neighbours[used]]
        room *= 2


@kernel
def _apex(cells: Index, cell: int, vertex: int, neighbour: int) -> int:
    """The vertex that `neighbour` has in place of `cell`'s `vertex`."""
    for i in range(cells.shape[1]):
        vertex += cells[neighbour, i] - cells[cell, i]
    return vertex


@kernel
def _insert(points: Array, order: Index, cells: Index, neighbours: Index) -> bool:
    """Fill `cells`, leaving -1 at the start of unused rows. False if there are too few rows."""
    room, size = cells.shape
    removed_by = np.full(room, -1)
    cavity = np.empty(room, np.int64)
    free, unused = np.arange(room - 1, -1, -1), room - 1
    for i in range(size):
        cells[0, i] = len(order) + i
    cell = 0
    for point in order:
        i = 0
        while i < size:  # walk to the cell that holds the point
            if orientation(points, replaced(vertices(cells, cell), i, point)) < 0:
                cell, i = neighbours[cell, i], 0
            else:
                i += 1
        # Remove the cells whose spheres hold the point, and join it to the cavity's walls.
        cavity[0], removed_by[cell], removed, seen = cell, point, 1, 0
        while seen < removed:
            old = cavity[seen]
            seen += 1
            for i in range(size):
                beyond = neighbours[old, i]
                if beyond >= 0 and removed_by[beyond] == point:
                    continue
                if beyond >= 0 and encloses(points, vertices(cells, beyond), point):
                    cavity[removed], removed_by[beyond] = beyond, point
                    removed += 1
                    continue
                if not unused:
                    return False
                unused -= 1
                cell = neighbours[old, i] = free[unused]
                for j in range(size):
                    cells[cell, j] = point if j == i else cells[old, j]
                    if beyond >= 0 and neighbours[beyond, j] == old:
                        neighbours[beyond, j] = cell
                neighbours[cell, i] = beyond
        _join(cells, neighbours, cavity[:removed], removed_by)
        for k in range(removed):
            cells[cavity[k], 0], free[unused] = -1, cavity[k]
            unused += 1
    return True


@kernel
def _join(cells: Index, neighbours: Index, cavity: Index, removed_by: Index) -> None:
    """Make the new cells neighbours of each other. Each wall of the cavity points to its own."""
    point, size = removed_by[cavity[0]], cells.shape[1]
    for old in cavity:
        for i in range(size):
            new = neighbours[old, i]
            for j in range(size if removed_by[new] != point else 0):
                if j != i:
                    # Turn about the ridge that lacks vertices i and j, as far as the next wall.
                    cell, leaving, staying = old, cells[old, j], cells[old, i]
                    beyond = neighbours[old, j]
                    while removed_by[beyond] == point:
                        leaving, staying = staying, _apex(cells, cell, leaving, beyond)
                        cell, k = beyond, 0
                        while cells[cell, k] != leaving:
                            k += 1
                        beyond = neighbours[cell, k]
                    neighbours[new, j] = beyond
