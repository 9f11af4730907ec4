"""The DTM of one weighted cloud, Eq. (3), and its pullback.

Both walk a k-d tree over the queries. Each node passes on only those points that can be neighbours
of a query in its box, in their original order, so no sum depends on the tree. Coordinates are
scaled by a power of two, which is exact, so that no square overflows or underflows.
"""

import math

import numpy as np

from .._core.jit import inline, kernel, reordering
from .._core.types import Array, Index

_LEAF = 7  # the most queries in a leaf
_VECTOR = 16  # lists of points are filled up to a multiple of this, with weightless copies
_LARGEST = 0x7FF0 << 48  # the bits of +inf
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

    Backward: add to `d_points`, and to `d_weights` unless it is empty. `queries` is in tree order.
    """
    n, d = points.shape
    backward = len(dy) > 0
    scale = _scale(points, queries)
    total = 0.0
    for weight in weights:
        total += weight
    mass, slack = max(m0, 1e-300) * total, n * _EPS
    whole = m0 == 1 and len(d_weights) > 0  # even a weightless point beyond R then has a gradient

    levels = int(math.log2(len(queries))) + 2
    kept = np.empty((levels, n + _VECTOR), np.uint32)
    for i in range(n):
        kept[0, i] = i
    room = n + _VECTOR
    cloud, w = np.empty((d, room)), np.empty(room)  # the points that a node was given, by axis
    near, far = np.empty(room), np.empty(room)
    within, inverse = np.empty(n, np.uint32), np.empty(n)
    dense = 0.0
    pending = [(0, len(queries), 0, n, 0.0)]
    while pending:
        start, stop, level, count, bound = pending.pop()
        if backward:
            bound = -1.0
            for q in range(start, stop):
                if dy[q] != 0 and values[q] > 0:
                    bound = np.inf if whole else max(bound, reach[q])
            if bound < 0:
                continue
        filled = _gather(points, weights, kept, level, count, scale, cloud, w)
        _box_distances(cloud, filled, queries, start, stop, scale, near, far)
        if not backward:
            bound = _quantile(far, w, filled, mass * (1 + slack), bound / 2, True)
        passed = np.uint64(0)
        for i in range(count):
            kept[level + 1, passed] = kept[level, i]
            passed += np.uint64(near[i] <= bound)
        count = int(np.int64(passed))
        if stop - start > _LEAF:
            middle = (start + stop) // 2
            cuts = (start, (start + middle) // 2, middle, (middle + stop) // 2, stop)
            step = 1 if stop - start > 2 * _LEAF else 2  # two halvings at once save a filtering
            for i in range(0, 4, step):
                pending.append((cuts[i], cuts[i + step], level + 1, count, bound))
            continue

        filled = _gather(points, weights, kept, level + 1, count, scale, cloud, w)
        for q in range(start, stop):
            if backward and (dy[q] == 0 or values[q] == 0):
                continue
            _squared_distances(cloud, filled, queries, q, scale, near)
            if not backward:
                guess = reach[q - 1] if q > start else bound / 2
                reach[q] = _quantile(near, w, filled, mass * (1 - slack), guess, False)
                values[q] = _power_mean(near, w, count, reach[q], mass, r) / scale
                continue

            dtm = values[q] * scale
            found = _shares(
                near, w, count, np.inf if whole else reach[q], reach[q], mass, slack, within, far
            )
            # dd/dY = (w' / M) (D / d)^(r - 1) (Y - x) / D
            for j in range(found):
                length = dtm if r == 2 or near[within[j]] == 0 else math.sqrt(near[within[j]])
                pull = far[j] if r == 2 or far[j] == 0 else far[j] * (length / dtm) ** (r - 1)
                far[j], inverse[j] = dy[q] * pull, 1 / length
            for axis in range(d):
                for j in range(found):
                    direction = (cloud[axis, within[j]] - queries[q, axis] * scale) * inverse[j]
                    d_points[kept[level + 1, within[j]], axis] += far[j] * direction
            # dd/dw = d / (r M) ([D < R] ((D / d)^r - (R / d)^r) + m0 ((R / d)^r - 1))
            if len(d_weights):
                factor = dy[q] * values[q] / (r * mass)
                edge = 1.0 if whole else _power(reach[q] / dtm / dtm, r)
                dense += factor * m0 * (edge - 1)
                for j in range(found):
                    ratio = _power(near[within[j]] / dtm / dtm, r)
                    d_weights[kept[level + 1, within[j]]] += factor * (ratio - edge)
    for j in range(len(d_weights)):
        d_weights[j] += dense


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
) -> int:
    filled = (count + _VECTOR - 1) // _VECTOR * _VECTOR
    for i in range(count, filled):
        kept[level, i] = kept[level, 0]
    for axis in range(points.shape[1]):
        for i in range(filled):
            cloud[axis, i] = points[kept[level, i], axis] * scale
    for i in range(filled):
        w[i] = weights[kept[level, i]] * (i < count)
    return filled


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
def _bits(square: float) -> int:
    return int(np.float64(square).view(np.int64))


@reordering
def _quantile(
    squares: Array, w: Array, count: int, mass: float, guess: float, rough: bool
) -> float:
    """The least square within which the weights reach `mass`; if `rough`, maybe a little more.

    The answer stays in `[low, high]`. Each pass weighs what lies within a guess, and moves one end
    to the nearest square. Squares order as their bits do, and extremes of integers vectorise.
    """
    low, high = 0, _LARGEST
    short, over = 0.0, np.inf  # the mass below `low`, and within `high`
    passes = 0
    while low < high:
        pivot = min(max(_bits(guess), low), high - 1)
        if passes > 4 and passes % 2:  # bisection bounds the passes, whatever the data
            pivot = low + (high - low) // 2
        within, below, above = 0.0, 0, _LARGEST
        for i in range(count):
            bits, weight = _bits(squares[i]), w[i]
            within += weight if bits <= pivot else 0.0
            below = max(below, bits if bits <= pivot else 0)
            above = min(above, _LARGEST if bits <= pivot else bits)
        if within >= mass or above == _LARGEST:
            high, over = below, within
            if rough and within < 1.25 * mass:
                break
        else:
            low, short = above, within
        a, b = np.int64(low).view(np.float64), np.int64(high).view(np.float64)
        if over == np.inf:
            guess = a * min(mass / short, 4.0)
        else:
            guess = a + (b - a) * ((mass - short) / (over - short))
        passes += 1
    return np.int64(high).view(np.float64)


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
        weight = w[i] * (squares[i] < reach)
        inside += weight
        moment += weight * (squares[i] if r == 2 else min(squares[i] / reach, 1.0) ** (r / 2))
    remainder = (mass - inside) / mass
    if r == 2:
        return math.sqrt(moment / mass + remainder * reach)
    return math.sqrt(reach) * (moment / mass + remainder) ** (1 / r)


@inline
def _shares(
    squares: Array,
    w: Array,
    count: int,
    limit: float,
    reach: float,
    mass: float,
    slack: float,
    neighbours: np.ndarray,
    shares: Array,
) -> int:
    """List the points within `limit`, with their `w' / M`. Those at `R` are served by index."""
    found = 0
    for i in range(count):
        neighbours[found] = i
        found += squares[i] <= limit
    left = mass
    for j in range(found):
        left -= w[neighbours[j]] * (squares[neighbours[j]] < reach)
    for j in range(found):
        taken = w[neighbours[j]] * (squares[neighbours[j]] <= reach)
        if squares[neighbours[j]] == reach:
            taken = min(taken, left) if left > slack * mass else 0.0
            left -= taken
        shares[j] = taken / mass
    return found
