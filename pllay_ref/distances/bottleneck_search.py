"""An optimal bottleneck matching of finite bars, by augmenting paths, in linear memory.

A matching costs at most `delta` if its pairs do, and if every bar further than `delta` from the
diagonal has a partner. Such bars get theirs one at a time, and `delta` rises only when no
alternating path exists below it. A path never unmatches a bar of the other diagram, so one pass
over each diagram is enough (Mendelsohn and Dulmage, 1958). As in Efrat, Itai and Katz (2001),
neighbours come from a search tree, and no edge is stored.
"""

import heapq

import numpy as np

from .._core.jit import kernel
from .._core.types import Array, Index


def bottleneck_partners(a: Array, b: Array) -> Index:
    """For each bar of `a`, its partner's row in `b`, or -1 for the diagonal."""
    in_b, in_a = np.full(len(a), -1), np.full(len(b), -1)
    if len(a) and len(b):
        reach_a, reach_b = to_diagonal(a), to_diagonal(b)
        delta = _cover(a, reach_a, (-reach_a).argsort(), in_b, b, _tiled(b), in_a, 0.0)
        _cover(b, reach_b, (-reach_b).argsort(), in_a, a, _tiled(a), in_b, delta)
    return in_b


def to_diagonal(bars: Array) -> Array:
    """Each bar's distance to the diagonal in the sup norm. Halving first cannot overflow."""
    return bars[:, 1] / 2 - bars[:, 0] / 2


def _tiled(bars: Array) -> Index:
    """An order that keeps near bars together: about √n strips by birth, each sorted by death."""
    order = np.lexsort((bars[:, 1], bars[:, 0]))
    strip = np.arange(len(bars)) >> (len(bars).bit_length() + 1) // 2
    return order[np.lexsort((bars[order, 1], strip))]


# A set of bars is a binary tree in heap order. Each node holds the bounding box of the bars below
# it as the minima of (birth, death, -birth, -death), so an empty box is all inf.


@kernel
def _put(tree: Array, node: int, birth: float, death: float) -> None:
    """Put a bar into the leaf `node`; an infinite birth empties it."""
    empty = birth == np.inf
    tree[node, 0], tree[node, 2] = birth, np.inf if empty else -birth
    tree[node, 1], tree[node, 3] = death, np.inf if empty else -death
    while node > 1:
        node //= 2
        for side in range(4):
            tree[node, side] = min(tree[2 * node, side], tree[2 * node + 1, side])


@kernel
def _gap(tree: Array, node: int, birth: float, death: float) -> float:
    """The distance from a bar to a box, negative inside it."""
    return max(
        max(tree[node, 0] - birth, tree[node, 2] + birth),
        max(tree[node, 1] - death, tree[node, 3] + death),
    )


@kernel
def _nearest(
    tree: Array, stack: Index, birth: float, death: float, limit: float, enough: float
) -> tuple[float, int]:
    """The distance and the leaf of the nearest bar, or of any within `enough`.

    If no bar is nearer than `limit`, they are `limit` and -1.
    """
    leaf, stack[0], top = -1, 1, 1
    while top and limit > enough:
        top -= 1
        node = stack[top]
        gap = _gap(tree, node, birth, death)
        if gap >= limit:
            continue
        if 2 * node >= len(tree):
            limit, leaf = gap, node
        else:
            right = _gap(tree, 2 * node + 1, birth, death) < _gap(tree, 2 * node, birth, death)
            stack[top], stack[top + 1] = 2 * node + 1 - right, 2 * node + right
            top += 2
    return limit, leaf


@kernel
def _cover(
    a: Array,
    reach: Array,
    longest_first: Index,
    in_b: Index,
    b: Array,
    tiled: Index,
    in_a: Index,
    delta: float,
) -> float:
    """Match until no bar of `a` costs more than `delta`, which rises only as far as it must."""
    leaves = 1
    while leaves < len(b):
        leaves *= 2
    free, unseen = np.full((2 * leaves, 4), np.inf), np.full((2 * leaves, 4), np.inf)
    for place in range(len(b)):
        j = tiled[place]
        _put(free if in_a[j] < 0 else unseen, leaves + place, b[j, 0], b[j, 1])
    # The search tree: its k-th bar is rows[k] of `a`, reached from parents[k] through seen[k].
    rows, parents, seen = np.empty_like(in_b), np.empty_like(in_b), np.empty_like(in_b)
    stack = np.empty(128, np.int64)

    for root in longest_first:
        if reach[root] <= delta or in_b[root] >= 0:
            continue
        # A path ends where a bar takes a free partner, or goes to the diagonal (leaf -1).
        cost, leaf = _nearest(free, stack, a[root, 0], a[root, 1], reach[root], 0.0)
        rows[0], count, last = root, 1, 0
        heap = [(delta, 0)]  # for each bar, a lower bound on the cost of its next step
        while cost > delta:
            bound, k = heapq.heappop(heap)
            delta = max(delta, min(bound, cost))
            while cost > delta:
                gap, step = _nearest(unseen, stack, a[rows[k], 0], a[rows[k], 1], cost, delta)
                if gap > delta:
                    heapq.heappush(heap, (gap, k))
                    break
                _put(unseen, step, np.inf, np.inf)
                i = in_a[tiled[step - leaves]]
                rows[count], parents[count], seen[count] = i, k, step
                gap, end = _nearest(free, stack, a[i, 0], a[i, 1], min(cost, reach[i]), 0.0)
                if gap < cost:
                    cost, leaf, last = gap, end, count
                heapq.heappush(heap, (delta, count))
                count += 1

        j = -1
        if leaf >= 0:
            j = tiled[leaf - leaves]
            _put(free, leaf, np.inf, np.inf)
            _put(unseen, leaf, b[j, 0], b[j, 1])
        while True:
            i = rows[last]
            if j >= 0:
                in_a[j] = i
            in_b[i], j = j, in_b[i]
            if last == 0:
                break
            last = parents[last]
        for k in range(1, count):
            j = tiled[seen[k] - leaves]
            _put(unseen, seen[k], b[j, 0], b[j, 1])
    return delta
