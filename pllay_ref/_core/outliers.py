"""The one rule by which every `fit` keeps a few wild samples from deciding its result."""

import math

import numpy as np

from .types import Array, Mask

# Both are empirical. For normal data the fence is ten standard deviations from the middle.
FEW = 0.05  # the largest share of the samples that can be outliers
FENCE = 5.0  # an outlier is this many times as far out as all but that share


def bulk_reach(distances: Array) -> Array:
    """The largest of `distances` along the first axis, once the farthest few are left out."""
    count = len(distances)
    rank = count - 1 - (math.ceil(FEW * count) if count > 2 else 0)
    return np.partition(distances, rank, axis=0)[rank].copy()


def inliers(distances: Array, fence: float = FENCE) -> Mask:
    """Which samples are not outliers, given how far each lies from the middle of the data.

    If all but a few are at distance 0, those few hold the only signal, and they stay.
    """
    reach = bulk_reach(distances)
    return (distances / fence <= reach) | (reach == 0)


def inlying_rows(rows: Array) -> Array:
    """The `rows` of a `(samples, features)` table that are not outliers in the sup norm."""
    distances = np.abs(rows - np.median(rows, axis=0)).max(axis=1)
    distances[distances <= 1e-12 * np.abs(rows).max(axis=1)] = 0  # rounding is no distance
    return rows[inliers(distances)]
