"""The padded form, against reading one sample's bars at a time."""

import math
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import Diagrams, Sequential
from pllay_ref._nested.padded import padded_vjp, rows_of, unpad

LARGEST = [float(np.finfo(kind).max) for kind in (np.float32, np.float64)]


@pytest.mark.parametrize(
    "odd", [(0, 0), (np.nan, np.nan), (np.inf, np.inf), *((1, d) for d in LARGEST)]
)
@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (3, 2, 3, 25), (0, 2, 4), (2, 2, 0)])
def test_rows_in_any_order_are_read_and_get_their_own_gradients(shape, odd):
    rng = np.random.default_rng(0)
    padded = np.sort(rng.choice([-2, -0.0, 0, 1, 3, np.inf], (*shape, 2)))  # many ties
    padded[rng.random(shape) < 0.2] = odd
    samples = padded.reshape(math.prod(shape[:-2]), *shape[-2:], 2)
    parts = [Diagrams.from_intervals(x[x[:, 0] < x[:, 1]] for x in sample) for sample in samples]
    expected = replace(Diagrams.stack(parts), shape=shape[:-2], max_dim=shape[-2] - 1)
    for given in (padded, np.asfortranarray(padded), padded[..., ::-1].copy()[..., ::-1]):
        read = unpad(Diagrams, given)
        assert (read.shape, read.max_dim) == (expected.shape, expected.max_dim)
        for column in ("bars", "sample", "dim"):
            assert_array_equal(getattr(read, column), getattr(expected, column), strict=True)
        y, pullback = padded_vjp(Sequential(), given, Diagrams)
        assert_array_equal(rows_of(expected, y), expected.bars, strict=True)
        assert np.count_nonzero(y) == np.count_nonzero(expected.bars)
        # With each bar as its own cotangent, the gradient is the input less its filling.
        bars = np.where(padded >= LARGEST[0], np.inf, padded)
        assert_array_equal(pullback(y).input, np.where(bars[..., :1] < bars[..., 1:], bars, 0))


@pytest.mark.parametrize("bar", [(2, 1), (-np.inf, 1), (0, np.nan), (np.nan, 0)])
def test_an_invalid_bar_is_named(bar):
    with pytest.raises(ValueError, match=r"dimension 1, has the bar"):
        unpad(Diagrams, np.array([[[0, 1]], [bar]]))
