"""The sliding windows of a time series (Takens 1981)."""

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def delay_embedding(series: ArrayLike, dimension: int, delay: int) -> Array:
    """The points `(x[i], x[i + delay], ...)` of `series (n,)`, each of `dimension` coordinates.

    For a series `(n, c)` of vectors, those of a window are laid end to end.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.delay_embedding([0, 1, 2, 3], dimension=2, delay=2).tolist()
    [[0.0, 2.0], [1.0, 3.0]]
    """
    x = np.asarray(series, float)
    starts = range(len(x) - (dimension - 1) * delay)
    return np.array([np.hstack([x[i + k * delay] for k in range(dimension)]) for i in starts])
