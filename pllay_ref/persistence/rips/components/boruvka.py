"""Borůvka's algorithm (1926): in each round, every component takes its first edge to another.

A k-d tree finds those edges, and skips each node whose points all lie in the searching component
(March, Ram and Gray 2010). A round at least halves the components that have such an edge.
"""

import sys
from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ...union_find import find
from ..inputs.edges import NEVER, in_one_graph
from ..inputs.kd_tree import (
    Tree,
    after,
    build_tree,
    first_equal,
    is_leaf,
    nearest_square,
    square,
    square_above,
    square_to_outside,
)
from ..inputs.lengths import length
from ..pairs import Edges

_MIXED = -1


class _Forest(NamedTuple):
    """Points are known by their places in the tree, and a component by its root."""

    parent: Index  # the union-find; within a round, each point's root
    owner: Index  # for each node, the component that has all its points, or `_MIXED`
    lonely: Array  # for each point, a length that none of its edges to other components is below
    lengths: Array  # for each component, the length of its first edge so far,
    cells: Index  # the flat index of that edge or `NEVER`,
    targets: Index  # and the component that it reaches


def boruvka(cloud: Array, threshold: float) -> Edges:
    """The edges within `threshold` that join components."""
    first = first_equal(cloud)
    is_first = first == np.arange(len(cloud))
    names, repeats = np.flatnonzero(is_first), np.flatnonzero(~is_first)
    tree, n = build_tree(cloud[names]), len(names)
    firsts = np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)
    forest = _Forest(np.arange(n), np.empty(len(tree.spans), np.int64), np.zeros(n), *firsts)
    cells, lengths = np.empty(n, np.int64), np.empty(n)
    count = _join(tree, min(threshold, sys.float_info.max), forest, cells, lengths)
    checkpoint()
    a, b = np.divmod(cells[:count], n)
    cells = np.append(names[a], first[repeats]) * len(cloud) + np.append(names[b], repeats)
    lengths, order = np.append(lengths[:count], np.zeros(len(repeats))), cells.argsort()
    return in_one_graph(len(cloud), cells[order], lengths[order])


@in_place
def _join(tree: Tree, limit: float, forest: _Forest, cells: Index, lengths: Array) -> int:
    """Write the edges, and count them."""
    n, parent, count, before = len(tree.names), forest.parent, 0, -1
    while before < count < n - 1:
        for i in range(n):
            parent[i] = find(parent, i)
            forest.lengths[i], forest.cells[i] = limit, NEVER
        _find_owners(tree, forest)
        for i in range(n - 1):  # points in a row are near, which gives each search a first bound
            if parent[i] != parent[i + 1]:
                _offer(tree, forest, i, i + 1)
                _offer(tree, forest, i + 1, i)
        for leaf in range(len(tree.spans) >> 1, len(tree.spans)):
            if abandoned():
                return count
            for i in range(tree.spans[leaf, 0], tree.spans[leaf, 1]):
                own = parent[i]
                if forest.lonely[i] <= forest.lengths[own]:
                    _search(tree, forest, i, leaf)
                    forest.lonely[i] = forest.lengths[own] if forest.cells[own] != NEVER else np.inf
        before = count
        for own in range(n):
            if forest.cells[own] != NEVER:
                a, b = find(parent, own), find(parent, forest.targets[own])
                if a != b:  # the two may have taken the same edge
                    parent[max(a, b)] = min(a, b)
                    cells[count], lengths[count] = forest.cells[own], forest.lengths[own]
                    count += 1
    return count


@subroutine
def _find_owners(tree: Tree, forest: _Forest) -> None:
    for node in range(len(tree.spans) - 1, 0, -1):
        owner = forest.parent[tree.spans[node, 0]]
        if is_leaf(tree, node):
            for i in range(tree.spans[node, 0], tree.spans[node, 1]):
                owner = owner if forest.parent[i] == owner else _MIXED
        elif forest.owner[2 * node] != owner or forest.owner[2 * node + 1] != owner:
            owner = _MIXED
        forest.owner[node] = owner


@subroutine
def _search(tree: Tree, forest: _Forest, i: int, leaf: int) -> None:
    """Offer the near edges of point `i`: in its own leaf, then beside each node above that."""
    own = forest.parent[i]
    reach, root, searched = square_above(tree, forest.lengths[own]), leaf, leaf
    while root:
        node = root
        while node:
            if forest.owner[node] != own and nearest_square(tree, i, node) <= reach:
                if not is_leaf(tree, node):
                    node *= 2
                    continue
                for j in range(tree.spans[node, 0], tree.spans[node, 1]):
                    if (square(tree, i, j) <= reach) & (forest.parent[j] != own):
                        _offer(tree, forest, i, j)
                        reach = square_above(tree, forest.lengths[own])
            node = after(node, root)
        if square_to_outside(tree, i, searched) > reach:
            return
        root, searched = searched ^ 1, searched >> 1  # beside the root of all lies 0


@subroutine
def _offer(tree: Tree, forest: _Forest, i: int, j: int) -> None:
    """Let the component of `i` take the edge to `j`, if that comes before the one that it has."""
    own, a, b = forest.parent[i], tree.names[i], tree.names[j]
    new, old = length(tree.cloud, tree.points.shape[1], a, b), forest.lengths[own]
    cell = min(a, b) * len(tree.names) + max(a, b)
    if new < old or (new == old and cell < forest.cells[own]):
        forest.lengths[own], forest.cells[own], forest.targets[own] = new, cell, forest.parent[j]
