import numpy as np
import pytest

from pllay_ref import nn

GRADIENTS = np.array([2.0, -1.0, 0.5])


def after_all_steps(optimizer):
    params = {"w": np.array([1.0])}
    step = optimizer.start(params)
    for gradient in GRADIENTS:
        step({"w": [gradient]})
    return params["w"][0]


def averages(values, memory):
    """After each step, the sum of all values so far, weighted by their age."""
    return np.convolve(values, (1 - memory) * memory ** np.arange(3))[:3]


def test_sgd():
    assert after_all_steps(nn.SGD(0.1, momentum=0.5)) == pytest.approx(1 - 0.1 * (2 + 0 + 0.5))


def test_rmsprop():
    steps = GRADIENTS / np.sqrt(averages(GRADIENTS**2, 0.9))
    assert after_all_steps(nn.RMSprop(0.1)) == pytest.approx(1 - 0.1 * steps.sum())


def test_adam():
    mean = averages(GRADIENTS, 0.9) / averages(np.ones(3), 0.9)
    square = averages(GRADIENTS**2, 0.999) / averages(np.ones(3), 0.999)
    assert after_all_steps(nn.Adam(0.1)) == pytest.approx(1 - 0.1 * (mean / np.sqrt(square)).sum())


@pytest.mark.parametrize("kind", [nn.SGD, nn.RMSprop, nn.Adam])
def test_a_second_run_starts_afresh(kind):
    optimizer = kind()
    assert after_all_steps(optimizer) == after_all_steps(optimizer) != 1


@pytest.mark.parametrize("kind", [nn.SGD, nn.RMSprop, nn.Adam])
def test_without_a_gradient_only_the_decay_acts(kind):
    params = {"w": np.array([1.0])}
    kind(0.1, weight_decay=2).start(params)({"w": [0]}, factor=0.5)
    assert params["w"] == pytest.approx(0.9)


def test_an_array_with_two_names_takes_one_step():
    array = np.array([1.0])
    nn.Adam(0.1).start({"a": array, "b": array})({"a": [3], "b": [-1]})
    assert array == pytest.approx(0.9)


@pytest.mark.parametrize("bad", [{"b": [np.nan]}, {"b": [1, 2]}, {}, {"b": [1], "c": [1]}])
def test_bad_gradients_move_nothing(bad):
    params = {"a": np.ones(1), "b": np.ones(1)}
    with pytest.raises(ValueError, match="gradient"):
        nn.SGD().start(params)({"a": [1], **bad})
    assert params == {"a": 1, "b": 1}


@pytest.mark.parametrize("name, value", [("rate", 0), ("momentum", 1), ("weight_decay", -1)])
def test_settings_are_checked(name, value):
    with pytest.raises(ValueError, match=name):
        nn.Adam(**{name: value})
