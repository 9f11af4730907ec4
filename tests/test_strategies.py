import numpy as np
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from pllay_ref import Cubical, Grid, Landscape, PLLay, Rips, WeightDTM, strategies

LAYER = PLLay(Landscape([0.2, 0.5], 2), 2, "log", rng=0)
few = settings(max_examples=25)


def distinct(values, gap):
    return (np.diff(np.sort(np.ravel(values))) > gap).all()


@few
@given(strategies.images(degenerate=False), strategies.clouds(degenerate=False))
def test_general_position_has_no_ties(image, cloud):
    assert distinct(image, 0.4 / image.size)
    assert distinct(pdist(cloud), 1e-12)


@few
@given(strategies.diagrams(degenerate=False), strategies.weights(degenerate=False))
def test_generic_bars_have_distinct_ends_and_generic_weights_are_positive(diagrams, weights):
    assert distinct(diagrams.bars[diagrams.bars < np.inf], 1e-3)
    assert weights.min() > 0


@few
@given(st.data(), st.sampled_from([(), (2,), (0,), (2, 1)]))
def test_shapes_are_as_asked_and_the_stages_take_them(data, batch):
    image = data.draw(strategies.images((3, 2), batch=batch, masks=True))
    cloud = data.draw(strategies.clouds(4, 3, batch=batch))
    weights = data.draw(strategies.weights((2, 2), batch=batch))
    diagrams = data.draw(strategies.diagrams(batch=batch))
    assert (image.shape, cloud.shape) == ((*batch, 3, 2), (*batch, 4, 3))
    assert Cubical(2)(image).shape == Rips()(cloud).shape == batch
    assert WeightDTM(Grid([(0, 1)] * 2, (2, 2)), 0.5)(weights).shape == (*batch, 2, 2)
    assert LAYER(diagrams).shape == (*batch, 2)


@few
@given(strategies.images(ndim=3, max_side=2), strategies.diagrams(max_bars=2, essential=False))
def test_limits_hold(image, diagrams):
    assert image.ndim == 3 and max(image.shape) <= 2 and 0 <= image.min() <= image.max() <= 1
    assert diagrams.padded().shape[-2] <= 2 and np.isfinite(diagrams.bars).all()


@few
@given(strategies.parameters(LAYER))
def test_parameters_fit_the_stage_and_leave_it_alone(params):
    assert not LAYER.params["logits"].any()
    layer = PLLay(LAYER.landscape, 2, "log")
    layer.params.update(params)
    assert all(np.array_equal(layer.params[name], params[name]) for name in LAYER.params)


@pytest.mark.parametrize(
    ("strategy", "wanted"),
    [
        (strategies.images(), lambda x: not distinct(x, 0) and np.ptp(x) > 0),
        (strategies.images(), lambda x: min(x.shape) == 1 < max(x.shape)),
        (strategies.images(), lambda x: distinct(x, 0) and 1 in Cubical(2)(x).dim),
        (strategies.images(masks=True), lambda x: 0 < np.isinf(x).mean() < 1),
        (strategies.clouds(), lambda x: 0 in pdist(x) and pdist(x).any()),
        (strategies.weights(), lambda x: 0 in x),
        (strategies.diagrams(), lambda d: not len(d.bars)),
        (strategies.diagrams(), lambda d: np.inf in d.bars),
        (strategies.diagrams(), lambda d: len(np.unique(d.intervals(0), axis=0)) < sum(d.dim == 0)),
        (strategies.parameters(LAYER), lambda p: not distinct(p["logits"], 0)),
    ],
)
def test_the_hard_cases_are_reached(strategy, wanted):
    quick = settings(max_examples=300, phases=["generate"], derandomize=True, database=None)
    assert wanted(find(strategy, wanted, settings=quick))


def test_a_failure_shrinks_to_the_smallest_input():
    assert find(strategies.images(degenerate=True), lambda x: x.any()).tolist() == [[0.25]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: strategies.images((0, 2)), "shape"),
        (lambda: strategies.clouds(0), "points"),
        (lambda: strategies.weights(batch=3), "batch"),
        (lambda: strategies.diagrams(max_dim=-1), "max_dim"),
        (lambda: strategies.parameters(LAYER, degenerate="yes"), "degenerate"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_parameters_are_drawn_for_a_stage_and_not_its_class():
    with pytest.raises(TypeError, match="must be a Stage"):
        strategies.parameters(Rips)
