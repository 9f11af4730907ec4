"""The ORBIT5K data set of Adams et al. (2017): orbits of the linked twist map."""

from typing import Any

import numpy as np

from .._core.batch import read_clouds
from .._core.checks import integer, number
from .._core.limits import require_memory
from .._core.types import Array, Index, Seed

TWISTS = (2.5, 3.5, 4.0, 4.1, 4.3)


def twist_orbits(starts: Array, twists: Array, points: int) -> Array:
    """The first `points` points from each of `starts`, in order: `(len(starts), points, 2)`."""
    x, y = starts.T
    clouds = np.empty((len(starts), points, 2))
    for i in range(points):
        clouds[:, i, 0], clouds[:, i, 1] = x, y
        x = (x + twists * y * (1 - y)) % 1
        y = (y + twists * x * (1 - x)) % 1
    return clouds


def orbits(
    per_class: int = 1000, points: int = 1000, noise: float = 0.0, rng: Seed = None
) -> tuple[Array, Index]:
    """Clouds `(5 * per_class, points, 2)` and their labels, which index `TWISTS`.

    Each point is replaced by a uniform one with probability `noise`. A seed gives the same orbits
    at every `noise`.
    """
    count, points = len(TWISTS) * integer(per_class, "per_class"), integer(points, "points")
    noise = number(noise, "noise", "[0, 1]")
    require_memory(16 * count * points, f"{count} orbits of {points} points", "ask for fewer")
    random = np.random.default_rng(rng)
    labels = np.repeat(np.arange(len(TWISTS)), per_class)
    clouds = twist_orbits(random.random((count, 2)), np.take(TWISTS, labels), points)
    for cloud in clouds:
        order = random.permutation(points)  # consecutive points would give the twist away
        replaced = random.random((points, 1)) < noise
        cloud[:] = np.where(replaced, random.random((points, 2)), cloud[order])
    return clouds, labels


def histograms(clouds: Any, side: int = 40) -> Array:
    """`tanh(count / 2)` in `side` × `side` cells of the unit square: `(..., 1, side, side)`."""
    batch = read_clouds(clouds, 2)
    batch.refuse_entries((batch.values < 0) | (batch.values > 1), "points must lie in [0, 1]²")
    cells = np.minimum(batch.values * side, side - 1).astype(np.int64).reshape(-1, 2)
    sample = np.repeat(np.arange(len(batch)), batch.shapes[:, 0])
    places = (sample * side + cells[:, 0]) * side + cells[:, 1]
    counts = np.bincount(places, minlength=len(batch) * side**2)
    return np.tanh(counts / 2).reshape(*batch.shape, 1, side, side)
