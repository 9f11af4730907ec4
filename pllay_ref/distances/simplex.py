"""The network simplex method, for moving the bars of one diagram onto those of another.

The nodes are the bars of `a`, which supply mass, then those of `b`, which demand it, and last the
diagonal, which supplies or takes whatever is left. An arc leads from a bar of `a` or the diagonal
to a bar of `b` or the diagonal, and has no upper limit.

All flow runs on a spanning tree whose root is the diagonal. The potentials of the two ends of each
tree arc add up to its cost, and the root's is 0. If no other arc costs less than the potentials of
its ends, they solve the dual problem and the flow is optimal. Otherwise a pivot brings such an arc
into the tree. The tree stays strongly feasible, which means that arcs without flow point toward
the root, and so the pivots cannot cycle (Cunningham, 1976; Ahuja, Magnanti and Orlin, *Network
Flows*, chapter 11). Arcs outside the tree hold no state, so others may be offered at any time.

A potential can be as large as the cost of sending the longest bar to the diagonal, which may be far
above the cost of any pair. So it is kept to twice the precision, as the sum of two floats.
"""

from typing import NamedTuple

import numpy as np

from .._core.jit import in_place, inner_kernel, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index

_EPSILON = float(np.finfo(np.float64).eps)
_MARGIN = 1 + 16 * _EPSILON  # an arc must save more than the rounding of its own cost
BLOCK = Switch(64, low=1, high=2**12)  # arcs that compete for one pivot
_STEPS_A_CALL = Switch(2**22, low=0, high=2**62)  # between calls of the kernel, Ctrl-C takes effect


class Arcs(NamedTuple):
    """The arcs that are offered to the tree."""

    tail: Index
    head: Index
    cost: Array


class Tree(NamedTuple):
    """The spanning tree, with an entry for each node in each array. -1 stands for no node.

    The arc between a bar and its parent points up if the bar is of `a`, and down if it is of `b`.
    """

    supplies: int  # the number of bars of `a`
    parent: Index
    flow: Index  # on the arc to the parent
    cost: Array  # of that arc
    depth: Index
    potential: Array
    residue: Array  # what rounding took from the potential on the way from the root
    floor: Array  # the residue, less a bound on its own rounding errors
    first_child: Index
    next_sibling: Index
    previous_sibling: Index


@inner_kernel
def star(supplies: int, mass: Index, alone: Array) -> Tree:
    """The tree in which each bar's `mass` goes to the diagonal, at the cost `alone` apiece.

    Both arrays end with the diagonal's entry, and its cost is 0.
    """
    size, root = len(mass), len(mass) - 1
    parent, depth, first = np.full(size, root), np.full(size, 1), np.full(size, -1)
    following, previous = np.arange(1, size + 1), np.arange(-1, root)
    parent[root], depth[root], first[root], following[root - 1], following[root] = -1, 0, 0, -1, -1
    flow, cost, potential = mass.copy(), alone.copy(), alone.copy()
    residue, floor = np.zeros(size), np.zeros(size)
    return Tree(
        supplies, parent, flow, cost, depth, potential, residue, floor, first, following, previous
    )


def optimise(tree: Tree, arcs: Arcs) -> None:
    """Pivot until none of `arcs` can lower the cost."""
    position = 0
    while position >= 0:
        checkpoint()
        position = pivots(tree, arcs, position)


def arcs_between_bars(tree: Tree) -> tuple[Index, Index, Index]:
    """The tree's arcs that do not touch the diagonal: their rows in `a` and `b`, and their flow."""
    nodes = (tree.parent[:-1] < len(tree.parent) - 1).nonzero()[0]
    parents = tree.parent[nodes]
    return np.minimum(nodes, parents), np.maximum(nodes, parents) - tree.supplies, tree.flow[nodes]


@in_place
def total_and_excess(tree: Tree, mass: Index) -> tuple[float, float]:
    """An optimised tree's cost, and how far rounded potentials may have left it above the least."""
    total = excess = 0.0
    for node in range(len(mass) - 1):
        total += tree.flow[node] * tree.cost[node]
        excess += 2 * mass[node] * (tree.residue[node] - tree.floor[node])
    return total, excess


@subroutine
def reduced_cost(cost: float, potentials: float, floors: float) -> float:
    """What an arc costs beyond the sum of its ends' `potentials` and `floors`.

    It is negative only if it is so in exact arithmetic too. Rounding can therefore not cause a
    pivot, and ties, which abound in the sup norm, cause none.
    """
    return cost * _MARGIN - potentials - floors


@in_place
def pivots(tree: Tree, arcs: Arcs, position: int) -> int:
    """Pivot for a while. Return the position in `arcs` from which to go on, or -1 at the end.

    Each block of arcs in turn gives the one whose reduced cost is the most negative.
    """
    tail, head, cost = arcs
    potential, floor = tree.potential, tree.floor
    steps = idle = 0  # `idle` counts the arcs that were seen since the last pivot
    while idle < len(cost):
        stop = min(position + BLOCK.value, len(cost))
        lowest, best = 0.0, -1
        for arc in range(position, stop):
            i, j = tail[arc], head[arc]
            reduced = reduced_cost(cost[arc], potential[i] + potential[j], floor[i] + floor[j])
            if reduced < lowest:
                lowest, best = reduced, arc
        idle, steps = idle + stop - position, steps + stop - position
        position = stop if stop < len(cost) else 0
        if best >= 0:
            steps += _pivot(tree, tail[best], head[best], cost[best])
            idle = 0
            if steps > _STEPS_A_CALL.value:
                return position
    return -1


@subroutine
def _pivot(tree: Tree, tail: int, head: int, cost: float) -> int:
    """Bring an arc into the tree, and count the nodes that had to be updated.

    The arc closes a cycle, which runs from its apex down to `tail`, along the arc, and up from
    `head`. Flow sent around it shrinks on the arcs of the bars of `a` on the way down, and of those
    of `b` on the way up. Of the arcs that run dry first, the last on this round leaves the tree.
    """
    parent, flow, depth, supplies = tree.parent, tree.flow, tree.depth, tree.supplies
    down, up = tail, head
    amount, leaving = 2**62, -1
    while down != up:
        if depth[down] >= depth[up]:
            if down < supplies and flow[down] < amount:
                amount, leaving = flow[down], down
            down = parent[down]
        else:
            if up >= supplies and flow[up] <= amount:
                amount, leaving = flow[up], up
            up = parent[up]
    if amount:
        for node, change in (tail, -amount), (head, amount):
            while node != up:
                flow[node] += change if node < supplies else -change
                node = parent[node]
    top, above = (tail, head) if leaving < supplies else (head, tail)
    _rehang(tree, top, leaving, above, amount, cost)
    return _update_below(tree, top)


@subroutine
def _rehang(tree: Tree, node: int, leaving: int, above: int, flow: int, cost: float) -> None:
    """Cut `leaving` from its parent, and hang its subtree from `above`, by its member `node`."""
    first, following, previous = tree.first_child, tree.next_sibling, tree.previous_sibling
    while above != leaving:
        old_parent = tree.parent[node]
        if previous[node] >= 0:
            following[previous[node]] = following[node]
        else:
            first[old_parent] = following[node]
        if following[node] >= 0:
            previous[following[node]] = previous[node]
        if first[above] >= 0:
            previous[first[above]] = node
        previous[node], following[node], first[above] = -1, first[above], node
        # The path from `node` to `leaving` is reversed, so each arc passes to its other end.
        tree.parent[node] = above
        tree.flow[node], flow = flow, tree.flow[node]
        tree.cost[node], cost = cost, tree.cost[node]
        node, above = old_parent, node


@subroutine
def _update_below(tree: Tree, top: int) -> int:
    """Set the depth and the potential of `top` and all below it, parents first, and count them."""
    potential, residue, floor = tree.potential, tree.residue, tree.floor
    node, count = top, 1
    while True:
        above = tree.parent[node]
        tree.depth[node] = tree.depth[above] + 1
        potential[node] = tree.cost[node] - potential[above]
        taken = tree.cost[node] - potential[node]  # Knuth's two-sum gives the rounding exactly
        lost = (tree.cost[node] - (potential[node] + taken)) + (taken - potential[above])
        residue[node] = lost - residue[above]
        error = residue[above] - floor[above] + 4 * _EPSILON * abs(residue[node])
        floor[node] = residue[node] - error
        if tree.first_child[node] >= 0:
            node = tree.first_child[node]
        else:
            while node != top and tree.next_sibling[node] < 0:
                node = tree.parent[node]
            if node == top:
                return count
            node = tree.next_sibling[node]
        count += 1
