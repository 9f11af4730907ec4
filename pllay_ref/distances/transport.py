"""An optimal Wasserstein matching of finite bars, as a transport problem, in linear memory.

Equal bars are one node with a mass. The simplex method is offered a few pairs for each bar, then a
search over all pairs finds those that would lower the cost, and the two alternate until there is
none (column generation). The potentials then prove that the matching is optimal. The first pairs
come from the solution of a coarser problem, as in Oberman and Ruan (arXiv:1509.03668); they decide
only how soon that happens.
"""

import math
from typing import NamedTuple

import numpy as np

from .._core.jit import in_place, inner_kernel, subroutine
from .._core.switches import Switch
from .._core.types import Array, Index
from .alignment import aligned
from .bottleneck_search import bottleneck_partners
from .boxes import bounding_boxes, kd_order
from .ground import alone, pairs_and_costs, whole
from .pricing import Cost, cost_of_pair, costs_alone, costs_of_pairs, improving_pairs
from .simplex import BLOCK, Arcs, Tree, arcs_between_bars, optimise, pivots, star, total_and_excess

_DOUBT = Switch(2.0**-50, low=0.0, high=2.0**-50)  # the relative excess that passes for rounding
_UNDERFLOW = 1e-140  # more than all costs can lose where their squares underflow
_HUGE = 2.0**1022  # a longer bar has no power of 2 above it to spare
_FLAT = 2.0**50  # from this `q` on, the q-norm is the largest cost, up to rounding

_AT_ONCE = Switch(2**14, low=1, high=2**20)  # a problem of about so many pairs is offered them all
_GROUP = Switch(4, low=2, high=32)  # neighbouring bars that become one bar of the coarser problem
_KEPT = Switch(8, low=0, high=2**10)  # pairs a bar that are offered again in the next round
_ALIGNED = Switch(16, low=0, high=2**40)  # pairs in an alignment that cost as much as one here


class _Nodes(NamedTuple):
    """The distinct bars of a diagram. The rows of `bars[k]` are `rows[starts[k] :][: mass[k]]`."""

    bars: Array
    mass: Index
    starts: Index
    rows: Index


def wasserstein_partners(a: Array, b: Array, q: float, ground: float) -> Index:
    """For each bar of `a`, its partner's row in `b`, or -1 for the diagonal. Both have bars.

    The first unit of cost is about the longest bar. Where the optimum is too small to be proved in
    that unit, as for a large `q`, the unit is the bottleneck distance, in which the optimum lies
    between 1 and the number of bars. Costs are then capped above that of the whole bottleneck
    matching, which changes no optimal matching, since none can afford such a pair.
    """
    cost = Cost(*_first_cost(a, b, q, ground))
    if _suit_an_alignment(a, b, cost):
        (partners, total), excess = aligned(a, b, cost), 0.0
    else:
        partners, total, excess = _match(a, b, cost)
    if _is_proved(cost, total, excess):
        return partners
    partners = bottleneck_partners(a, b, ground)
    costs = pairs_and_costs(a, b, whole(a, b), partners, ground)[1]
    unit = float(costs.max())
    if unit in (0, np.inf) or q >= _FLAT:
        return partners
    return _match(a, b, Cost(q, ground, unit, 4 * float(((costs / unit) ** q).sum())))[0]


def _suit_an_alignment(a: Array, b: Array, cost: Cost) -> bool:
    """Whether all bars are born together, and few are equal: an alignment has no masses."""
    if cost.q not in (1, 2) or (a[:, 0] != a[0, 0]).any() or (b[:, 0] != a[0, 0]).any():
        return False
    distinct = len(np.unique(a[:, 1])) * len(np.unique(b[:, 1]))
    return len(a) * len(b) <= _ALIGNED.value * distinct and cost.unit <= _HUGE


@inner_kernel
def few_wasserstein_partners(a: Array, b: Array, q: float, ground: float, partners: Index) -> bool:
    """As `wasserstein_partners`, for a few bars: all pairs are offered at once.

    `partners` holds -1 at first. Return whether they are proved optimal.
    """
    n, m = len(a), len(b)
    cost = Cost(*_first_cost(a, b, q, ground))
    mass, lone = np.full(n + m + 1, 1), costs_alone(cost, a, b)
    size, count = (n + 1) * (m + 1), 0
    tail, head, costs = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    for i in range(n):
        for j in range(m):
            tail[count], head[count], costs[count] = i, n + j, cost_of_pair(cost, a, i, b, j)
            count += costs[count] < lone[i] + lone[n + j]
    for node in range(n + m):
        tail[count], head[count] = (node, n + m) if node < n else (n + m, node)
        costs[count] = lone[node]
        count += 1
    tree, position = star(n, mass, lone), int(np.int64(0))
    while position >= 0:
        position = pivots(tree, Arcs(tail[:count], head[:count], costs[:count]), position)
    for node in range(n + m):
        if tree.flow[node] and tree.parent[node] < n + m:
            partners[min(node, tree.parent[node])] = max(node, tree.parent[node]) - n
    total, excess = total_and_excess(tree, mass)
    return _is_proved(cost, total, excess) or _are_equal(a, b, partners)


@subroutine
def _are_equal(a: Array, b: Array, partners: Index) -> bool:
    """Whether each bar of either side has its equal as its partner."""
    for i, j in enumerate(partners):
        if j < 0 or a[i, 0] != b[j, 0] or a[i, 1] != b[j, 1]:
            return False
    return len(a) == len(b)


@in_place
def _first_cost(a: Array, b: Array, q: float, ground: float) -> tuple[float, float, float, float]:
    """The `Cost` whose unit is the power of 2 above the longest bar's: it keeps ties exact.

    A pair that costs over 2 is then worse than sending both its bars to the diagonal.
    """
    longest = 0.0
    for bars in a, b:
        for i in range(len(bars)):
            longest = max(longest, alone(bars, i, ground))
    return q, ground, math.ldexp(1.0, math.frexp(min(longest, _HUGE))[1]), 4.0


@subroutine
def _is_proved(cost: Cost, total: float, excess: float) -> bool:
    """Whether a matching at the first cost is optimal up to rounding."""
    return cost.unit <= _HUGE and excess + _UNDERFLOW <= _DOUBT.value * total


def _match(a: Array, b: Array, cost: Cost) -> tuple[Index, float, float]:
    """The partners of the bars of `a`, their total cost, and how far that may be from the least."""
    nodes_a, nodes_b = _distinct(a), _distinct(b)
    if not _is_small(len(nodes_a.bars), len(nodes_b.bars)):
        nodes_a, nodes_b = _in_kd_order(nodes_a), _in_kd_order(nodes_b)
    swapped = len(nodes_a.bars) < len(nodes_b.bars)  # a round finds pairs for all of the first side
    first, second = (nodes_b, nodes_a) if swapped else (nodes_a, nodes_b)
    tree = solve(cost, first.bars, first.mass, second.bars, second.mass)
    *ends, flow = arcs_between_bars(tree)
    ends_a, ends_b = ends[::-1] if swapped else ends
    partners = np.full(len(a), -1)
    partners[_rows(nodes_a, ends_a.repeat(flow))] = _rows(nodes_b, ends_b.repeat(flow))
    return partners, *total_and_excess(tree, np.concatenate([first.mass, second.mass, [0]]))


def _distinct(bars: Array) -> _Nodes:
    points = bars.view(np.complex128).ravel()  # which NumPy sorts by birth, and then by death
    rows = points.argsort(kind="stable")
    points, is_edge = points[rows], np.ones(len(bars) + 1, bool)
    is_edge[1:-1] = points[1:] != points[:-1]
    edges = is_edge.nonzero()[0]
    return _Nodes(bars.take(rows[edges[:-1]], axis=0), edges[1:] - edges[:-1], edges[:-1], rows)


def _in_kd_order(nodes: _Nodes) -> _Nodes:
    order = kd_order(nodes.bars)
    return _Nodes(nodes.bars[order], nodes.mass[order], nodes.starts[order], nodes.rows)


def _rows(nodes: _Nodes, picks: Index) -> Index:
    """For each of `picks`, the first row of that node that no earlier pick has taken."""
    order, earlier = picks.argsort(kind="stable"), np.empty_like(picks)
    earlier[order] = np.arange(len(picks)) - picks[order].searchsorted(picks[order])
    return nodes.rows[nodes.starts[picks] + earlier]


def solve(cost: Cost, a: Array, mass_a: Index, b: Array, mass_b: Index) -> Tree:
    """The optimal tree for bars with masses. It is found sooner if they are in `kd_order`."""
    n, m = len(a), len(b)
    lone, nodes = costs_alone(cost, a, b), np.arange(n + m)
    tree = star(n, np.concatenate([mass_a, mass_b, [0]]), lone)
    diagonal = Arcs(np.where(nodes < n, nodes, n + m), np.where(nodes < n, n + m, nodes), lone[:-1])

    def arcs(rows_a: Index, rows_b: Index) -> Arcs:
        """Those of the pairs that cost less than their two bars do alone."""
        costs = costs_of_pairs(cost, a, rows_a, b, rows_b)
        return _picked(Arcs(rows_a, n + rows_b, costs), costs < lone[rows_a] + lone[n + rows_b])

    if _is_small(n, m):
        optimise(tree, _joined(_spread(arcs(*np.divmod(np.arange(n * m), m))), diagonal))
        return tree
    offered = arcs(*_refined(solve(cost, *_coarse(a, mass_a), *_coarse(b, mass_b)), n, m))
    boxes = bounding_boxes(b, np.ones(m, bool))
    while True:
        optimise(tree, _joined(offered, diagonal))
        duals = np.column_stack([tree.potential, tree.floor])
        rows_a, rows_b = improving_pairs(cost, a, duals[:n], boxes, duals[n:-1])
        if not len(rows_a):
            return tree
        found = Arcs(rows_a, n + rows_b, costs_of_pairs(cost, a, rows_a, b, rows_b))
        offered = _joined(_cheapest(tree, offered, _KEPT.value * (n + m)), found)


def _is_small(n: int, m: int) -> bool:
    return n * m <= _AT_ONCE.value + _KEPT.value * (n + m)


def _spread(arcs: Arcs) -> Arcs:
    """`arcs`, dealt out so that each block of them samples the whole diagram.

    A bar of great mass then takes its best partners first, and does not change them one by one.
    """
    blocks = -(-len(arcs.cost) // BLOCK.value)
    order = np.arange(blocks * BLOCK.value).reshape(BLOCK.value, blocks).T
    return _picked(arcs, order[order < len(arcs.cost)])


def _coarse(bars: Array, mass: Index) -> tuple[Array, Index]:
    """Each run of `_GROUP` bars as one bar at their centre of mass, and its mass."""
    starts = np.arange(0, len(bars), _GROUP.value)
    total = np.add.reduceat(mass, starts)
    share = mass / total.repeat(_GROUP.value)[: len(bars)]
    return np.nan_to_num(np.add.reduceat(bars * share[:, None], starts)), total


def _refined(coarse: Tree, n: int, m: int) -> tuple[Index, Index]:
    """All pairs of bars whose groups are joined in the `coarse` tree."""
    groups_a, groups_b, _ = arcs_between_bars(coarse)
    order = groups_a.argsort(kind="stable")
    within_a, within_b = np.divmod(np.arange(_GROUP.value**2), _GROUP.value)
    rows_a = _GROUP.value * groups_a[order, None] + within_a
    rows_b = _GROUP.value * groups_b[order, None] + within_b
    exists = (rows_a < n) & (rows_b < m)
    return rows_a[exists], rows_b[exists]


def _cheapest(tree: Tree, arcs: Arcs, count: int) -> Arcs:
    """The `count` arcs of least reduced cost, in their order."""
    if len(arcs.cost) <= count:
        return arcs
    reduced = arcs.cost - (tree.potential[arcs.tail] + tree.potential[arcs.head])
    kept = reduced < (threshold := np.partition(reduced, count)[count])
    kept[(reduced == threshold).nonzero()[0][: count - kept.sum()]] = True
    return _picked(arcs, kept)


def _picked(arcs: Arcs, which: np.ndarray) -> Arcs:
    return Arcs(*(column[which] for column in arcs))


def _joined(first: Arcs, second: Arcs) -> Arcs:
    return Arcs._make(map(np.concatenate, zip(first, second, strict=True)))
