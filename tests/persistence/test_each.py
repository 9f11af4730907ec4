import numpy as np
import pytest

from pllay_ref import (
    Each,
    Landscape,
    LowerStar,
    Negate,
    Sequential,
    Simplicial,
    check_gradient,
    closure,
    load,
    nn,
    save,
)
from tests.persistence.complexes import PROJECTIVE_PLANE

STAGES = [
    LowerStar([(0,)]),
    LowerStar(PROJECTIVE_PLANE),
    LowerStar(closure([(0, 1), (1, 2), (2, 3), (3, 0)])),
]
VALUES = [np.array([0.5]), np.array([3.0, 1, 4, 1.5, 9, 2]), np.array([0.0, 2, 1, 3])]


def test_each_sample_has_its_own_complex():
    diagrams, pullback = Each(STAGES).vjp(VALUES)
    gradients = pullback(np.ones_like(diagrams.bars)).input
    assert diagrams.shape == (3,)
    for i, (stage, values) in enumerate(zip(STAGES, VALUES, strict=True)):
        alone, back = stage.vjp(values)
        np.testing.assert_array_equal(gradients[i], back(np.ones_like(alone.bars)).input)
        for dim in range(3):
            np.testing.assert_array_equal(diagrams[i].intervals(dim), alone.intervals(dim))
            np.testing.assert_array_equal(diagrams[i].critical(dim), alone.critical(dim))


def test_gradients_reach_inputs_and_parameters():
    learned = Sequential(nn.Dense(4, 4, rng=0), STAGES[2])
    tied = Simplicial([(0,), (1,), (0, 1)])
    stage = Sequential(Each([learned, tied]), Landscape(np.linspace(-3, 4, 9), k_max=2))
    norms = check_gradient(stage, [VALUES[2], np.array([0.3, 1.2, 1.2])]).norms
    assert len(norms) == 3
    assert min(norms.values()) > 0


def test_an_array_of_samples_has_an_array_for_its_gradient():
    diagrams, pullback = Each([STAGES[2]] * 2).vjp(np.array([VALUES[2], -VALUES[2]]))
    assert pullback(np.ones_like(diagrams.bars)).input.tolist() == [[1, 1, 1, 1], [1, 1, 1, 1]]


def test_no_samples():
    diagrams, pullback = Each([]).vjp([])
    assert Landscape([0, 1], k_max=1)(diagrams).shape == (0, 2, 1, 2)
    assert pullback(diagrams.bars).input == []


def test_it_is_saved(tmp_path):
    save(Each(STAGES), tmp_path / "each")
    np.testing.assert_array_equal(load(tmp_path / "each")(VALUES).bars, Each(STAGES)(VALUES).bars)


def test_errors_name_the_sample():
    with pytest.raises(ValueError, match="2 samples, but Each has 3 stages"):
        Each(STAGES)(VALUES[:2])
    with pytest.raises(ValueError, match=r"sample 1 of Each: .* shape \(6,\)"):
        Each(STAGES)([VALUES[0]] * 3)
    with pytest.raises(TypeError, match="sample 0 of Each: its output must be Diagrams"):
        Each([Negate()])(VALUES[:1])
    with pytest.raises(TypeError, match="one stage a sample"):
        Each(STAGES[0])
    with pytest.raises(TypeError, match="one sample a stage"):
        Each(STAGES)(None)


def test_complexes_of_different_dimensions_keep_their_cells_in_one_batch():
    stages = [Simplicial(closure([(0, 1)])), Simplicial(closure([(0, 1, 2)]))]
    x = [np.array([0.0, 1, 2]), np.arange(7.0)]
    for sample, stage, values in zip(Each(stages)(x), stages, x, strict=True):
        np.testing.assert_equal(sample.critical(0), stage(values).critical(0))
