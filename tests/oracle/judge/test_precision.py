"""Half precision, a precision that is declared too high, and approximate algorithms."""

from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import BettiMatching, Cubical, Diagrams, Landscape, WassersteinLoss, oracle
from pllay_ref._nested.tree import map_parts
from pllay_ref.oracle.precision import nearest
from tests.oracle.faults import altered

RNG = np.random.default_rng(0)
TENTS, BARS = Landscape(np.linspace(0.1, 0.9, 9), 3), Cubical(2)(RNG.random((3, 9, 8)))


def rounding(dtype):
    return lambda x: map_parts(lambda part: nearest(part, dtype), x)


def test_bfloat16_rounds_to_the_nearest_and_to_even():
    given = [1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-7, -3.14159, np.inf, 0, 1e39]
    assert nearest(given, "bfloat16").tolist() == [
        1,
        1 + 2**-6,
        1 + 2**-7,
        -3.140625,
        np.inf,
        0,
        np.inf,
    ]


@pytest.mark.parametrize("dtype", [np.float16, "bfloat16"])
def test_half_precision_passes_and_shows_a_lost_or_halved_gradient(dtype):
    def check(factor, cases):
        def make(stage):
            near = rounding(dtype)
            return altered(stage, x=near, y=near, dx=lambda dx: near(factor * dx))

        return oracle.check(SimpleNamespace(dtype=dtype, Landscape=make), cases=cases)

    result = check(1, 4)
    assert result.ok and "check the same code in float32" in str(result)
    for factor in (0, 0.5):
        wrong = altered(TENTS, dx=lambda dx, factor=factor: factor * dx)
        assert oracle.compare(TENTS, wrong, BARS, dtype).check == "gradient"


@pytest.mark.parametrize("where", ["y", "dx", "dy"])
@pytest.mark.parametrize(
    ("declared", "inside", "named"),
    [
        (np.float64, np.float32, "float32"),
        (np.float32, np.float16, "TF32"),
        (np.float32, "bfloat16", "bfloat16 inside"),
    ],
)
def test_a_precision_that_is_declared_too_high_is_named(where, declared, inside, named):
    report = oracle.compare(TENTS, altered(TENTS, **{where: rounding(inside)}), BARS, declared)
    assert report.findings and any(named in hint for hint in report.hints)


def test_a_wrong_formula_with_a_small_error_is_not_blamed_on_precision():
    report = oracle.compare(TENTS, altered(TENTS, y=lambda y: 1.0005 * y), BARS, np.float32)
    assert report.findings and not report.hints


def test_an_approximation_is_held_to_its_accuracy_and_the_table_shows_it():
    def check(values, gradients):
        def make(stage):
            scaled = lambda dx: tuple(gradients * part for part in dx)  # noqa: E731
            return altered(stage, y=lambda y: values * y, dx=scaled)

        backend = SimpleNamespace(WassersteinLoss=make, accuracy={"WassersteinLoss": 0.01})
        return oracle.check(backend, cases=2)

    result = check(1.009, 1.009)
    assert result.ok and "WassersteinLoss ±1%" in str(result)
    assert check(1.011, 1).cell("WassersteinLoss", "values") == "FAIL"
    assert check(1.009, 0).cell("WassersteinLoss", "gradients") == "FAIL"


def test_an_approximation_may_have_the_gradient_of_another_matching():
    stage = WassersteinLoss(2, (0,), 2)
    ours, targets = np.array([[0, 9.0], [0.01, 9]]), np.array([[0, 8.0], [0.01, 10]])

    def crossed(x):
        bars, fixed = (side[0][np.argsort(side[0][:, 0])] for side in x)
        order = np.argsort(x[0][0][:, 0]), np.argsort(x[1][0][:, 0])
        gap = bars - fixed[::-1]
        dx = 2 * gap[np.argsort(order[0])][None], -2 * gap[::-1][np.argsort(order[1])][None]
        return np.square(gap).sum(), lambda dy: tuple(dy * part for part in dx)

    x = Diagrams.from_intervals([ours]), Diagrams.from_intervals([targets])
    assert oracle.compare(stage, crossed, x).findings
    oracle.compare(stage, crossed, x, accuracy=0.1).require()


@pytest.mark.parametrize("accuracy", [0.01, {"Wasserstein": 0.01}, {"Negate": 1}])
def test_a_wrong_accuracy_is_named(accuracy):
    with pytest.raises(ValueError, match=r"backend\.accuracy"):
        oracle.check(SimpleNamespace(Negate=oracle.reference, accuracy=accuracy))


def test_the_precision_of_a_probability_is_relative_to_1():
    stage, x = BettiMatching(2), tuple(1e-6 * RNG.random((2, 2, 6, 5)))
    through_1 = altered(stage, x=lambda x: tuple(1 - (1 - part) for part in x))
    assert not oracle.compare(stage, through_1, x, np.float32).findings
    doubled = altered(stage, y=lambda y: 1.001 * y)
    assert oracle.compare(stage, doubled, tuple(1e6 * part for part in x), np.float32).findings
