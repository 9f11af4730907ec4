"""Finding each query's neighbours, with a k-d tree over the queries.

A node of the tree is a range of the queries. It is given a list of candidate points, and passes on
to its children only those within a bound of its box. The invariant is that a node's candidates
include every point within `R` of each of its queries, where `R` is the radius that holds the mass.
Candidates keep their original order, so no sum depends on the tree.

Coordinates are scaled by a power of two, which is exact, so that no square overflows or underflows.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import in_place, inline, inner_kernel, reordering, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index

LEAF = Switch(7, low=1, high=4096)  # the most queries in a leaf
# Lists of points are filled up to a multiple of this, with weightless copies.
_VECTOR = Switch(16, low=1, high=256)
_GUESSES = Switch(4, low=-1, high=2**30)  # after this pass of `quantile`, every other one bisects
_INFINITY = 0x7FF0 << 48  # the bits of +inf


class Node(NamedTuple):
    """The queries `start` to `stop`, and the first `candidates` points of their level's list."""

    start: int
    stop: int
    level: int
    candidates: int
    bound: float  # the parent's bound on `R^2`


class Search(NamedTuple):
    """One cloud's search. The last five arrays are about the candidates of the present node."""

    points: Array  # (n, d)
    weights: Array  # (n,)
    queries: Array  # (q, d), in tree order
    scale: float
    lists: np.ndarray  # (levels, n): the candidates' numbers, for each level above the node
    coordinates: Array  # (d, n), scaled
    w: Array  # the candidates' weights
    nearest: Array  # squared distances to the nearest point of the node's box
    farthest: Array  # and to its farthest corner
    squares: Array  # squared distances to one query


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


@inner_kernel
def start_search(points: Array, weights: Array, queries: Array) -> Search:
    """A search whose root has every point as a candidate."""
    n, d = points.shape
    peak = 0.0
    for array in (points, queries):
        for i in range(array.shape[0]):
            for axis in range(d):
                peak = max(peak, abs(array[i, axis]))
    scale = math.ldexp(1.0, min(480 - math.frexp(peak)[1], 1000))  # the peak becomes about 2^480
    room = n + _VECTOR.value
    lists = np.empty((int(math.log2(len(queries))) + 2, room), np.uint32)
    for i in range(n):
        lists[0, i] = i
    coordinates, w = np.empty((d, room)), np.empty(room)
    nearest, farthest, squares = np.empty(room), np.empty(room), np.empty(room)
    return Search(
        points, weights, queries, scale, lists, coordinates, w, nearest, farthest, squares
    )


@in_place
def gather(search: Search, level: int, count: int) -> int:
    """Fill `coordinates` and `w` from a level's list. Returns their length, with the filling."""
    points, weights, lists = search.points, search.weights, search.lists
    coordinates, w = search.coordinates, search.w
    filled = count + -count % _VECTOR.value
    for i in range(count, filled):
        lists[level, i] = lists[level, 0]
    for axis in range(points.shape[1]):
        for i in range(filled):
            coordinates[axis, i] = points[lists[level, i], axis] * search.scale
    for i in range(filled):
        w[i] = weights[lists[level, i]] * (i < count)
    return filled


@subroutine
def measure_box(search: Search, node: Node) -> int:
    """Gather a node's candidates, and fill `nearest` and `farthest`. Returns their length.

    Rounding is monotone, so these bound the computed distances to the queries with no slack.
    """
    filled = gather(search, node.level, node.candidates)
    queries, scale, coordinates = search.queries, search.scale, search.coordinates
    nearest, farthest = search.nearest, search.farthest
    for axis in range(len(coordinates)):
        low = high = queries[node.start, axis] * scale
        for q in range(node.start, node.stop):
            low, high = min(low, queries[q, axis] * scale), max(high, queries[q, axis] * scale)
        for i in range(filled):
            below, above = low - coordinates[axis, i], coordinates[axis, i] - high
            gap = max(max(below, above), 0.0)
            span = max(abs(below), abs(above))
            nearest[i] = gap * gap + (nearest[i] if axis else 0.0)
            farthest[i] = span * span + (farthest[i] if axis else 0.0)
    return filled


@subroutine
def prune(search: Search, node: Node, bound: float) -> int:
    """List the candidates within `bound` of the box on the next level. Returns their number.

    `bound` is at least `R^2` for each query in the box. A point that is farther than that from the
    whole box is beyond `R` for all of them, so leaving it out keeps the invariant.
    """
    lists, nearest = search.lists, search.nearest
    passed = np.uint64(0)
    for i in range(node.candidates):
        lists[node.level + 1, passed] = lists[node.level, i]
        passed += np.uint64(nearest[i] <= bound)
    return int(np.int64(passed))  # a bare `int` would leave it unsigned in a kernel


@inner_kernel
def push_children(pending: list[Node], node: Node, count: int, bound: float) -> None:
    """Add a node's halves to the stack, or its quarters, which saves one round of pruning."""
    start, stop = node.start, node.stop
    middle = (start + stop) // 2
    cuts = (start, (start + middle) // 2, middle, (middle + stop) // 2, stop)
    step = 1 if stop - start > 2 * LEAF.value else 2
    for i in range(0, 4, step):
        pending.append(Node(cuts[i], cuts[i + step], node.level + 1, count, bound))


@inline
def squared_distances(
    coordinates: Array, count: int, queries: Array, q: int, scale: float, squares: Array
) -> None:
    """Fill `squares` with the squared distances from the candidates to query `q`."""
    for axis in range(len(coordinates)):
        x = queries[q, axis] * scale
        for i in range(count):
            offset = coordinates[axis, i] - x
            squares[i] = offset * offset + (squares[i] if axis else 0.0)


@inline
def _bits(square: float) -> int:
    return int(np.float64(square).view(np.int64))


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
        pivot = min(max(_bits(guess), low), high - 1)
        if passes > _GUESSES.value and passes % 2:  # bisection bounds the passes, whatever the data
            pivot = low + (high - low) // 2
        within, below, above = 0.0, 0, _INFINITY
        for i in range(count):
            bits, weight = _bits(squares[i]), w[i]
            within += weight if bits <= pivot else 0.0
            below = max(below, bits if bits <= pivot else 0)
            above = min(above, _INFINITY if bits <= pivot else bits)
        if within >= mass or above == _INFINITY:
            high, over = below, within
            if within < most:
                break
        else:
            low, short = above, within
        a, b = np.int64(low).view(np.float64), np.int64(high).view(np.float64)
        if over == np.inf:
            guess = a * (mass / short if 4 * short > mass else 4.0)
        else:
            guess = a + (b - a) * ((mass - short) / (over - short))
        passes += 1
    return np.int64(high).view(np.float64)
