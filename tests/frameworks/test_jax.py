import numpy as np
import pytest

from pllay_ref import DTM, Cubical, Grid, Landscape, PLLay, Rips, Sequential, WeightDTM, oracle

jax = pytest.importorskip("jax")

from pllay_ref.frameworks.jax import candidate, stage_function  # noqa: E402

RNG = np.random.default_rng(0)
GRID = Grid([(0, 1)] * 2, (5, 4))
LAYER = PLLay(Landscape(np.linspace(0.1, 0.8, 7), 2), 3, "log", rng=0)
PIPELINE = Sequential(WeightDTM(GRID, 0.2), Cubical(2), LAYER)
IMAGES, LINE = RNG.random((2, 5, 4)), RNG.random((6, 1))


@pytest.mark.parametrize(
    ("stage", "x", "dtype"),
    [
        (PIPELINE, IMAGES, np.float64),
        (PIPELINE, IMAGES, np.float32),
        (DTM(GRID, 0.3), (RNG.random((6, 2)), RNG.random(6)), np.float64),
        (Sequential(Rips(metric="precomputed"), LAYER), abs(LINE - LINE.T), np.float64),
        (LAYER, Cubical(2)(IMAGES), np.float64),
    ],
)
def test_a_stage_works_under_jit_and_differentiation(stage, x, dtype):
    function = jax.jit(stage_function(stage))
    report = oracle.compare(stage, candidate(function, stage.params), x, dtype)
    assert report.ok and not report.unoffered and "says little" not in str(report), str(report)


def test_grad_and_vmap_with_the_stages_own_parameters():
    function = stage_function(PIPELINE)
    gradient = jax.jit(jax.vmap(jax.grad(lambda x: function(x).sum())))(IMAGES)
    y, pullback = PIPELINE.vjp(IMAGES.astype(np.float32))
    expected = pullback(np.ones_like(y)).input
    assert expected.any() and gradient.dtype == np.float32
    np.testing.assert_allclose(gradient, expected, rtol=1e-6)


def test_what_jax_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="gives Diagrams"):
        stage_function(Cubical(2))(IMAGES)
    with pytest.raises(ValueError, match="it must have shape"):
        stage_function(PIPELINE)(IMAGES.mT)
    with pytest.raises(ValueError, match="params has the shapes"):
        stage_function(PIPELINE)(IMAGES, {})


def test_a_stopped_gradient_is_found():
    function = stage_function(WeightDTM(GRID, 0.2))
    stopped = candidate(lambda x: function(jax.lax.stop_gradient(x)))
    assert oracle.compare(WeightDTM(GRID, 0.2), stopped, IMAGES).findings[0].check == "gradient"
