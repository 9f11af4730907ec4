"""An optimal bottleneck matching of finite bars, by augmenting paths, in linear memory.

A matching costs at most `delta` if its pairs do, and if every bar further than `delta` from the
diagonal has a partner. Such bars get theirs one at a time, and `delta` rises only when no
alternating path exists below it. A path never unmatches a bar of the other diagram, so one pass
over each diagram is enough (Mendelsohn and Dulmage, 1958). As in Efrat, Itai and Katz (2001),
neighbours come from a search tree, and no edge is stored.

That can take a search of all bars for each bar. So after a while `delta` is guessed, by bisection,
and `relabelling.py` tests the guess for all bars at once.
"""

import heapq
import math

import numpy as np

from .._core.jit import inner_kernel, kernel, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index
from .boxes import DEEPEST, bounding_boxes, kd_order, nearest, put
from .ground import pairs_and_costs, to_diagonal, whole
from .relabelling import cover_within

_VISITS_A_BAR = Switch(1.0, low=0.0, high=1e9)  # what augmenting paths may take between two guesses
_LINE = Switch(0, low=0, high=2**62)  # the fewest bars that are sorted if they lie on a line


def bottleneck_partners(a: Array, b: Array, ground: float) -> Index:
    """For each bar of `a`, its partner's row in `b`, or -1 for the diagonal. Both have bars."""
    shared = (a == a[0]).all(axis=0) & (b == a[0]).all(axis=0)
    if shared.any() and len(a) + len(b) >= _LINE.value:
        return _on_a_line(a, b, ground)
    in_b, in_a = np.full(len(a), -1), np.full(len(b), -1)
    order_a, order_b = kd_order(a), kd_order(b)
    a, b = a[order_a], b[order_b]
    delta = _cover(a, in_b, b, in_a, ground, 0.0)
    _cover(b, in_a, a, in_b, ground, delta)
    in_b[order_a] = np.append(order_b, -1)[in_b]
    return in_b


def _on_a_line(a: Array, b: Array, ground: float) -> Index:
    """The partners of bars that share their birth, as in H0 of `Rips`, or their death.

    If a bar has a partner and a longer one has none, then the longer can take that partner, or all
    three can go to the diagonal, at no greater cost. Pairs need not cross either. So the k-th
    longest bars of the two sides are either partners, or both alone.
    """
    rows_a, rows_b = (np.lexsort((x[:, 0], -x[:, 1]))[: min(len(a), len(b))] for x in (a, b))
    apart = np.abs(a[rows_a] - b[rows_b]).max(axis=1)
    paired = apart < np.maximum(to_diagonal(a[rows_a], ground), to_diagonal(b[rows_b], ground))
    partners = np.full(len(a), -1)
    partners[rows_a[paired]] = rows_b[paired]
    return partners


@inner_kernel
def few_bottleneck_partners(a: Array, b: Array, ground: float, partners: Index) -> None:
    """As `bottleneck_partners`, for bars too few to repay sorting. `partners` holds -1 at first."""
    in_b, in_a, delta = partners, np.full(len(b), -1), 0.0
    for _ in range(2):
        roots, reach = np.arange(len(a)), to_diagonal(a, ground)
        delta = _augment(roots, a, reach, in_b, b, in_a, ground, delta, np.inf)[1]
        a, in_b, b, in_a = b, in_a, a, in_b


def _cover(a: Array, in_b: Index, b: Array, in_a: Index, ground: float, delta: float) -> float:
    """Match until no bar of `a` costs more than `delta`, which rises only as far as it must.

    `in_b` and `in_a` hold the partners of the bars of `a` and of `b`, or -1.
    """
    reach = to_diagonal(a, ground)
    roots, allowance = (-reach).argsort(kind="stable"), _VISITS_A_BAR.value * len(a)
    # `delta` never rises above what is needed, and the partners in `best` cost `upper`.
    upper, best, sufficed = np.inf, (in_b, in_a), False
    while delta < upper:
        checkpoint()
        done, delta = _augment(roots, a, reach, in_b, b, in_a, ground, delta, allowance)
        if done:
            return delta
        # After a guess that sufficed, `delta` itself is tried: it is often the answer already.
        middle = math.sqrt(delta) * math.sqrt(min(upper, reach[in_b < 0].max(initial=0.0)))
        guess, trial = delta if sufficed else max(delta, middle), (in_b.copy(), in_a.copy())
        if sufficed := cover_within(a, reach, trial[0], b, trial[1], ground, guess):
            costs = pairs_and_costs(a, b, whole(a, b), trial[0], ground)[1]
            upper, best = float(costs[: len(a)].max()), trial
        else:
            in_b[:], in_a[:], delta = *trial, guess
    in_b[:], in_a[:] = best
    return delta


@kernel
def _augment(
    roots: Index,
    a: Array,
    reach: Array,
    in_b: Index,
    b: Array,
    in_a: Index,
    ground: float,
    delta: float,
    allowance: float,
) -> tuple[bool, float]:
    """Settle the bars of `a` in the order of `roots`, until `allowance` bars have been visited.

    Return whether all are settled, and the new `delta`.

    From a root grows a tree of alternating paths. Its k-th bar is `rows[k]` of `a`, whose partner
    is within `delta` of the bar at `parents[k]`. `free` holds the bars of `b` without a partner,
    and `taken` the others, less those that this tree has reached. A path ends where its last bar
    takes a free partner or goes to the diagonal, which is `reach` away. The cheapest such ending so
    far costs `cost`, at the tree's bar `last`, with the partner `end` or -1.
    """
    rows, parents, stack = np.empty_like(in_b), np.empty_like(in_b), np.empty(DEEPEST, np.int64)
    free, taken, visits = bounding_boxes(b, in_a < 0), bounding_boxes(b, in_a >= 0), 0
    for root in roots:
        if reach[root] <= delta or in_b[root] >= 0:
            continue
        if visits > allowance:
            return False, delta
        cost, end = nearest(free, stack, a[root, 0], a[root, 1], ground, reach[root], 0.0)
        rows[0], count, last = root, 1, 0
        heap = [(delta, 0)]  # for each bar of the tree, a lower bound on the cost of its next step
        while cost > delta:
            bound, k = heapq.heappop(heap)
            delta = max(delta, min(bound, cost))
            while cost > delta:
                apart, j = nearest(taken, stack, a[rows[k], 0], a[rows[k], 1], ground, cost, delta)
                if apart > delta:
                    heapq.heappush(heap, (apart, k))
                    break
                put(taken, j, np.inf, np.inf)
                i = in_a[j]
                rows[count], parents[count] = i, k
                apart, j = nearest(free, stack, a[i, 0], a[i, 1], ground, min(cost, reach[i]), 0.0)
                if apart < cost:
                    cost, end, last = apart, j, count
                heapq.heappush(heap, (delta, count))
                count += 1
        for i in rows[1:count]:
            put(taken, in_b[i], b[in_b[i], 0], b[in_b[i], 1])
        if end >= 0:
            put(free, end, np.inf, np.inf)
            put(taken, end, b[end, 0], b[end, 1])
        _flip(rows, parents, last, end, in_b, in_a)
        visits += count
    return True, delta


@subroutine
def _flip(rows: Index, parents: Index, k: int, partner: int, in_b: Index, in_a: Index) -> None:
    """Give the tree's k-th bar `partner`, its parent the one that it had, and so on to the root."""
    while True:
        if partner >= 0:
            in_a[partner] = rows[k]
        in_b[rows[k]], partner = partner, in_b[rows[k]]
        if k == 0:
            break
        k = parents[k]
