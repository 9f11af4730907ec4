"""A persistence image is stable for W_1 (Adams et al. 2017), in the sum over its pixels.

The constant is 2 / cap + sqrt(10 / pi) / sigma. Each of its two terms is attained alone.
"""

import numpy as np
from hypothesis import given

from pllay_ref import Diagrams, Grid, PersistenceImage, wasserstein
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import bar_pairs, numbers

GRID = Grid([(-1, 2), (-1, 2)], (25, 25))


def change(image, a, b):
    first, second = (image(Diagrams.from_intervals([bars])) for bars in (a, b))
    return np.abs(first - second).sum()


@non_trivial(0.7)
@given(bar_pairs(), numbers(0.02, 0.5), numbers(0.05, 1))
def test_an_image_is_lipschitz_for_w1(pair, sigma, cap):
    image = PersistenceImage(GRID, sigma, cap, dims=(0,))
    bound = image.lipschitz() * wasserstein(*pair)
    assert_at_most(change(image, *pair), bound, size=10 + image.lipschitz())


def test_a_bar_that_vanishes_attains_the_term_of_the_weight():
    image, bar = PersistenceImage(GRID, 0.05, cap=0.7, dims=(0,)), [(0.3, 0.5)]
    assert_attains(change(image, bar, []), 2 / 0.7 * wasserstein(bar, []), size=1)


def test_a_long_bar_that_shrinks_at_both_ends_nears_the_term_of_the_gaussian():
    # Pixels of a twentieth of sigma hide well under 0.1% of the change.
    image = PersistenceImage(Grid([(-0.6, 0.6), (0.4, 1.6)], (241, 241)), 0.1, 0.5, dims=(0,))
    a, b = [(0, 1)], [(1e-5, 1 - 1e-5)]
    bound = (image.lipschitz() - 2 / 0.5) * wasserstein(a, b)
    assert 0.999 * bound < change(image, a, b) <= bound
