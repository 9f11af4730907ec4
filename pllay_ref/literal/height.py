"""The height functions of Hofer et al. 2017."""

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def height(points: ArrayLike, direction: ArrayLike) -> Array:
    """`p . u` for each of `points (n, d)`, where `u` is `direction` at length 1.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.height([[5, 1], [7, 3]], [0, 2]).tolist()
    [1.0, 3.0]
    """
    u = np.asarray(direction, float) / np.linalg.norm(direction)
    return np.array([p @ u for p in np.asarray(points, float)])


def image_height(image: ArrayLike, direction: ArrayLike) -> Array:
    """`(p - c) . u / max |p - c|` on the object's pixels `p`, of barycentre `c`, else `inf`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.image_height([[1, 1, 1, 0]], [0, 1]).tolist()
    [[-1.0, 0.0, 1.0, inf]]
    """
    pixels = np.argwhere(image)
    offsets = pixels - pixels.mean(axis=0)
    radius = max(np.linalg.norm(offset) for offset in offsets)
    f = np.full(np.shape(image), np.inf)
    for pixel, value in zip(pixels, height(offsets, direction), strict=True):
        f[tuple(pixel)] = value / radius if radius else 0.0
    return f
