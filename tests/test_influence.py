import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import PLLay, Rips, Sequential, bar_influence, nn


@pytest.mark.parametrize("direction", [None, [1, 0, -2]])
def test_influence_is_the_slope_of_the_score_under_stretching(direction):
    diagrams = Rips()(np.random.default_rng(0).random((2, 15, 2)))
    head = Sequential(PLLay.fit(diagrams, 4, rng=0), nn.Dense(4, 3, rng=0))

    def score(bars):
        y = head(diagrams.with_bars(bars))
        return np.diff(np.sort(y))[:, -1].sum() if direction is None else (y @ direction).sum()

    slopes = np.zeros(len(diagrams.bars))
    for row in np.flatnonzero(np.isfinite(diagrams.bars[:, 1])):
        step = np.zeros_like(diagrams.bars)
        step[row] = np.diff(diagrams.bars[row]) * [-0.5e-7, 0.5e-7]
        slopes[row] = (score(diagrams.bars + step) - score(diagrams.bars - step)) / 2e-7
    assert np.count_nonzero(slopes) > 5
    assert_allclose(bar_influence(head, diagrams, direction), slopes, atol=1e-6)
