"""Rips against its literal twin and known values; batches, gradients and bad input."""

import _thread
import signal
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist, squareform

from pllay_ref import (
    DTMRips,
    LimitError,
    Rips,
    check_gradient,
    literal,
    set_memory_limit,
    set_threads,
)
from pllay_ref.persistence.rips import budget, route
from pllay_ref.persistence.rips.sweep import run

inf = np.inf
RECTANGLE = np.array([[0, 0], [2, 0], [0, 1], [2, 1]])
options = st.fixed_dictionaries(
    {
        "max_dim": st.integers(0, 4),
        "threshold": st.sampled_from([inf, inf, 0, 1, 2, 3]),
        "essential": st.sampled_from(["keep", "drop", "max"]),
    }
)
lattice_clouds = arrays(
    float,
    st.tuples(st.integers(1, 9), st.integers(1, 4)),
    elements=st.integers(-1, 2),
    fill=st.nothing(),
)


@st.composite
def tied_matrices(draw):
    """Short edges but between antipodes, which makes a sphere, and then some edges redrawn."""
    n = draw(st.integers(1, 9))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    pole = rng.permutation(n) // 2
    matrix = rng.integers(1, 3, (n, n)) + 2.0 * (pole[:, None] == pole)
    redrawn = rng.random((n, n)) < draw(st.sampled_from([0, 0.2, 1]))
    matrix = np.triu(np.where(redrawn, rng.choice([0, 1, 2, 3, 4, inf], (n, n)), matrix), 1)
    return matrix + matrix.T


def assert_same(diagrams, expected):
    for dim, (intervals, births, deaths) in enumerate(expected):
        np.testing.assert_array_equal(diagrams.intervals(dim), intervals)
        np.testing.assert_array_equal(diagrams.critical(dim), (births, deaths))


def by_dim(diagrams):
    return [(diagrams.intervals(k), *diagrams.critical(k)) for k in range(diagrams.max_dim + 1)]


def gradient(stage, x):
    diagrams, pullback = stage.vjp(x)
    return pullback(np.arange(1.0, diagrams.bars.size + 1).reshape(-1, 2)).input


@given(lattice_clouds, options)
def test_clouds_equal_the_literal_twin(cloud, settings):
    strided = np.asfortranarray(cloud[::-1].repeat(2, axis=1))[::-1, ::2]
    assert_same(Rips(metric="euclidean", **settings)(strided), literal.rips(cloud, **settings))


@given(tied_matrices(), options)
def test_matrices_equal_the_literal_twin(matrix, settings):
    settings = settings | {"metric": "precomputed"}
    assert_same(Rips(**settings)(matrix.T), literal.rips(matrix, **settings))


@pytest.mark.parametrize(
    ("x", "settings", "h0", "h1"),
    [
        (RECTANGLE, {"threshold": 0.9}, [[0, inf]] * 4, []),
        (RECTANGLE, {"threshold": 1}, [[0, 1], [0, 1], [0, inf], [0, inf]], []),
        (RECTANGLE, {"threshold": 0.9, "essential": "max"}, [], []),
        (RECTANGLE, {"threshold": 2.1, "essential": "max"}, [[0, 1]] * 2 + [[0, 2]] * 2, []),
        (RECTANGLE, {"essential": "drop"}, [[0, 1], [0, 1], [0, 2]], [[2, 5**0.5]]),
        ([[0, 0], [0.1, 0]], {}, [[0, 0.1], [0, inf]], []),
        ([[0, 0], [0, 0], [3, 4]], {}, [[0, 5], [0, inf]], []),
        ([[512695000000.0], [512695000109.0]], {}, [[0, 109], [0, inf]], []),
        ([[0], [1e-200], [1e200]], {}, [[0, 1e-200], [0, 1e200], [0, inf]], []),
        ([[0], [5e-324], [1.7e308]], {}, [[0, 5e-324], [0, 1.7e308], [0, inf]], []),
        ([[-1e308], [1e308]], {"threshold": 1}, [[0, inf]] * 2, []),
        ([[-0.0, -0.0], [-0.0, 0]], {"metric": "precomputed", "threshold": -0.0}, [[0, inf]], []),
        (
            [[0, inf, 1, 1.5], [inf, 0, 1.5, 1], [1, 1.5, 0, inf], [1.5, 1, inf, 0]],
            {"metric": "precomputed"},
            [[0, 1], [0, 1], [0, 1.5], [0, inf]],
            [[1.5, inf]],
        ),
    ],
)
def test_known_values(x, settings, h0, h1):
    diagrams = Rips(**settings)(x)
    assert [diagrams.intervals(dim).tolist() for dim in (0, 1)] == [h0, h1]


def test_a_huge_max_dim_is_ordinary_on_a_small_cloud():
    cross_polytope = np.r_[np.eye(7), -np.eye(7)]
    diagrams = Rips(max_dim=10**30)(cross_polytope)
    assert diagrams.dim.tolist() == [0] * 14 + [6]
    assert diagrams.intervals(6).tolist() == [[2**0.5, 2]]


@pytest.mark.parametrize("exponent", [-1000, -665, -500, 510, 665, 1000])
@pytest.mark.parametrize(("points", "threshold"), [(30, inf), (60, inf), (600, 0.08)])
def test_a_power_of_two_scales_the_bars_and_nothing_else(exponent, points, threshold):
    cloud, scale = np.random.default_rng(0).random((points, 2)), 2.0**exponent
    plain, scaled = Rips(threshold=threshold), Rips(threshold=threshold * scale)
    expected = [(bars * scale, *cells) for bars, *cells in by_dim(plain(cloud))]
    assert_same(scaled(cloud * scale), expected)
    np.testing.assert_allclose(gradient(scaled, cloud * scale), gradient(plain, cloud), atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_a_ragged_batch_on_two_threads_equals_its_samples(metric):
    rng, stage = np.random.default_rng(0), Rips(metric=metric)
    batch = [rng.random((n, 1 + n % 3)) for n in (200, 1, 7, 2, 151, 80)]
    if metric == "precomputed":
        batch = [squareform(pdist(cloud)) for cloud in batch]
    set_threads(2)
    try:
        diagrams, pullback = stage.vjp(batch)
    finally:
        set_threads(None)
    weights = rng.normal(size=diagrams.bars.shape)
    for i, (x, pulled) in enumerate(zip(batch, pullback(weights).input, strict=True)):
        alone, pullback_alone = stage.vjp(x)
        assert_same(diagrams[i], by_dim(alone))
        np.testing.assert_array_equal(pulled, pullback_alone(weights[diagrams.sample == i]).input)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("x", [[], np.zeros((0, 3, 3)), np.zeros((2, 0, 3, 3))])
def test_an_empty_batch(metric, x):
    stage = Rips(metric=metric)
    assert stage(x).shape == (np.shape(x)[:-2] or (0,))
    assert np.shape(gradient(stage, x)) == np.shape(x)


@pytest.mark.parametrize(
    "settings", [{}, {"max_dim": 2}, {"essential": "max"}, {"threshold": 1.2, "essential": "max"}]
)
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_gradients(settings, metric):
    x = np.random.default_rng(0).normal(size=(2, 20, 3))
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    if metric == "precomputed":
        x = np.array([squareform(pdist(cloud)) for cloud in x])
        x[:, 0, 1] = x[:, 1, 0] = inf
    result = check_gradient(Rips(metric=metric, **settings), x)
    assert result.norms["input"] > 0
    assert not result.kinks


def test_a_distance_of_zero_has_no_gradient():
    assert gradient(Rips(), [[0, 0], [0, 0], [3, 4]]) == pytest.approx(
        np.array([[-1.2, -1.6], [0, 0], [1.2, 1.6]])
    )


def test_two_entries_share_an_edge():
    stage = Rips(metric="precomputed")
    assert gradient(stage, [[0, 3], [3, 0]]).tolist() == [[0, 1], [1, 0]]
    matrix = [[0, 0, 1], [0, 0, inf], [1, inf, 0]]
    step = stage.tangent(matrix, np.arange(9.0).reshape(3, 3))
    assert step.tolist() == [[0, 0, 4], [0, 0, 0], [4, 0, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_asymmetry_from_rounding_is_averaged(dtype):
    matrix = squareform(pdist(np.r_[RECTANGLE, [[0, 0]]])).astype(dtype)
    exact = Rips(metric="precomputed")(matrix)
    matrix += np.triu(matrix, 1) * np.finfo(dtype).eps
    matrix[0, 4] = 1e-16
    one, other = (Rips(metric="precomputed")(m) for m in (matrix, matrix.T))
    assert_same(one, by_dim(other))
    np.testing.assert_allclose(one.bars[1:], exact.bars, rtol=np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("metric", "bad", "message"),
    [
        ("euclidean", [[0, np.nan]], r"points: sample 1 holds nan at \[0, 1\]"),
        ("euclidean", [[0, inf]], "points: sample 1 holds inf"),
        ("euclidean", np.zeros((0, 2)), "points: sample 1 .* empty cloud"),
        ("euclidean", [1, 2], "needs 2 axes"),
        ("euclidean", [[1j]], "real numbers"),
        ("euclidean", [[-1e308], [1e308]], "sample 1 .* overflows"),
        ("precomputed", np.zeros((3, 2)), "matrices: sample 1 .* square"),
        ("precomputed", np.zeros((0, 0)), "sample 1 .* empty"),
        ("precomputed", [[0, np.nan], [np.nan, 0]], "sample 1 holds nan"),
        ("precomputed", [[0, -1], [-1, 0]], "sample 1 .* negative"),
        ("precomputed", [[0, 1], [-1, 0]], r"sample 1 holds -1.0 at \[1, 0\].* negative"),
        ("precomputed", [[0, 1], [1, 0.05]], r"sample 1 holds 0.05 at \[1, 1\].* diagonal"),
        ("precomputed", [[0.01, 1], [1, 0.01]], "diagonal"),
        ("precomputed", [[0, 1], [1, inf]], "diagonal"),
        ("precomputed", [[1, 1e6], [1e6, 1]], "diagonal.* similarities"),
        ("precomputed", [[0, 1], [1.001, 0]], "sample 1 .* symmetric"),
        ("precomputed", [[0, 1, 1e9], [2, 0, 1e9], [1e9, 1e9, 0]], "symmetric"),
        ("precomputed", [1, 2, 3], "squareform"),
        ("precomputed", [[0, 1e-200], [2e-200, 0]], "symmetric"),
        ("precomputed", [[0, inf], [1, 0]], "symmetric"),
        ("precomputed", [[0, 1], [0, 0]], "symmetric"),
    ],
)
def test_bad_input(metric, bad, message):
    batch = [np.zeros((2, 2)), np.array(bad)]
    with pytest.raises((ValueError, TypeError), match=message):
        Rips(metric=metric)(batch)
    np.testing.assert_array_equal(batch[1], bad)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_dim", -1),
        ("max_dim", 1.5),
        ("threshold", -1),
        ("threshold", np.nan),
        ("metric", "cosine"),
        ("essential", "inf"),
    ],
)
def test_bad_settings(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        Rips(**{name: value})


@pytest.fixture
def memory_limit():
    yield set_memory_limit
    set_memory_limit(None)


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((200_000, 3), {}, "GiB"),
        ((20_000, 3), {"threshold": 0.5}, "GiB"),
        ((10_000, 3), {"max_dim": 2}, "steps"),
        ((400, 64), {"max_dim": 20}, "steps"),
        ((500_000, 20), {"max_dim": 0}, "steps"),
    ],
)
def test_hopeless_work_is_refused(memory_limit, shape, settings, message):
    memory_limit(2**30)
    with pytest.raises(LimitError, match=f"{message}.*lower threshold or max_dim"):
        Rips(**settings)(np.random.default_rng(0).random(shape))


def test_a_refusal_of_dtm_rips_advises_a_threshold_only_if_one_helps(memory_limit):
    memory_limit(2**26)
    points = np.random.default_rng(0).random((4000, 3))
    with pytest.raises(LimitError, match="GiB: use fewer points"):
        DTMRips(0.01)(points)
    with pytest.raises(LimitError, match="lower threshold"):
        DTMRips(0.01, max_dim=2)(points[:1500])
    assert len(DTMRips(0.01, max_dim=2, threshold=0.3)(points[:1500]).bars)


def test_high_dimensions_are_not_refused_where_they_are_quick():
    cloud = np.random.default_rng(0).normal(size=(100, 8))
    assert_same(Rips(max_dim=20)(cloud), by_dim(Rips(max_dim=4)(cloud)))


def test_a_sweep_stops_at_the_limit_of_steps(monkeypatch):
    for module in (budget, run):
        monkeypatch.setattr(module, "MOST_STEPS", 1000)
    with pytest.raises(LimitError, match="steps"):
        Rips(max_dim=9)(np.r_[np.eye(10), -np.eye(10)])


def test_a_sweep_stops_at_the_memory_limit(memory_limit):
    angle = np.arange(24) * np.pi / 12
    polygon = np.c_[np.cos(angle), np.sin(angle)]
    memory_limit(100_000)
    assert Rips(max_dim=1)(polygon).dim.max() == 1
    with pytest.raises(LimitError, match="memory"):
        Rips(max_dim=5)(polygon)


def test_a_thresholded_cloud_needs_no_table_of_all_pairs(memory_limit):
    side = 200
    memory_limit(side**4 // 64)  # an eighth of a bit for each pair
    diagrams = Rips(threshold=1)(np.indices((side, side, 1)).reshape(3, -1).T)
    assert diagrams.intervals(1).tolist() == [[1, inf]] * (side - 1) ** 2


@pytest.mark.parametrize("max_dim", [1, 2])
def test_ctrl_c_in_any_kernel_is_a_keyboard_interrupt(max_dim):
    stage, cloud = Rips(max_dim), np.random.default_rng(0).random((300, 3))
    stage(cloud)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for delay in np.linspace(0, 0.01, 40):
            with pytest.raises(KeyboardInterrupt):
                _thread.start_new_thread(interrupt_after, (delay,))
                for _ in range(2000):
                    stage(cloud)
    finally:
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize(
    ("stage", "shape"),
    [
        (Rips(2), (1200, 3)),
        (Rips(), (2500, 100)),
        (Rips(0), (60_000, 20)),
        (DTMRips(0.1), (2500, 9)),
    ],
)
def test_ctrl_c_abandons_a_long_sample(stage, shape, monkeypatch):
    cloud = np.random.default_rng(0).normal(size=shape)
    cloud /= np.linalg.norm(cloud, axis=1, keepdims=True)
    stage(cloud[:100])
    workers, finished, find_pairs = [], [], route.find_pairs

    def watched(job):
        workers.append(threading.current_thread())
        _thread.interrupt_main()
        finished.append(find_pairs(job))

    monkeypatch.setattr(route, "find_pairs", watched)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            stage(cloud)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert workers[0] is not threading.main_thread()
    workers[0].join()
    assert not finished


def interrupt_after(delay):
    time.sleep(delay)
    _thread.interrupt_main()
