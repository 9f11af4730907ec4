import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from pllay_ref import check_gradient, nn

random = np.random.default_rng(0)


def test_any_distribution_and_unit_gives_its_ranks():
    x = random.normal(size=(2000, 1))
    x = np.hstack([1e-200 * x, np.exp(x), np.where(x > 0.7, 1e9, 1) * x])
    assert_allclose(nn.Ranks.fit(x)(x), rankdata(x, axis=0) / 2000 - 0.5, atol=1 / 31)


def test_a_shared_value_gets_the_middle_of_its_ranks():
    ranks = nn.Ranks.fit(np.linspace(-1, 1, 2001).clip(0)[:, None])
    assert_allclose(ranks([[0], [0.5]]), [[-0.25], [0.25]], atol=1 / 62)


def test_values_far_outside_are_bounded_and_training_samples_lie_on_no_kink():
    x = random.random((21, 3))
    ranks = nn.Ranks.fit(x)
    assert_allclose(ranks([[-1e300] * 3, [1e300] * 3]).T, [[-0.5 - 1 / 31, 0.5 + 1 / 31]] * 3)
    check_gradient(ranks, x)


def test_rounding_and_what_lies_below_the_resolution_are_not_blown_up():
    x = [0.3, 0] + random.random((50, 2)) * [1e-15, 1e-7]
    assert not nn.Ranks.fit(x, resolution=1e-6)(x).any()
    assert nn.Ranks.fit(x)(x).any(axis=0).tolist() == [False, True]


@pytest.mark.parametrize(("knots", "levels"), [([[1], [0]], [[0], [1]]), ([[1], [1]], [[0], [1]])])
def test_knots_that_make_no_continuous_map_are_refused(knots, levels):
    with pytest.raises(ValueError, match="must ascend"):
        nn.Ranks(knots, levels)


def test_gaussians_keep_their_digits_far_from_the_origin():
    centres, x = random.integers(8, size=(2, 5, 3)) / 8
    assert_allclose(nn.Gaussians(centres + 1e6)(x + 1e6), nn.Gaussians(centres)(x), rtol=1e-8)
