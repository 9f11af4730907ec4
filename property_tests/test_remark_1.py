"""Remark 1: bars below the top k_max levels change nothing, and get no gradient."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Diagrams, Landscape, literal
from property_tests.evidence import count, non_trivial
from property_tests.inputs import BOTH_G, layers, tables
from property_tests.tolerances import MARGIN


@pytest.mark.parametrize("g", BOTH_G)
@non_trivial(0.3)
@given(
    data=st.data(), births=tables(4, 0, 0.3), deaths=tables(4, 0.7, 1), shares=tables(3, 0.1, 0.9)
)
def test_bars_under_the_last_level_are_invisible(g, data, births, deaths, shares):
    layer = data.draw(layers(g))
    t, k_max = layer.landscape.t, layer.landscape.k_max
    signal = np.column_stack([births, deaths])[: data.draw(st.integers(k_max, 4))]
    # A level has slopes of at most 1, so a tent whose apex is under it lies under it everywhere.
    centres = np.array([data.draw(st.sampled_from(t.tolist())) for _ in shares])
    heights = shares * np.maximum(literal.landscape(signal, centres, k_max)[-1] - MARGIN, 0)
    noise = np.column_stack([centres - heights, centres + heights])
    clean = Diagrams.from_intervals([signal] * 2)
    noisy = Diagrams.from_intervals([np.concatenate([signal, noise])] * 2)

    (y, pullback), (noisy_y, noisy_pullback) = layer.vjp(clean), layer.vjp(noisy)
    gradient, noisy_gradient = pullback(np.ones(3)).input, noisy_pullback(np.ones(3)).input
    is_signal = (noisy.bars[:, None] == signal).all(axis=2).any(axis=1)
    np.testing.assert_array_equal(noisy_y, y)
    np.testing.assert_array_equal(noisy_gradient[is_signal], gradient)
    assert not noisy_gradient[~is_signal].any()

    deeper = Landscape(t, len(signal) + 1)
    count(gradient.any() and (deeper(clean) != deeper(noisy)).any())
