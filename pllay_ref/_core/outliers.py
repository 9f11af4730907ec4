"""The one rule by which every `fit` keeps a minority of wild samples from deciding its result.

The larger a minority is, the farther out it must lie to count as wild: 5% of the samples at five
times the others' distance from the middle, 10% at ten times, and so on to just under half. The
fence moves in proportion, so there is no share at which it gives way.
"""

import math

import numpy as np

from .types import Array, Mask

# Both are empirical. For normal data the fence is ten standard deviations from the middle.
FEW = 0.05  # the share of the samples that may lie beyond the bulk in any data
FENCE = 5.0  # an outlier lies this many times as far out as the bulk reaches


def all_but_few(values: Array) -> Array:
    """The largest of `values` along the first axis, once the largest few are left out."""
    rank = len(values) - 1 - _few(len(values))
    return np.partition(values, rank, axis=0)[rank].copy()


def bulk_reach(distances: Array) -> Array:
    """How far the bulk of `distances` reaches, along the first axis.

    It is `all_but_few`, or less where a larger minority lies far out: the reach of the others,
    times that minority's share over `FEW`. A minority is counted among the distances that are not
    0, since samples that are all alike give no scale.
    """
    count, few = len(distances), _few(len(distances))
    descending = np.sort(distances, axis=0)[::-1]
    reach, varying = descending[few].copy(), np.count_nonzero(distances, axis=0)
    left_out = np.arange(few + 1, (count + 1) // 2).reshape(-1, *[1] * (distances.ndim - 1))
    others = descending[few + 1 : (count + 1) // 2]
    with np.errstate(over="ignore"):
        others *= left_out / (FEW * count)
    return np.minimum(reach, others.min(axis=0, where=2 * left_out < varying, initial=np.inf))


def _few(count: int) -> int:
    return math.ceil(FEW * count) if count > 2 else 0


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
