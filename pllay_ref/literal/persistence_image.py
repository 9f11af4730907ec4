"""The persistence image of Adams et al. 2017."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def persistence_image(
    bars: ArrayLike,
    births: ArrayLike,
    lengths: ArrayLike,
    sigma: float,
    cap: float = 1,
    reach: float = math.inf,
) -> Array:
    """The weighted Gaussians' mass in each pixel. Its centres are evenly spaced along each axis.

    A Gaussian's centre lies at most `reach` beyond them.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.persistence_image([(0, 1)], [0.25, 0.75], [0.25, 0.75], 0.5).round(4).tolist()
    [[0.0464, 0.1165], [0.0185, 0.0464]]
    """
    births, lengths = np.asarray(births, float), np.asarray(lengths, float)

    def mass(nodes: Array, i: int, centre: float) -> float:
        centre = min(max(centre, nodes[0] - reach), nodes[-1] + reach)
        half, normal = (nodes[1] - nodes[0]) / 2, NormalDist(centre, sigma)
        return normal.cdf(nodes[i] + half) - normal.cdf(nodes[i] - half)

    image = np.zeros((len(births), len(lengths)))
    for b, d in np.asarray(bars, float).reshape(-1, 2):
        if d < math.inf or reach < math.inf:
            for i, j in np.ndindex(image.shape):
                image[i, j] += min((d - b) / cap, 1) * mass(births, i, b) * mass(lengths, j, d - b)
    return image
