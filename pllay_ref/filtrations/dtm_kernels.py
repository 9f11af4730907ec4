"""The DTM of one weighted cloud, Eq. (3) of Kim et al. (2020), and its pullback.

With `M = m0 sum(w)`, and `D_i` the distance from the query `x` to the point `Y_i`,

    d(x)^r = sum_i w'_i D_i^r / M.

`R` is the least radius within which the weights reach `M`. A point nearer than `R` has `w' = w`,
the points at `R` share what is left of `M`, and the rest have `w' = 0`. Eq. (4) is `w = 1`.
"""

import math

import numpy as np

from .._core.jit import inline, kernel
from .._core.switches import Switch
from .._core.threads import abandoned
from .._core.types import Array
from .dtm_search import (
    LEAF,
    Node,
    gather,
    measure_box,
    prune,
    push_children,
    quantile,
    squared_distances,
    start_search,
)

_EPS = float(np.finfo(np.float64).eps)
_LOOSE = Switch(1.25, low=0.0, high=1e9)  # a box's bound may hold so many times the mass


@kernel
def distance_to_measure(
    points: Array, weights: Array, queries: Array, m0: float, r: float, values: Array, reach: Array
) -> None:
    """Fill `values` with each query's `d`, and `reach` with its `R^2` in scaled coordinates."""
    search = start_search(points, weights, queries)
    coordinates, w, squares, scale = search.coordinates, search.w, search.squares, search.scale
    mass, slack = _mass(weights, m0)
    pending = [Node(0, len(queries), 0, len(points), 0.0)]
    while pending and not abandoned():
        node = pending.pop()
        # Points that hold the mass within some distance of the box's farthest corner hold it within
        # that distance of every query in the box. So that distance bounds each `R`.
        filled = measure_box(search, node)
        bound = quantile(
            search.farthest, w, filled, mass * (1 + slack), node.bound / 2, _LOOSE.value * mass
        )
        count = prune(search, node, bound)
        if node.stop - node.start > LEAF.value:
            push_children(pending, node, count, bound)
            continue
        filled = gather(search, node.level + 1, count)
        for q in range(node.start, node.stop):
            squared_distances(coordinates, filled, queries, q, scale, squares)
            guess = reach[q - 1] if q > node.start else bound / 2
            reach[q] = quantile(squares, w, filled, mass * (1 - slack), guess, 0.0)
            values[q] = _power_mean(squares, w, count, reach[q], mass, r) / scale


@inline
def _mass(weights: Array, m0: float) -> tuple[float, float]:
    """`M`, and the share of it that is rounding and counts as none."""
    total = 0.0
    for weight in weights:
        total += weight
    return max(m0, 1e-300) * total, len(weights) * _EPS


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


@kernel
def pull_back(
    points: Array,
    weights: Array,
    queries: Array,
    m0: float,
    r: float,
    values: Array,
    reach: Array,
    dy: Array,
    weighted: bool,
    d_points: Array,
    d_weights: Array,
) -> None:
    """Add the pullback of `dy` to `d_points` and, if the weights are an input, to `d_weights`.

    `values` and `reach` are the forward pass's. Subtrees with no cotangent are skipped.
    """
    search = start_search(points, weights, queries)
    coordinates, w, squares, scale = search.coordinates, search.w, search.squares, search.scale
    mass, slack = _mass(weights, m0)
    lists = search.lists
    whole = weighted and m0 == 1  # even a weightless point beyond R then has a gradient
    neighbours = np.empty(len(points), np.uint32)  # places among the leaf's candidates
    shares = np.empty(len(points))  # each neighbour's w' / M
    slopes, inverses = np.empty(len(points)), np.empty(len(points))  # its `_slope`, times `dy`
    common = 0.0  # the part of the gradient that is the same for every weight
    pending = [Node(0, len(queries), 0, len(points), 0.0)]
    while pending and not abandoned():
        node = pending.pop()
        bound = -1.0
        for q in range(node.start, node.stop):
            if dy[q] != 0 and values[q] > 0:
                bound = np.inf if whole else max(bound, reach[q])
        if bound < 0:
            continue
        measure_box(search, node)
        count = prune(search, node, bound)
        if node.stop - node.start > LEAF.value:
            push_children(pending, node, count, bound)
            continue
        level = node.level + 1
        filled = gather(search, level, count)
        for q in range(node.start, node.stop):
            if dy[q] == 0 or values[q] == 0:
                continue
            squared_distances(coordinates, filled, queries, q, scale, squares)
            limit, d = np.inf if whole else reach[q], values[q] * scale
            found = _shares(squares, w, count, limit, reach[q], mass, slack, neighbours, shares)
            # dd/dY = (w' / M) (D / d)^(r - 1) (Y - x) / D
            for j in range(found):
                slopes[j], inverses[j] = _slope(dy[q] * shares[j], squares[neighbours[j]], d, r)
            for axis in range(len(coordinates)):
                x = queries[q, axis] * scale
                for j in range(found):
                    direction = (coordinates[axis, neighbours[j]] - x) * inverses[j]
                    d_points[lists[level, neighbours[j]], axis] += slopes[j] * direction
            # dd/dw = d / (r M) ([D < R] ((D / d)^r - (R / d)^r) + m0 ((R / d)^r - 1))
            if weighted:
                factor = dy[q] * values[q] / (r * mass)
                edge = 1.0 if whole else _power(reach[q] / d / d, r)
                common += factor * m0 * (edge - 1)
                for j in range(found):
                    i = neighbours[j]
                    d_weights[lists[level, i]] += factor * (_power(squares[i] / d / d, r) - edge)
    if weighted:
        for i in range(len(points)):
            d_weights[i] += common


@inline
def _slope(share: float, square: float, d: float, r: float) -> tuple[float, float]:
    """`(w' / M) (D / d)^(r - 1)` and `1 / D`. Where `r = 2` the two `D` cancel, and `d` stands in.

    It also does where `D = 0`: there `Y - x` is 0, and so is the gradient.
    """
    if r == 2 or square == 0 or share == 0:
        return share, 1 / d
    distance = math.sqrt(square)
    return share * (distance / d) ** (r - 1), 1 / distance


@inline
def _power(square: float, r: float) -> float:
    return square if r == 2 else square ** (r / 2)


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
