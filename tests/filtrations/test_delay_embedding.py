import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import DelayEmbedding, Rips, Sequential, check_gradient
from pllay_ref._core.description import construct

SERIES = np.random.default_rng(0).random((3, 20))


@pytest.mark.parametrize(("dimension", "delay"), [(1, 7), (2, 1), (3, 4), (2, 19)])
def test_equals_gudhis(dimension, delay):
    from gudhi.point_cloud.timedelay import TimeDelayEmbedding

    theirs = TimeDelayEmbedding(dimension, delay).transform(SERIES)
    assert_array_equal(DelayEmbedding(dimension, delay)(SERIES), theirs)


@pytest.mark.parametrize(("dimension", "delay"), [(1, 7), (2, 1), (3, 4), (2, 19)])
def test_a_series_of_vectors_equals_gudhis(dimension, delay):
    from gudhi.point_cloud.timedelay import TimeDelayEmbedding

    stage, batch = DelayEmbedding(dimension, delay, channels=True), np.stack([SERIES.T, -SERIES.T])
    theirs = TimeDelayEmbedding(3 * dimension, delay)  # it counts coordinates, and we count vectors
    assert_array_equal(stage(batch), theirs.transform(batch))
    assert check_gradient(stage, [SERIES.T, np.vstack(batch)]).norms["input"] > 0


def test_a_series_of_vectors_without_the_setting_is_told_of_it():
    with pytest.raises(ValueError, match="channels=True"):
        DelayEmbedding(3, 2)(SERIES.T)


@pytest.mark.parametrize("holder", [np.asarray, lambda x: np.stack([x, x]), lambda x: [x, x[1:]]])
@pytest.mark.parametrize(("dimension", "delay"), [(1, 1), (2, 1), (3, 1), (2, 2)])
def test_so_is_one_whose_rows_hold_a_window_and_both_remedies_work(holder, dimension, delay):
    x, span = holder(np.arange(60.0).reshape(20, 3)), (dimension - 1) * delay
    with pytest.raises(ValueError, match=r"channels=True.*channels=False"):
        DelayEmbedding(dimension, delay)(x)
    assert DelayEmbedding(dimension, delay, True)(x)[0].shape[-1] == 3 * dimension
    assert DelayEmbedding(dimension, delay, False)(x)[0].shape[-2:] == (3 - span, dimension)


def test_a_stage_that_was_stored_without_the_setting_refuses_no_table():
    stage = construct(DelayEmbedding, {"dimension": 2, "delay": 1})
    assert stage(np.ones((20, 3))).shape == (20, 2, 2)


def test_series_of_different_lengths_go_on_to_persistence():
    model = Sequential(DelayEmbedding(2, 3), Rips())
    ragged = [SERIES[0], SERIES[1, :11]]
    assert_array_equal(model(ragged)[1].bars, model(ragged[1]).bars)
    assert check_gradient(model, ragged).norms["input"] > 0


def test_a_series_shorter_than_a_window_is_named():
    with pytest.raises(ValueError, match="sample 1: series has 4 values, but a window spans 5"):
        DelayEmbedding(3, 2)([SERIES[0], SERIES[1, :4]])
