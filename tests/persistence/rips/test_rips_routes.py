"""The routes for the plane and for small samples against the general one, and the limits."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from pllay_ref import Rips, set_memory_limit, set_threads
from pllay_ref.persistence.rips import budget, dense
from tests.persistence.clouds import CLOUDS

SKEW = np.array([[1, 0], [0.5, 0.75**0.5]])


def thinned_lattice(rng, n, d=2):
    return rng.integers(int(n**0.5 * rng.uniform(1, 2.5)), size=(n, 2)) * 1.0


def with_holes(rng, n, d=2):
    points = np.indices((int(n**0.5) + 2,) * 2).reshape(2, -1).T * 1.0
    for norm in (1, 2, np.inf):
        distances = np.linalg.norm(points - rng.choice(points), norm, axis=1)
        points = points[distances > rng.uniform(1, 3)]
    return rng.permutation(points)


PLANAR = {kind: CLOUDS[kind] for kind in ["uniform", "lattice", "repeated", "tilted lattice"]} | {
    "thinned lattice": thinned_lattice,
    "thinned triangles": lambda rng, n, d: thinned_lattice(rng, n) @ SKEW,
    "holes": with_holes,
    "holes among triangles": lambda rng, n, d: with_holes(rng, n) @ SKEW,
    "a noisy ring": lambda rng, n, d: CLOUDS["sphere"](rng, n, 2) + rng.normal(0, 0.07, (n, 2)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, 2)),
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


@pytest.mark.parametrize("kind", PLANAR)
def test_the_plane_gives_the_same_bars_and_edges_with_no_matrix(kind, monkeypatch):
    monkeypatch.setattr(dense.Clouds, "_edges", None)
    for seed in range(4):
        cloud = PLANAR[kind](np.random.default_rng(seed), 400, 2)
        near = np.quantile(pdist(cloud), 0.015, method="lower")
        for stage in Rips(), Rips(0), Rips(threshold=near), Rips(essential="max"):
            assert_same(stage(cloud), by_matrix(stage, cloud))


@pytest.mark.parametrize("kind", sorted({*CLOUDS} - {*PLANAR}))
def test_clouds_that_rounding_confuses_give_the_same_bars_and_edges(kind):
    cloud = CLOUDS[kind](np.random.default_rng(0), 300, 2)
    for stage in Rips(essential="max"), Rips(1, np.median(pdist(cloud)), essential="max"):
        assert_same(stage(cloud), by_matrix(stage, cloud))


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
@pytest.mark.parametrize("settings", [{}, {"max_dim": 2}, {"threshold": 2, "essential": "max"}])
def test_small_samples_side_by_side_equal_each_alone(metric, settings, monkeypatch):
    rng, stage = np.random.default_rng(0), Rips(metric=metric, **settings)
    batch = [rng.integers(5, size=(n, 3)) for n in rng.integers(1, dense.FEW + 5, size=80)]
    if metric == "precomputed":
        batch = [squareform(pdist(cloud)) for cloud in batch]
    together = stage(batch)
    monkeypatch.setattr(dense, "FEW", 0)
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
        rooms.setdefault(self.samples[0], set()).add(self.room)
        hold(self, *arguments)

    monkeypatch.setattr(budget.Budget, "hold", watched)
    set_threads(8)
    set_memory_limit(8 * 2**20)
    assert_same(stage(clouds), expected)
    assert min(rooms[0]) < 3 * 2**20 and all(max(own) > 7 * 2**20 for own in rooms.values())
