"""A k-d tree of a cloud (Bentley 1975), whose boxes rule out most pairs of points.

Node 1 is the root, and node `k` has the children `2k` and `2k + 1`. All leaves are on one level.
The tree compares squares at unit scale, and errs towards keeping a pair. What it keeps is measured
again by `lengths.length`, so no result depends on the tree's own rounding.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.switches import Switch
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ...order import lexsort

_LEAF = Switch(16, low=2, high=2**40)  # the most points of a leaf
_SLACK = 1e-9
_FLOOR = 1e-150  # the square of a shorter length may have underflowed
_GRAIN = 5e-324  # the error of a subnormal length


class Tree(NamedTuple):
    cloud: Array  # flat, as it was given
    scale: float  # a power of two
    points: Array  # (n, d): the cloud times `scale`, in the order of the leaves
    names: Index  # the number of each of these in the cloud
    spans: Index  # (nodes, 2): where each node's points start and stop
    boxes: Array  # (nodes, 2, d): their least and greatest coordinates


def build_tree(cloud: Array) -> Tree:
    (n, d), exponent = cloud.shape, int(np.frexp(np.abs(cloud).max())[1])
    scale, nodes = (
        2.0 ** -min(max(exponent, -1000), 1000),
        2 << ((n - 1) // _LEAF.value).bit_length(),
    )
    with np.errstate(under="ignore"):
        points = cloud * scale
    spans, boxes = np.empty((nodes, 2), np.int64), np.empty((nodes, 2, d))
    tree = Tree(cloud.ravel(), scale, points, np.arange(n), spans, boxes)
    spans[1] = 0, n
    _split(tree)
    checkpoint()
    return tree


def first_equal(cloud: Array) -> Index:
    """The first point that is equal to each. No box can tell such points apart."""
    keys = np.ascontiguousarray(cloud + 0.0).view(np.int64)
    order, first = lexsort(keys), np.empty(len(cloud), np.int64)
    keys = keys.take(order, axis=0)
    is_new = np.append(True, (keys[1:] != keys[:-1]).any(axis=1))
    first[order] = order[is_new][is_new.cumsum() - 1]
    return first


@in_place
def _split(tree: Tree) -> None:
    """Find each node's box, and halve its points across the widest axis."""
    points, spans, boxes = tree.points, tree.spans, tree.boxes
    for node in range(1, len(spans)):
        if abandoned():
            return
        start, stop, widest = spans[node, 0], spans[node, 1], 0
        for k in range(points.shape[1]):
            low = high = points[start, k]
            for i in range(start, stop):
                low, high = min(low, points[i, k]), max(high, points[i, k])
            boxes[node, 0, k], boxes[node, 1, k] = low, high
            if high - low > boxes[node, 1, widest] - boxes[node, 0, widest]:
                widest = k
        if not is_leaf(tree, node):
            middle = (start + stop) >> 1
            _select(tree, start, stop - 1, middle, widest)
            spans[2 * node, 0], spans[2 * node, 1] = start, middle
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, stop


@subroutine
def _select(tree: Tree, low: int, high: int, middle: int, axis: int) -> None:
    """Hoare's selection: no point before `middle` is then beyond it, and none after it behind."""
    points, names, turn = tree.points, tree.names, 0
    while low < high:
        turn += 1
        pivot, i, j = points[low + turn * 2_654_435_761 % (high - low + 1), axis], low, high
        while i <= j:
            while points[i, axis] < pivot:
                i += 1
            while points[j, axis] > pivot:
                j -= 1
            if i <= j:
                names[i], names[j] = names[j], names[i]
                for k in range(points.shape[1]):
                    points[i, k], points[j, k] = points[j, k], points[i, k]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high


@subroutine
def is_leaf(tree: Tree, node: int) -> bool:
    return 2 * node >= len(tree.spans)


@subroutine
def after(node: int, root: int) -> int:
    """The node that a walk through the subtree of `root` meets next if it skips `node`; else 0."""
    while node != root and node & 1:
        node >>= 1
    return 0 if node == root else node + 1


@subroutine
def square_above(tree: Tree, length: float) -> float:
    """A pair whose square in the tree is greater than this is longer than `length`."""
    side = max((length + _GRAIN) * tree.scale * (1 + _SLACK), _FLOOR)
    return side * side


@subroutine
def square_below(tree: Tree, length: float) -> float:
    """A pair whose square in the tree is less than this is shorter than `length`."""
    side = max((length - _GRAIN) * tree.scale * (1 - _SLACK) - _FLOOR, 0.0)
    return side * side


@subroutine
def square(tree: Tree, i: int, j: int) -> float:
    """The square of the distance between the points at two places of the tree."""
    total = 0.0
    for k in range(tree.points.shape[1]):
        step = tree.points[np.uint64(i), k] - tree.points[np.uint64(j), k]
        total += step * step
    return total


@subroutine
def nearest_square(tree: Tree, i: int, node: int) -> float:
    """The least `square` that the node's box allows."""
    total, own = 0.0, np.uint64(node)
    for k in range(tree.points.shape[1]):
        x = tree.points[np.uint64(i), k]
        step = x - min(max(x, tree.boxes[own, 0, k]), tree.boxes[own, 1, k])
        total += step * step
    return total


@subroutine
def farthest_square(tree: Tree, i: int, node: int) -> float:
    """The greatest `square` that the node's box allows."""
    total, own = 0.0, np.uint64(node)
    for k in range(tree.points.shape[1]):
        x = tree.points[np.uint64(i), k]
        step = max(x - tree.boxes[own, 0, k], tree.boxes[own, 1, k] - x)
        total += step * step
    return total


@subroutine
def square_to_outside(tree: Tree, i: int, node: int) -> float:
    """For a point of the node, the least `square` to any point that is not the node's."""
    side, own = np.inf, np.uint64(node)
    for k in range(tree.points.shape[1]):
        x = tree.points[np.uint64(i), k]
        side = min(side, x - tree.boxes[own, 0, k], tree.boxes[own, 1, k] - x)
    return side * side
