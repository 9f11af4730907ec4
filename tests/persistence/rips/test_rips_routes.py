"""Each route against the general one and the twin, and the limits."""

import tracemalloc
from contextlib import ExitStack
from itertools import product

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.spatial.distance import pdist, squareform

from pllay_ref import LimitError, Rips, literal, set_memory_limit, set_threads
from pllay_ref.persistence.rips import budget, route
from pllay_ref.persistence.rips.sweep import annotations, run
from tests.persistence.clouds import CLOUDS, with_doubles

SKEW = np.array([[1, 0], [0.5, 0.75**0.5]])


def thinned_lattice(rng, n, d=2):
    return rng.integers(int(n**0.5 * rng.uniform(1, 2.5)), size=(n, 2)) * 1.0


def with_holes(rng, n, d=2):
    points = np.indices((int(n**0.5) + 2,) * 2).reshape(2, -1).T * 1.0
    for norm in (1, 2, np.inf):
        distances = np.linalg.norm(points - rng.choice(points), norm, axis=1)
        points = points[distances > rng.uniform(1, 3)]
    return rng.permutation(points)


def ring_of_pixels(rng, n, d=2):
    angle = np.arange(4 * n) * np.pi / (2 * n)
    return np.unique(np.rint(np.c_[np.cos(angle), np.sin(angle)] * n / 7), axis=0)


def track(rng, n, d=2):
    """Latitudes and longitudes in six decimals, with one bad fix."""
    points = (rng.normal(0, 1e-5, (n, 2)).cumsum(axis=0) + np.array([48.85, 2.35])).round(6)
    points[n // 3] = 0
    return points


def two_tracks(rng, n, d=2):
    return np.r_[track(rng, n // 2), track(rng, n // 2) + np.array([-15, -120])]


def flower(rng, n, d=2):
    angle = 2 * np.pi * rng.random((n, 1))
    return np.c_[np.cos(angle), np.sin(angle)] * (1 + 0.5 * np.sin(rng.integers(2, 6) * angle))


def tenths(rng, n, d=2):
    """Some points differ as `0.3` and `0.1 + 0.2` do."""
    steps = rng.integers(2 * int(n**0.5), size=(n, 2))
    return np.where(rng.random((n, 2)) < 0.5, steps * 0.1, steps / 10)


PLANAR = {kind: CLOUDS[kind] for kind in ["uniform", "lattice", "repeated", "tilted lattice"]} | {
    "thinned lattice": thinned_lattice,
    "thinned triangles": lambda rng, n, d: thinned_lattice(rng, n) @ SKEW,
    "holes": with_holes,
    "holes among triangles": lambda rng, n, d: with_holes(rng, n) @ SKEW,
    "a noisy ring": lambda rng, n, d: CLOUDS["sphere"](rng, n, 2) + rng.normal(0, 0.07, (n, 2)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, 2)),
    "a polygon": CLOUDS["polygon"],
    "a ring of pixels": ring_of_pixels,
    "a flower": flower,
    "a track": track,
    "a line": lambda rng, n, d: rng.integers(n, size=(n, 1)) * 1.0,
    "one place": lambda rng, n, d: np.ones((n, 2)),
}


def assert_same(ours, expected):
    for name in ("bars", "sample", "dim", "cells"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(expected, name))


def by_matrix(stage, cloud):
    matrix = squareform(pdist(cloud))
    return Rips(stage.max_dim, stage.threshold, "precomputed", stage.essential)(matrix)


@pytest.fixture
def limits():
    yield
    set_memory_limit(None)
    set_threads(None)


EVERY = CLOUDS | PLANAR | {"two tracks": two_tracks, "tenths": tenths}
FORCED = {
    "the plane, and the tree for H0": {"_PLANE_FROM": 0, "_TREE_FROM": 0},
    "a growing radius": {"_PLANE_FROM": 0, "_SPARSE_SHARE": 2.0, "_RADIUS_GROWTH": 1.1},
    "neighbours": {"_SEARCH_FROM": 0, "_SPARSE_SHARE": 2.0},
    "the matrix, and rows for H0": {},
}


@pytest.mark.parametrize("kind", PLANAR)
def test_the_plane_gives_the_same_bars_and_edges_with_no_matrix(kind, monkeypatch):
    for seed in range(3):
        cloud = PLANAR[kind](np.random.default_rng(seed), 400, 2)
        near, far = np.quantile(pdist(cloud), [0.015, 0.6], method="lower")
        for stage in Rips(), Rips(threshold=near), Rips(1, far, essential="max"):
            with monkeypatch.context() as patch, route._PLANE_FROM.forced(0):
                patch.setattr(route, "_by_matrix", None)
                patch.setattr(route, "_by_growing_radius", None)
                ours = stage(cloud)
            assert_same(ours, by_matrix(stage, cloud))


@pytest.mark.parametrize("kind", sorted({*EVERY} - {*PLANAR}))
def test_clouds_that_rounding_confuses_give_the_same_bars_and_edges(kind):
    cloud = EVERY[kind](np.random.default_rng(0), 600, 2)
    for max_dim, threshold in (1, np.inf), (1, np.median(pdist(cloud))), (0, np.inf):
        stage = Rips(max_dim, threshold, essential="max")
        with route._TREE_FROM.forced(0):
            assert_same(stage(cloud), by_matrix(stage, cloud))


@pytest.mark.parametrize("forced", FORCED)
def test_each_forced_route_equals_the_twin(forced):
    with ExitStack() as stack:
        for name, value in {"_FEW": 0, **FORCED[forced]}.items():
            stack.enter_context(getattr(route, name).forced(value))
        for seed, kind in enumerate(sorted({*EVERY} - {"holes", "holes among triangles"})):
            cloud = EVERY[kind](np.random.default_rng(seed), 12, 2)
            threshold = np.inf if seed % 3 else np.quantile(pdist(cloud), 0.5, method="lower")
            expected = literal.rips(cloud, 1, threshold, essential="max")
            for max_dim in 0, 1:
                ours = Rips(max_dim, threshold, essential="max")(cloud)
                for dim, (bars, *cells) in enumerate(expected[: max_dim + 1]):
                    np.testing.assert_array_equal(ours.intervals(dim), bars)
                    np.testing.assert_array_equal(ours.critical(dim), cells)


def with_a_double(rng, n):
    return np.r_[[[0.3, 0.5], [0.1 + 0.2, 0.5]], rng.random((n - 2, 2))]


def closed_circle(rng, n):
    """The last point differs from the first by 2e-16."""
    angle = np.linspace(0, 2 * np.pi, n)
    return np.c_[np.cos(angle), np.sin(angle)]


@pytest.mark.parametrize("cloud", [with_a_double, closed_circle])
def test_a_few_doubles_stay_in_the_plane(cloud, monkeypatch):
    points = cloud(np.random.default_rng(0), 400)
    monkeypatch.setattr(route, "_by_growing_radius", None)
    assert_same(Rips()(points), by_matrix(Rips(), points))


def test_doubles_at_the_centre_of_an_arc_add_no_bar():
    """An edge from a double fills a face, by a triangle that reaches out of it."""
    points = [
        [0.9004162682912688, 0.4350293596947519],
        [0.9547961600231418, -0.29726132073490974],
        [-0.22061012701959787, -0.9753620721846821],
        [0.9293495704576794, -0.36920099659958483],
        [0.0, 0.0],
        [-4.2967065794246425e-18, 8.534436532866528e-17],
        [-0.12175155508145741, -0.9925606071345201],
    ]
    for order in np.random.default_rng(0).permuted(np.tile(np.arange(7), (30, 1)), axis=1):
        cloud = np.array(points)[order]
        with route._FEW.forced(0), route._PLANE_FROM.forced(0):
            ours = Rips()(cloud)
        assert_same(ours, Rips()(cloud))


def test_doubles_among_ties_give_the_same_bars_and_edges():
    rng = np.random.default_rng(0)
    clouds = [with_doubles(rng, 6 + turn % 20) for turn in range(1500)]
    # Two pairs of doubles, with a face between them that is too thin to hold a centre.
    sliver = [-0.5000000000000006, 0.5000000000000001, -0.5000000000000004, 0.5]
    clouds.append(np.c_[sliver, -0.8660254037844386 + 2.0**-52 * np.array([0, 0, 1, -1])])
    stage = Rips(metric="euclidean")
    with route._FEW.forced(0), route._PLANE_FROM.forced(0):
        ours = stage(clouds)
    assert_same(ours, stage(clouds))


@pytest.mark.parametrize(
    ("stage", "cloud", "room"),
    [
        (Rips(), track, 3000),
        (Rips(), with_a_double, 3000),
        (Rips(), tenths, 20_000),
        (Rips(1, 0.4, essential="max"), lambda rng, n: rng.random((n, 2)), 3000),
        (Rips(0, essential="max"), lambda rng, n: rng.random((n, 3)), 1000),
    ],
)
def test_ordinary_large_clouds_need_linear_memory(stage, cloud, room, limits):
    points = cloud(np.random.default_rng(0), 20_000)
    set_memory_limit(room * len(points))
    assert len(stage(points).intervals(0)) == len(np.unique(points, axis=0))


def test_a_refusal_names_the_reason_for_leaving_the_plane(limits):
    set_memory_limit(2**25)
    cloud = tenths(np.random.default_rng(0), 5000) / 16
    with pytest.raises(LimitError, match=r"two of its points differ.*round the coordinates"):
        Rips()(np.r_[cloud, [[9, 9]]])
    assert len(Rips()(np.r_[cloud, [[9, 9]]].round(6)).intervals(1))
    with pytest.raises(LimitError, match="too large, too small"):
        Rips()(cloud * 1e300)


def test_lengths_over_a_hundred_orders_of_magnitude_keep_their_bits():
    line = 1.7 ** -np.arange(430.0)[:, None]
    assert_same(Rips()(line), by_matrix(Rips(), line))


def test_a_sweep_that_stops_after_the_last_void_has_died_skips_no_birth(monkeypatch):
    """The edge (0, 1) fills the only void and closes a 3-sphere. The next edge closes a loop."""
    squares = [(k + i, k + (i + 1) % 4) for k in (0, 4, 8, 12) for i in range(4)]
    ends = np.array([*squares, *product(range(4), range(4, 8)), *product((0, 1), range(8, 12))])
    larger = run._larger

    def barely_larger(pool, writes, *others):
        pool = larger(pool, writes, *others)
        room = pool.used["entries"][0] + writes * len(pool.dead)
        return pool._replace(entries=pool.entries[:room])

    monkeypatch.setattr(run, "_larger", barely_larger)
    for seed in range(100):
        lengths = np.random.default_rng(seed).random(len(ends))
        lengths[[0, 12]] = 2, 3
        with annotations._FIRST_SETS.forced(1):
            diagrams = Rips(2, metric="precomputed")(coo_array((lengths, ends.T), shape=(16, 16)))
        assert diagrams.intervals(1)[-1].tolist() == [3, np.inf]


def test_a_loop_that_needs_the_rule_for_ties():
    six = np.array([[1, 0], [1, 2], [1, 3], [2, 0], [3, 1], [3, 2]])
    copies = np.concatenate([six + np.array([10 * k, 0]) for k in range(60)])
    assert Rips()(copies).intervals(1).tolist() == [[2, 5**0.5]] * 60


def test_a_large_cloud_in_the_plane_needs_linear_memory(limits):
    cloud = np.random.default_rng(0).random((20_000, 2))
    set_memory_limit(3000 * len(cloud))
    diagrams = Rips()(cloud)
    set_memory_limit(None)
    enough = diagrams.bars[diagrams.bars < np.inf].max()
    assert_same(diagrams, Rips(threshold=enough)(np.pad(cloud, [(0, 0), (0, 1)])))


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize(
    "settings", [{}, {"max_dim": 0}, {"max_dim": 2}, {"threshold": 2, "essential": "max"}]
)
def test_small_samples_side_by_side_equal_each_alone(metric, settings):
    rng, stage = np.random.default_rng(0), Rips(metric=metric, **settings)
    batch = [rng.integers(5, size=(n, 3)) for n in rng.integers(1, route._FEW.value + 5, size=80)]
    if metric == "precomputed":
        batch = [squareform(pdist(cloud)) for cloud in batch]
    together = stage(batch)
    with route._FEW.forced(0), route._GROUP_ENTRIES.forced(0):
        assert_same(together, stage(batch))


def unit_vectors(*shape):
    cloud = np.random.default_rng(0).normal(size=shape)
    return cloud / np.linalg.norm(cloud, axis=-1, keepdims=True)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_thousands_of_live_loops_take_little_memory(metric, limits):
    random_matrix = squareform(np.random.default_rng(0).random(500 * 499 // 2))
    x = unit_vectors(1000, 128) if metric == "euclidean" else random_matrix
    set_memory_limit(100 * 2**20)
    assert len(Rips(metric=metric)(x).intervals(1)) > 4000


@pytest.mark.parametrize("max_dim", [1, 2])
def test_many_live_loops_agree_with_redzed(max_dim):
    witness = pytest.importorskip("redzed_tda")
    lengths = np.random.default_rng(0).permutation(150 * 149 // 2) + 1.0
    diagrams = Rips(max_dim, metric="precomputed")(squareform(lengths))
    for dim, bars in enumerate(witness.rips(lengths, maxdim=max_dim)):
        assert diagrams.intervals(dim).tolist() == sorted(bars.tolist())


def test_the_memory_limit_holds_for_all_threads_together(limits):
    clouds = unit_vectors(4, 400, 128)
    expected = Rips()(clouds)
    set_threads(4)
    set_memory_limit(limit := 10 * 2**20)
    tracemalloc.start()
    try:
        diagrams = Rips()(clouds)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < limit
    assert_same(diagrams, expected)


def test_a_sample_that_outgrows_its_share_is_done_again_alone(limits, monkeypatch):
    clouds, stage = unit_vectors(3, 300, 64), Rips(threshold=2)
    expected, rooms, hold = stage(clouds), {}, budget.Budget.hold

    def watched(self, *arguments):
        rooms.setdefault(self._sample, set()).add(self._room)
        hold(self, *arguments)

    monkeypatch.setattr(budget.Budget, "hold", watched)
    set_threads(8)
    set_memory_limit(8 * 2**20)
    assert_same(stage(clouds), expected)
    assert min(rooms[0]) < 3 * 2**20 and all(max(own) > 7 * 2**20 for own in rooms.values())
