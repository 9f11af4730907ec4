import math
import tracemalloc

import gudhi
import gudhi.hera
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ripser import ripser
from scipy.optimize import linear_sum_assignment

from pllay_ref import (
    Diagrams,
    LimitError,
    WassersteinLoss,
    bottleneck,
    bottleneck_matching,
    literal,
    set_memory_limit,
    wasserstein,
    wasserstein_matching,
)
from pllay_ref.distances import problems, transport
from pllay_ref.distances.boxes import kd_order
from pllay_ref.distances.pricing import Cost

from .samples import INF, KINDS, by_assignment, grounds, plain_costs, random_bars, tiny


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([[0, 1], [0, 1]], [[0, 1]], 0.5),
        ([[0, 10]], [[5, 5]], 5),
        ([], [[0.99, 1]], 0.005),
        ([[0, INF], [0.1, 0.5]], [[0, 1], [0.1, 0.5]], INF),
        ([], [], 0),
        ([[0, INF], [3, INF]], [[3, INF], [1, INF]], 1),
    ],
    ids=["multiplicity", "diagonal", "empty", "unequal essential", "both empty", "essential"],
)
def test_known_values(a, b, expected):
    for distance in (bottleneck, wasserstein, literal.bottleneck, literal.wasserstein):
        assert distance(a, b) == distance(b, a) == pytest.approx(expected, rel=1e-14, abs=0)
        assert type(distance(a, b)) is float


@given(tiny, tiny, st.sampled_from([1, 2, 1.5, 40, INF]), grounds)
def test_equal_to_the_enumeration(a, b, q, ground):
    assert bottleneck(a, b) == literal.bottleneck(a, b)
    expected = literal.wasserstein(a, b, q, ground)
    assert wasserstein(a, b, q, ground) == pytest.approx(expected, rel=1e-13, abs=0)


@given(tiny, tiny, st.sampled_from([1, 2, INF]))
def test_a_matching_uses_each_bar_once_and_attains_the_distance(a, b, q):
    distance, pairs, costs = (
        bottleneck_matching(a, b) if q == INF else wasserstein_matching(a, b, q)
    )
    for side, bars in enumerate((a, b)):
        assert sorted(row for row in pairs[:, side] if row >= 0) == list(range(len(bars)))
    for (i, j), cost in zip(pairs, costs, strict=True):
        # The enumeration ends with the matching that pairs the most bars.
        assert [cost] == [*literal.matching_costs(a[i : i + 1], b[j : j + 1])][-1]
    assert distance == wasserstein(a, b, q) == pytest.approx(np.linalg.norm([0, *costs], q))


@pytest.mark.parametrize("kind", KINDS)
def test_large_diagrams_against_gudhi(kind):
    a, b = KINDS[kind](random_bars(300, 0), random_bars(270, 1))
    assert bottleneck(a, b) == pytest.approx(gudhi.bottleneck_distance(a, b, 0), rel=1e-12)
    for q, ground in (1, INF), (2, INF), (1, 2):
        # Hera's auction gives an upper bound, within the relative error `delta`.
        upper = gudhi.hera.wasserstein_distance(a[:120], b[:100], q, ground, delta=1e-7)
        assert wasserstein(a[:120], b[:100], q, ground) == pytest.approx(upper, rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("q", "ground"), [(1, INF), (2, INF), (1, 2), (2, 2), (2.5, 2)])
def test_the_dual_proves_the_matching_optimal(kind, q, ground):
    a, b = (x[kd_order(x)] for x in KINDS[kind](random_bars(900, 0), random_bars(800, 1)))
    _, pairs, costs = wasserstein_matching(a, b, q, ground)
    for side, bars in enumerate((a, b)):
        assert sorted(pairs[pairs[:, side] >= 0, side]) == list(range(len(bars)))
    primal, (between, alone_a, alone_b) = (costs**q).sum(), plain_costs(a, b, q, ground)
    ones = np.ones(len(a), int), np.ones(len(b), int)
    tree = transport.solve(Cost(float(q), float(ground), 1.0, 2 * primal), a, ones[0], b, ones[1])
    # Whatever the solver did, these potentials are feasible, so no matching costs less than they.
    v = np.minimum(tree.potential[len(a) : -1], alone_b)
    u = np.minimum((between - v).min(axis=1), alone_a)
    assert math.fsum([*u, *v]) == pytest.approx(primal, rel=1e-10)


@given(
    st.tuples(st.integers(1, 350), st.integers(1, 350)),
    st.integers(0, 2**32),
    st.sampled_from([*KINDS]),
    st.sampled_from([1, 2, 3.5]),
    grounds,
    st.sampled_from([1, 2, 16]),
)
def test_against_a_dense_assignment(sizes, seed, kind, q, ground, decimals):
    a, b = KINDS[kind](random_bars(sizes[0], seed), random_bars(sizes[1], seed + 1))
    a, b = a.round(decimals), b.round(decimals)
    expected = by_assignment(a, b, q, ground)
    assert wasserstein(a, b, q, ground) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("q", [1, 2, 60, 1e4, INF])
def test_on_a_line_the_bars_are_matched_in_order(q):
    a, b = (random_bars(1500, seed) * (0, 1) + (0, 9) for seed in (0, 1))
    apart = np.abs(np.sort(a[:, 1]) - np.sort(b[:, 1]))
    expected = apart.max() * np.linalg.norm(apart / apart.max(), q)
    assert wasserstein(a, b, q) == pytest.approx(expected, rel=1e-12)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 2**32), st.sampled_from([*KINDS]))
def test_long_augmenting_paths_against_gudhi(n, m, seed, kind):
    a, b = KINDS[kind](random_bars(n, seed), random_bars(m, seed + 1))
    assert bottleneck(a, b) == pytest.approx(gudhi.bottleneck_distance(a, b, 0), abs=1e-14)


@given(
    tiny, tiny, st.sampled_from([-900, -300, 300, 1000]), st.sampled_from([1, 2, 500, INF]), grounds
)
def test_extreme_scales(a, b, exponent, q, ground):
    scale = 2.0**exponent
    expected = scale * wasserstein(a, b, q, ground)
    assert wasserstein(scale * a, scale * b, q, ground) == pytest.approx(expected, rel=1e-14, abs=0)


def test_a_bar_longer_than_the_largest_float():
    assert bottleneck([[-1e308, 1e308]], []) == 1e308
    assert wasserstein([[-1e308, 1e308]], [[1e308, 1.5e308]], 2) == pytest.approx(1.0307764e308)


@pytest.mark.parametrize("q", [1, 2, 30])
def test_long_bars_do_not_drown_small_differences(q):
    a, b = random_bars(4, 0) * (1e-20, 0) + (0, 1e9), random_bars(4, 1) * (1e-20, 0) + (0, 1e9)
    apart = 1e20 * (np.sort(a[:, 0]) - np.sort(b[:, 0]))
    assert 1e20 * wasserstein(a, b, q) == pytest.approx(np.linalg.norm(apart, q), rel=1e-12)


def crowded(n, seed, length, spread):
    """Bars whose differences are far below their length."""
    return spread * np.random.default_rng(seed).uniform(-1, 1, (n, 2)) * (1, 2) + (0, length)


@pytest.mark.parametrize(("q", "ground"), [(2, INF), (2, 2), (1, INF), (1, 2), (3.5, INF)])
def test_a_shift_of_crowded_long_bars_costs_no_more_than_the_shift(q, ground):
    a = crowded(1000, 0, 100, 1e-3)
    b = np.add(a, (0, 0.1))
    # By Jensen's inequality, no matching costs less than the shift itself.
    expected = math.fsum((b[:, 1] - a[:, 1]) ** q)
    assert wasserstein(a, b, q, ground) ** q == pytest.approx(expected, rel=1e-14, abs=0)
    pair = Diagrams.from_intervals([a]), Diagrams.from_intervals([b])
    assert WassersteinLoss(q, ground=ground)(pair) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("length", [1e1, 1e4, 1e8])
@pytest.mark.parametrize(("q", "ground"), [(1, INF), (1, 2), (2, INF), (2, 2), (7, 2), (25, INF)])
def test_mixed_scales_against_an_assignment_within_each_crowd(n, length, q, ground):
    """The crowds are so far from each other and from the diagonal that each is matched alone."""
    crowds = [
        [crowded(n, seed + side, length * 10**seed, 10.0 ** -(2 + seed)) for side in (0, 9)]
        for seed in range(3)
    ]
    tables = [plain_costs(a, b, q, ground)[0] for a, b in crowds]
    expected = math.fsum(np.concatenate([c[linear_sum_assignment(c)] for c in tables])) ** (1 / q)
    a, b = np.concatenate(crowds, axis=1)
    assert wasserstein(a, b, q, ground) == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("q", [1e15, 1e17, 1e300])
@pytest.mark.parametrize("ground", [INF, 2])
def test_a_huge_exponent_gives_the_bottleneck_distance(q, ground):
    for seed in range(20):
        a, b = random_bars(9, seed), random_bars(8, seed + 20)
        expected = wasserstein(a, b, INF, ground)
        assert wasserstein(a, b, q, ground) == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize("bars", [1000, 4000])
def test_memory_is_linear_and_within_the_estimate(bars):
    a, b = random_bars(bars, 0), random_bars(bars, 1)
    wasserstein(a[:300], b[:300])  # compiles
    tracemalloc.start()
    try:
        wasserstein(a, b)
        assert tracemalloc.get_traced_memory()[1] < problems.bytes_a_bar(1) * 2 * bars
    finally:
        tracemalloc.stop()


def test_many_equal_bars_take_the_partners_that_save_the_most():
    a = np.sort(np.random.default_rng(0).random((50_000, 2)))
    with_mask, alone, _ = plain_costs(a, [[0, 1]], 2, INF)
    changes = np.sort(with_mask.ravel() - alone - 0.25)[:3000]
    expected = alone.sum() + 3000 * 0.25 + changes[changes < 0].sum()
    for pair in (a, [[0, 1]] * 3000), ([[0, 1]] * 3000, a):
        assert wasserstein(*pair, 2) ** 2 == pytest.approx(expected, rel=1e-12)


def test_sizes_past_the_limit_are_refused_and_bottleneck_needs_little():
    a = random_bars(30_000, 0)
    set_memory_limit(2**25)
    try:
        with pytest.raises(LimitError, match="30000 and 30000 bars"):
            wasserstein(a, a + 1e-9)
        assert bottleneck(a, a + 1e-9) == pytest.approx(1e-9, rel=1e-6)
    finally:
        set_memory_limit(None)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[0, np.nan]], []), ValueError, "row 0 of a"),
        (([], [[0, 1], [2, 1]]), ValueError, "row 1 of b"),
        (([[-INF, 0]], []), ValueError, "birth must be finite"),
        (([0, 1], []), ValueError, r"\(k, 2\)"),
        (([[0, 1j]], []), TypeError, "real numbers"),
        ((Diagrams.from_intervals([[]]), []), TypeError, r"a\.intervals\(dim\)"),
        (([], [], 0.5), ValueError, "q must lie in"),
        (([], [], 1, 1), ValueError, "ground must be"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        wasserstein(*arguments)


def test_the_lists_of_ripser_and_gudhi_get_remedies_that_work():
    points = np.random.default_rng(0).random((20, 2))
    lists, tree = ripser(points)["dgms"], gudhi.RipsComplex(points=points).create_simplex_tree(2)
    for other in lists, [lists[1], lists[1]], [bars.tolist() for bars in lists], [[], lists[1]]:
        with pytest.raises(ValueError, match=r"ripser.*such as a\[0\].*from_intervals"):
            wasserstein(other, other)
    for read in Diagrams.from_intervals, lambda bars: bottleneck([], bars):
        with pytest.raises(ValueError, match=r"GUDHI.*persistence_intervals_in_dimension"):
            read(tree.persistence())
    assert wasserstein(lists[0], tree.persistence_intervals_in_dimension(0)) < 1e-6


@pytest.mark.parametrize("ground", [INF, 2])
@pytest.mark.parametrize("q", [1, 2])
def test_bars_that_are_born_together_are_aligned_at_the_least_cost(q, ground):
    rng = np.random.default_rng(0)
    for turn in range(150):
        a, b = (rng.exponential(size=n) ** (1 + turn % 3) for n in rng.integers(1, 60, 2))
        if turn % 2:  # nearly the same bars, so that few can be left alone
            b = np.append(a[turn % 7 :], b[: 1 + turn % 4] / 9) + 10.0 ** -rng.integers(12)
        a, b = (np.c_[0 * x, x.round(1 if turn % 5 == 0 else 20) + 1e-3] - 0.5 for x in (a, b))
        with problems._FEW_FOR_WASSERSTEIN.forced(0):
            with transport._ALIGNED.forced(2**40):
                ours = wasserstein(a, b, q, ground)
            with transport._ALIGNED.forced(0):
                assert ours == pytest.approx(wasserstein(a, b, q, ground), rel=1e-14, abs=0)
