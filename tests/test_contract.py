"""What every stage of the main pipeline promises, whatever it computes."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import (
    DTM,
    Cubical,
    Diagrams,
    Flatten,
    Grid,
    Landscape,
    Negate,
    Parallel,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    StructureElements,
    WeightDTM,
    check_gradient,
)
from pllay_ref._core.tree import leaves, parts

GRID = Grid([(0, 1)] * 2, (5, 4))
LANDSCAPE = Landscape(np.linspace(0.05, 0.9, 8), 2)


def arrays(*shape):
    return lambda batch: np.random.default_rng(0).random((*batch, *shape))


def diagrams(batch):
    return Diagrams.from_padded(np.sort(arrays(2, 4, 2)(batch)))


def network():
    return Parallel(
        Sequential(PointDTM(GRID, 0.15), Cubical(2), PLLay(LANDSCAPE, 3, rng=0)),
        Sequential(Rips(), PLLay(LANDSCAPE, 2, "log", rng=0)),
        Flatten(2),
    )


CASES = {
    "PointDTM": (lambda: PointDTM(GRID, 0.3), arrays(9, 2)),
    "DTM": (lambda: DTM(GRID, 0.3), lambda batch: (arrays(9, 2)(batch), arrays(9)(batch))),
    "WeightDTM": (lambda: WeightDTM(GRID, 0.3), arrays(5, 4)),
    "WeightDTM, large r": (lambda: WeightDTM(GRID, 0.3, 200), arrays(5, 4)),
    "Cubical": (lambda: Cubical(2), arrays(5, 4)),
    "Cubical, 3-D": (lambda: Cubical(3), arrays(3, 4, 3)),
    "Rips": (Rips, arrays(9, 2)),
    "Negate": (Negate, arrays(3)),
    "Flatten": (lambda: Flatten(2), arrays(3, 2)),
    "Landscape": (lambda: LANDSCAPE, diagrams),
    "PLLay": (lambda: PLLay(LANDSCAPE, 3, rng=0), diagrams),
    "StructureElements": (lambda: StructureElements((2, 2, 8), 3, "log", 0), arrays(2, 2, 8)),
    "network": (network, arrays(9, 2)),
}


@pytest.fixture(params=CASES)
def case(request):
    build, draw = CASES[request.param]
    return build(), draw


def ones(y):
    return np.ones_like(leaves(y)[0])


def flat(grads):
    return np.concatenate([*leaves(grads.input), *grads.params.values()], axis=None)


def test_a_pullback_is_deaf_to_later_writes(case):
    stage, draw = case
    x = draw((3,))
    y, pullback = stage.vjp(x)
    dy = ones(y)
    first = pullback(dy)
    expected = flat(first)
    assert expected.any()
    assert list(first.params) == list(stage.params)
    assert_array_equal(dy, 1)
    for before, after in zip(leaves(draw((3,))), leaves(x), strict=True):
        assert_array_equal(before, after)
    for array in [*parts(x), y, *stage.params.values(), *parts(first.input)]:
        if isinstance(array, np.ndarray):
            array[...] = 0.5
    assert_array_equal(flat(pullback(dy)), expected)


def test_a_stage_pickles_and_keeps_nothing_from_a_call(case):
    stage, draw = case
    stored = pickle.dumps(stage)
    y = stage(draw((2,)))
    assert pickle.dumps(stage) == stored
    assert_array_equal(leaves(pickle.loads(stored)(draw((2,)))), leaves(y))


def test_leading_axes_are_batch_axes(case):
    stage, draw = case
    x = draw((2, 3))
    alone = stage(tuple(part[1, 2] for part in x) if isinstance(x, tuple) else x[1, 2])
    assert_allclose(leaves(stage(x)[1, 2]), leaves(alone), rtol=1e-13)


@pytest.mark.parametrize("batch", [(0,), (2, 0)])
def test_an_empty_batch_is_ordinary(case, batch):
    stage, draw = case
    y, pullback = stage.vjp(draw(batch))
    assert y.shape[: len(batch)] == batch
    grads = pullback(ones(y))
    assert [a.shape for a in leaves(grads.input)] == [a.shape for a in leaves(draw(batch))]
    assert not flat(grads).any()


def test_a_list_is_a_batch_and_so_is_its_gradient(case):
    stage, draw = case
    x = draw((3, 2))
    if isinstance(x, Diagrams):
        with pytest.raises(TypeError, match=r"Diagrams\.stack"):
            stage(list(x))
        return
    y, pullback = stage.vjp(x)
    found, back = stage.vjp(tuple(map(list, x)) if isinstance(x, tuple) else list(x))
    assert_array_equal(getattr(found, "bars", found), leaves(y)[0])
    gradient = back(ones(y)).input
    assert isinstance(gradient[0] if isinstance(x, tuple) else gradient, list)
    assert_array_equal(flat(back(ones(y))), flat(pullback(ones(y))))


def test_a_bad_cotangent_is_refused(case):
    stage, draw = case
    y, pullback = stage.vjp(draw((2,)))
    for dy in (ones(y)[1:], ones(y)[None], 1.0, np.nan * ones(y)):
        with pytest.raises(ValueError, match="cotangent"):
            pullback(dy)


def test_the_gradient_is_right(case):
    stage, draw = case
    assert min(check_gradient(stage, draw((2,))).norms.values()) > 0


def test_writes_to_parameters_are_never_ignored():
    model, x = network(), arrays(9, 2)(())
    assert list(model.params)[:3] == ["0.2.logits", "0.2.mu", "0.2.sigma"]
    before = model(x)
    model.params["0.2.sigma"] = 2 * model.params["0.2.sigma"]
    model.params["0.2.sigma"][...] *= 2
    assert_allclose(model(x)[:3], 4 * before[:3])
    with pytest.raises(ValueError, match="shape"):
        model.params["0.2.mu"] = 0
    with pytest.raises(KeyError, match="no parameter"):
        model.params["mu"] = 0
    with pytest.raises(AttributeError):
        model.params = {}
