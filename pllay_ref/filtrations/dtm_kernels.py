"""The DTM of one weighted cloud, Eq. (3), and its pullback.

Both walk a k-d tree over the queries. Each node passes on only those points that can be neighbours
of a query in its box, in their original order, so no sum depends on the tree. Coordinates are
scaled by a power of two, which is exact, so that no square overflows or underflows.
"""

import math

import numpy as np

from .._jit import inline, kernel
from .._types import Array, Index

_LEAF = 7  # the most queries in a leaf
_BINS = 32
_EPS = float(np.finfo(np.float64).eps)


def tree_order(queries: Array) -> Index:
    """An order in which halving any node's range halves its queries across their widest axis."""
    order, edges = np.arange(len(queries)), np.array([0, len(queries)])
    while np.diff(edges).max() > _LEAF:
        rows = queries[order] / 2
        widths = np.maximum.reduceat(rows, edges[:-1]) - np.minimum.reduceat(rows, edges[:-1])
        node = np.repeat(np.arange(len(widths)), np.diff(edges))
        order = order[np.lexsort((rows[np.arange(len(rows)), widths.argmax(axis=1)[node]], node))]
        edges = np.union1d(edges, (edges[:-1] + edges[1:]) // 2)
    return order


@kernel
def walk(
    points: Array,
    weights: Array,
    queries: Array,
    m0: float,
    r: float,
    values: Array,
    reach: Array,
    dy: Array,
    d_points: Array,
    d_weights: Array,
) -> None:
    """Forward, if `dy` is empty: fill `values`, and `reach` with each query's scaled `R^2`.

    Backward: add to `d_points`, and to `d_weights` unless that is empty. `queries` is in tree order.
    """
    n, d = points.shape
    backward = len(dy) > 0
    scale = _scale(points, queries)
    total = 0.0
    for weight in weights:
        total += weight
    mass, slack = m0 * total, n * _EPS
    whole = m0 == 1 and len(d_weights) > 0  # even a weightless point beyond R then has a gradient

    levels = int(math.log2(len(queries))) + 2
    kept, counts = np.empty((levels, n), np.int64), np.full(levels, n)
    for i in range(n):
        kept[0, i] = i
    cloud, w = np.empty((d, n)), np.empty(n)  # the points that a node was given, axis by axis
    near, far, spare, bins = np.empty(n), np.empty(n), np.empty((2, n)), np.empty(_BINS + 1)
    dense = 0.0
    pending = [(0, len(queries), 0)]
    while pending:
        start, stop, level = pending.pop()
        bound = -1.0
        if backward:
            for q in range(start, stop):
                if dy[q] != 0 and values[q] > 0:
                    bound = np.inf if whole else max(bound, reach[q])
            if bound < 0:
                continue
        count = counts[level]
        _gather(points, weights, kept, level, count, scale, cloud, w)
        _box_distances(cloud, count, queries, start, stop, scale, near, far)
        if not backward:  # within this bound, every query of the box finds mass enough
            bound = _quantile(far, w, count, mass * (1 + slack), 1, spare, bins)
        passed = 0
        for i in range(count):
            kept[level + 1, passed] = kept[level, i]
            passed += near[i] <= bound
        counts[level + 1] = passed
        if stop - start > _LEAF:
            pending.append(((start + stop) // 2, stop, level + 1))
            pending.append((start, (start + stop) // 2, level + 1))
            continue

        _gather(points, weights, kept, level + 1, passed, scale, cloud, w)
        for q in range(start, stop):
            if backward and (dy[q] == 0 or values[q] == 0):
                continue
            _squared_distances(cloud, passed, queries, q, scale, near)
            if not backward:
                reach[q] = _quantile(near, w, passed, mass * (1 - slack), n, spare, bins)
                values[q] = _power_mean(near, w, passed, reach[q], mass, r) / scale
                continue
            dtm = values[q] * scale
            _shares(near, w, passed, reach[q], mass, slack, far)
            for i in range(passed):
                if far[i] > 0 and near[i] > 0:
                    pull = dy[q] * far[i]
                    unit = dtm if r == 2 else math.sqrt(near[i])
                    pull *= 1.0 if r == 2 else (unit / dtm) ** (r - 1)
                    for axis in range(d):
                        offset = cloud[axis, i] - queries[q, axis] * scale
                        d_points[kept[level + 1, i], axis] += pull * (offset / unit)
            if len(d_weights):
                factor = dy[q] * values[q] / (r * mass)
                edge = 1.0 if whole else _power(reach[q] / dtm / dtm, r)  # (R / d)^r
                dense += factor * m0 * (edge - 1)
                for i in range(passed):
                    if whole or near[i] < reach[q]:
                        ratio = _power(near[i] / dtm / dtm, r)
                        d_weights[kept[level + 1, i]] += factor * (ratio - edge)
    for i in range(len(d_weights)):
        d_weights[i] += dense


@kernel
def _scale(points: Array, queries: Array) -> float:
    """A power of two that brings the largest coordinate to about 2^480."""
    peak = 0.0
    for array in (points, queries):
        for i in range(array.shape[0]):
            for axis in range(array.shape[1]):
                peak = max(peak, abs(array[i, axis]))
    return math.ldexp(1.0, min(480 - math.frexp(peak)[1], 1000))


@inline
def _gather(
    points: Array,
    weights: Array,
    kept: Index,
    level: int,
    count: int,
    scale: float,
    cloud: Array,
    w: Array,
) -> None:
    for axis in range(points.shape[1]):
        for i in range(count):
            cloud[axis, i] = points[np.uint64(kept[level, i]), axis] * scale
    for i in range(count):
        w[i] = weights[np.uint64(kept[level, i])]


@inline
def _box_distances(
    cloud: Array,
    count: int,
    queries: Array,
    start: int,
    stop: int,
    scale: float,
    near: Array,
    far: Array,
) -> None:
    """Squared distances to the nearest and the farthest point of the queries' box.

    Rounding is monotone, so these bound the computed distances to the queries with no slack.
    """
    for axis in range(len(cloud)):
        low = high = queries[start, axis] * scale
        for q in range(start, stop):
            low, high = min(low, queries[q, axis] * scale), max(high, queries[q, axis] * scale)
        for i in range(count):
            below, above = low - cloud[axis, i], cloud[axis, i] - high
            gap = max(max(below, above), 0.0)
            span = max(abs(below), abs(above))
            near[i] = gap * gap + (near[i] if axis else 0.0)
            far[i] = span * span + (far[i] if axis else 0.0)


@inline
def _squared_distances(
    cloud: Array, count: int, queries: Array, q: int, scale: float, squares: Array
) -> None:
    for axis in range(len(cloud)):
        x = queries[q, axis] * scale
        for i in range(count):
            offset = cloud[axis, i] - x
            squares[i] = offset * offset + (squares[i] if axis else 0.0)


@inline
def _quantile(
    squares: Array, w: Array, count: int, mass: float, rounds: int, spare: Array, bins: Array
) -> float:
    """The least of `squares` within which the weights reach `mass`; the largest if they never do.

    Each round narrows the search to one bin of a histogram. Too few rounds give an upper bound.
    """
    low, high = np.inf, 0.0
    for i in range(count):
        spare[0, i], spare[1, i] = squares[i], w[i]
        low, high = min(low, squares[i]), max(high, squares[i])
    while low < high and rounds:
        rounds -= 1
        width = high - low
        for b in range(_BINS + 1):
            bins[b] = 0.0
        for i in range(count):
            bins[np.uint32((spare[0, i] - low) / width * _BINS)] += spare[1, i]
        chosen = 0
        while chosen < _BINS and (bins[chosen] < mass or bins[chosen] == 0):
            mass -= bins[chosen]
            chosen += 1
        left = 0
        for i in range(count):
            spare[0, left], spare[1, left] = spare[0, i], spare[1, i]
            left += np.uint32((spare[0, i] - low) / width * _BINS) == chosen
        count, low, high = left, np.inf, 0.0
        for i in range(count):
            low, high = min(low, spare[0, i]), max(high, spare[0, i])
    return high


@inline
def _power(square: float, r: float) -> float:
    return square if r == 2 else square ** (r / 2)


@inline
def _power_mean(squares: Array, w: Array, count: int, reach: float, mass: float, r: float) -> float:
    """The DTM. Points nearer than `R` count whole, and the mass that remains lies at `R`."""
    if reach == 0:
        return 0.0
    inside, moment = 0.0, 0.0
    for i in range(count):
        weight = w[i] if squares[i] < reach else 0.0
        inside += weight
        moment += weight * (squares[i] if r == 2 else min(squares[i] / reach, 1.0) ** (r / 2))
    remainder = (mass - inside) / mass
    if r == 2:
        return math.sqrt(moment / mass + remainder * reach)
    return math.sqrt(reach) * (moment / mass + remainder) ** (1 / r)


@inline
def _shares(
    squares: Array, w: Array, count: int, reach: float, mass: float, slack: float, shares: Array
) -> None:
    """Each point's `w' / M`. Points at `R` take the remainder in turn, by index."""
    left = mass
    for i in range(count):
        left -= w[i] if squares[i] < reach else 0.0
    for i in range(count):
        taken = w[i] if squares[i] < reach else 0.0
        if squares[i] == reach and left > slack * mass:
            taken = min(w[i], left)
            left -= taken
        shares[i] = taken / mass
