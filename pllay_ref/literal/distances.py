"""The distances of Definition 2.2, by trying every matching. Five bars a side is about the most."""

import math
from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def _between(p: Array, q: Array) -> float:
    """The sup norm of `p - q`, where two infinite deaths are 0 apart."""
    return max(abs(p[0] - q[0]), 0.0 if p[1] == q[1] else abs(p[1] - q[1]))


def _to_diagonal(p: Array) -> float:
    return (p[1] - p[0]) / 2


def matching_costs(a: ArrayLike, b: ArrayLike) -> Iterator[list[float]]:
    """For each bijection between the two diagrams with their diagonals, what its pairs cost."""
    a, b = np.asarray(a, float).reshape(-1, 2), np.asarray(b, float).reshape(-1, 2)
    for size in range(min(len(a), len(b)) + 1):
        for rows in combinations(range(len(a)), size):
            for partners in permutations(range(len(b)), size):
                yield (
                    [_between(a[i], b[j]) for i, j in zip(rows, partners, strict=True)]
                    + [_to_diagonal(p) for i, p in enumerate(a) if i not in rows]
                    + [_to_diagonal(p) for j, p in enumerate(b) if j not in partners]
                )


def bottleneck(a: ArrayLike, b: ArrayLike) -> float:
    """The least, over matchings, of the largest cost."""
    return float(min(max(costs, default=0.0) for costs in matching_costs(a, b)))


def wasserstein(a: ArrayLike, b: ArrayLike, q: float = 1) -> float:
    """The least, over matchings, of the q-norm of the costs."""
    return min(math.fsum(cost**q for cost in costs) for costs in matching_costs(a, b)) ** (1 / q)
