"""The bottleneck and Wasserstein distances of Definition 2.2: exact, in the sup norm."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import number
from .._core.jit import kernel, outer_kernel
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_bars
from ..resources import require_memory
from .bottleneck_search import bottleneck_partners, to_diagonal


class Matching(NamedTuple):
    """An optimal matching. Each row of either diagram is in exactly one pair."""

    distance: float
    pairs: Index  # (m, 2): a row of `a` and a row of `b`; -1 is the diagonal
    costs: Array  # (m,): how far apart each pair is


def bottleneck(a: Any, b: Any) -> float:
    """`d_B` between two `(n, 2)` arrays of bars; `inf` if their essential bars differ in number."""
    return bottleneck_matching(a, b).distance


def wasserstein(a: Any, b: Any, q: float = 1) -> float:
    """`W_q` between two `(n, 2)` arrays of bars; `inf` if their essential bars differ in number."""
    return wasserstein_matching(a, b, q).distance


def bottleneck_matching(a: Any, b: Any) -> Matching:
    """A matching that attains `bottleneck(a, b)`. Only its costliest pair is as cheap as can be."""
    return wasserstein_matching(a, b, math.inf)


def wasserstein_matching(a: Any, b: Any, q: float = 1) -> Matching:
    """A matching that attains `wasserstein(a, b, q)`: the rows of `a`, then the rest of `b`.

    Essential bars are paired in order of birth. Any left over go to the diagonal, at cost `inf`.
    """
    q = number(q, "q", "[1, inf]")
    a, b = _read(a, "a"), _read(b, "b")
    require_memory(256 * (len(a) + len(b)), "matching a with b", "drop the shortest bars")
    (finite_a, essential_a), (finite_b, essential_b) = _split(a), _split(b)
    partners = np.full(len(a), -1)
    partners[essential_a[: len(essential_b)]] = essential_b[: len(essential_a)]
    partners[finite_a] = np.append(finite_b, -1)[_partners(a[finite_a], b[finite_b], q)]
    pairs, costs = _pairs(a, b, partners)
    return Matching(_norm(costs, q), pairs, costs)


def _read(bars: Any, name: str) -> Array:
    if isinstance(bars, Diagrams):
        raise TypeError(f"{name} must be one dimension's bars: pass {name}.intervals(dim)")
    return read_bars(bars, name)


def _split(bars: Array) -> tuple[Index, Index]:
    """The rows of the finite bars, and those of the essential bars in order of birth."""
    finite = bars[:, 1] < np.inf
    essential = (~finite).nonzero()[0]
    return finite.nonzero()[0], essential[bars[essential, 0].argsort(kind="stable")]


def _norm(costs: Array, q: float) -> float:
    """The q-norm, whatever the order of the costs, with no overflow or underflow on the way."""
    top = float(costs.max(initial=0.0))
    if q == math.inf or top in (0, math.inf):
        return top
    if q == 1:
        return sum(sorted(costs.tolist()))
    return top * math.fsum(((costs / top) ** q).tolist()) ** (1 / q)


def _partners(a: Array, b: Array, q: float) -> Index:
    """For each of the finite bars `a`, its partner's row in `b` under `W_q`, or -1."""
    if q == math.inf or not (len(a) and len(b)):
        return bottleneck_partners(a, b)
    require_memory(
        16 * len(a) * len(b),
        f"the Wasserstein distance between {len(a)} and {len(b)} bars",
        "drop the shortest bars, or use bottleneck",
    )
    partners = bottleneck_partners(a, b)
    costs = _pairs(a, b, partners)[1]
    # Measured in this unit, the optimum is between 1 and the number of bars, for every q.
    unit = costs.max()
    if unit == 0:
        return partners
    # No optimal matching uses a cost above that of a whole matching. Capping there keeps the long
    # bars from drowning the differences that decide.
    cap = 2 * ((costs / unit) ** q).sum()
    with np.errstate(over="ignore"):
        alone_a, alone_b = (np.minimum((to_diagonal(x) / unit) ** q, cap) for x in (a, b))
    changes = _changes(a, b, alone_a, alone_b, unit, q, cap)

    from scipy.optimize import linear_sum_assignment  # slow to import

    rows, columns = linear_sum_assignment(changes)
    partners[:] = -1
    partners[rows] = np.where(changes[rows, columns] < 0, columns, -1)
    return partners


@kernel
def _changes(
    a: Array, b: Array, alone_a: Array, alone_b: Array, unit: float, q: float, cap: float
) -> Array:
    """What pairing two bars adds to the cost of sending both to the diagonal, where it saves."""
    changes = np.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            apart = max(abs(a[i, 0] - b[j, 0]), abs(a[i, 1] - b[j, 1])) / unit
            cost = apart if q == 1 else apart * apart if q == 2 else apart**q
            if cost < cap:
                changes[i, j] = min(0.0, cost - alone_a[i] - alone_b[j])
    return changes


@outer_kernel
def _pairs(a: Array, b: Array, partners: Index) -> tuple[Index, Array]:
    """The pairs and the costs of the matching in which row `i` of `a` has `partners[i]`."""
    pairs, costs = np.full((len(a) + len(b), 2), -1), np.empty(len(a) + len(b))
    taken = np.full(len(b), -1)
    for i in range(len(a)):
        j = partners[i]
        pairs[i, 0], pairs[i, 1], costs[i] = i, j, a[i, 1] / 2 - a[i, 0] / 2
        if j >= 0:
            taken[j] = i
            deaths = 0.0 if a[i, 1] == b[j, 1] else abs(a[i, 1] - b[j, 1])
            costs[i] = max(abs(a[i, 0] - b[j, 0]), deaths)
    count = len(a)
    for j in range(len(b)):
        if taken[j] < 0:
            pairs[count, 1], costs[count] = j, b[j, 1] / 2 - b[j, 0] / 2
            count += 1
    return pairs[:count], costs[:count]
