"""An optimal matching of bars that are all born together, as those of H0 of clouds are.

Such bars lie on a line, where a convex cost gains nothing by two pairs that cross. So the matching
is an alignment of the sorted deaths, as in an edit distance. It is found by dynamic programming,
in linear memory (Hirschberg 1975). Costs are only ever added, so nothing cancels.
"""

from typing import NamedTuple

import numpy as np

from .._core.jit import in_place, subroutine
from .._core.threads import abandoned, checkpoint
from .._core.types import Array, Index
from .pricing import Cost, costs_alone


class _Table(NamedTuple):
    """The table of the least costs of aligning two beginnings, of which little is kept."""

    squares: bool  # whether `q` is 2, and not 1
    band: int  # no optimal matching leaves more bars alone
    room: Array  # three antidiagonals, and two last rows


def aligned(a: Array, b: Array, cost: Cost) -> tuple[Index, float]:
    """The partners of the bars of `a`, and their total cost. `cost.q` is 1 or 2."""
    order_a, order_b, n = a[:, 1].argsort()[::-1], b[:, 1].argsort()[::-1], len(a)
    deaths = np.concatenate([a[order_a, 1], b[order_b, 1]]) / cost.unit
    lone = costs_alone(cost, a[order_a], b[order_b])[:-1]

    def total(i: Index, j: Index) -> float:
        costs = lone.copy()
        costs[i], costs[j] = np.abs(deaths[i] - deaths[j]) ** cost.q, 0
        return float(costs.sum())

    # Pairing the bars in order bounds the cost, and so the number of bars that can be left alone.
    i = np.arange(min(n, len(b)))
    band = int(np.sort(lone).cumsum().searchsorted(total(i, n + i) * (1 + 1e-6), "right")) + 1
    table = _Table(cost.q == 2, band, np.empty((5, len(lone) + 1)))
    forth, places = np.array([deaths, lone]), np.full(n, -1)
    _align(table, forth, forth[:, ::-1].copy(), places, np.empty((64, 4), np.int64))
    checkpoint()
    i, partners = np.flatnonzero(places >= 0), np.full(n, -1)
    partners[order_a[i]] = order_b[places[i] - n]
    return partners, total(i, places[i])


@in_place
def _align(table: _Table, forth: Array, back: Array, places: Index, stack: Index) -> None:
    """Write the partner of each bar of `a`, as its place in `forth`.

    `forth` has the deaths of `a` and then of `b`, over their costs alone, and `back` is its mirror.
    A row of `stack` is a stretch of `a` and one of `b` that are aligned with each other. The first
    is halved, and the second is cut where the halves cost least.
    """
    size, waiting, before, after = forth.shape[1], 1, table.room[3], table.room[4]
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, len(places), len(places), size
    while waiting and not abandoned():
        waiting -= 1
        own, other = stack[waiting], stack[waiting + 1]
        i, end_i, j, end_j = own[0], own[1], own[2], own[3]
        if end_i - i == 1:
            least = forth[1, i]
            for k in range(j, end_j):
                extra = _cost(table, forth[0, i] - forth[0, k]) - forth[1, k]
                if extra < least:
                    least, places[i] = extra, k
        elif j < end_j:
            half, m, cut = (i + end_i) // 2, end_j - j, 0
            _last_row(table, forth, i, half - i, back, size - end_j, m, before)
            _last_row(table, back, size - end_i, end_i - half, forth, j, m, after)
            for k in range(m + 1):
                if before[k] + after[m - k] < before[cut] + after[m - cut]:
                    cut = k
            own[1], own[3] = half, j + cut
            other[0], other[1], other[2], other[3] = half, end_i, j + cut, end_j
            waiting += 2


@subroutine
def _last_row(
    table: _Table, ours: Array, i: int, n: int, theirs: Array, j: int, m: int, row: Array
) -> None:
    """`row[k]` aligns `n` of `ours` from `i` on with `k` of `theirs`, from `j + m - 1` backward.

    The entries of an antidiagonal do not depend on each other, so they vectorise: `new[r]` is the
    least cost of `r` of ours and `d - r` of theirs. Just outside the band it is `inf`.
    """
    older, old, new = table.room[0], table.room[1], table.room[2]
    old[0] = 0.0
    for d in range(1, n + m + 1):
        if d & 63 == 0 and abandoned():
            return
        low, high = max(d - m, (d - table.band + 1) // 2, 0), min(d, (d + table.band) // 2, n)
        new[max(low - 1, 0)] = new[high + 1] = np.inf
        if low == 0:
            new[0] = old[0] + theirs[1, j + m - d]
        if high == d:
            new[d] = old[d - 1] + ours[1, i + d - 1]
        for r in range(max(low, 1), min(high, d - 1) + 1):
            here, below = np.uint64(r), np.uint64(r - 1)
            x, y = np.uint64(i + r - 1), np.uint64(j + m - d + r)
            alone = min(old[below] + ours[1, x], old[here] + theirs[1, y])
            new[here] = min(alone, older[below] + _cost(table, ours[0, x] - theirs[0, y]))
        if d >= n:
            row[d - n] = new[n] if low <= n == high else np.inf
        older, old, new = old, new, older


@subroutine
def _cost(table: _Table, step: float) -> float:
    return step * step if table.squares else abs(step)
