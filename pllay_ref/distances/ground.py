"""The ground metric: how far a bar is from another, and from the diagonal."""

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


@kernel
def to_diagonal(bars: Array, ground: float) -> Array:
    """Each bar's distance to its midpoint on the diagonal. Halving first cannot overflow."""
    distances, factor = np.empty(len(bars)), math.sqrt(2) if ground == 2 else 1.0
    for i in range(len(bars)):
        distances[i] = (bars[i, 1] / 2 - bars[i, 0] / 2) * factor
    return distances


@subroutine
def norm(births: float, deaths: float, ground: float) -> float:
    """The length of a step in birth and death. A negative part adds nothing to a positive one."""
    if ground == 2 and min(births, deaths) > 0:
        return math.hypot(births, deaths)
    return max(births, deaths)


@outer_kernel
def pairs_and_costs(a: Array, b: Array, partners: Index, ground: float) -> tuple[Index, Array]:
    """The matching in which row `i` of `a` has `partners[i]`: the rows of `a`, then the rest."""
    pairs, costs = np.full((len(a) + len(b), 2), -1), np.empty(len(a) + len(b))
    alone_a, alone_b, taken = to_diagonal(a, ground), to_diagonal(b, ground), np.full(len(b), -1)
    for i, j in enumerate(partners):
        pairs[i, 0], pairs[i, 1], costs[i] = i, j, alone_a[i]
        if j >= 0:
            taken[j] = i
            deaths = 0.0 if a[i, 1] == b[j, 1] else abs(a[i, 1] - b[j, 1])  # both may be inf
            costs[i] = norm(abs(a[i, 0] - b[j, 0]), deaths, ground)
    count = len(a)
    for j in range(len(b)):
        if taken[j] < 0:
            pairs[count, 1], costs[count] = j, alone_b[j]
            count += 1
    return pairs[:count], costs[:count]
