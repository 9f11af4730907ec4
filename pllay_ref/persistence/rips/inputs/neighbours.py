"""The edges of a cloud within a radius, with no table of all pairs."""

import sys
from collections.abc import Callable

import numpy as np

from ...._core.jit import in_place
from ...._core.switches import Switch
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ...order import ranks
from ..pairs import Edges, Last
from .edges import in_one_graph
from .kd_tree import (
    Tree,
    after,
    build_tree,
    farthest_square,
    first_equal,
    is_leaf,
    nearest_square,
    square,
    square_above,
    square_below,
)
from .lengths import edge_lengths, length

_PROBES = Switch(128, low=1, high=2**40)  # the points whose neighbours an estimate counts
_SPARE = Switch(1.5, low=0.0, high=100.0)  # the room for the edges, over their estimate


def estimate(tree: Tree, radius: float) -> int:
    """About how many edges are within `radius`."""
    n = len(tree.names)
    probes = np.arange(0, n, n // _PROBES.value + 1)
    count = _list_pairs(tree, radius, probes, False, np.empty(1, np.int64)) - len(probes)
    checkpoint()
    return count * n // (2 * len(probes))


def edges_within(tree: Tree, radius: float, admit: Callable[[int], None]) -> Edges:
    """`admit` is told the number of edges before they are made, and may refuse."""
    (n, d), count = tree.points.shape, estimate(tree, radius)
    admit(count // 2)  # counting a hopeless graph would be slow
    cells = np.empty(int(_SPARE.value * count) + 1, np.int64)
    admit(count := _list_pairs(tree, radius, np.arange(n), True, cells))
    if count >= len(cells):
        _list_pairs(tree, radius, np.arange(n), True, cells := np.empty(count + 1, np.int64))
        checkpoint()
    cells, lengths = np.sort(cells[:count]), np.empty(count)
    edge_lengths(tree.cloud, d, cells, lengths)
    within = lengths <= min(radius, sys.float_info.max)
    return in_one_graph(n, cells[within], lengths[within])._replace(labels=ranks(tree.names))


@in_place
def _list_pairs(tree: Tree, radius: float, places: Index, once: bool, cells: Index) -> int:
    """Count the pairs at these `places` that may be within `radius`, and write those that fit.

    With `once`, a point is paired only with those at later places.
    """
    n, reach, count = len(tree.names), square_above(tree, radius), 0
    for i in places:
        if abandoned():
            break
        a, first, node = tree.names[i], i + 1 if once else 0, 1
        while node:
            if tree.spans[node, 1] > first and nearest_square(tree, i, node) <= reach:
                if not is_leaf(tree, node):
                    node *= 2
                    continue
                for j in range(max(tree.spans[node, 0], first), tree.spans[node, 1]):
                    b = tree.names[j]
                    cells[min(count, len(cells) - 1)] = min(a, b) * n + max(a, b)
                    count += square(tree, i, j) <= reach
            node = after(node, 1)
    return count


def last_edge(cloud: Array, threshold: float) -> Last:
    """The last edge within `threshold`. Of equal points, it takes the last."""
    names = np.flatnonzero((first_equal(cloud[::-1]) == np.arange(len(cloud)))[::-1])
    longest, cell = _last_edge(build_tree(cloud[names]), min(threshold, sys.float_info.max))
    i, j = names[[*divmod(cell, len(names))]]
    return Last(np.array([longest]), np.array([i * len(cloud) + j]))


@in_place
def _last_edge(tree: Tree, limit: float) -> tuple[float, int]:
    """Each point searches the ring between the longest edge so far and `limit`."""
    (n, d), longest, cell = tree.points.shape, 0.0, 0
    inner, outer = 0.0, square_above(tree, limit)
    for i in range(n):
        if abandoned():
            break
        node = 1
        while node:
            later = tree.spans[node, 1] > i + 1
            if (
                later
                and farthest_square(tree, i, node) >= inner
                and nearest_square(tree, i, node) <= outer
            ):
                if not is_leaf(tree, node):
                    node *= 2
                    continue
                for j in range(max(tree.spans[node, 0], i + 1), tree.spans[node, 1]):
                    own = square(tree, i, j)
                    if (inner <= own) & (own <= outer):
                        a, b = min(tree.names[i], tree.names[j]), max(tree.names[i], tree.names[j])
                        own = length(tree.cloud, d, a, b)
                        if own <= limit and (
                            own > longest or (own == longest and a * n + b > cell)
                        ):
                            longest, cell, inner = own, a * n + b, square_below(tree, own)
            node = after(node, 1)
    return longest, cell
