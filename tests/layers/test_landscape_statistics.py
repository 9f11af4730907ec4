import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import (
    Diagrams,
    Landscape,
    landscape_distance,
    landscape_mean,
    landscape_norm,
    literal,
)
from pllay_ref.layers.landscape_statistics import landscape_kinks
from tests.layers.samples import finite_bars, generic


def exact(*samples):
    diagrams = Diagrams.stack(Diagrams.from_intervals([bars]) for bars in samples)
    t = landscape_kinks(diagrams, (0,))
    return Landscape(t, 5, (0,))(diagrams), t


@given(finite_bars, finite_bars, st.integers(1, 3))
def test_distance_at_the_kinks_equals_the_literal_twin(a, b, p):
    (first, second), t = exact(a, b)
    expected = literal.landscape_distance(a, b, p)
    assert_allclose(landscape_distance(first, second, t, p), [expected], rtol=1e-10, atol=1e-14)


@given(finite_bars, st.sampled_from([1, 1.5, 2, 7]), st.sampled_from([1, 1e-100, 1e100]))
def test_the_norm_is_that_of_the_tents(bars, p, scale):
    # The levels at each t are the tents in another order.
    bars = np.reshape(bars, (-1, 2))
    heights = np.diff(bars) / 2
    levels, t = exact(scale * bars)
    expected = (2 * heights ** (p + 1) / (p + 1)).sum() ** (1 / p) * scale ** (1 + 1 / p)
    assert_allclose(landscape_norm(levels, t, p), [[expected]], rtol=1e-10)
    assert_allclose(landscape_norm(levels, t, np.inf), [[scale * heights.max(initial=0)]])


def test_the_mean_of_two_tents_and_their_distances_to_it():
    levels, t = exact([(0, 2)], [(2, 4)])
    mean = landscape_mean(levels)
    assert_array_equal(t, [0, 1, 2, 3, 4])
    assert_array_equal(mean[0, 0], [0, 0.5, 0, 0.5, 0])
    assert_allclose(landscape_distance(levels, mean, t, 1), [[1], [1]])


def test_samples_in_any_order_and_nearly_level_pieces():
    assert_allclose(landscape_norm([[[1, 0, 0]]], [1, 2, 0], 1), [1])
    assert_allclose(landscape_norm([[[1, 1 + 2e-13]]], [0, 1], 3), [1 + 1e-13], rtol=1e-15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: landscape_mean(np.ones((2, 3, 4))), "a batch"),
        (lambda: landscape_mean(np.ones((0, 2, 3, 4))), "a batch"),
        (lambda: landscape_mean(generic()), "put a Landscape"),
        (lambda: landscape_norm(np.ones((3, 2)), [0, 1]), "Landscape's output"),
        (lambda: landscape_norm(np.ones((1, 1, 3)), [0, 1]), "3 samples and t has 2"),
        (lambda: landscape_norm(np.ones((1, 1, 1)), [0]), "no range"),
        (lambda: landscape_norm(np.ones((1, 1, 2)), [0, 1], 0.5), "p must"),
        (lambda: landscape_distance(np.ones((1, 1, 2)), np.ones((1, 3, 2)), [0, 1]), "one Land"),
        (lambda: landscape_kinks(generic()), "essential"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
