"""The distances of Definition 2.2, by trying every matching. Five bars a side is about the most."""

import math
from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def _between(p: Array, q: Array, ground: float) -> float:
    """The norm of `p - q`, where two infinite deaths are 0 apart."""
    apart = abs(p[0] - q[0]), 0.0 if p[1] == q[1] else abs(p[1] - q[1])
    return max(apart) if ground == math.inf else math.hypot(*apart)


def _to_diagonal(p: Array, ground: float) -> float:
    return (p[1] - p[0]) / (2 if ground == math.inf else math.sqrt(2))


def matching_costs(a: ArrayLike, b: ArrayLike, ground: float = math.inf) -> Iterator[list[float]]:
    """For each bijection between the two diagrams with their diagonals, what its pairs cost.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> [[*map(float, costs)] for costs in literal.matching_costs([[0, 4]], [[0, 5]])]
    [[2.0, 2.5], [1.0]]
    """
    a, b = np.asarray(a, float).reshape(-1, 2), np.asarray(b, float).reshape(-1, 2)
    for size in range(min(len(a), len(b)) + 1):
        for rows in combinations(range(len(a)), size):
            for partners in permutations(range(len(b)), size):
                yield (
                    [_between(a[i], b[j], ground) for i, j in zip(rows, partners, strict=True)]
                    + [_to_diagonal(p, ground) for i, p in enumerate(a) if i not in rows]
                    + [_to_diagonal(p, ground) for j, p in enumerate(b) if j not in partners]
                )


def bottleneck(a: ArrayLike, b: ArrayLike) -> float:
    """The least, over matchings, of the largest cost.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.bottleneck([[0, 4], [1, 2]], [[0, 5]])
    1.0
    """
    return wasserstein(a, b, math.inf)


def wasserstein(a: ArrayLike, b: ArrayLike, q: float = 1, ground: float = math.inf) -> float:
    """The least, over matchings, of the q-norm of the costs.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.wasserstein([[0, 4], [1, 2]], [[0, 5]])
    1.5
    """
    matchings = matching_costs(a, b, ground)
    if q == math.inf:
        return float(min(max(costs, default=0.0) for costs in matchings))
    return min(math.fsum(cost**q for cost in costs) for costs in matchings) ** (1 / q)
