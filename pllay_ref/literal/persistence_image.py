"""The persistence image of Adams et al. 2017."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def persistence_image(
    bars: ArrayLike, births: ArrayLike, lengths: ArrayLike, sigma: float, cap: float = 1
) -> Array:
    """The weighted Gaussians' mass in each pixel. Its centres are evenly spaced along each axis."""
    births, lengths = np.asarray(births, float), np.asarray(lengths, float)

    def mass(nodes: Array, i: int, centre: float) -> float:
        half, normal = (nodes[1] - nodes[0]) / 2, NormalDist(centre, sigma)
        return normal.cdf(nodes[i] + half) - normal.cdf(nodes[i] - half)

    image = np.zeros((len(births), len(lengths)))
    for b, d in np.asarray(bars, float).reshape(-1, 2):
        if d < math.inf:
            for i, j in np.ndindex(image.shape):
                image[i, j] += min((d - b) / cap, 1) * mass(births, i, b) * mass(lengths, j, d - b)
    return image
