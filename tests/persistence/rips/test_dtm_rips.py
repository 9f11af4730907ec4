"""DTMRips against its twin, GUDHI and known values."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from pllay_ref import DTMRips, PointDTM, Rips, bottleneck, check_gradient, literal
from pllay_ref.persistence.rips import route

ROOT = 2**0.5


def test_three_points_on_a_line():
    expected = [[ROOT, 1 + ROOT], [ROOT, np.inf], [2 * ROOT, 2 + 1.5 * ROOT]]
    np.testing.assert_allclose(DTMRips(2 / 3)([[0], [1], [3]]).intervals(0), expected)


@pytest.mark.parametrize("essential", ["keep", "drop", "max"])
@pytest.mark.parametrize("threshold", [0, 0.5, 0.7, 1.1, np.inf])
def test_bars_and_cells_equal_the_twin(essential, threshold):
    for seed in range(4):
        cloud = np.random.default_rng(seed).random((11, 2 + seed % 2))
        settings = 0.1 + 0.1 * seed + 0.13, 2, 1 + seed, threshold, essential
        diagrams = DTMRips(*settings)(cloud)
        for dim, (bars, *cells) in enumerate(literal.dtm_rips(cloud, *settings)):
            np.testing.assert_allclose(diagrams.intervals(dim), bars, rtol=1e-14)
            np.testing.assert_array_equal(diagrams.critical(dim), cells)


@pytest.mark.parametrize(("k", "r", "threshold"), [(5, 2, np.inf), (7, 1, 3.5), (20, 3, np.inf)])
def test_bars_agree_with_gudhi(k, r, threshold):
    witness = pytest.importorskip("gudhi.dtm_rips_complex")
    cloud = np.random.default_rng(k).normal(size=(100, 5))
    cloud[:90] /= np.linalg.norm(cloud[:90], axis=1, keepdims=True)
    tree = witness.DTMRipsComplex(cloud, k=k, q=r, max_filtration=threshold).create_simplex_tree(2)
    tree.compute_persistence(2)
    diagrams = DTMRips(k / 100, 1, r, threshold)(cloud)
    for dim in (0, 1):
        bars = tree.persistence_intervals_in_dimension(dim)
        assert len(bars) == len(diagrams.intervals(dim)) > 0
        assert bottleneck(diagrams.intervals(dim), bars) < 1e-12


@pytest.mark.parametrize("m0", [1e-300, 0.03, 0.07, 0.255, 1])
def test_points_enter_at_twice_their_dtm(m0):
    cloud = np.random.default_rng(0).random((100, 3))
    diagrams = DTMRips(m0, r=1.5)(cloud)
    expected = 2 * PointDTM(cloud, m0, 1.5)(cloud)[diagrams.critical(0)[0][:, 0]]
    np.testing.assert_allclose(diagrams.intervals(0)[:, 0], expected, rtol=1e-13)


def test_one_neighbour_gives_rips():
    cloud = np.random.default_rng(0).integers(6, size=(40, 3))
    ours, rips = DTMRips(1 / 40, 2, essential="max")(cloud), Rips(2, essential="max")(cloud)
    np.testing.assert_array_equal(ours.bars, rips.bars)
    np.testing.assert_array_equal(ours.cells, rips.cells)


@pytest.mark.parametrize(("m0", "r"), [(0.17, 2), (0.2, 1), (1, 3.5)])
def test_gradients(m0, r):
    rng = np.random.default_rng(0)
    batch = [rng.normal(size=(n, d)) for n, d in [(25, 3), (1, 2), (15, 2)]]
    result = check_gradient(DTMRips(m0, 2, r, essential="max"), batch)
    assert result.norms["input"] > 0
    assert not result.kinks


def test_of_two_neighbours_at_one_distance_the_earlier_has_the_gradient():
    diagrams, pullback = DTMRips(2 / 3, r=1).vjp([[0], [1], [-1]])
    weights = np.zeros_like(diagrams.bars)
    weights[diagrams.bars[:, 1] == np.inf, 0] = 1
    assert pullback(weights).input.tolist() == [[-1], [1], [0]]


@pytest.mark.parametrize("exponent", [-900, 900])
def test_a_power_of_two_scales_the_bars(exponent):
    cloud, stage = np.random.default_rng(0).random((30, 2)), DTMRips(0.2, r=40)
    scaled = stage(np.ldexp(cloud, exponent)).bars
    np.testing.assert_array_equal(scaled, np.ldexp(stage(cloud).bars, exponent))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DTMRips(0), "m0"),
        (lambda: DTMRips(0.5, r=0.5), "r must"),
        (lambda: DTMRips(1)([[0], [1e308]]), "overflows"),
        (lambda: DTMRips(0.1)(np.zeros((10**6, 1))), "GiB"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_no_bit_depends_on_the_order_of_the_points():
    cloud, stage = np.random.default_rng(0).normal(size=(40, 3)), DTMRips(0.3)
    np.testing.assert_array_equal(stage(cloud[::-1]).bars, stage(cloud).bars)


def test_only_a_value_that_overflows_is_refused():
    assert DTMRips(0.1)([[0], [1e308]]).intervals(0)[0, 1] == 1e308
    with pytest.raises(ValueError, match="overflows"):
        DTMRips(1)([[0], [1e308]])


def matrix_with_gaps(seed, n=11):
    """No metric: some points are far from all others, and some edges are missing."""
    rng = np.random.default_rng(seed)
    lonely = rng.random(n) ** 3
    upper = np.triu(rng.random((n, n)) ** 3 + np.outer(lonely, lonely) * 9, 1)
    upper[np.triu(rng.random((n, n)) < 0.2 * (seed % 3), 1)] = np.inf
    return upper + upper.T


@pytest.mark.parametrize("essential", ["keep", "max"])
@pytest.mark.parametrize("max_dim", [0, 1, 2])
def test_matrices_equal_the_twin(essential, max_dim):
    for seed in range(9):
        matrix, threshold = matrix_with_gaps(seed), [np.inf, 0.7][seed % 2]
        settings = 0.3 + 0.05 * seed, max_dim, 1 + seed % 3, threshold, essential, "precomputed"
        diagrams = DTMRips(*settings)(matrix)
        for dim, (bars, *cells) in enumerate(literal.dtm_rips(matrix, *settings)):
            np.testing.assert_allclose(diagrams.intervals(dim), bars, rtol=1e-14)
            np.testing.assert_array_equal(diagrams.critical(dim), cells)


def test_the_matrix_of_a_cloud_has_the_bars_of_the_cloud():
    cloud = np.random.default_rng(0).normal(size=(200, 3))
    ours, expected = (
        DTMRips(0.1, metric="precomputed")(squareform(pdist(cloud))),
        DTMRips(0.1)(cloud),
    )
    np.testing.assert_array_equal(ours.bars, expected.bars)
    np.testing.assert_array_equal(ours.cells, expected.cells)


@pytest.mark.parametrize(("m0", "r"), [(0.35, 2), (0.6, 1), (0.8, 3.5)])
def test_gradients_of_matrices(m0, r):
    stage = DTMRips(m0, 2, r, essential="max", metric="precomputed")
    result = check_gradient(stage, [*map(matrix_with_gaps, range(6))])
    assert result.norms["input"] > 0
    assert not result.kinks


def test_a_sparse_matrix_equals_the_dense_one_with_inf():
    stage, matrices = DTMRips(0.5, metric="precomputed"), [matrix_with_gaps(1), matrix_with_gaps(2)]
    stored = [sparse.csr_array(np.where(m < np.inf, m, 0)) for m in matrices]
    (ours, pullback), (expected, dense_pullback) = stage.vjp(stored), stage.vjp(matrices)
    np.testing.assert_array_equal(ours.bars, expected.bars)
    weights = np.random.default_rng(0).normal(size=ours.bars.shape)
    for one, other in zip(pullback(weights).input, dense_pullback(weights).input, strict=True):
        np.testing.assert_allclose(one.toarray(), other, atol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize(
    "settings", [{}, {"max_dim": 0}, {"max_dim": 2, "r": 1}, {"threshold": 4, "essential": "max"}]
)
def test_small_samples_side_by_side_equal_each_alone(metric, settings):
    rng, stage = np.random.default_rng(0), DTMRips(0.3, metric=metric, **settings)
    batch = [rng.integers(5, size=(n, 3)) for n in rng.choice([1, 2, 9, 9, 30, 64, 65], 40)]
    if metric == "precomputed":
        batch = [*map(squareform, map(pdist, batch)), *map(matrix_with_gaps, range(6))]
    together, pullback = stage.vjp(batch)
    gradients = pullback(np.sin(together.bars.clip(max=99))).input
    assert sum(map(np.any, gradients)) > len(batch) / 2
    for ours, gradient, sample in zip(together, gradients, batch, strict=True):
        with route._FEW.forced(0):
            alone, pullback = stage.vjp(sample)
        np.testing.assert_array_equal(ours.bars, alone.bars)
        np.testing.assert_array_equal(ours.cells, alone.cells)
        expected = pullback(np.sin(alone.bars.clip(max=99))).input
        np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-13)
