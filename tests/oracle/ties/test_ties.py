"""At a tie, every convex combination of the branches passes, and nothing else does."""

import numpy as np
import pytest

from pllay_ref import (
    Alpha,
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
    nn,
    oracle,
)
from tests.oracle.backends import Chained, Shaken
from tests.oracle.faults import altered, scattering

PRECISIONS = [np.float64, np.float32]
IMAGE = np.array([[0, 0, 2, 1, 1], [0, 3, 2, 3, 1], [0, 0, 2, 1, 1], [2, 2, 2, 2, 2]]) / 4
LATTICE = np.array([(i, j) for i in range(3) for j in range(3)]) / 2
LAYER = PLLay(Landscape(np.linspace(0.03, 0.71, 9), 2), 3, rng=0)


def only_at(x, stage, candidate):
    """Right everywhere but at `x`, so that the nearby input cannot help."""
    return lambda given: (candidate if np.array_equal(given, x) else oracle.reference(stage))(given)


def sharing(shares):
    def put(dx, image, pixel, amount):
        tied = image == image[pixel]
        dx[tied] += amount * shares(tied.sum())

    return put


def with_cubical(stage, put):
    backend = Shaken()
    backend.Cubical = lambda cubical: scattering(cubical, put)
    backend.candidate = oracle.reference
    return oracle.chain(backend, stage)


PIPELINES = {
    "alone": Sequential(Cubical(2)),
    "superlevel": Sequential(Negate(), Cubical(2, construction="V", essential="max")),
    "layer": Sequential(Cubical(2), LAYER),
    "dtm": Sequential(WeightDTM(Grid([(0, 0.75), (0, 1)], (4, 5)), 0.3), Cubical(2), LAYER),
}


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize(
    ("shares", "right"),
    [
        (lambda n: np.eye(n)[0], True),
        (lambda n: np.eye(n)[-1], True),
        (lambda n: np.full(n, 1 / n), True),
        (lambda n: np.ones(n), False),
        (lambda n: np.full(n, 1 / n) * (1.01 if n > 1 else 1), False),
        (lambda n: 5 * np.eye(n)[0] - 4 * np.eye(n)[-1], False),
    ],
    ids=["first", "last", "mean", "whole to each", "1% too much", "not convex"],
)
def test_tied_pixels_share_a_fixed_total(name, shares, right, dtype):
    stage = PIPELINES[name]
    x = np.array([[2, 1, 0, 1, 2], [1, 0, 0, 0, 1], [1, 0, 0, 0, 1], [2, 1, 0, 1, 2]]) / 2
    x = x if name == "dtm" else IMAGE
    candidate = only_at(x, stage, with_cubical(stage, sharing(shares)))
    report = oracle.compare(stage, candidate, x, dtype)
    assert report.ok == right, str(report)
    assert not report.deferred


@pytest.mark.parametrize(
    ("slopes", "right"),
    [
        ((-1, 0), True),
        ((0, 1), True),
        ((-0.25, 0.75), True),
        ((0, 0), False),
        ((-1, 1), False),
        ((-1.5, -0.5), False),
    ],
)
def test_an_apex_takes_any_mean_of_its_two_sides(slopes, right):
    stage, x = Landscape([1.0], 1, (0,)), Diagrams.from_intervals([[[0, 2]]])

    def candidate(padded):
        return np.ones((1, 1, 1)), lambda dy: dy * np.array(slopes)

    assert oracle.compare(stage, only_at(x.padded(), stage, candidate), x).ok == right


@pytest.mark.parametrize(
    ("slope", "right"), [(0, True), (0.5, True), (1, True), (1.5, False), (-0.5, False)]
)
def test_a_kink_of_a_stage_without_a_rule_is_found_by_probing(slope, right):
    def candidate(x):
        return x.clip(0), lambda dy: dy * np.where(x == 0, slope, x > 0)

    report = oracle.compare(nn.ReLU(), candidate, np.array([[0.0, 1, -1, 0, 0], [2, 0, 1, -3, 1]]))
    assert report.ok == right and not report.deferred


class Maximum(Stage):
    def __init__(self, share=lambda top: np.eye(top.shape[-1])[top.argmax(-1)]):
        self.share = share

    def vjp(self, x):
        weights = self.share(x == x.max(-1, keepdims=True))
        return x.max(-1), lambda dy: Gradients(np.asarray(dy)[..., None] * weights, {})


@pytest.mark.parametrize("tied", [2, 3, 200])
def test_a_users_stage_is_held_to_its_totals(tied):
    x = np.append(np.ones(tied), [0.0, 0.5])[None]
    mean = Maximum(lambda top: top / top.sum(-1, keepdims=True))
    assert oracle.compare(Maximum(), oracle.reference(mean), x).tied == 1
    assert oracle.compare(Maximum(), oracle.reference(Maximum(lambda top: top)), x).findings


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize(
    "stage", [Rips(), Alpha(), PointDTM(Grid([(0, 1)] * 2, (3, 3)), 0.3), Sequential(Rips(), LAYER)]
)
def test_equal_distances_are_free_but_their_sum_is_not(stage, dtype):
    def reverse(x):
        return x[::-1]

    other = oracle.compare(stage, altered(stage, x=reverse, dx=reverse), LATTICE, dtype)
    assert other.ok and other.tied + other.deferred == 1
    double = altered(stage, x=reverse, dx=lambda dx: 2 * dx[::-1])
    assert oracle.compare(stage, only_at(LATTICE, stage, double), LATTICE, dtype).findings


def test_a_fault_that_hides_in_a_tie_shows_at_the_nearby_input():
    def put(dx, image, pixel, amount):
        dx[np.unravel_index(np.argmax(abs(image - image[pixel]) < 0.1), image.shape)] += amount

    report = oracle.compare(Cubical(2), scattering(Cubical(2), put), IMAGE)
    assert report.findings[0].nearby and not np.array_equal(report.findings[0].input, IMAGE)


def test_parameters_before_a_tie_may_follow_any_branch():
    convolution = nn.Conv2D(1, 1, 3, rng=0)
    for array in convolution.params.values():
        array[...] = 0
        array.flat[array.size // 2] = array.size > 1  # the identity, which keeps the ties
    stage, x = Sequential(convolution, Cubical(2), LAYER), IMAGE[None, None]
    mean = oracle.compare(stage, with_parts(stage, lambda n: np.full(n, 1 / n)), x)
    assert mean.ok and mean.tied == 2 and not mean.unoffered

    def whole_for_the_kernel(given):
        y, right = oracle.reference(stage)(given)
        _, wrong = with_parts(stage, np.ones)(given)
        return y, lambda dy: Gradients(right(dy).input, wrong(dy).params)

    assert oracle.compare(stage, whole_for_the_kernel, x).findings[0].check == "parameters"


def with_parts(stage, shares):
    backend = Shaken()
    backend.Conv2D = backend.candidate = oracle.reference
    backend.Cubical = lambda cubical: scattering(cubical, sharing(shares))
    return oracle.chain(backend, stage)


def test_what_cannot_be_judged_does_not_pass():
    stage = PointDTM(Grid([(1e6, 1e6 + 1)] * 2, (3, 3)), 0.5)
    x = 1e6 + np.random.default_rng(0).random((6, 2))
    wrong = altered(stage, dx=lambda dx: 1.5 * dx)
    assert oracle.compare(stage, wrong, x).findings
    for candidate in (wrong, altered(stage, y=lambda y: 1.5 * y)):
        assert not oracle.compare(stage, candidate, x, np.float32).ok

    class Steps(Stage):
        def vjp(self, x):
            return np.floor(x * 1e13) % 2, lambda dy: Gradients(0 * x, {})

    report = oracle.compare(Steps(), altered(Steps(), y=lambda y: 1 - y), np.linspace(1, 2, 9))
    assert not report.ok and not report.findings and "NOT JUDGED" in str(report)


@pytest.mark.parametrize(("targets", "deferred"), [([[0, 3], [1, 3], [3, 4]], 1), ([[0, 3]], 0)])
def test_a_second_optimal_matching_is_left_to_the_nearby_input(targets, deferred):
    stage, x = (
        WassersteinLoss(3),
        (Diagrams.from_intervals([[[0, 4], [0.8, 4]]]), Diagrams.from_intervals([targets])),
    )

    def candidate(given):
        at_x = 0.8 in given[0]
        return altered(stage, dx=lambda dx: (dx[0][..., ::-1] if at_x else dx[0], dx[1]))(given)

    report = oracle.compare(stage, candidate, x)
    assert report.deferred == deferred and report.ok == bool(deferred)


def test_an_edge_on_the_threshold_is_left_to_the_nearby_input():
    stage, x = Rips(threshold=0.3), np.array([[0.1], [0.4]])
    report = oracle.compare(stage, altered(stage, threshold=0.3 + 1e-7), x, np.float32)
    assert report.ok and report.deferred == 1 and "could not be judged" in str(report)


@pytest.mark.parametrize("name", oracle.RECORDS)
def test_no_false_alarm_on_other_branches_or_their_means(name):
    for backend in (Chained(np.float64, draws=1), Chained(np.float32, draws=2)):
        oracle.check(backend, [name], cases=2, seed=1).require()


@pytest.mark.parametrize("r", [1, 2])
@pytest.mark.parametrize("binary", [False, True])
def test_the_ties_of_a_large_dtm_are_bounded_and_not_listed(r, binary, monkeypatch):
    """With the weights 0 and 1, and a mass of 6, it ends between two pixels at many nodes."""
    monkeypatch.setattr("pllay_ref.oracle.records._measures._MOST_PAIRS", 0)
    x = np.random.default_rng(0).random((100, 100))
    x = 1.0 * (x < 0.5) if binary else x
    stage = WeightDTM(Grid([(0, 1)] * 2, x.shape), 6 / x.sum(), r)

    def report(factor):
        def candidate(x):
            _, pullback = WeightDTM(stage.grid, stage.m0 * (1 + 2e-5), r).vjp(x)
            return stage(x), lambda dy: factor * pullback(dy).input

        return oracle.compare(stage, candidate, x, np.float32)

    right = report(1)
    assert right.ok and right.tied
    assert report(1.2).findings
