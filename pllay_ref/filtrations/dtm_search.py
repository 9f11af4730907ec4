"""Finding each query's neighbours, with a k-d tree over the queries.

A node of the tree is a range of the queries. It is given a list of candidate points, and passes on
to its children only those within a bound of its box. The invariant is that a node's candidates
include every point within `R` of each of its queries, where `R` is the radius that holds the mass.
Candidates keep their original order, so no sum depends on the tree.

Coordinates are scaled by a power of two, which is exact, so that no square overflows or underflows.
"""

import math

import numpy as np

from .._core.float_bits import bits_of, float_of
from .._core.jit import reordering, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index

LEAF = Switch(7, low=1, high=4096)  # the most queries in a leaf
# Lists of points are filled up to a multiple of this, with weightless copies.
_VECTOR = Switch(16, low=1, high=256)
_GUESSES = Switch(4, low=-1, high=2**30)  # after this pass of `quantile`, every other one bisects
_INFINITY = 0x7FF0 << 48  # the bits of +inf

# The queries `start` to `stop`, the first `candidates` points of their level's list, and the
# parent's bound on `R^2`.
_NODE = np.dtype(
    [*((name, np.int64) for name in ("start", "stop", "level", "candidates")), ("bound", float)]
)
ROWS = 7  # of `table`, before the coordinates


def tree_order(queries: Array) -> Index:
    """An order in which halving any node's range halves its queries across their widest axis."""
    order, edges = np.arange(len(queries)), np.array([0, len(queries)])
    while np.diff(edges).max() > LEAF.value:
        checkpoint()
        rows = queries[order] / 2
        widths = np.maximum.reduceat(rows, edges[:-1]) - np.minimum.reduceat(rows, edges[:-1])
        node = np.repeat(np.arange(len(widths)), np.diff(edges))
        order = order[np.lexsort((rows[np.arange(len(rows)), widths.argmax(axis=1)[node]], node))]
        edges = np.union1d(edges, (edges[:-1] + edges[1:]) // 2)
    return order


def workspace(points: int, queries: Array) -> tuple[np.ndarray, np.ndarray, Array]:
    """Room for the search in any cloud of at most so many `points`.

    `pending` is a stack of nodes. `lists` has the candidates' numbers for each level above the
    present node, and a spare row. `table` has a column for each of that node's candidates.
    """
    levels = len(queries).bit_length() + 1
    room = (points + _VECTOR.value + 7) // 8 * 8  # all rows are aligned alike
    pending, lists = np.empty(3 * levels, _NODE), np.empty((levels + 1, room), np.uint32)
    return pending, lists, np.empty((ROWS + queries.shape[1], room))


@subroutine
def scale_of(points: Array, peak: float) -> float:
    """The power of two that brings the largest coordinate, or `peak`, to about 2^480."""
    for i in range(len(points)):
        for axis in range(points.shape[1]):
            peak = max(peak, abs(points[i, axis]))
    return math.ldexp(1.0, min(480 - math.frexp(peak)[1], 1000))


@subroutine
def gather(
    points: Array,
    weights: Array,
    scale: float,
    listed: np.ndarray,
    count: int,
    coordinates: Array,
    w: Array,
) -> int:
    """Fill `coordinates` and `w` from `count` `listed` points. Returns that with the filling."""
    filled = count + -count % _VECTOR.value
    for i in range(count, filled):
        listed[i] = listed[0]
    for axis in range(len(coordinates)):
        for i in range(filled):
            coordinates[axis, i] = points[listed[i], axis] * scale
    for i in range(filled):
        w[i] = weights[listed[i]] * (i < count)
    return filled


@subroutine
def measure_box(
    coordinates: Array, count: int, box: Array, scale: float, nearest: Array, farthest: Array
) -> None:
    """Fill in the squared distances to the box around the queries `box`, and to its far corner.

    Rounding is monotone, so these bound the computed distances to the queries with no slack.
    """
    for axis in range(len(coordinates)):
        low = high = box[0, axis] * scale
        for q in range(len(box)):
            low, high = min(low, box[q, axis] * scale), max(high, box[q, axis] * scale)
        for i in range(count):
            below, above = low - coordinates[axis, i], coordinates[axis, i] - high
            gap = max(max(below, above), 0.0)
            span = max(abs(below), abs(above))
            nearest[i] = gap * gap + (nearest[i] if axis else 0.0)
            farthest[i] = span * span + (farthest[i] if axis else 0.0)


@subroutine
def prune(lists: np.ndarray, level: int, count: int, nearest: Array, bound: float) -> int:
    """List the candidates within `bound` of the box on the next level. Returns their number.

    `bound` is at least `R^2` for each query in the box. A point that is farther than that from the
    whole box is beyond `R` for all of them, so leaving it out keeps the invariant.
    """
    passed = np.uint64(0)
    for i in range(count):
        lists[level + 1, passed] = lists[level, i]
        passed += np.uint64(nearest[i] <= bound)
    return np.int64(passed)  # type: ignore[return-value]


@subroutine
def split(pending: np.ndarray, top: int, count: int, bound: float) -> int:
    """Replace node `top` by its halves, or its quarters, which saves one round of pruning.

    Returns the new top of the stack. No child is empty.
    """
    start, stop, level = pending[top]["start"], pending[top]["stop"], pending[top]["level"]
    middle = (start + stop) // 2
    cuts = (start, (start + middle) // 2, middle, (middle + stop) // 2, stop)
    step = 1 if stop - start > 2 * LEAF.value else 2
    for i in range(0, 4, step):
        child = pending[top]
        child["start"], child["stop"], child["level"] = cuts[i], cuts[i + step], level + 1
        child["candidates"], child["bound"] = count, bound
        top += cuts[i] < cuts[i + step]
    return top - 1


@subroutine
def squared_distances(
    coordinates: Array, count: int, query: Array, scale: float, squares: Array
) -> None:
    """Fill `squares` with the squared distances from the candidates to one query."""
    for axis in range(len(coordinates)):
        x = query[axis] * scale
        for i in range(count):
            offset = coordinates[axis, i] - x
            squares[i] = offset * offset + (squares[i] if axis else 0.0)


@reordering
def quantile(squares: Array, w: Array, count: int, mass: float, guess: float, most: float) -> float:
    """The least square within which the weights reach `mass`, or any that holds up to `most`.

    The answer stays in `[low, high]`. Each pass weighs what lies within a guess, and moves one end
    to the nearest square. Squares order as their bits do, and extremes of integers vectorise.
    """
    low, high = 0, _INFINITY
    short, over = 0.0, np.inf  # the mass below `low`, and within `high`
    passes = 0
    while low < high:
        pivot = min(max(bits_of(guess), low), high - 1)
        if passes > _GUESSES.value and passes % 2:  # bisection bounds the passes, whatever the data
            pivot = low + (high - low) // 2
        within, below, above = 0.0, 0, _INFINITY
        for i in range(count):
            bits, weight = bits_of(squares[i]), w[i]
            within += weight if bits <= pivot else 0.0
            below = max(below, bits if bits <= pivot else 0)
            above = min(above, _INFINITY if bits <= pivot else bits)
        if within >= mass or above == _INFINITY:
            high, over = below, within
            if within < most:
                break
        else:
            low, short = above, within
        a, b = float_of(low), float_of(high)
        if over == np.inf:
            guess = a * (mass / short if 4 * short > mass else 4.0)
        else:
            guess = a + (b - a) * ((mass - short) / (over - short))
        passes += 1
    return float_of(high)
