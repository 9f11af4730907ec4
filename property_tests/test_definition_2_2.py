"""Definition 2.2: d_B and W_q are metrics, d_B <= W_q, and W_q tends to d_B."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import bottleneck, literal, wasserstein
from property_tests.evidence import assert_at_most, assert_attains, assert_close, count, non_trivial
from property_tests.inputs import bar_pairs, bars, bars_near, generators, numbers

SIZE = 20  # at most 16 pairs, of bars within 1.2 of each other

metrics = pytest.mark.parametrize(
    "distance",
    [bottleneck, wasserstein, lambda a, b: wasserstein(a, b, 2.5)],
    ids=["d_B", "W_1", "W_2.5"],
)


@non_trivial(0.6)
@given(bars(1, 4), bars(1, 4), numbers(1, 6))
def test_the_distances_are_the_least_over_all_matchings(a, b, q):
    assert_close(bottleneck(a, b), literal.bottleneck(a, b), SIZE)
    assert_close(wasserstein(a, b, q), literal.wasserstein(a, b, q), SIZE)
    count(min(len(a), len(b)) > 1 or bottleneck(a, b) > 0)


@metrics
@non_trivial(0.5)
@given(pair=bar_pairs(), rng=generators)
def test_the_distance_is_symmetric_and_zero_only_between_equals(distance, pair, rng):
    a, b = pair
    assert_close(distance(a, b), distance(b, a), SIZE)
    assert distance(a, rng.permutation(np.concatenate([a, [[0.3, 0.3]]]))) == 0
    equal = sorted(a.tolist()) == sorted(b[b[:, 0] < b[:, 1]].tolist())
    assert (distance(a, b) == 0) == equal
    count(not equal)


@metrics
@non_trivial(0.5)
@given(data=st.data(), pair=bar_pairs())
def test_the_triangle_inequality(distance, data, pair):
    a, b = pair
    c = data.draw(bars_near(b))
    assert_at_most(distance(a, c), distance(a, b) + distance(b, c), SIZE)


@non_trivial(0.5)
@given(bar_pairs(), numbers(1, 8))
def test_bottleneck_is_at_most_wasserstein(pair, q):
    assert_at_most(bottleneck(*pair), wasserstein(*pair, q), SIZE)


@non_trivial(0.5)
@given(bar_pairs())
def test_wasserstein_falls_to_bottleneck(pair):
    # The bottleneck matching has at most n pairs, so W_q <= n^(1/q) d_B.
    q = np.array([1, 2, 10, 1e3, 1e6, 1e15, math.inf])
    distances = np.array([wasserstein(*pair, each) for each in q])
    n = sum(map(len, pair))
    assert_at_most(distances[:-2], n ** (1 / q[:-2]) * bottleneck(*pair), SIZE)
    assert_close(distances, np.minimum.accumulate(distances), SIZE)
    assert_close(distances[-2:], [bottleneck(*pair)] * 2, SIZE)


def test_one_pair_attains_the_lower_bound_and_equal_pairs_the_upper():
    assert_attains(bottleneck([[0, 4]], [[1, 4.5]]), wasserstein([[0, 4]], [[1, 4.5]], 3), SIZE)
    equal = [[0, 2], [1, 3], [5, 7]]
    assert_attains(wasserstein(equal, [], 3), 3 ** (1 / 3) * bottleneck(equal, []), SIZE)
