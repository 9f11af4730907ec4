"""Eq. (3) equals the integral that defines the DTM, once its last weight is corrected.

d(x)^r = (1 / m0) * integral from 0 to m0 of delta_m(x)^r dm
delta_m(x) = inf {t : the ball of radius t about x has mass over m}
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import DTM, Grid, PointDTM, WeightDTM, literal
from property_tests.evidence import assert_at_most, assert_close, count, non_trivial
from property_tests.inputs import numbers, tables

PARTS = 20  # m0 is a multiple of 1 / PARTS
exponents = st.sampled_from([2, 1]) | numbers(1, 4)


def delta(points, weights, queries, m):
    """delta_m at each query, for each of the masses `m`."""
    radii = np.linalg.norm(queries[:, None] - points, axis=-1)
    inside = (radii[:, None, :] <= radii[:, :, None]) @ weights / weights.sum()
    return np.where(inside[:, None, :] > m[:, None], radii[:, None, :], np.inf).min(axis=-1)


def integral(points, weights, queries, parts, r):
    """d^r by the midpoint rule, exactly: whole weights put each jump of delta between cells."""
    cells = int(weights.sum()) * parts
    m = (np.arange(cells) + 0.5) / cells * parts / PARTS
    return (delta(points, weights, queries, m) ** r).mean(axis=1)


@st.composite
def whole_weights(draw, n):
    weights = np.array(draw(st.lists(st.integers(0, 3), min_size=n, max_size=n)), float)
    weights[draw(st.integers(0, n - 1))] += 1
    return weights


@st.composite
def points_and_queries(draw):
    n, d = draw(st.integers(2, 8)), draw(st.integers(1, 3))
    return draw(tables((n, d))), draw(tables((3, d)))


@pytest.mark.parametrize("kind", ["DTM", "PointDTM", "WeightDTM", "literal"])
@non_trivial(0.5)
@given(data=st.data(), parts=st.integers(1, PARTS), r=exponents)
def test_the_sum_is_the_integral(kind, data, parts, r):
    m0 = parts / PARTS
    if kind == "WeightDTM":
        shape = data.draw(st.sampled_from([(3, 4), (7,), (2, 1, 3), (5, 2)]))
        grid = Grid([(0, 1), (0, 0.7), (0.5, 1)][: len(shape)], shape)
        points = queries = grid.nodes
    else:
        points, queries = data.draw(points_and_queries())
    weights = np.ones(len(points)) if kind == "PointDTM" else data.draw(whole_weights(len(points)))
    values = {
        "DTM": lambda: DTM(queries, m0, r)((points, weights)),
        "PointDTM": lambda: PointDTM(queries, m0, r)(points),
        "WeightDTM": lambda: WeightDTM(grid, m0, r)(weights.reshape(shape)).ravel(),
        "literal": lambda: literal.dtm(points, weights, queries, m0, r),
    }[kind]()
    assert_close(values**r, integral(points, weights, queries, parts, r), size=2**r)
    count(values.any())


@non_trivial(0.4)
@given(st.data(), points_and_queries(), numbers(0.01, 1).map(np.sqrt), exponents)
def test_with_any_weights_it_is_within_the_quadrature_error(data, clouds, m0, r):
    # delta never falls, so the midpoint rule errs by at most half of its rise over one cell each.
    (points, queries), cells = clouds, 2000
    weights = data.draw(tables(len(points), 0.01, 1))
    heights = delta(points, weights, queries, (np.arange(cells) + 0.5) / cells * m0) ** r
    rise = np.ptp(np.linalg.norm(queries[:, None] - points, axis=-1) ** r, axis=1)
    error = np.abs(DTM(queries, m0, r)((points, weights)) ** r - heights.mean(axis=1))
    assert_at_most(error, rise / (2 * cells), size=2**r)


def as_printed(distances, m0, r):
    """Eq. (3) for unit weights, with the paper's weight for the k-th neighbour: the overshoot."""
    mass = m0 * len(distances)
    k = int(np.ceil(mass))
    return (np.sum(distances[: k - 1] ** r) + (k - mass) * distances[k - 1] ** r) / mass


def test_erratum_the_formula_as_printed_is_not_the_integral():
    points, origin = np.array([[1.0], [2], [3], [4]]), np.zeros((1, 1))
    assert_close(integral(points, np.ones(4), origin, parts=6, r=2), [1.5], size=16)
    assert_close(PointDTM(origin, m0=0.3)(points), np.sqrt([1.5]), size=4)
    assert_close(as_printed(points[:, 0], m0=0.3, r=2), 3.5, size=16)
    # The two agree only where the remainder and the overshoot are both one half.
    for parts in range(1, PARTS + 1):
        true = integral(points, np.ones(4), origin, parts, r=2)[0]
        assert abs(as_printed(points[:, 0], parts / PARTS, r=2) - true) > 0.1
    assert_close(as_printed(points[:, 0], 0.375, r=2), PointDTM(origin, 0.375)(points)[0] ** 2, 16)
