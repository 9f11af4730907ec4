"""What a message or a docstring advises gives the right result, and loses nothing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from pllay_ref import (
    Alpha,
    BarStatistics,
    Cubical,
    Diagrams,
    DTMRips,
    Flatten,
    Rips,
    Sequential,
    Silhouette,
    nn,
)

POINTS = np.random.default_rng(0).random((12, 2))
CLOUDS = [POINTS, POINTS[:5], POINTS[:7]]


@pytest.mark.parametrize("stage", [Rips(), DTMRips(0.2), Alpha(), Cubical(2)], ids=repr)
def test_a_ragged_array_of_objects_is_told_to_be_a_list(stage):
    ragged = np.array(CLOUDS, dtype=object)
    with pytest.raises(TypeError, match="samples of different sizes as a list of arrays"):
        stage(ragged)
    assert_array_equal(stage(list(ragged))[1].bars, stage(CLOUDS[1]).bars)


def test_a_masked_image_of_bytes_stays_masked():
    image = np.ma.masked_equal(np.uint8([[1, 0, 2]]), 0)
    with pytest.raises(TypeError, match=r"astype\(float\).filled\(value\), where np.inf"):
        Cubical(2)(image)
    bars = Cubical(2)(image.astype(float).filled(np.inf)).bars
    assert bars.tolist() == [[1, np.inf], [2, np.inf]]


def test_edges_that_are_given_in_one_direction_are_kept():
    stage = Rips(metric="precomputed")
    m = np.where(np.tri(12, k=-1), np.inf, squareform(pdist(POINTS)))
    with pytest.raises(ValueError, match=r"np.minimum\(m, m.T\) if inf"):
        stage(m)
    assert_allclose(stage(np.minimum(m, m.T)).bars, Rips()(POINTS).bars)


def test_a_silhouette_sees_cycles_once_they_are_closed():
    diagrams, stage = Diagrams.from_intervals([[], [(1, np.inf)]]), Silhouette([2], dims=(1,))
    assert stage(diagrams) == 0
    assert stage(Diagrams.from_padded(np.minimum(diagrams.padded(), 3))) == 1


def test_ranks_say_how_to_fit_on_clouds_and_on_statistics():
    with pytest.raises(ValueError, match=r"np.concatenate\(x\)"):
        nn.Ranks.fit(CLOUDS)
    assert nn.Ranks.fit(np.concatenate(CLOUDS))(CLOUDS)[1].shape == (5, 2)
    statistics = BarStatistics()(Rips()(CLOUDS))
    with pytest.raises(ValueError, match="Flatten"):
        nn.Ranks.fit(statistics)
    rows = Flatten(2)(statistics)
    assert np.abs(nn.Ranks.fit(rows)(1e9 * rows)).max() < 1


def test_wild_values_after_standardize_do_not_stop_training():
    x, y = np.random.default_rng(0).normal(size=(400, 4)), np.arange(400) % 2
    x[:, 0] += 6 * y
    x[:50, 0] = -999
    layers = nn.Dense(4, 16, rng=0), nn.ReLU(), nn.Dense(16, 2, rng=0)
    model = Sequential(nn.Standardize.fit(x[:200]), *layers)
    nn.fit(model, x[:200], y[:200])
    assert nn.accuracy(model(x[200:]), y[200:]) > 0.95
