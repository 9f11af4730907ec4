import math

import gudhi
import gudhi.hera
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import (
    Diagrams,
    bottleneck,
    bottleneck_matching,
    literal,
    set_memory_limit,
    wasserstein,
    wasserstein_matching,
)

INF = math.inf


def random_bars(n, seed):
    births, lengths = np.random.default_rng(seed).random((2, n))
    return np.column_stack([births, births + lengths])


tied_bars = st.lists(
    st.tuples(st.integers(-3, 3), st.sampled_from([0, 1, 2, 3, 5, 8, INF])), max_size=4
).map(lambda rows: np.array(rows, float).reshape(-1, 2).cumsum(axis=1))
generic_bars = st.builds(random_bars, st.integers(0, 4), st.integers(0, 2**32))
tiny = tied_bars | generic_bars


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


@given(tiny, tiny, st.sampled_from([1, 2, 1.5, 40]))
def test_equal_to_the_enumeration(a, b, q):
    assert bottleneck(a, b) == literal.bottleneck(a, b)
    assert wasserstein(a, b, q) == pytest.approx(literal.wasserstein(a, b, q), rel=1e-13, abs=0)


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


KINDS = {
    "unrelated": lambda a, b: (a, b),
    "near": lambda a, b: (a, a + 1e-3 * np.resize(b, a.shape)[:, :1]),
    "shifted": lambda a, b: (a, a + 0.1),
    "long": lambda a, b: (np.add(a, (0, 5)), np.add(np.resize(b, a.shape), (0, 5))),
    "born at 0": lambda a, b: (a * (0, 1), b * (0, 1)),
    "tied": lambda a, b: (np.round(8 * a), np.round(8 * b)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_large_diagrams_against_gudhi(kind):
    a, b = KINDS[kind](random_bars(300, 0), random_bars(270, 1))
    assert bottleneck(a, b) == pytest.approx(gudhi.bottleneck_distance(a, b, 0), rel=1e-12)
    for q in (1, 2):
        # Hera's auction gives an upper bound, within the relative error `delta`.
        upper = gudhi.hera.wasserstein_distance(a[:120], b[:100], q, INF, delta=1e-7)
        assert wasserstein(a[:120], b[:100], q) == pytest.approx(upper, rel=1e-7)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 2**32), st.sampled_from([*KINDS]))
def test_long_augmenting_paths_against_gudhi(n, m, seed, kind):
    a, b = KINDS[kind](random_bars(n, seed), random_bars(m, seed + 1))
    assert bottleneck(a, b) == pytest.approx(gudhi.bottleneck_distance(a, b, 0), abs=1e-14)


@given(tiny, tiny, st.sampled_from([-900, -300, 300, 1000]), st.sampled_from([1, 2, 500, INF]))
def test_extreme_scales(a, b, exponent, q):
    scale = 2.0**exponent
    expected = scale * wasserstein(a, b, q)
    assert wasserstein(scale * a, scale * b, q) == pytest.approx(expected, rel=1e-14, abs=0)


def test_a_bar_longer_than_the_largest_float():
    assert bottleneck([[-1e308, 1e308]], []) == 1e308
    assert wasserstein([[-1e308, 1e308]], [[1e308, 1.5e308]], 2) == pytest.approx(1.0307764e308)


@pytest.mark.parametrize("q", [1, 2, 30])
def test_long_bars_do_not_drown_small_differences(q):
    a, b = random_bars(4, 0) * (1e-20, 0) + (0, 1e9), random_bars(4, 1) * (1e-20, 0) + (0, 1e9)
    apart = 1e20 * (np.sort(a[:, 0]) - np.sort(b[:, 0]))
    assert 1e20 * wasserstein(a, b, q) == pytest.approx(np.linalg.norm(apart, q), rel=1e-12)


def test_sizes_past_the_limit_are_refused_and_bottleneck_needs_little():
    a = random_bars(30_000, 0)
    set_memory_limit(2**25)
    try:
        with pytest.raises(ValueError, match=r"30000 and 30000 bars.*use bottleneck"):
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
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        wasserstein(*arguments)
