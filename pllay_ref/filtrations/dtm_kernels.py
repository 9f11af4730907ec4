"""The DTM of one weighted cloud, Eq. (3) of Kim et al. (2020), and its pullback.

With `M = m0 sum(w)`, and `D_i` the distance from the query `x` to the point `Y_i`,

    d(x)^r = sum_i w'_i D_i^r / M.

`R` is the least radius within which the weights reach `M`. A point nearer than `R` has `w' = w`,
the points at `R` share what is left of `M`, and the rest have `w' = 0`. Eq. (4) is `w = 1`.
"""

import math

import numpy as np

from .._core.jit import in_place, subroutine
from .._core.switches import Switch
from .._core.threads import abandoned
from .._core.types import Array
from .dtm_search import (
    LEAF,
    ROWS,
    gather,
    measure_box,
    prune,
    quantile,
    scale_of,
    split,
    squared_distances,
)

_EPS = float(np.finfo(np.float64).eps)
_LOOSE = Switch(1.25, low=0.0, high=1e9)  # a box's bound may hold so many times the mass


@in_place
def visit_queries(
    points: Array,
    weights: Array,
    queries: Array,
    peak: float,
    m0: float,
    r: float,
    values: Array,
    reach: Array,
    dy: Array,
    d_points: Array,
    d_weights: Array,
    pending: np.ndarray,
    lists: np.ndarray,
    table: Array,
) -> None:
    """Either pass, in one walk down the tree. The last three arrays are a `workspace`.

    If `dy` is empty, fill `values` with each query's `d`, and `reach` with its `R^2` in scaled
    coordinates. Otherwise read them, and add the pullback of `dy` to `d_points` and, unless that is
    empty, to `d_weights`. Subtrees with no cotangent are skipped.
    """
    forward, weighted = len(dy) == 0, len(d_weights) > 0
    whole = weighted and m0 == 1  # even a weightless point beyond R then has a gradient
    w, nearest, farthest, squares = table[0], table[1], table[2], table[3]
    shares, slopes, inverses = table[4], table[5], table[6]  # of each neighbour
    coordinates, neighbours = table[ROWS:], lists[-1]
    scale = scale_of(points, peak)  # `peak` is the largest coordinate of a query
    total = common = 0.0  # `common` is the part of the gradient that is the same for every weight
    for i in range(len(points)):
        lists[0, i] = i
        total += weights[i]
    mass, slack = max(m0, 1e-300) * total, len(points) * _EPS  # that share of `M` counts as none
    top, root = 0, pending[0]
    root["start"], root["stop"], root["level"] = 0, len(queries), 0
    root["candidates"], root["bound"] = len(points), 0.0
    while top >= 0 and not abandoned():
        node = pending[top]
        start, stop, level, count = node["start"], node["stop"], node["level"], node["candidates"]
        top -= 1
        bound = 0.0 if forward else _needed(dy, values, reach, start, stop, whole)
        if bound < 0:
            continue
        filled = gather(points, weights, scale, lists[level], count, coordinates, w)
        measure_box(coordinates, filled, queries[start:stop], scale, nearest, farthest)
        if forward:
            # Points that hold the mass within some distance of the box's farthest corner hold it
            # within that distance of every query in the box. So that distance bounds each `R`.
            most = _LOOSE.value * mass
            bound = quantile(farthest, w, filled, mass * (1 + slack), node["bound"] / 2, most)
        count = prune(lists, level, count, nearest, bound)
        if stop - start > LEAF.value:
            top = split(pending, top + 1, count, bound)
            continue
        listed = lists[level + 1]
        filled = gather(points, weights, scale, listed, count, coordinates, w)
        for q in range(start, stop):
            if not forward and (dy[q] == 0 or values[q] == 0):
                continue
            squared_distances(coordinates, filled, queries[q], scale, squares)
            if forward:
                guess = reach[q - 1] if q > start else bound / 2
                reach[q] = quantile(squares, w, filled, mass * (1 - slack), guess, 0.0)
                values[q] = _power_mean(squares, w, count, reach[q], mass, r) / scale
                continue
            limit, d = np.inf if whole else reach[q], values[q] * scale
            found = _shares(squares, w, count, limit, reach[q], mass, slack, neighbours, shares)
            # dd/dY = (w' / M) (D / d)^(r - 1) (Y - x) / D
            for j in range(found):
                slopes[j], inverses[j] = _slope(dy[q] * shares[j], squares[neighbours[j]], d, r)
            for axis in range(len(coordinates)):
                x = queries[q, axis] * scale
                for j in range(found):
                    direction = (coordinates[axis, neighbours[j]] - x) * inverses[j]
                    d_points[listed[neighbours[j]], axis] += slopes[j] * direction
            # dd/dw = d / (r M) ([D < R] ((D / d)^r - (R / d)^r) + m0 ((R / d)^r - 1))
            if weighted:
                factor = dy[q] * values[q] / (r * mass)
                edge = 1.0 if whole else _power(reach[q] / d / d, r)
                common += factor * m0 * (edge - 1)
                for j in range(found):
                    k = neighbours[j]
                    d_weights[listed[k]] += factor * (_power(squares[k] / d / d, r) - edge)
    for i in range(len(d_weights)):
        d_weights[i] += common


@subroutine
def _needed(dy: Array, values: Array, reach: Array, start: int, stop: int, whole: bool) -> float:
    """The squared distance from these queries within which points get a gradient, or -1."""
    bound = -1.0
    for q in range(start, stop):
        if dy[q] != 0 and values[q] > 0:
            bound = np.inf if whole else max(bound, reach[q])
    return bound


@subroutine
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


@subroutine
def _slope(share: float, square: float, d: float, r: float) -> tuple[float, float]:
    """`(w' / M) (D / d)^(r - 1)` and `1 / D`. Where `r = 2` the two `D` cancel, and `d` stands in.

    It also does where `D = 0`: there `Y - x` is 0, and so is the gradient.
    """
    if r == 2 or square == 0 or share == 0:
        return share, 1 / d
    distance = math.sqrt(square)
    return share * (distance / d) ** (r - 1), 1 / distance


@subroutine
def _power(square: float, r: float) -> float:
    return square if r == 2 else square ** (r / 2)


@subroutine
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
