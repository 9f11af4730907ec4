"""Delaunay insertion (Bowyer 1981; Watson 1981), with exact predicates.

Between insertions the cells are the Delaunay triangulation of the points so far, each in positive
orientation. A new point removes the cells whose spheres hold it. They form a cavity whose every
wall it can see, and it is joined to each wall.
"""

import numpy as np

from ..._core.jit import in_place, kernel, subroutine
from ..._core.switches import Switch
from ..._core.threads import abandoned
from ..._core.types import Array, Index
from .predicates import encloses, orientation
from .vectors import cell_of, corners_of, vector

NONE = -1
_CURVE_BITS = Switch(57, low=0, high=57)  # of a key, which has a round's number above them


def insertion_order(points: Array) -> Index:
    """Rounds of growing size, each along a Z-shaped curve (Amenta, Choi and Rote 2003).

    Rounds that are as good as random bound the work, and the curve keeps the walks short. It runs
    through the ranks of the coordinates, so clusters and outliers do not spoil it.
    """
    orders, keys = points.T.argsort(), np.empty(len(points), np.int64)
    _curve_keys(np.ascontiguousarray(orders), np.empty(orders.shape, np.int64), keys)
    return keys.argsort()


@in_place
def _curve_keys(orders: Index, places: Index, keys: Index) -> None:
    """Each point's round, above the interleaved leading bits of its `places` along the axes."""
    (axes, count), bits = orders.shape, 0
    while count >> bits:
        bits += 1
    for axis in range(axes):
        for place in range(count):
            places[axis, orders[axis, place]] = place
    for i in range(count):
        # The round is the number of octal digits of a scrambled number.
        mixed = (i + 1) * 0x2545_F491 & 0x7FFF_FFFF
        mixed = (mixed ^ mixed >> 15) * 0x2C1B_3C6D & 0x7FFF_FFFF
        key = 0
        while mixed:
            key, mixed = key + 1, mixed >> 3
        for bit in range(bits - 1, max(bits - _CURVE_BITS.value // axes, 0) - 1, -1):
            for axis in range(axes):
                key = key << 1 | places[axis, i] >> bit & 1
        keys[i] = key


@kernel
def insert(
    points: Array, order: Index, cells: Index, neighbours: Index, sides: tuple[int, ...]
) -> bool:
    """Insert the points of `order` among the last, the far ones. False if rows run out.

    `cells` and `neighbours` are as in `Triangulation`, but an unused cell starts with `NONE`.
    `sides` is `(0, 1, 2)` or `(0, 1, 2, 3)`: as a tuple, its length is known to the compiler.
    """
    room, axes = len(cells), len(sides) - 1
    removed_by = np.empty(room, np.int64)  # the last point in whose cavity each row was
    cavity = np.empty(room, np.int64)
    free, unused = np.empty(room, np.int64), room - 1  # a stack of the rows that hold no cell
    for row in range(room):
        cells[row, 0], removed_by[row], free[row] = NONE, NONE, room - 1 - row
    for i in range(axes + 1):
        cells[0, i], neighbours[0, i] = len(points) - axes - 1 + i, NONE
    cell = 0
    for index in order:
        if abandoned():
            return False
        point, came_from, ahead = vector(points, index), NONE, cell
        while ahead != NONE:  # walk to the cell that holds the point
            came_from, cell, ahead = cell, ahead, NONE
            corners = corners_of(points, cell_of(cells, cell))
            for i in range(axes + 1):
                if neighbours[cell, i] != came_from and orientation(corners, i, point, axes) < 0:
                    ahead = neighbours[cell, i]
                    break
        cavity[0], removed_by[cell], removed, seen = cell, index, 1, 0
        while seen < removed:
            old = cavity[seen]
            seen += 1
            for i in range(axes + 1):
                beyond = neighbours[old, i]
                if beyond != NONE:
                    if removed_by[beyond] == index:
                        continue
                    other = cell_of(cells, beyond)
                    if encloses(corners_of(points, other), other, point, index, axes):
                        cavity[removed], removed_by[beyond] = beyond, index
                        removed += 1
                        continue
                if not unused:
                    return False
                # This facet is a wall. The old cell points to the new one on it, for `_join`.
                unused -= 1
                cell = neighbours[old, i] = free[unused]
                for j in range(axes + 1):
                    cells[cell, j] = cells[old, j]
                    if beyond != NONE:
                        back = neighbours[beyond, j]
                        neighbours[beyond, j] = cell if back == old else back
                cells[cell, i], neighbours[cell, i] = index, beyond
        for k in range(removed):
            _join(cells, neighbours, cavity[k], removed_by, sides)
        for k in range(removed):
            cells[cavity[k], 0], free[unused] = NONE, cavity[k]
            unused += 1
    return True


@subroutine
def _join(
    cells: Index, neighbours: Index, old: int, removed_by: Index, sides: tuple[int, ...]
) -> None:
    """Give the new cells on the walls of the cavity's cell `old` their neighbours among the new."""
    size, index = len(sides), removed_by[old]
    for i in range(size):
        new = neighbours[old, i]
        if removed_by[new] == index:
            continue
        for turn in range(1, size):
            # Turn about the ridge that lacks vertices i and j, as far as the next wall. Of the two
            # vertices of a cell that are off the ridge, the way on is opposite `leaving`.
            j = (i + turn) % size
            leaving, staying, beyond = cells[old, j], cells[old, i], neighbours[old, j]
            cell = old
            while removed_by[beyond] == index:
                entering, place = leaving, 0
                for k in range(size):
                    entering += cells[beyond, k] - cells[cell, k]
                    place += k * (cells[beyond, k] == staying)
                leaving, staying, cell = staying, entering, beyond
                beyond = neighbours[cell, place]
            neighbours[new, j] = beyond
