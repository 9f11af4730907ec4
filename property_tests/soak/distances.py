"""Cases of the distances. Their outside witness is SciPy, on the whole matrix of costs."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from pllay_ref import bottleneck, literal, wasserstein
from property_tests.soak import inputs
from property_tests.soak.case import Case, choose
from property_tests.tolerances import rounding


def _diagrams(rng, size):
    """Two diagrams: unrelated, or the second a part of the first that has been moved."""
    a, b = (inputs.bars(rng, size.pick(rng, 4, 80, 400, 1500)) for _ in range(2))
    if rng.random() < 0.6:
        b = a[rng.random(len(a)) < choose(rng, 0.8, 1)]
        b = np.sort(b + choose(rng, [0, 0.1], rng.normal(0, 0.02, b.shape)), axis=1)
    return a, b


def _costs(a, b, ground):
    """Rows are the bars of `a`, then the diagonal once for each of `b`; columns the reverse."""
    costs, alone = np.zeros((len(a) + len(b),) * 2), 2 if ground == math.inf else math.sqrt(2)
    costs[: len(a), : len(b)] = np.linalg.norm(a[:, None] - b, ground, axis=2)
    costs[: len(a), len(b) :], costs[len(a) :, : len(b)] = np.diff(a) / alone, np.diff(b).T / alone
    return costs


def _least_sum(costs, q):
    return math.fsum(costs[linear_sum_assignment(costs**q)] ** q) ** (1 / q)


def _least_largest(costs):
    def suffices(bound):
        """Whether a flow from a source, through the rows and the columns, can use them all."""
        n, (rows, columns) = len(costs), np.nonzero(costs <= bound)
        tails = np.r_[rows, np.full(n, 2 * n), n + np.arange(n)]
        heads = np.r_[n + columns, np.arange(n), np.full(n, 2 * n + 1)]
        ends = tails.astype(np.int32), heads.astype(np.int32)
        graph = csr_array((np.ones(len(tails), np.int32), ends), (2 * n + 2,) * 2)
        return maximum_flow(graph, 2 * n, 2 * n + 1).flow_value == n

    bounds = np.unique(costs)
    return bounds[bisect_left(bounds, True, key=suffices)]


def _distance_case(text, a, b, run, witness):
    expected = cache(witness)

    def judge(found):
        assert abs(found - expected()) <= rounding(expected()), f"{found} is not {expected()}"

    return Case(f"{text} of {len(a)} and {len(b)} bars", run, judge)


def wasserstein_case(rng, size, turn):
    (a, b), q, ground = _diagrams(rng, size), (1, 2, 3.5)[turn % 3], (math.inf, 2)[turn % 2]

    def witness():
        return _least_sum(_costs(a, b, ground), q) if size else literal.wasserstein(a, b, q, ground)

    text = f"wasserstein{q, ground}"
    return _distance_case(text, a, b, lambda: wasserstein(a, b, q, ground), witness)


def bottleneck_case(rng, size, turn):
    a, b = _diagrams(rng, size)

    def witness():
        return _least_largest(_costs(a, b, math.inf)) if size else literal.bottleneck(a, b)

    return _distance_case("bottleneck", a, b, lambda: bottleneck(a, b), witness)


CASES = {"wasserstein": wasserstein_case, "bottleneck": bottleneck_case}
