"""A k-d tree (Bentley, 1975) over bars, as points of the plane.

The nodes are in heap order: 1 is the root, and `2 * node` and `2 * node + 1` are its children. The
second half of the nodes are the leaves, which hold the bars in `kd_order`. The tree is one array of
bounding boxes: `boxes[node, _LOW]` has the least birth and death of the bars below a node, and
`boxes[node, _HIGH]` the greatest. An empty box runs from `inf` to `-inf`.
"""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.types import Array, Index, Mask
from .ground import norm

_LOW, _HIGH = 0, 1
DEEPEST = 64  # no tree has more levels, and a search holds one node for each


def kd_order(bars: Array) -> Index:
    """An order in which each aligned run of 2, 4, 8, ... bars is halved across its wider side."""
    return _halve(bars, bars.T.argsort(kind="stable").copy())


@kernel
def _halve(bars: Array, by: Index) -> Index:
    """In each run of `size`, `by[0]` and `by[1]` hold the same rows, by birth and by death."""
    n, size = len(bars), 1
    while size < n:
        size *= 2
    in_first_half, moved = np.empty(n, np.bool_), np.empty(n, np.int64)
    while size > 1:
        for start in range(0, n - size // 2, size):
            middle, stop = start + size // 2, min(start + size, n)
            births = bars[by[0, stop - 1], 0] - bars[by[0, start], 0]
            deaths = bars[by[1, stop - 1], 1] - bars[by[1, start], 1]
            wider = int(deaths > births)
            for place in range(start, stop):
                in_first_half[by[wider, place]] = place < middle
                moved[place] = by[1 - wider, place]
            first, second = start, middle
            for place in range(start, stop):
                if in_first_half[moved[place]]:
                    by[1 - wider, first] = moved[place]
                    first += 1
                else:
                    by[1 - wider, second] = moved[place]
                    second += 1
        size //= 2
    return by[0]


@kernel
def bounding_boxes(bars: Array, present: Mask) -> Array:
    """The tree of those of `bars` that are `present`. Searches are quick in `kd_order`."""
    leaves = 2  # a search may enter the root unexamined, so it is never a leaf
    while leaves < len(bars):
        leaves *= 2
    boxes = np.empty((2 * leaves, 2, 2))
    for place in range(leaves):
        if place < len(bars) and present[place]:
            _set_leaf(boxes, leaves + place, bars[place, 0], bars[place, 1])
        else:
            _set_leaf(boxes, leaves + place, np.inf, np.inf)
    for node in range(leaves - 1, 0, -1):
        _enclose(boxes, node)
    return boxes


@subroutine
def put(boxes: Array, place: int, birth: float, death: float) -> None:
    """Put a bar into the leaf at `place`. The bar `(inf, inf)` empties the leaf."""
    node = len(boxes) // 2 + place
    _set_leaf(boxes, node, birth, death)
    while node > 1:
        node //= 2
        _enclose(boxes, node)


@subroutine
def _set_leaf(boxes: Array, node: int, birth: float, death: float) -> None:
    empty = birth == np.inf
    boxes[node, _LOW, 0], boxes[node, _HIGH, 0] = birth, -np.inf if empty else birth
    boxes[node, _LOW, 1], boxes[node, _HIGH, 1] = death, -np.inf if empty else death


@subroutine
def _enclose(boxes: Array, node: int) -> None:
    for end in range(2):
        boxes[node, _LOW, end] = min(boxes[2 * node, _LOW, end], boxes[2 * node + 1, _LOW, end])
        boxes[node, _HIGH, end] = max(boxes[2 * node, _HIGH, end], boxes[2 * node + 1, _HIGH, end])


@subroutine
def gaps(boxes: Array, node: int, birth: float, death: float) -> tuple[float, float]:
    """How far a bar is from a box, in birth and in death. Each is negative inside its range."""
    return (
        max(boxes[node, _LOW, 0] - birth, birth - boxes[node, _HIGH, 0]),
        max(boxes[node, _LOW, 1] - death, death - boxes[node, _HIGH, 1]),
    )


@subroutine
def nearest(
    boxes: Array,
    stack: Index,
    birth: float,
    death: float,
    ground: float,
    limit: float,
    enough: float,
) -> tuple[float, int]:
    """The distance and the row of the nearest bar, or of any within `enough`.

    If no bar is nearer than `limit`, they are `limit` and -1. No bar is nearer than its box, so a
    box that is as far as the best bar so far is passed over.
    """
    leaves = len(boxes) // 2
    row, stack[0], top = -1, 1, 1
    while top and limit > enough:
        top -= 1
        node = stack[top]
        apart = distance_to_box(boxes, node, birth, death, ground)
        if apart >= limit:
            continue
        if node >= leaves:
            limit, row = apart, node - leaves
        else:
            left = distance_to_box(boxes, 2 * node, birth, death, ground)
            right_first = distance_to_box(boxes, 2 * node + 1, birth, death, ground) < left
            stack[top], stack[top + 1] = 2 * node + 1 - right_first, 2 * node + right_first
            top += 2
    return limit, row


@subroutine
def distance_to_box(boxes: Array, node: int, birth: float, death: float, ground: float) -> float:
    """The distance from a bar to a box. It is not positive inside."""
    x, y = gaps(boxes, node, birth, death)
    return norm(x, y, ground)
