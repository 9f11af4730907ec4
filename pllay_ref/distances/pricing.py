"""The costs of the transport problem, and the search for pairs of bars that would lower it."""

from typing import NamedTuple

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.switches import Switch
from .._core.threads import checkpoint
from .._core.types import Array, Index
from .boxes import DEEPEST, gaps
from .ground import alone, power
from .simplex import reduced_cost

_BEST = Switch(6, low=1, high=64)  # partners that one search finds for a bar
_ROWS_A_CALL = Switch(256, low=1, high=2**40)  # between calls of the kernel, Ctrl-C takes effect


class Cost(NamedTuple):
    """A distance `r` in the `ground` norm costs `min((r / unit) ** q, cap)`."""

    q: float
    ground: float
    unit: float
    cap: float


@subroutine
def _cost(cost: Cost, births: float, deaths: float) -> float:
    """The cost of two bars whose births and deaths are so far apart. It rises with both."""
    x, y = births / cost.unit, deaths / cost.unit
    base, q = (x * x + y * y, cost.q / 2) if cost.ground == 2 else (max(x, y), cost.q)
    return min(power(base, q), cost.cap)


@subroutine
def cost_of_pair(cost: Cost, a: Array, i: int, b: Array, j: int) -> float:
    return _cost(cost, abs(a[i, 0] - b[j, 0]), abs(a[i, 1] - b[j, 1]))


@kernel
def costs_alone(cost: Cost, a: Array, b: Array) -> Array:
    """What each bar of `a`, then of `b`, costs if it goes to the diagonal; and 0 for that."""
    costs = np.zeros(len(a) + len(b) + 1)
    for node in range(len(a) + len(b)):
        apart = (
            alone(a, node, cost.ground) if node < len(a) else alone(b, node - len(a), cost.ground)
        )
        costs[node] = min(power(apart / cost.unit, cost.q), cost.cap)
    return costs


@kernel
def costs_of_pairs(cost: Cost, a: Array, rows_a: Index, b: Array, rows_b: Index) -> Array:
    """What each of `a[rows_a]` costs with the same one of `b[rows_b]`."""
    costs = np.empty(len(rows_a))
    for k in range(len(costs)):
        costs[k] = cost_of_pair(cost, a, rows_a[k], b, rows_b[k])
    return costs


def improving_pairs(cost: Cost, a: Array, u: Array, boxes: Array, v: Array) -> tuple[Index, Index]:
    """For each bar `i` of `a`, the few bars `j` in `boxes` with the most negative reduced cost.

    `u` and `v` have a row for each bar of the two sides, with its potential and its floor. No pair
    is returned only if no pair's reduced cost is negative.
    """
    highest, partners = _highest(v, len(boxes)), np.full((len(a), _BEST.value), -1)
    for start in range(0, len(a), _ROWS_A_CALL.value):
        checkpoint()
        rows = slice(start, start + _ROWS_A_CALL.value)
        _search(cost, a[rows], u[rows], boxes, highest, partners[rows])
    found = partners >= 0
    return found.nonzero()[0], partners[found]


@kernel
def _highest(v: Array, nodes: int) -> Array:
    """For each node of the tree, the highest of `v` among the bars below it."""
    highest = np.full((nodes, 2), -np.inf)
    for j in range(len(v)):
        highest[nodes // 2 + j, 0], highest[nodes // 2 + j, 1] = v[j, 0], v[j, 1]
    for node in range(nodes // 2 - 1, 0, -1):
        left, right = 2 * node, 2 * node + 1
        rise = (highest[right, 0] - highest[left, 0]) + (highest[right, 1] - highest[left, 1])
        for part in range(2):
            highest[node, part] = highest[right if rise > 0 else left, part]
    return highest


@kernel
def _search(cost: Cost, a: Array, u: Array, boxes: Array, highest: Array, partners: Index) -> None:
    """Fill each row of `partners`, best first. `best` has their reduced costs, and then zeros.

    No bar in a box is nearer than the box, and none has a potential above the box's `highest`. The
    reduced cost from those two is therefore a lower bound for the whole box, and is exact at a
    leaf. A box whose bound does not beat the last of `best` is passed over. `stack` holds the nodes
    that are still to be seen, and `bounds` their bounds.
    """
    leaves, best = len(boxes) // 2, np.empty(_BEST.value)
    stack, bounds = np.empty(DEEPEST, np.int64), np.empty(DEEPEST)
    for i in range(len(a)):
        best[:] = 0.0
        stack[0], bounds[0], top = 1, -np.inf, 1
        while top:
            top -= 1
            node, bound = stack[top], bounds[top]
            if bound >= best[-1]:
                continue
            if node >= leaves:
                k = len(best) - 1
                while k and best[k - 1] > bound:
                    best[k], partners[i, k] = best[k - 1], partners[i, k - 1]
                    k -= 1
                best[k], partners[i, k] = bound, node - leaves
                continue
            for child in range(2 * node, 2 * node + 2):
                births, deaths = gaps(boxes, child, a[i, 0], a[i, 1])
                nearest = _cost(cost, max(births, 0.0), max(deaths, 0.0))
                potentials, floors = u[i, 0] + highest[child, 0], u[i, 1] + highest[child, 1]
                stack[top], bounds[top] = child, reduced_cost(nearest, potentials, floors)
                top += 1
            if bounds[top - 2] < bounds[top - 1]:  # the more promising child goes first
                stack[top - 2], stack[top - 1] = stack[top - 1], stack[top - 2]
                bounds[top - 2], bounds[top - 1] = bounds[top - 1], bounds[top - 2]
