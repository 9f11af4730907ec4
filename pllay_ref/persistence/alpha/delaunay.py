"""The exact Delaunay triangulation of distinct points, inside a simplex far around them.

The far vertices give every cloud full dimension, be it one point, a line or a plane. SciPy's
triangulation is tried first. Qhull works in floating point, so it errs on points that are nearly
cospherical or nearly repeated: its answer is taken only if exact predicates confirm it, and
otherwise the points are inserted one by one. Both ways give the same simplices.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...resources import get_memory_limit, require_memory
from .predicates import encloses, orientation, replaced, vertices

UNIT = 2.0**150  # coordinates are below this in size,
GRAIN = 2.0**-200  # and multiples of this

# Positively oriented, around the cube [-1, 1]^d, and more than its diameter away from it.
_FAR = {
    2: [(-5, -3), (5, -3), (0, 6)],
    3: [(4, 4, 4), (4, -4, -4), (-4, 4, -4), (-4, -4, 4)],
}
_CELL_BYTES = 700  # at the peak, with the cell's faces and their persistence


def delaunay(points: Array) -> Index:
    """The triangles or tetrahedra. Vertices from `len(points)` up are the far ones."""
    count, axes = points.shape
    points = with_far_vertices(points)
    # In space there can be quadratically many cells, and Qhull cannot be stopped at a limit.
    most = 2 * count if axes == 2 else count**2 / 2
    cells = by_qhull(points) if _CELL_BYTES * most <= get_memory_limit() else None
    return by_insertion(points) if cells is None else cells


def with_far_vertices(points: Array) -> Array:
    """`points`, and then the vertices of the simplex around them."""
    return np.concatenate([points, UNIT * np.array(_FAR[points.shape[1]])])


def expected_memory(count: int, axes: int) -> int:
    """The bytes that a cloud in general position needs."""
    return _CELL_BYTES * count * (7 if axes == 3 else 2)


def by_qhull(points: Array) -> Index | None:
    """SciPy's triangulation of `points`, which end with the far ones, or None if it is wrong."""
    from scipy.spatial import Delaunay, QhullError  # slow to import

    try:
        # Joggling (QJ) spares Qhull the merging of facets, which takes quadratic time on a circle.
        # Q5 skips a check of its own, and Q7 works depth first, which suits the cache.
        found = Delaunay(points / UNIT, qhull_options="QJ Qbb Q5 Q7")
    except QhullError:
        return None
    cells, neighbours = found.simplices.astype(np.int64), found.neighbors.astype(np.int64)
    uses_all = np.bincount(cells.ravel(), minlength=len(points)).all()
    return cells if uses_all and _is_delaunay(points, cells, neighbours) else None


def by_insertion(points: Array) -> Index:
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
        cells = np.full((room, axes + 1), -1)
        if _insert(points, order, cells):
            return cells[cells[:, 0] >= 0]
        room *= 2


@kernel
def _apex(cells: Index, cell: int, vertex: int, neighbour: int) -> int:
    """The vertex that `neighbour` has in place of `cell`'s `vertex`."""
    for i in range(cells.shape[1]):
        vertex += cells[neighbour, i] - cells[cell, i]
    return vertex


@kernel
def _is_delaunay(points: Array, cells: Index, neighbours: Index) -> bool:
    """Whether the cells tile the far simplex, and none has a neighbour's apex in its sphere."""
    size = cells.shape[1]
    outer = 0
    for cell in range(len(cells)):
        sign = orientation(points, vertices(cells, cell))
        if sign == 0:
            return False
        if sign < 0:
            cells[cell, 0], cells[cell, 1] = cells[cell, 1], cells[cell, 0]
            neighbours[cell, 0], neighbours[cell, 1] = neighbours[cell, 1], neighbours[cell, 0]
        for i in range(size):
            if neighbours[cell, i] < 0:
                outer += 1
            elif neighbours[cell, i] < cell:
                apex = _apex(cells, cell, cells[cell, i], neighbours[cell, i])
                if orientation(points, replaced(vertices(cells, cell), i, apex)) >= 0:
                    return False
                if encloses(points, vertices(cells, cell), apex):
                    return False
    return outer == size


@kernel
def _insert(points: Array, order: Index, cells: Index) -> bool:
    """Fill `cells`, leaving -1 at the start of unused rows. False if there are too few rows."""
    room, size = cells.shape
    neighbours = np.full((room, size), -1)  # across the facet opposite each vertex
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
