"""Cases of the distances. Their outside witness is SciPy, on the whole matrix of costs."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from pllay_ref import Diagrams, bottleneck, literal, pairwise_distances, wasserstein
from property_tests.soak import inputs
from property_tests.soak.case import Case, choose
from property_tests.tolerances import rounding


def _diagrams(rng, size, most=(4, 80, 400, 1500)):
    """Two diagrams: unrelated, or the second a part of the first that has been moved."""
    a, b = (inputs.bars(rng, size.pick(rng, *most)) for _ in range(2))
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

    bounds = np.union1d(costs, 0)
    return bounds[bisect_left(bounds, True, key=suffices)]


def _between_landscapes(a, b, q):
    """The `L^q` distance for `q` of 1, 2 or `inf`. Between any two kinks each level is straight."""
    births, deaths = np.concatenate([a, b]).T
    t = np.unique(np.r_[births, deaths, np.add.outer(births, deaths).ravel() / 2])
    apart = np.zeros((max(len(a), len(b)), len(t)))
    for sign, bars in (1, a), (-1, b):
        tents = np.minimum(t - bars[:, :1], bars[:, 1:] - t).clip(0)
        apart[: len(bars)] += sign * np.sort(tents, axis=0)[::-1]
    u, v = apart[:, :-1], apart[:, 1:]
    if q == math.inf:
        return np.abs(apart).max(initial=0)
    if q == 2:
        return math.sqrt(np.sum((u * u + u * v + v * v) / 3 * np.diff(t)))
    heights = np.abs(u) + np.abs(v)
    return np.sum(np.divide(u * u + v * v, heights, out=heights, where=u * v < 0) / 2 * np.diff(t))


def _distance_case(text, a, b, run, witness):
    expected = cache(witness)

    def judge(found):
        assert abs(found - expected()) <= rounding(expected()), f"{found} is not {expected()}"

    return Case(f"{text} of {len(a)} and {len(b)} bars", run, judge)


def wasserstein_case(rng, size, turn):
    (a, b), q, ground = _diagrams(rng, size), (1, 2, 3.5)[turn % 3], (math.inf, 2)[turn % 2]
    if turn % 5 < 2:  # all born together, as in H0 of clouds
        a, b = ((np.diff(x) + choose(rng, 0, 0.03)) * [0, 1] for x in (a, b))

    def witness():
        return _least_sum(_costs(a, b, ground), q) if size else literal.wasserstein(a, b, q, ground)

    text = f"wasserstein{q, ground}"
    return _distance_case(text, a, b, lambda: wasserstein(a, b, q, ground), witness)


def bottleneck_case(rng, size, turn):
    a, b = _diagrams(rng, size)

    def witness():
        return _least_largest(_costs(a, b, math.inf)) if size else literal.bottleneck(a, b)

    return _distance_case("bottleneck", a, b, lambda: bottleneck(a, b), witness)


def pairwise_case(rng, size, turn):
    metric, q = ("wasserstein", "landscape", "bottleneck")[turn % 3], choose(rng, 1, 2, math.inf)
    ground, symmetric = choose(rng, math.inf, 2), choose(rng, False, True)
    first, second = zip(*(_diagrams(rng, size, (3, 20, 70, 150)) for _ in range(3)), strict=True)
    first, second = (first + second[:1],) * 2 if symmetric else (first, second[:2])

    def run():
        a, b = (Diagrams.stack(Diagrams.from_intervals([x]) for x in s) for s in (first, second))
        return pairwise_distances(a, None if symmetric else b, metric, q, ground)[..., 0]

    def witness(a, b):
        """The distance, and the size of its terms: a tent's height errs as its bar's ends do."""
        if metric == "landscape":
            both = np.concatenate([a, b])
            size = np.abs(both).max(initial=0) * np.diff(both).sum() ** (1 / q)
            return _between_landscapes(a, b, q), size
        costs, largest = _costs(a, b, ground), metric == "bottleneck" or q == math.inf
        return (_least_largest(costs) if largest else _least_sum(costs, q),) * 2

    @cache
    def expected():
        return np.array([[witness(a, b) for b in second] for a in first])

    def judge(found):
        error = np.abs(found - expected()[..., 0])
        assert (error <= rounding(expected()[..., 1])).all(), f"a distance is off by {error.max()}"

    return Case(f"pairwise_distances{metric, q, ground} of {[*map(len, first)]} bars", run, judge)


CASES = {
    "wasserstein": wasserstein_case,
    "bottleneck": bottleneck_case,
    "pairwise_distances": pairwise_case,
}
