"""From each sample's bars to a padded batch, in every framework."""

import importlib

import numpy as np
import pytest

from pllay_ref import Cubical, oracle

from . import pairings


@pytest.fixture(params=["torch", "jax", "tensorflow"])
def bridge(request):
    pytest.importorskip(request.param)
    return importlib.import_module(f"pllay_ref.frameworks.{request.param}")


def test_the_bars_of_another_library_pass_the_oracle(bridge):
    stage, images = Cubical(2, essential="drop"), np.random.default_rng(0).random((2, 4, 5))

    def bars(image, pairs):
        pairs = pairs[pairs[:, 0] >= 0]
        if bridge.__name__.endswith("tensorflow"):
            return bridge.tf.gather(bridge.tf.reshape(image, [-1]), pairs)
        return image.reshape(-1)[pairs]

    def cubical(x):
        table = pairings.cubical(x, stage)
        return bridge.candidate(
            lambda x: bridge.pad_bars([[bars(x[i], pairs) for pairs in table[i]] for i in range(2)])
        )(x)

    oracle.compare(stage, cubical, images).require()


def test_filling_essential_bars_and_missing_dimensions(bridge):
    bars = [np.array([[1, np.inf], [2, 3]], np.float32), np.array([[4, 5]], np.float32)]
    run = bridge.candidate(lambda x: bridge.pad_bars([[x[0]], [x[1][:0], x[1]]], dims=3, rows=3))
    y, pullback = run(bars)
    expected = np.zeros((2, 3, 3, 2))
    expected[0, 0, :2], expected[1, 1, :1] = bars
    np.testing.assert_array_equal(y, expected)
    dy = np.arange(y.size).reshape(y.shape)
    assert [g.tolist() for g in pullback(dy).input] == [dy[0, 0, :2].tolist(), [[24, 25]]]


def test_an_empty_batch_and_samples_without_bars(bridge):
    assert tuple(bridge.pad_bars([], dims=2).shape) == (0, 2, 0, 2)
    assert tuple(bridge.pad_bars([[], []]).shape) == (2, 1, 0, 2)


def test_bars_are_never_cut_off(bridge):
    for function, message in [
        (lambda x: bridge.pad_bars([[x]], rows=2), "rows must be at least 3"),
        (lambda x: bridge.pad_bars([[x, x]], dims=1), "dims must be at least 2"),
        (lambda x: bridge.pad_bars([x]), r"samples\[0\]\[0\].*for each dimension"),
    ]:
        with pytest.raises(ValueError, match=message):
            bridge.candidate(function)(np.ones((3, 2)))
