"""Persistence landscapes, Eq. (2)."""

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def tent(birth: float, death: float, t: float) -> float:
    """The function Lambda_p of the bar p = (birth, death).

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.tent(0.0, 4.0, t=3.0)
    1.0
    """
    return max(0.0, min(t - birth, death - t))


def landscape(bars: ArrayLike, t: ArrayLike, k_max: int) -> Array:
    """`(k_max, len(t))`: row `k - 1` is lambda_k, the k-th largest tent of `bars (n, 2)`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.landscape([(0, 4), (1, 3)], t=[1, 2], k_max=2).tolist()
    [[1.0, 2.0], [0.0, 1.0]]
    """
    bars, t = np.asarray(bars, float).reshape(-1, 2), np.asarray(t, float)
    levels = np.zeros((k_max, len(t)))
    for i in range(len(t)):
        tents = sorted((tent(birth, death, t[i]) for birth, death in bars), reverse=True)
        for k, height in enumerate(tents[:k_max]):
            levels[k, i] = height
    return levels


def landscape_gradients(bars: ArrayLike, t: ArrayLike, k_max: int) -> Array:
    """The Jacobian of `landscape` in the bars, `(k_max, len(t), n, 2)`.

    Of equal tents the earlier bar is the higher, an apex is rising, and a tent at 0 is flat.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.landscape_gradients([(0, 4)], t=[1, 3], k_max=1).tolist()
    [[[[-1.0, 0.0]], [[0.0, 1.0]]]]
    """
    bars, t = np.asarray(bars, float).reshape(-1, 2), np.asarray(t, float)
    slopes = np.zeros((k_max, len(t), len(bars), 2))
    for i in range(len(t)):
        tents = np.array([tent(birth, death, t[i]) for birth, death in bars])
        for k, p in enumerate(np.argsort(-tents, kind="stable")[:k_max]):
            if tents[p] > 0:
                birth, death = bars[p]
                slopes[k, i, p] = (-1, 0) if t[i] - birth <= death - t[i] else (0, 1)
    return slopes
