import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pllay_ref import Alpha, bottleneck, check_gradient, set_memory_limit
from pllay_ref.literal.alpha import alpha
from pllay_ref.persistence.alpha.delaunay import normalised
from pllay_ref.persistence.alpha.plane import plane_pairs
from pllay_ref.persistence.alpha.stage import _delaunay_complex, _listed_pairs
from tests.persistence.clouds import CLOUDS
from tests.persistence.complexes import POLICIES, assert_same

SQUARE = np.array([[0.0, 0], [2, 0], [2, 2], [0, 2]])


def assert_close(ours, theirs):
    """Bars agree to a relative 1e-14, so a small bar is held to its own size, not the cloud's."""
    logs = [np.log(np.maximum(bars, 1e-300)) for bars in (ours, theirs)]
    rounding = np.spacing(max(np.abs(a[np.isfinite(a) & (a > -690)]).max(initial=0) for a in logs))
    assert bottleneck(*logs) <= 1e-14 + rounding


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_degenerate_clouds_have_the_bars_of_the_cech_filtration(kind, d):
    rng = np.random.default_rng(d)
    for n in (1, 2, 4, 7):
        points = CLOUDS[kind](rng, n, d)
        diagrams = Alpha(2, "max")(points)
        for dim, twin in enumerate(alpha(points, 2, "max")):
            assert_close(diagrams.intervals(dim), twin.intervals)


@settings(max_examples=settings().max_examples // 2)
@given(st.integers(0, 2**32), st.integers(1, 7), st.integers(1, 3), st.integers(0, 3), POLICIES)
def test_in_general_position_the_cells_are_those_of_the_twin(seed, n, d, max_dim, essential):
    points = np.random.default_rng(seed).normal(size=(n, d))
    diagrams = Alpha(max_dim, essential)(points)
    for dim, (intervals, births, deaths) in enumerate(alpha(points, max_dim, essential)):
        np.testing.assert_allclose(diagrams.intervals(dim), intervals, rtol=1e-14)
        np.testing.assert_array_equal(diagrams.critical(dim)[0], births)
        np.testing.assert_array_equal(diagrams.critical(dim)[1], deaths)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_it_equals_gudhi_in_exact_arithmetic(kind, d):
    gudhi = pytest.importorskip("gudhi")
    points = CLOUDS[kind](np.random.default_rng(0), 40, d)
    tree = gudhi.AlphaComplex(points=points, precision="exact").create_simplex_tree()
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    diagrams = Alpha(max_dim=2)(points)
    for dim in range(3):
        squares = tree.persistence_intervals_in_dimension(dim).reshape(-1, 2)
        assert_close(diagrams.intervals(dim), np.sqrt(squares))


@pytest.mark.parametrize(
    ("shape", "counts"), [((9,), [9, 0, 0]), ((7, 5), [35, 24, 0]), ((4, 3, 3), [36, 40, 12])]
)
def test_a_lattice_has_one_bar_for_each_hole_and_no_others(shape, counts):
    diagrams = Alpha(2, "drop")(2 * np.argwhere(np.ones(shape)))
    for dim, count in enumerate(counts):
        bar = [dim**0.5, (dim + 1) ** 0.5]
        np.testing.assert_allclose(diagrams.intervals(dim), np.tile(bar, (count - (dim == 0), 1)))


@pytest.mark.parametrize("kind", CLOUDS)
def test_the_plane_has_the_pairs_of_the_listed_complex(kind):
    for n in (1, 2, 3, 60):
        points = normalised(CLOUDS[kind](np.random.default_rng(n), n, 2))[0]
        for max_dim in (0, 1):
            found = plane_pairs(points, max_dim)
            lasting = found[1][:, 0] < found[1][:, 1]
            for ours, listed in zip(found, _listed_pairs(points, max_dim), strict=True):
                np.testing.assert_array_equal(ours[lasting], listed)


def test_ties_go_to_the_first_copy_and_the_first_edges():
    diagrams = Alpha()(SQUARE[[0, 0, 1, 2, 1, 3]])
    births, deaths = diagrams.critical(0)
    assert births.tolist() == [[2], [3], [5], [0]]
    assert deaths.tolist() == [[0, 2], [2, 3], [0, 5], [-1, -1]]
    assert diagrams.critical(1)[0].tolist() == [[3, 5]]


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_on_a_lattice_the_cells_of_h0_are_those_of_the_twin(seed, d):
    points = CLOUDS["lattice"](np.random.default_rng(seed), 8, d)
    assert_same(Alpha(0)(points), alpha(points, 0))


@pytest.mark.parametrize("d", [2, 3])
def test_the_order_of_cospherical_points_does_not_choose_their_triangulation(d):
    points = normalised(np.argwhere(np.ones((4,) * d)))[0]
    order = np.random.default_rng(0).permutation(len(points))
    plain, shuffled = (_delaunay_complex(x).simplices[d] for x in (points, points[order]))
    assert plain.tolist() == sorted(np.sort(order[shuffled]).tolist())


@pytest.mark.parametrize("power", [-1000, -500, 500, 1000])
@pytest.mark.parametrize("d", [2, 3])
def test_scaling_by_a_power_of_two_is_exact(d, power):
    points = np.random.default_rng(0).normal(size=(30, d))
    (plain, back), (scaled, pullback) = (Alpha(2, "max").vjp(points * s) for s in (1, 2.0**power))
    np.testing.assert_array_equal(scaled.bars, plain.bars * 2.0**power)
    ones = np.ones_like(plain.bars)
    np.testing.assert_array_equal(pullback(ones).input, back(ones).input)


def test_the_ends_of_the_range_of_floats():
    assert Alpha(0, "drop")([[-1.7e308], [1.7e308]]).bars.tolist() == [[0, 1.7e308]]
    assert Alpha(0, "drop")([[1e300, 0], [1e300, 1e-323]]).bars.tolist() == [[0, 5e-324]]
    with pytest.raises(ValueError, match="beyond the range of float64"):
        Alpha()([[-1.7e308] * 3, [1.7e308] * 3])


@pytest.mark.parametrize("essential", ["keep", "drop", "max"])
@pytest.mark.parametrize("d", [1, 2, 3])
def test_gradients(d, essential):
    points = np.random.default_rng(0).normal(size=(2, 25, d))
    stage = Alpha(2, essential)
    assert set(stage(points).dim) == set(range(d))
    check = check_gradient(stage, points)
    assert check.norms["input"] > 0
    assert not check.kinks


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_at_a_kink_the_gradient_is_that_of_a_radius(kind, d):
    """A radius ignores translation, grows as the cloud does, and moves no faster than a point."""
    points = CLOUDS[kind](np.random.default_rng(0), 15, d)
    diagrams, pullback = Alpha(2, "max").vjp(points)
    for index in itertools.product(range(len(diagrams.bars)), range(2)):
        dy = np.zeros_like(diagrams.bars)
        dy[index] = 1
        gradient, radius = pullback(dy).input, diagrams.bars[index]
        np.testing.assert_allclose(gradient.sum(axis=0), 0, atol=1e-14)
        np.testing.assert_allclose(np.linalg.norm(gradient, axis=1).sum(), radius > 0)
        moved = points - points[diagrams.cells[index][0]]
        np.testing.assert_allclose((gradient * moved).sum(), radius)


def test_a_ragged_batch_is_its_samples():
    rng = np.random.default_rng(0)
    clouds = [rng.random(shape) for shape in [(9, 2), (1, 2), (20, 3), (4, 1)]]
    diagrams, pullback = Alpha().vjp(clouds)
    kept = [cloud.copy() for cloud in clouds]
    clouds[0][:] = 0
    for i, gradient in enumerate(pullback(np.ones_like(diagrams.bars)).input):
        alone, back = Alpha().vjp(kept[i])
        np.testing.assert_array_equal(diagrams[i].bars, alone.bars)
        np.testing.assert_array_equal(gradient, back(np.ones_like(alone.bars)).input)


def test_an_empty_batch():
    diagrams, pullback = Alpha().vjp(np.empty((0, 5, 2)))
    assert diagrams.shape == (0,)
    assert pullback(diagrams.bars).input.shape == (0, 5, 2)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.zeros((5, 4)), "1, 2 or 3 coordinates; use Rips"),
        (np.zeros((0, 2)), "an empty cloud"),
        (np.r_[SQUARE, [[1.7e308, 0]]], "remove the far outliers"),
        (np.zeros(5), "needs 2 axes"),
        ([SQUARE, np.array([[0, np.inf]])], "sample 1 holds inf"),
    ],
)
def test_bad_clouds_are_refused(points, message):
    with pytest.raises(ValueError, match=message):
        Alpha()(points)


def test_a_triangulation_is_refused_when_it_outgrows_the_memory():
    along = np.linspace(-1, 1, 200)[:, None]
    skew_lines = np.r_[along * [1, 0, 0], along * [0, 1, 0] + [0, 0, 1]]  # 199² tetrahedra
    set_memory_limit(10**7)
    try:
        assert len(Alpha(0)(np.random.default_rng(0).random((400, 3))).bars) == 400
        with pytest.raises(ValueError, match="triangulating 400 points needs about"):
            Alpha()(skew_lines)
    finally:
        set_memory_limit(None)
    assert len(Alpha(0)(skew_lines).bars) == 400
