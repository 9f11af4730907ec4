"""The distance between landscapes (Bubenik 2015)."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .landscape import landscape


def landscape_distance(a: ArrayLike, b: ArrayLike, p: int = 2) -> float:
    """`(sum_k integral |lambda_k - lambda'_k|^p)^(1/p)` for two diagrams of finite bars.

    `p` is a whole number. With `b = []` this is the norm.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.landscape_distance([(0, 2)], [], p=1)
    1.0
    """
    a, b = np.asarray(a, float).reshape(-1, 2), np.asarray(b, float).reshape(-1, 2)
    ends = [*a.ravel(), *b.ravel()]
    k_max = max(len(a), len(b))
    total = 0.0
    # A landscape bends only halfway between two ends.
    for left, right in pairwise(sorted({(x + y) / 2 for x in ends for y in ends})):
        for u, v in landscape(a, [left, right], k_max) - landscape(b, [left, right], k_max):
            if u * v < 0:  # two pieces, which meet at 0
                mean = (abs(u) ** (p + 1) + abs(v) ** (p + 1)) / (abs(u) + abs(v)) / (p + 1)
            else:
                mean = sum(abs(u) ** i * abs(v) ** (p - i) for i in range(p + 1)) / (p + 1)
            total += (right - left) * mean
    return float(total ** (1 / p))
