"""A cloud less its mean."""

import statistics

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def center(points: ArrayLike) -> Array:
    """`points (n, d)`, each less the mean of all.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.center([[10, 0], [12, 4]]).tolist()
    [[-1.0, -2.0], [1.0, 2.0]]
    """
    x = np.asarray(points, float)
    return x - [statistics.mean(coordinate) for coordinate in x.T.tolist()]
