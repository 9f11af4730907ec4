import numpy as np
import pytest
from hypothesis import given, settings

from pllay_ref import (
    DTM,
    Cubical,
    Diagrams,
    Gradients,
    Grid,
    Landscape,
    Negate,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    WassersteinLoss,
    WeightDTM,
    oracle,
    strategies,
)
from tests.oracle.backends import Shaken
from tests.oracle.faults import altered

RNG = np.random.default_rng(0)
GRID = Grid([(0, 1)] * 2, (5, 4))
IMAGES, CLOUDS = RNG.random((3, 5, 4)), RNG.random((3, 9, 2))
BARS = Cubical(2)(IMAGES)
LAYER = PLLay(Landscape(np.linspace(0.1, 0.8, 7), 2), 3, "log", rng=0)
INPUTS = {
    "one sample": (Cubical(2), IMAGES[0]),
    "two batch axes": (Cubical(2), IMAGES[None]),
    "masks": (Sequential(Negate(), Cubical(2)), np.where(IMAGES > 0.8, np.inf, IMAGES)),
    "ragged": (Rips(), [CLOUDS[0], CLOUDS[1, :5]]),
    "list out": (Negate(), [IMAGES[0], IMAGES[1, :2]]),
    "pair": (DTM(GRID, 0.3), (CLOUDS, CLOUDS[..., 0])),
    "ragged pair": (DTM(GRID, 0.3), ([CLOUDS[0], CLOUDS[1, :5]], [np.ones(9), np.arange(5.0)])),
    "matrix": (Rips(metric="precomputed"), np.abs(CLOUDS[0, :, :1] - CLOUDS[0, :, 0])),
    "diagrams in": (LAYER, BARS),
    "one target": (WassersteinLoss(), (BARS[:2], BARS[2])),
    "weights": (WeightDTM(GRID, 0.2), IMAGES),
    "pipeline": (Sequential(PointDTM(GRID, 0.2), Cubical(2), LAYER), CLOUDS),
    "integers": (Cubical(1), [3, 1, 4, 1, 5]),
}


def times(factor):
    def scale(x):
        return type(x)(map(scale, x)) if isinstance(x, list | tuple) else factor * x

    return scale


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", INPUTS)
def test_any_input_passes_when_right_and_fails_when_a_thousandth_off(name, dtype):
    stage, x = INPUTS[name]
    report = oracle.compare(stage, Shaken(dtype).candidate(stage), x, dtype)
    assert report.ok and "says little" not in str(report), str(report)
    for change, check in (("y", "values"), ("dx", "gradient")):
        report = oracle.compare(stage, altered(stage, **{change: times(1.001)}), x, dtype)
        assert {finding.check for finding in report.findings} == {check}, str(report)


@settings(max_examples=20)
@given(strategies.images(masks=True, max_side=5), strategies.clouds(max_points=6))
def test_generated_inputs_raise_no_alarm(image, cloud):
    for stage, x in ((Sequential(Cubical(2), LAYER), image), (Rips(), cloud)):
        oracle.compare(stage, Shaken(draws=2).candidate(stage), x).require()


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_tolerances_follow_the_scale_of_each_sample(scale):
    x = CLOUDS * np.array([1, scale, 1])[:, None, None]
    factors = np.array([1, 1 + 1e-8, 1])[:, None, None, None]
    assert oracle.compare(Rips(), altered(Rips(), y=times(1 + 1e-15)), x).ok
    report = oracle.compare(Rips(), altered(Rips(), y=times(factors)), x)
    assert [finding.sample for finding in report.findings] == [(1,)]


def test_rows_may_come_in_any_order_with_any_filling_and_bars_of_rounding_length():
    extra = np.broadcast_to([[np.nan, np.nan], [0.5, 0.5], [0.3, 0.3 + 1e-15]], (3, 2, 3, 2))
    candidate = altered(
        Cubical(2),
        y=lambda y: np.concatenate([y, extra], -2)[..., ::-1, :],
        dy=lambda dy: dy[..., ::-1, :][..., :-3, :],
    )
    oracle.compare(Cubical(2), candidate, IMAGES).require()


def test_the_report_says_what_differed_where_and_by_how_much():
    def nudge(y):
        y[2, 1, 3] += 1e-4
        return y

    stage = WeightDTM(GRID, 0.2)
    report = oracle.compare(stage, altered(stage, y=nudge), IMAGES)
    for text in (str(report), repr(report)):
        assert "values, sample 2: entry [1, 3]" in text and "off by 0.0001" in text
    assert not report
    with pytest.raises(AssertionError, match="WeightDTM in float64, 3 samples: WRONG"):
        report.require()


def fail(_):
    raise KeyError("lost")


@pytest.mark.parametrize(
    ("candidate", "check", "text"),
    [
        (fail, "exception", "the candidate raised KeyError: 'lost'"),
        (altered(Cubical(2), dy=fail), "exception", "the pullback raised KeyError"),
        (lambda x: x, "shape", "(y, pullback)"),
        (Cubical(2).vjp, "shape", ".padded()"),
        (altered(Cubical(2), y=lambda y: y[:, :1]), "shape", "(3, 2, rows, 2)"),
        (altered(Cubical(2), y=lambda y: "bars"), "shape", "no array of real numbers"),
        (altered(Cubical(2), y=lambda y: y * [1, np.nan]), "finite", "only filling NaN"),
        (altered(Cubical(2), dx=lambda dx: dx.mT), "shape", "are axes swapped?"),
        (altered(Cubical(2), dx=lambda dx: dx[0]), "shape", "(5, 4), not (3, 5, 4)"),
        (altered(Cubical(2), dx=lambda dx: None), "shape", "the gradient is None"),
        (lambda x: (BARS.padded(), lambda dy: (x, {})), "shape", "returned a plain tuple"),
        (altered(Cubical(2), dx=lambda dx: dx + np.inf), "finite", "holds inf at [0, 0, 0]"),
        (altered(Cubical(2), dx=lambda dx: 0 * dx), "gradient", "cut off from the input"),
    ],
)
def test_a_broken_candidate_is_a_finding(candidate, check, text):
    report = oracle.compare(Cubical(2), candidate, IMAGES)
    assert report.findings[0].check == check and text in " ".join(str(report).split())


def test_parameters_are_checked_as_far_as_they_are_offered():
    def offering(change):
        def candidate(x):
            y, back = oracle.reference(LAYER)(x)
            return y, lambda dy: change(back(dy))

        return oracle.compare(LAYER, candidate, BARS)

    assert offering(lambda g: g).unoffered == ()
    assert offering(lambda g: g.input).unoffered == ("logits", "mu", "log_sigma")
    wrong = offering(lambda g: Gradients(g.input, {"mu": 1.001 * g.params["mu"]}))
    assert "parameters: 'mu'" in str(wrong)
    assert "belongs to no parameter" in str(offering(lambda g: Gradients(g.input, {"nu": 0})))


def test_the_candidate_gets_its_own_copy_in_its_precision():
    x, seen = IMAGES.copy(), set()

    def watching(given):
        y, back = oracle.reference(Cubical(2))(given)
        seen.add(given.dtype)
        assert not np.shares_memory(given, x)
        return y, lambda dy: (seen.add(dy.dtype), back(dy))[1]

    assert oracle.compare(Cubical(2), watching, x, "float32").ok
    assert np.array_equal(x, IMAGES) and seen == {np.dtype(np.float32)}


class Centre(Stage):
    """Its samples depend on each other, so they cannot be judged apart."""

    def vjp(self, x):
        return x - x.mean(0), lambda dy: Gradients(dy - dy.mean(0), {})


class Lengths(Stage):
    def vjp(self, x):
        finite = (x.bars[:, 1:] < np.inf) * np.array([-1.0, 1.0])
        lengths = np.where(finite, x.bars, 0) @ [-1, 1]
        y = np.bincount(x.sample, lengths, x.size).reshape(x.shape)
        return y, lambda dy: Gradients(np.ravel(dy)[x.sample, None] * finite, {})


@pytest.mark.parametrize(("stage", "x", "samples"), [(Centre(), IMAGES, 1), (Lengths(), BARS, 3)])
def test_a_users_stage_is_split_into_samples_only_where_it_has_them(stage, x, samples):
    right = oracle.reference(stage, diagrams=isinstance(x, Diagrams))
    assert oracle.compare(stage, right, x).ok

    def wrong(given):
        y, back = right(given)
        return y, lambda dy: back(1.001 * dy)

    assert len(oracle.compare(stage, wrong, x).findings) == samples


def test_a_nearby_input_outside_a_users_domain_raises_no_alarm():
    class Log(Stage):
        def vjp(self, x):
            return np.log(x), lambda dy: Gradients(dy / x, {})

    x = np.append(np.full(20, 1e-4), 1)
    assert oracle.compare(Log(), oracle.reference(Log()), x).ok
    assert oracle.compare(Log(), altered(Log(), dx=times(1.001)), x).findings
    with pytest.raises(ValueError, match="gives NaN"):
        oracle.compare(Log(), oracle.reference(Log()), -x)


def test_a_gradient_of_zero_is_said_to_prove_little():
    stage = Landscape([-5.0], 1)
    assert "says little" in str(oracle.compare(stage, oracle.reference(stage), BARS))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Cubical, fail, IMAGES), "stage must be"),
        ((Cubical(2), None, IMAGES), "candidate must be"),
        ((Cubical(2), fail, IMAGES, np.int32), "dtype must be"),
        ((Cubical(2), fail, IMAGES * np.nan), "holds nan"),
        ((Cubical(2), fail, IMAGES * 1e300, np.float32), "overflows float32"),
    ],
)
def test_the_callers_mistakes_are_errors_not_findings(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        oracle.compare(*arguments)
