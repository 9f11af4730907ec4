import math
import tracemalloc

import gudhi.hera
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from persim.landscapes import PersLandscapeExact

from pllay_ref import (
    Cubical,
    Diagrams,
    LimitError,
    Rips,
    literal,
    pairwise_distances,
    set_memory_limit,
    wasserstein,
)
from pllay_ref._core import threads
from pllay_ref.distances import pairwise

from .samples import INF, KINDS, norm_of_corners, random_bars, tiny

METRICS = ["wasserstein", "bottleneck", "landscape"]


def batch(*samples):
    return Diagrams.stack(Diagrams.from_intervals([bars]) for bars in samples)


def between_landscapes(a, b, q):
    return pairwise_distances(batch(a), batch(b), "landscape", q).item()


@pytest.mark.parametrize(("q", "ground"), [(1, INF), (2, 2), (3.5, INF), (INF, INF), (INF, 2)])
def test_each_entry_is_the_distance_of_its_pair(q, ground):
    images = np.random.default_rng(0).random((7, 40, 40))
    images[1, :, 3] = INF  # a second essential bar
    sides = [2, 9, 12, 12, 40, 38, 1]
    d = Cubical(2)(
        [images[i, :side, :side] for i, side in enumerate(sides)] + [images[2, :12, :12]]
    )
    expected = [
        [[wasserstein(x.intervals(k), y.intervals(k), q, ground) for k in (0, 1)] for y in d]
        for x in d
    ]
    assert np.isinf(expected).any()
    metric, q = ("bottleneck", 1) if q == INF else ("wasserstein", q)
    assert_array_equal(pairwise_distances(d, d, metric, q, ground), expected)
    assert_allclose(pairwise_distances(d, None, metric, q, ground), expected, rtol=1e-14)
    part = pairwise_distances(d[:2], d[3:], metric, q, ground, dims=(1, 0))
    assert_array_equal(part, np.array(expected)[:2, 3:, ::-1])


def test_against_hera():
    samples = [random_bars(seed % 15, seed) for seed in range(20)]
    expected = [
        [gudhi.hera.wasserstein_distance(a, b, delta=1e-8) for b in samples] for a in samples
    ]
    assert_allclose(pairwise_distances(batch(*samples))[..., 0], expected, rtol=1e-8)


@pytest.mark.parametrize("metric", METRICS)
def test_the_matrix_does_not_depend_on_how_the_work_is_cut(metric):
    d = Rips()(np.random.default_rng(0).random((9, 20, 2)))
    expected = pairwise_distances(d, metric=metric)
    assert np.isfinite(expected).all()
    assert_array_equal(expected, expected.swapaxes(0, 1))
    assert not expected.diagonal().any()
    for switch in pairwise._PAIRS_AT_ONCE, pairwise._BARS_AT_ONCE, threads._SHORTEST_CHUNK:
        for value in switch.low, switch.high:
            with switch.forced(value):
                assert_array_equal(pairwise_distances(d, metric=metric), expected)


@pytest.mark.parametrize("metric", METRICS)
def test_rows_that_a_step_has_left_unsorted(metric):
    a, b = batch([[0, INF], [1, 5], [2, INF], [3, 4]]), batch([[0, INF], [2, INF], [2, 6]])
    expected = pairwise_distances(a, b, metric)
    assert 0 < expected < INF
    assert_array_equal(pairwise_distances(a.with_bars(a.bars[::-1]), b, metric), expected)


@pytest.mark.parametrize("metric", METRICS)
def test_empty_batches_and_diagrams(metric):
    d = batch([], [])
    assert pairwise_distances(d, metric=metric).tolist() == [[[0], [0]], [[0], [0]]]
    assert pairwise_distances(d[:0], d, metric).shape == (0, 2, 1)
    assert pairwise_distances(d, d[:0], metric).shape == (2, 0, 1)
    assert pairwise_distances(d[:1], metric=metric).tolist() == [[[0]]]


@given(tiny, tiny, st.sampled_from([1, 2, 3]))
def test_landscapes_against_the_twin(a, b, q):
    a, b = np.minimum(a, 12), np.minimum(b, 12)
    expected = literal.landscape_distance(a, b, q)
    assert between_landscapes(a, b, q) == pytest.approx(expected, rel=1e-12, abs=0)


def test_landscapes_against_the_corners_that_persim_finds():
    a, b = random_bars(200, 0), random_bars(180, 1)
    difference = PersLandscapeExact([a], hom_deg=0) - PersLandscapeExact([b], hom_deg=0)
    expected = norm_of_corners(difference.critical_pairs)
    assert between_landscapes(a, b, 2) == pytest.approx(expected, rel=1e-12)
    assert between_landscapes(a, b, INF) == pytest.approx(difference.sup_norm(), rel=1e-12)


def levels(bars, t, count):
    heights = np.minimum(t - bars[:, :1], bars[:, 1:] - t).clip(0)
    return np.sort(np.pad(heights, ((0, count - len(bars)), (0, 0))), axis=0)


@pytest.mark.parametrize("kind", KINDS)
def test_large_landscapes_against_a_grid_that_holds_every_corner(kind):
    pair = KINDS[kind](random_bars(900, 0), random_bars(800, 1))
    a, b = (np.round(x * 400 / np.vstack(pair).max()) for x in pair)
    t = np.arange(0, 400.25, 0.25)  # the difference also changes sign only at these
    apart = np.abs(levels(a, t, 900) - levels(b, t, 900))
    u, v = apart[:, :-1], apart[:, 1:]
    assert between_landscapes(a, b, INF) == apart.max()
    for q in 1, 2, 3:
        expected = (sum(u**i * v ** (q - i) for i in range(q + 1)).sum() / (4 * q + 4)) ** (1 / q)
        assert between_landscapes(a, b, q) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("q", [1, 2, 1.5, 9])
def test_the_norm_of_a_landscape_is_that_of_its_tents(q):
    bars = random_bars(1500, 0)
    expected = (2 * ((np.diff(bars) / 2) ** (q + 1)).sum() / (q + 1)) ** (1 / q)
    assert between_landscapes(bars, [], q) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("q", [1, 2, 300, INF])
@pytest.mark.parametrize("scale", [2.0**-500, 2.0**500])
def test_landscapes_at_extreme_scales(q, scale):
    a, b = random_bars(20, 0), random_bars(20, 1)
    expected = between_landscapes(a, b, q) * scale ** (1 + 1 / q)
    assert between_landscapes(scale * a, scale * b, q) == pytest.approx(expected, rel=1e-13, abs=0)


@given(tiny, tiny, st.sampled_from([1, 2, INF]))
def test_essential_bars_are_ramps(a, b, q):
    near, far = (between_landscapes(np.minimum(a, end), np.minimum(b, end), q) for end in (50, 900))
    expected = near if math.isclose(near, far, rel_tol=1e-12) else INF
    assert between_landscapes(a, b, q) == pytest.approx(expected, rel=1e-12)


def test_one_large_sample_among_many_needs_little_memory():
    d = batch(*[[[0, 1]]] * 300, random_bars(5000, 0))
    pairwise_distances(d[-1:], d[:1], "bottleneck")  # compiles
    tracemalloc.start()
    try:
        with threads._LONGEST_CHUNK.forced(1e9), threads._SHORTEST_CHUNK.forced(1e9):
            pairwise_distances(d[-1:], d[:-1], "bottleneck")
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()


def test_a_matrix_past_the_limit_is_refused():
    d = Diagrams.from_padded(np.zeros((3000, 1, 0, 2)))
    set_memory_limit(2**25)
    try:
        with pytest.raises(LimitError, match="3000 with 3000 samples"):
            pairwise_distances(d)
    finally:
        set_memory_limit(None)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": [np.zeros((1, 2))]}, TypeError, "a must be Diagrams.*from_intervals"),
        ({"b": batch([])[0]}, ValueError, r"b\[None\]"),
        ({"a": batch([])[:, None]}, ValueError, r"a\[:, 0\]"),
        ({"b": Rips()(np.eye(3))[None]}, ValueError, "dimension 1 of a"),
        ({"metric": "sliced"}, ValueError, "metric must be one of"),
        ({"q": 0}, ValueError, "q must lie in"),
        ({"dims": 0}, TypeError, "tuple"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        pairwise_distances(**{"a": batch([]), **arguments})
