"""How far a bar is from another or the diagonal, and what a matching costs."""

import math
from typing import Any

import numpy as np

from .._core.checks import number
from .._core.jit import kernel, outer_kernel, subroutine
from .._core.types import Array, Index


def read_ground(ground: Any) -> float:
    """The norm in the plane, `inf` or 2."""
    if number(ground, "ground", "[-inf, inf]") not in (2, math.inf):
        raise ValueError(f"ground must be math.inf (the sup norm) or 2 (Euclidean), not {ground}")
    return float(ground)


@subroutine
def alone(bars: Array, i: int, ground: float) -> float:
    """A bar's distance to its midpoint on the diagonal. Halving first cannot overflow."""
    factor = math.sqrt(2) if ground == 2 else 1.0
    return (bars[i, 1] / 2 - bars[i, 0] / 2) * factor


@kernel
def to_diagonal(bars: Array, ground: float) -> Array:
    """How far each bar is from the diagonal."""
    distances = np.empty(len(bars))
    for i in range(len(bars)):
        distances[i] = alone(bars, i, ground)
    return distances


@subroutine
def power(base: float, exponent: float) -> float:
    """`base ** exponent`, and quickly for the usual exponents."""
    if exponent == 1:
        return base
    if exponent == 2:
        return base * base
    return math.sqrt(base) if exponent == 0.5 else base**exponent


@subroutine
def norm(births: float, deaths: float, ground: float) -> float:
    """The length of a step in birth and death. A negative part adds nothing to a positive one."""
    if ground == 2 and min(births, deaths) > 0:
        return math.hypot(births, deaths)
    return max(births, deaths)


def whole(a: Array, b: Array) -> Index:
    """The `spans` of the one problem that matches all of `a` with all of `b`."""
    return np.array([[0, len(a), 0, len(b)]])


@outer_kernel
def pairs_and_costs(
    a: Array, b: Array, spans: Index, partners: Index, ground: float
) -> tuple[Index, Array, Index]:
    """The pairs of rows in many matchings, their costs, and where each matching ends among them.

    A row of `spans` is one problem: the first row and the end of its bars in `a`, then in `b`.
    `partners` has a place for each bar of `a` in each problem in turn. It holds the partner's place
    among that problem's bars of `b`, or -1. The pairs of a problem are its rows of `a`, then the
    rest.
    """
    size = 0
    for span in spans:
        size += span[1] - span[0] + span[3] - span[2]
    pairs, costs, ends = np.full((size, 2), -1), np.empty(size), np.empty(len(spans), np.int64)
    place = count = 0
    for problem, span in enumerate(spans):
        taken = np.full(span[3] - span[2], -1)
        for i in range(span[0], span[1]):
            pairs[count, 0], costs[count] = i, alone(a, i, ground)
            if partners[place] >= 0:
                taken[partners[place]], j = i, span[2] + partners[place]
                deaths = 0.0 if a[i, 1] == b[j, 1] else abs(a[i, 1] - b[j, 1])  # both may be inf
                pairs[count, 1], costs[count] = j, norm(abs(a[i, 0] - b[j, 0]), deaths, ground)
            place, count = place + 1, count + 1
        for j in range(span[2], span[3]):
            if taken[j - span[2]] < 0:
                pairs[count, 1], costs[count] = j, alone(b, j, ground)
                count += 1
        ends[problem] = count
    return pairs[:count], costs[:count], ends


@kernel
def q_norms(costs: Array, ends: Index, q: float) -> Array:
    """The q-norm of each matching's costs, with no overflow or underflow on the way.

    The rounding of each sum is carried along (Neumaier, 1974), so their order does not show.
    """
    norms, start = np.empty(len(ends)), 0
    for problem, end in enumerate(ends):
        top = total = lost = 0.0
        for k in range(start, end):
            top = max(top, costs[k])
        norms[problem] = top
        if q < np.inf and 0 < top < np.inf:
            for k in range(start, end):
                term = costs[k] if q == 1 else power(costs[k] / top, q)
                lost += (max(total, term) - (total + term)) + min(total, term)
                total += term
            total += lost if total < np.inf else 0.0
            norms[problem] = total if q == 1 else top * power(total, 1 / q)
        start = end
    return norms
