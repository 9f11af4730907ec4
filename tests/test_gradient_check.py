import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import (
    Cubical,
    GradientError,
    Gradients,
    Grid,
    Rips,
    Sequential,
    Simplicial,
    Stage,
    WeightDTM,
    check_gradient,
    nn,
)

X = np.random.default_rng(0).standard_normal(12)


class Given(Stage):
    def __init__(self, f, backward):
        self.f, self.backward = f, backward

    def vjp(self, x):
        return self.f(x), lambda dy: Gradients(self.backward(x, dy), {})


class Times(Stage):
    def __init__(self, error=1.0):
        self.error = error
        self.params = {"w": np.linspace(1, 2, 12)}

    def vjp(self, x):
        w = self.params["w"].copy()
        return w * x, lambda dy: Gradients(w * dy, {"w": self.error * x * dy})


def skewed(stage, factor):
    return Sequential(Given(lambda x: x, lambda x, dy: factor * dy), stage)


@pytest.mark.parametrize("scale", [1e-100, 1e-6, 1, 1e6, 1e100])
@pytest.mark.parametrize("offset", [0, 1000])
def test_rejects_2_001_for_2(scale, offset):
    x = scale * (X + offset)
    check = check_gradient(Given(np.square, lambda x, dy: 2 * x * dy), x)
    assert check.norms["input"] > 0
    assert not check.kinks
    with pytest.raises(GradientError, match="input is wrong"):
        check_gradient(Given(np.square, lambda x, dy: 2.001 * x * dy), x)


def test_finds_one_wrong_entry_in_a_thousand():
    slopes = np.r_[np.ones(999), 1.1]
    with pytest.raises(GradientError, match="wrong"):
        check_gradient(
            Given(np.sin, lambda x, dy: slopes * np.cos(x) * dy), np.linspace(0, 1, 1000)
        )


def test_checks_parameters_and_puts_them_back():
    assert check_gradient(Times(), X).norms["w"] > 0
    wrong = Times(1.001)
    with pytest.raises(GradientError, match="w is wrong"):
        check_gradient(wrong, X)
    assert_array_equal(wrong.params["w"], Times().params["w"])


def test_a_shared_parameter_takes_all_its_gradients():
    stage = Times()
    assert check_gradient(Sequential(stage, stage), X).norms["1.w"] > 0


@pytest.mark.parametrize(
    ("stage", "x"),
    [
        (Given(np.abs, lambda x, dy: np.sign(x) * dy), np.r_[X, 0]),
        # Both one-sided slopes of a median agree at a tie, and yet it has no gradient.
        (Given(np.median, lambda x, dy: dy * (np.argsort(np.argsort(x)) == 1)), np.ones(3)),
        (Cubical(2), np.random.default_rng(0).integers(0, 3, (6, 6))),
    ],
)
def test_tells_a_kink_from_an_error(stage, x):
    check = check_gradient(stage, x)
    assert check.kinks == ("input",)
    assert check.norms["input"] > 0
    with pytest.raises(GradientError, match="wrong"):
        check_gradient(skewed(stage, 1.001), x)


def test_steps_stay_valid_at_weights_of_zero():
    weights = np.maximum(X, 0).reshape(3, 4)
    assert check_gradient(WeightDTM(Grid([(0, 1)] * 2, (3, 4)), 0.4), weights).norms["input"] > 0


@pytest.mark.parametrize(
    ("backward", "message"),
    [
        (lambda x, dy: 0 * x, "wrong"),
        (lambda x, dy: dy[1:], "shapes"),
        (lambda x, dy: dy * np.nan, "not finite"),
    ],
)
def test_malformed_gradients(backward, message):
    with pytest.raises(GradientError, match=message):
        check_gradient(Given(np.sin, backward), X)


def test_what_cannot_be_judged_does_not_pass():
    noise = np.random.default_rng(0)
    with pytest.raises(GradientError, match="not smooth"):
        check_gradient(Given(lambda x: x + noise.random(), lambda x, dy: dy), X)


@pytest.mark.parametrize(
    ("stage", "x"),
    [
        (Rips(metric="precomputed"), np.abs(X[:, None] - X)),
        (WeightDTM(Grid([(0, 1)], (12,)), 0.4), np.maximum(X, 0)),
        (Simplicial([(0,), (1,), (2,), (0, 1), (1, 2)]), np.array([1.0, 3, 2, 3, 4])),
    ],
)
def test_a_later_stage_may_constrain_the_input(stage, x):
    assert check_gradient(skewed(stage, 1), x).norms["input"] > 0
    with pytest.raises(GradientError, match="wrong"):
        check_gradient(skewed(stage, 1.001), x)


@pytest.mark.parametrize("offset", 10.0 ** np.arange(14))
@pytest.mark.parametrize("factor", [0, 1.001])
@pytest.mark.parametrize(
    "far",
    [
        lambda c: (Given(lambda x: x, lambda x, dy: dy), X + c),
        lambda c: (Given(lambda x: np.sin(x - c), lambda x, dy: np.cos(x - c) * dy), X + c),
        lambda c: (Given(lambda x: x + c, lambda x, dy: dy), X),
        lambda c: (Given(lambda x: x.sum() + c, lambda x, dy: dy + 0 * x), X),
        lambda c: (Cubical(2), X.reshape(3, 4) + c),
        lambda c: (Rips(), X.reshape(6, 2) + c),
    ],
    ids=["identity", "sine", "shifted output", "shifted sum", "Cubical", "Rips"],
)
def test_a_wrong_gradient_never_passes_far_from_the_origin(far, factor, offset):
    stage, x = far(offset)
    with pytest.raises(GradientError):
        check_gradient(skewed(stage, factor), x)


@pytest.mark.parametrize(
    "flat", [np.zeros_like, lambda x: np.arange(3.0), lambda x: (x + 0.1) - x + np.arange(12)]
)
def test_a_gradient_that_is_rightly_zero_passes(flat):
    assert check_gradient(Given(flat, lambda x, dy: 0 * x), X).norms == {"input": 0}


def test_a_pullback_must_name_every_parameter():
    class Forgetful(Stage):
        params = nn.Dense(1, 1).params

        def vjp(self, x):
            return np.array(x), lambda dy: Gradients(dy, {})

    with pytest.raises(GradientError, match="gradients for"):
        check_gradient(Forgetful(), [1.0])
