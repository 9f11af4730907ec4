import numpy as np
import pytest
from gudhi.point_cloud.dtm import DistanceToMeasure
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import DTM, Grid, PointDTM, WeightDTM, check_gradient, literal

# Whole coordinates make equal distances exactly equal, so the tie rule is put to the test.
COORDINATES = st.integers(-3, 3).map(float)
WEIGHTS = st.sampled_from([0.0, 0.0, 1.0, 2.0, 0.3, 1e-3])
M0 = st.sampled_from([1e-9, 0.07, 0.1, 0.25, 1 / 3, 0.5, 0.999, 1.0])
R = st.sampled_from([1, 1.5, 2, 2, 7])


def filled(shape, elements):
    return arrays(float, shape, elements=elements, fill=st.nothing())


def weights(shape):
    return filled(shape, WEIGHTS).map(lambda w: w if w.any() else w + 1)


def assert_close(found, expected, terms):
    """Equal up to the rounding of a sum of `terms`."""
    assert_allclose(found, expected, rtol=0, atol=1e-11 * max(np.abs(terms).max(), 1))


@given(st.data(), st.integers(1, 30), st.integers(1, 20), st.integers(1, 4), M0, R)
def test_clouds_equal_the_literal_twin(data, n, q, d, m0, r):
    points, at = data.draw(filled((n, d), COORDINATES)), data.draw(filled((q, d), COORDINATES))
    w, dy = data.draw(weights(n)), data.draw(filled(q, st.sampled_from([0.0, 1.0, -0.7])))
    y, pullback = DTM(at, m0, r).vjp((points, w))
    assert_allclose(y, literal.dtm(points, w, at, m0, r), rtol=1e-12)
    jacobians = literal.dtm_gradients(points, w, at, m0, r)
    for found, jacobian in zip(pullback(dy).input, jacobians, strict=True):
        assert_close(found, np.tensordot(dy, jacobian, 1), jacobian)

    y, pullback = PointDTM(at, m0, r).vjp(points)
    assert_allclose(y, literal.dtm(points, np.ones(n), at, m0, r), rtol=1e-12)
    jacobian = literal.dtm_gradients(points, np.ones(n), at, m0, r)[0]
    assert_close(pullback(dy).input, np.tensordot(dy, jacobian, 1), jacobian)


@given(st.data(), st.sampled_from([(1,), (9,), (1, 6), (6, 1), (4, 7), (3, 2, 5)]), M0, R)
def test_weights_on_a_grid_equal_the_literal_twin(data, shape, m0, r):
    grid = Grid([(0, (n - 1) * data.draw(st.sampled_from([1, 2, 0.5]))) for n in shape], shape)
    w, dy = data.draw(weights(shape)), data.draw(filled(shape, st.sampled_from([0.0, 1.0, -0.7])))
    y, pullback = WeightDTM(grid, m0, r).vjp(w)
    arguments = grid.nodes, w.ravel(), grid.nodes, m0, r
    assert_allclose(y.ravel(), literal.dtm(*arguments), rtol=1e-12)
    jacobian = literal.dtm_gradients(*arguments)[1]
    assert_close(pullback(dy).input.ravel(), dy.ravel() @ jacobian, jacobian)


@pytest.mark.parametrize("shape", [(28, 28), (3, 530), (9, 8, 40)])
def test_the_two_routes_agree_on_larger_grids(shape):
    random = np.random.default_rng(0)
    grid = Grid([(-1, 1)] * len(shape), shape)
    w = random.random((3, *shape)) * (random.random((3, *shape)) < 0.2)
    dy = random.standard_normal(w.shape)
    y, pullback = WeightDTM(grid, 0.05).vjp(w)
    expected, back = DTM(grid, 0.05).vjp(([grid.nodes] * 3, list(w.reshape(3, -1))))
    assert_allclose(y, expected, rtol=1e-11)
    assert_close(pullback(dy).input.reshape(3, -1), back(dy).input[1], back(dy).input[1])


@pytest.mark.parametrize(
    ("at", "m0", "expected"),
    [
        ([[0]], 0.3, [1.224744871391589]),
        ([[0], [1]], 0.01, [1, 0]),
        ([[0]], 1, [2.7386127875258306]),
    ],
)
def test_known_values(at, m0, expected):
    assert_allclose(PointDTM(at, m0)([[1], [2], [3], [4]]), expected, rtol=1e-15)


def test_mass_left_by_rounding_reaches_no_further_point():
    assert 0.07 * 100 > 7
    points = np.r_[np.zeros(7), np.full(93, 1e9)][:, None]
    y, pullback = PointDTM([[1.0]], 0.07).vjp(points)
    assert_allclose(y, 1, rtol=1e-15)
    assert not pullback([1]).input[7:].any()
    image = np.r_[7.0, np.zeros(8), 93.0]
    assert WeightDTM(Grid([(0, 9)], (10,)), 0.07)(image)[0] == 0


@pytest.mark.parametrize("d", [2, 3, 12])
def test_agrees_with_gudhi(d):
    random = np.random.default_rng(d)
    points, at = random.standard_normal((2000, d)) ** 3, random.standard_normal((700, d))
    for r in (1, 2):
        witness = DistanceToMeasure(40, q=r, implementation="ckdtree").fit(points).transform(at)
        assert_allclose(PointDTM(at, 0.02, r)(points), witness, rtol=1e-13)


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**-600, 2.0**600, 2.0**1000])
@pytest.mark.parametrize("r", [1, 2, 300])
def test_extreme_scales(scale, r):
    random = np.random.default_rng(0)
    points, w = random.random((20, 2)), random.random((4, 5))
    unit, scaled = (Grid([(0, s), (0, s)], (4, 5)) for s in (1, scale))
    y, pullback = PointDTM(unit, 0.3, r).vjp(points)
    found, back = PointDTM(scaled, 0.3, r).vjp(points * scale)
    assert_allclose(found / scale, y, rtol=1e-13)
    assert_allclose(back(y).input, pullback(y).input, rtol=1e-11)
    y, pullback = WeightDTM(unit, 0.3, r).vjp(w)
    found, back = WeightDTM(scaled, 0.3, r).vjp(w * scale)
    assert_allclose(found / scale, y, rtol=1e-13)
    assert_close(back(y).input, pullback(y).input, y)


def test_a_far_outlier_costs_no_precision():
    points = np.array([[1e-100], [3e-100], [1e100]])
    assert_allclose(PointDTM([[0]], 2 / 3)(points), np.sqrt(5) * 1e-100, rtol=1e-15)
    assert PointDTM([[512695000000.0]], 1)([[512695000109.0]]) == 109


@pytest.mark.parametrize("r", [1, 2, 3.5, 200])
@pytest.mark.parametrize("m0", [0.13, 1])
def test_gradients(r, m0):
    random = np.random.default_rng(0)
    grid, sizes = Grid([(0, 1), (0, 2)], (4, 5)), (9, 14)
    clouds, w = [random.random((n, 2)) for n in sizes], [random.random(n) for n in sizes]
    for stage, x in [
        (PointDTM(grid, m0, r), clouds),
        (DTM(grid, m0, r), (clouds, w)),
        (WeightDTM(grid, m0, r), random.random((2, 4, 5))),
    ]:
        check = check_gradient(stage, x)
        assert check.norms["input"] > 0
        assert not check.kinks


@pytest.mark.parametrize("r", [1, 2, 3])
def test_a_distance_of_zero_has_gradient_zero(r):
    y, pullback = PointDTM([[0.0]], 0.5, r).vjp([[0.0], [5.0]])
    assert y == 0
    assert not pullback([1]).input.any()
    gradient = PointDTM([[0.0]], 1, r).vjp([[0.0], [5.0]])[1]([1]).input
    assert gradient[0] == 0
    assert gradient[1] > 0


def test_axis_i_runs_along_coordinate_i():
    y = PointDTM(Grid([(0, 2), (0, 30)], (3, 4)), 1)([[2, 10]])
    assert_array_equal(np.argwhere(y == 0), [[2, 1]])
