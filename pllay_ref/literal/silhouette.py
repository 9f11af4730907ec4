"""Silhouettes (Chazal et al. 2014)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array
from .landscape import tent


def silhouette(bars: ArrayLike, t: ArrayLike, power: float = 1) -> Array:
    """`sum_j w_j Lambda_j(t) / sum_j w_j` with `w_j = (d_j - b_j)^power`, over the finite bars.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.silhouette([(0, 2), (0, 6)], t=[1, 3]).tolist()
    [1.0, 2.25]
    """
    t = np.asarray(t, float)
    finite = [(b, d) for b, d in np.asarray(bars, float).reshape(-1, 2) if b < d < math.inf]
    if not finite:
        return np.zeros(len(t))
    total = sum((d - b) ** power for b, d in finite)
    return np.array([sum((d - b) ** power * tent(b, d, s) for b, d in finite) / total for s in t])
