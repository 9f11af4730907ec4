"""The empirical distance to measure, Eq. (3), and its derivatives."""

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def neighbours(distances: Array, weights: Array, m0: float) -> tuple[list[int], Array]:
    """`N_k(x)`, nearest first, and the weights `w'` with which the points count.

    The k-th neighbour counts by what is still missing from the mass `m0 * sum(weights)`.
    """
    mass = m0 * weights.sum()
    rounding = len(weights) * np.finfo(float).eps * mass  # 0.07 * 100 > 7, yet k is 7
    nearest, taken, missing = [], np.zeros(len(weights)), mass
    for i in np.argsort(distances, kind="stable"):
        nearest.append(int(i))
        taken[i] = min(weights[i], missing)
        missing -= taken[i]
        if missing <= rounding:
            break
    return nearest, taken


def dtm(
    points: ArrayLike, weights: ArrayLike, queries: ArrayLike, m0: float, r: float = 2
) -> Array:
    """The DTM of `points (n, d)` with `weights (n,)` at each of `queries (q, d)`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.dtm([[1], [5]], [3, 1], queries=[[0]], m0=1, r=1).tolist()
    [2.0]
    """
    points, weights = np.asarray(points, float), np.asarray(weights, float)
    values = []
    for x in np.asarray(queries, float):
        distances = np.linalg.norm(points - x, axis=1)
        _, taken = neighbours(distances, weights, m0)
        values.append((np.sum(taken * distances**r) / (m0 * weights.sum())) ** (1 / r))
    return np.array(values)


def dtm_gradients(
    points: ArrayLike, weights: ArrayLike, queries: ArrayLike, m0: float, r: float = 2
) -> tuple[Array, Array]:
    """The Jacobians of `dtm` in the points, `(q, n, d)`, and in the weights, `(q, n)`.

    A distance or a DTM of 0 has gradient 0.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.dtm_gradients([[1], [5]], [3, 1], [[0]], m0=1, r=1)[0].tolist()
    [[[0.75], [0.25]]]
    """
    points, weights = np.asarray(points, float), np.asarray(weights, float)
    queries = np.asarray(queries, float)
    mass = m0 * weights.sum()
    by_point = np.zeros((len(queries), *points.shape))
    by_weight = np.zeros((len(queries), len(points)))
    for q, (x, d) in enumerate(zip(queries, dtm(points, weights, queries, m0, r), strict=True)):
        if d == 0:
            continue
        distances = np.linalg.norm(points - x, axis=1)
        nearest, taken = neighbours(distances, weights, m0)
        radius = distances[nearest[-1]]
        for j, distance in enumerate(distances):
            if distance > 0:
                direction = (points[j] - x) / distance
                by_point[q, j] = taken[j] / mass * (distance / d) ** (r - 1) * direction
            # More weight inside the radius displaces as much at the radius; any weight adds to
            # the mass. With m0 = 1 all weight is taken, wherever it is put.
            displaced = distance**r - radius**r if j in nearest or m0 == 1 else 0.0
            by_weight[q, j] = (displaced + m0 * (radius**r - d**r)) / (r * mass * d ** (r - 1))
    return by_point, by_weight
