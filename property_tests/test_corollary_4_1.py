"""The inequality on which Corollary 4.1 rests: W_q^q >= d_B^q + (2t)^q (n_t - 1).

Here n_t >= 1 counts the pairs that cost more than 2t in an optimal W_q matching. One of them
costs at least d_B, and the others more than 2t each.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import bottleneck, wasserstein, wasserstein_matching
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import bars, bars_near, numbers


def sides(a, b, q, t):
    n_t = (wasserstein_matching(a, b, q).costs > 2 * t).sum()
    assert n_t >= 2, "with one pair this is only d_B <= W_q"
    return (bottleneck(a, b) ** q + (2 * t) ** q * (n_t - 1)) ** (1 / q), wasserstein(a, b, q)


@non_trivial(0.8)
@given(st.data(), bars(min_size=2), numbers(1, 4), numbers(0.001, 0.9))
def test_many_differences_put_wasserstein_above_bottleneck(data, a, q, below):
    # Two bars more than `a` has: at least two pairs have a positive cost.
    b = np.concatenate([data.draw(bars_near(a)), data.draw(bars(min_size=3))])
    costs = np.sort(wasserstein_matching(a, b, q).costs)
    t = (1 - below) * data.draw(st.sampled_from(costs[costs > 0][:-1].tolist())) / 2
    assert_at_most(*sides(a, b, q, t), size=len(costs))


@pytest.mark.parametrize("q", [1, 2, 3.5])
def test_equal_shifts_attain_it(q):
    a = np.array([[0, 4], [10, 14], [20, 24], [30, 34]])
    assert_attains(*sides(a, a + 0.5, q, t=np.nextafter(0.25, 0)), size=34)
