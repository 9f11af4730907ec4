"""Cases of the distances to measure. At any size, the twin is asked at a few of the queries."""

from functools import cache

import numpy as np

from pllay_ref import DTM, Grid, PointDTM, WeightDTM, literal
from pllay_ref.literal.dtm import neighbours
from property_tests.soak import inputs
from property_tests.soak.case import Case, choose
from property_tests.tolerances import rounding


def _weights(rng, shape):
    """A batch of weights: even, mostly 0, or of mixed scales."""
    weights = rng.random(shape) ** choose(rng, 1, 1, 20)
    weights *= rng.random(shape) < choose(rng, 1, 1, 0.2)
    weights.reshape(shape[0], -1)[:, rng.integers(weights[0].size)] += 0.1
    return weights


def _dtm_case(rng, build, x, points, weights, queries, held):
    """The last sample of `x` holds the `points` (0), the `weights` (1) or both, as `held` says."""
    stage = build()
    asked = rng.permutation(len(queries))[:6]
    dy = np.zeros(len(queries))
    dy[asked] = rng.uniform(0.5, 1, len(asked))
    arguments = points, weights, queries[asked], stage.m0, stage.r

    def run():
        y, pullback = build().vjp(x)
        gradients = pullback(np.broadcast_to(dy.reshape(y.shape[1:]), y.shape)).input
        gradients = gradients if len(held) > 1 else [gradients]
        return y[-1].ravel()[asked], [gradient[-1] for gradient in gradients]

    @cache
    def expected():
        lengths = np.linalg.norm(points - queries[asked, None], axis=2)
        reach = [row[neighbours(row, weights, stage.m0)[0][-1]] for row in lengths]
        radius = lengths.max(axis=1) if stage.m0 == 1 else np.array(reach)
        return literal.dtm(*arguments), literal.dtm_gradients(*arguments), radius

    def judge(result):
        (found, gradients), (values, jacobians, radius) = result, expected()
        # The mass that remains for the last neighbour is a difference of sums over all the points.
        loss = (1 + len(points) / 100) * (radius / np.where(values > 0, values, np.inf)) ** stage.r
        error = np.abs(found - values)
        assert (error <= rounding(values * (1 + loss))).all(), f"the DTM is off by {error.max()}"
        # A gradient has a power of the DTM as a factor, and so inherits its relative error.
        inherited = stage.r * error / np.where(values > 0, values, np.inf)
        for which, gradient in zip(held, gradients, strict=True):
            jacobian = jacobians[which].reshape(len(asked), -1)
            unit = values / (stage.m0 * weights.sum()) if which else 1
            slack = rounding(np.sum(unit * (1 + loss))) + inherited @ np.abs(jacobian)
            error = np.abs(gradient.ravel() - dy[asked] @ jacobian)
            what = ("points", "weights")[which]
            assert (error <= slack).all(), f"the gradient of the {what} is off by {error.max()}"

    text = f"{type(stage).__name__}{stage.m0, stage.r} of {points.shape} at {len(queries)} queries"
    return Case(text, run, judge)


def _settings(rng):
    return choose(rng, rng.uniform(0.01, 0.2), rng.uniform(0.2, 1), 1), choose(rng, 2, 2, 1, 3.5)


def _cloud(rng, size):
    """A batch of clouds, and queries. On a lattice, distances tie exactly."""
    n, q = size.pick(rng, 30, 200, 1500, 10_000), size.pick(rng, 30, 200, 1600, 10_000)
    d, batch = choose(rng, 1, 2, 2, 3, 7), choose(rng, 1, 1, 3)
    if rng.random() < 0.3:
        points = rng.integers(8, size=(batch * n + q, d)).astype(float)
    else:
        points = inputs.generic_cloud(rng, batch * n + q, max(d, 2))
    return points[q:].reshape(batch, n, -1), points[:q]


def point_dtm(rng, size, turn):
    (x, queries), (m0, r) = _cloud(rng, size), _settings(rng)
    ones = np.ones(x.shape[1])
    if turn % 2:
        m0 = np.ceil(m0 * len(ones)) / len(ones)  # a whole number of neighbours
    return _dtm_case(rng, lambda: PointDTM(queries, m0, r), x, x[-1], ones, queries, [0])


def dtm(rng, size, turn):
    (x, queries), settings = _cloud(rng, size), _settings(rng)
    w = _weights(rng, x.shape[:2])
    return _dtm_case(rng, lambda: DTM(queries, *settings), (x, w), x[-1], w[-1], queries, [0, 1])


def weight_dtm(rng, size, turn):
    ndim, settings = (2, 1, 2, 3)[turn % 4], _settings(rng)
    side = size.pick(rng, 20, 300, 2000, 10_000) ** (1 / ndim)
    shape = tuple(int(n) + 2 for n in side * rng.uniform(0.5, 1.3, ndim))
    grid = Grid([(0, choose(rng, n - 1, rng.uniform(0.5, 2))) for n in shape], shape)
    w, nodes = _weights(rng, (choose(rng, 1, 3, (2, 20, 6, 2)[size]), *shape)), grid.nodes
    return _dtm_case(rng, lambda: WeightDTM(grid, *settings), w, nodes, w[-1].ravel(), nodes, [1])


CASES = {"PointDTM": point_dtm, "DTM": dtm, "WeightDTM": weight_dtm}
