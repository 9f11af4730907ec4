"""Partners within a fixed distance for as many bars as can have one, by push and relabel.

This is the method of Goldberg and Tarjan (1988), in the form for matchings of Kaya, Langguth, Manne
and Uçar (2013). A bar of `a` needs a partner if it is further than `delta` from the diagonal. The
label of a bar of `b` is a lower bound on the number of bars that must move on if it is taken. A bar
that needs a partner takes its neighbour of the lowest label, whose former partner then needs one.
Bars of `b` never lose a partner without gaining one, and no edge is stored.

`labels` has an entry for each node of the tree over `b`: the lowest label below it.
"""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index, Mask
from .boxes import DEEPEST, bounding_boxes, distance_to_box, nearest, put

_PUSHES_A_BAR = Switch(1.0, low=0.0, high=100.0)  # before the labels are made exact again


def cover_within(
    a: Array, reach: Array, in_b: Index, b: Array, in_a: Index, ground: float, delta: float
) -> bool:
    """Change the partners `in_b` and `in_a`, and say whether all bars that need one have one.

    The bars are in `kd_order`, and those of `a` are `reach` from the diagonal.
    """
    boxes, needy = bounding_boxes(b, np.ones(len(b), bool)), reach > delta
    while (needy & (in_b < 0)).any():
        checkpoint()
        labels, waiting = np.full(len(boxes), np.inf), np.empty_like(in_b)
        unseen = bounding_boxes(a, needy)
        count = _relabel(unseen, needy, in_b, b, in_a, ground, delta, labels, waiting)
        if not count:
            return False
        _push(a, needy, in_b, boxes, in_a, ground, delta, labels, waiting[:count])
    return True


@kernel
def _relabel(
    unseen: Array,
    needy: Mask,
    in_b: Index,
    b: Array,
    in_a: Index,
    ground: float,
    delta: float,
    labels: Array,
    waiting: Index,
) -> int:
    """Make the labels exact, by a breadth-first search from the bars of `b` that are to be had.

    `unseen` is the tree of the `needy` bars. Those without a partner that the search meets go into
    `waiting`, and are counted. No alternating path can help the others.
    """
    leaves, limit = len(labels) // 2, np.nextafter(delta, np.inf)
    queue, stack = np.empty_like(in_a), np.empty(DEEPEST, np.int64)
    head = tail = count = 0
    for j in range(len(b)):
        if in_a[j] < 0 or not needy[in_a[j]]:
            labels[leaves + j], queue[tail] = 0, j
            tail += 1
    while head < tail:
        j = queue[head]
        i = nearest(unseen, stack, b[j, 0], b[j, 1], ground, limit, delta)[1]
        if i < 0:
            head += 1
            continue
        put(unseen, i, np.inf, np.inf)
        if in_b[i] < 0:
            waiting[count] = i
            count += 1
        else:
            labels[leaves + in_b[i]], queue[tail] = labels[leaves + j] + 1, in_b[i]
            tail += 1
    for node in range(leaves - 1, 0, -1):
        labels[node] = min(labels[2 * node], labels[2 * node + 1])
    return count


@kernel
def _push(
    a: Array,
    needy: Mask,
    in_b: Index,
    boxes: Array,
    in_a: Index,
    ground: float,
    delta: float,
    labels: Array,
    waiting: Index,
) -> None:
    """Let the `waiting` bars take partners in turn, and then the bars that they have ousted."""
    leaves, stack = len(labels) // 2, np.empty(DEEPEST, np.int64)
    count, pushes = len(waiting), 0
    while count and pushes <= _PUSHES_A_BAR.value * len(a):
        turn, count, pushes = count, 0, pushes + count
        for i in waiting[:turn]:
            node = _lowest(boxes, labels, stack, a[i, 0], a[i, 1], ground, delta)
            if not node:
                continue
            ousted, in_a[node - leaves], in_b[i] = in_a[node - leaves], i, node - leaves
            if ousted >= 0:
                in_b[ousted], waiting[count] = -1, ousted
                count += needy[ousted]
            labels[node] += 1
            while node > 1:
                node //= 2
                labels[node] = min(labels[2 * node], labels[2 * node + 1])


@subroutine
def _lowest(
    boxes: Array,
    labels: Array,
    stack: Index,
    birth: float,
    death: float,
    ground: float,
    delta: float,
) -> int:
    """The leaf of the lowest finite label within `delta` of a bar, or 0."""
    leaf, lowest, stack[0], top = 0, np.inf, 1, 1
    while top:
        top -= 1
        node = stack[top]
        if labels[node] >= lowest or distance_to_box(boxes, node, birth, death, ground) > delta:
            continue
        if node >= len(boxes) // 2:
            leaf, lowest = node, labels[node]
        else:
            right_first = labels[2 * node + 1] < labels[2 * node]
            stack[top], stack[top + 1] = 2 * node + 1 - right_first, 2 * node + right_first
            top += 2
    return leaf
