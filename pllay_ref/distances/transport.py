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

from .._core.switches import Switch
from .._core.types import Array, Index
from .bottleneck_search import bottleneck_partners
from .boxes import bounding_boxes, kd_order
from .ground import pairs_and_costs, to_diagonal
from .pricing import Cost, costs_alone, costs_of_pairs, improving_pairs
from .simplex import BLOCK, Arcs, Tree, arcs_between_bars, excess, optimise, star

BYTES_A_BAR = 2048

_DOUBT = Switch(2.0**-50, low=0.0, high=2.0**-50)  # the relative excess that passes for rounding
_UNDERFLOW = 1e-140  # more than all costs can lose where their squares underflow
_FLAT = 2.0**50  # from this `q` on, the q-norm is the largest cost, up to rounding

# These three are empirical, and affect only the time.
_SMALL = 1 << 14  # a problem of about so many pairs is offered all of them at once
_GROUP = 4  # neighbouring bars that become one bar of the coarser problem
_KEPT = 8  # pairs a bar that are offered again in the next round


class _Nodes(NamedTuple):
    """The distinct bars of a diagram. The rows of `bars[k]` are `rows[starts[k] :][: mass[k]]`."""

    bars: Array
    mass: Index
    starts: Index
    rows: Index


def wasserstein_partners(a: Array, b: Array, q: float, ground: float) -> Index:
    """For each bar of `a`, its partner's row in `b`, or -1 for the diagonal.

    The first unit of cost is about the longest bar. Where the optimum is too small to be proved in
    that unit, as for a large `q`, the unit is the bottleneck distance, in which the optimum lies
    between 1 and the number of bars. Costs are then capped above that of the whole bottleneck
    matching, which changes no optimal matching, since none can afford such a pair.
    """
    longest = float(to_diagonal(np.concatenate([a, b]), ground).max(initial=0.0))
    if not (len(a) and len(b) and longest):
        return np.full(len(a), -1)
    if longest < 2.0**1023:
        # A pair that costs over 2 is worse than sending both its bars to the diagonal.
        cost = Cost(q, ground, 2.0 ** math.frexp(longest)[1], 4.0)  # a power of 2 keeps ties exact
        partners, total, doubt = _match(a, b, cost)
        if doubt + _UNDERFLOW <= _DOUBT.value * total:
            return partners
    partners = bottleneck_partners(a, b, ground)
    costs = pairs_and_costs(a, b, partners, ground)[1]
    unit = float(costs.max())
    if unit in (0, np.inf) or q >= _FLAT:
        return partners
    return _match(a, b, Cost(q, ground, unit, 4 * float(((costs / unit) ** q).sum())))[0]


def _match(a: Array, b: Array, cost: Cost) -> tuple[Index, float, float]:
    """The partners of the bars of `a`, their total cost, and how far that may be from the least."""
    nodes_a, nodes_b = _distinct(a), _distinct(b)
    if not _is_small(len(nodes_a.bars), len(nodes_b.bars)):
        nodes_a, nodes_b = _in_kd_order(nodes_a), _in_kd_order(nodes_b)
    if len(nodes_a.bars) >= len(nodes_b.bars):  # each round finds pairs for all of the first side
        tree = solve(cost, nodes_a.bars, nodes_a.mass, nodes_b.bars, nodes_b.mass)
        ends_a, ends_b, flow = arcs_between_bars(tree)
        mass = np.append(nodes_a.mass, nodes_b.mass)
    else:
        tree = solve(cost, nodes_b.bars, nodes_b.mass, nodes_a.bars, nodes_a.mass)
        ends_b, ends_a, flow = arcs_between_bars(tree)
        mass = np.append(nodes_b.mass, nodes_a.mass)
    partners = np.full(len(a), -1)
    partners[_rows(nodes_a, ends_a.repeat(flow))] = _rows(nodes_b, ends_b.repeat(flow))
    return partners, float((tree.flow * tree.cost).sum()), excess(tree, mass)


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
    alone = costs_alone(cost, np.concatenate([a, b]))
    tree, nodes = star(n, np.concatenate([mass_a, mass_b]), alone), np.arange(n + m)
    diagonal = Arcs(np.where(nodes < n, nodes, n + m), np.where(nodes < n, n + m, nodes), alone)

    def arcs(rows_a: Index, rows_b: Index) -> Arcs:
        """Those of the pairs that cost less than their two bars do alone."""
        costs = costs_of_pairs(cost, a, rows_a, b, rows_b)
        return _picked(Arcs(rows_a, n + rows_b, costs), costs < alone[rows_a] + alone[n + rows_b])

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
        offered = _joined(_cheapest(tree, offered, _KEPT * (n + m)), found)


def _is_small(n: int, m: int) -> bool:
    return n * m <= _SMALL + _KEPT * (n + m)


def _spread(arcs: Arcs) -> Arcs:
    """`arcs`, dealt out so that each block of them samples the whole diagram.

    A bar of great mass then takes its best partners first, and does not change them one by one.
    """
    blocks = -(-len(arcs.cost) // BLOCK)
    order = np.arange(blocks * BLOCK).reshape(BLOCK, blocks).T
    return _picked(arcs, order[order < len(arcs.cost)])


def _coarse(bars: Array, mass: Index) -> tuple[Array, Index]:
    """Each run of `_GROUP` bars as one bar at their centre of mass, and its mass."""
    starts = np.arange(0, len(bars), _GROUP)
    total = np.add.reduceat(mass, starts)
    share = mass / total.repeat(_GROUP)[: len(bars)]
    return np.nan_to_num(np.add.reduceat(bars * share[:, None], starts)), total


def _refined(coarse: Tree, n: int, m: int) -> tuple[Index, Index]:
    """All pairs of bars whose groups are joined in the `coarse` tree."""
    groups_a, groups_b, _ = arcs_between_bars(coarse)
    order = groups_a.argsort(kind="stable")
    within_a, within_b = np.divmod(np.arange(_GROUP**2), _GROUP)
    rows_a = _GROUP * groups_a[order, None] + within_a
    rows_b = _GROUP * groups_b[order, None] + within_b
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
