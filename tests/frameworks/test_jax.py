import copy
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pllay_ref import (
    DTM,
    Cubical,
    Grid,
    Landscape,
    Parallel,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    WassersteinLoss,
    WeightDTM,
    oracle,
)

jax = pytest.importorskip("jax")

from pllay_ref.frameworks.jax import _WAITING, candidate, stage_function  # noqa: E402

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
    with pytest.raises(TypeError, match="takes one input"):
        stage_function(PIPELINE)(IMAGES, IMAGES)
    with pytest.raises(ValueError, match="params has the shapes"):
        stage_function(PIPELINE)(IMAGES, {})


def test_a_stopped_gradient_is_found():
    function = stage_function(WeightDTM(GRID, 0.2))
    stopped = candidate(lambda x: function(jax.lax.stop_gradient(x)))
    assert oracle.compare(WeightDTM(GRID, 0.2), stopped, IMAGES).findings[0].check == "gradient"


def penalty(f):
    return jax.grad(lambda x: f(x) + (jax.grad(f)(x) ** 2).sum())


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
@pytest.mark.parametrize("derivative", [penalty, jax.hessian, lambda f: jax.jacrev(jax.grad(f))])
def test_a_second_derivative_is_an_error_and_never_zero(derivative, wrap):
    function = stage_function(PointDTM(GRID, 0.4))
    with pytest.raises((NotImplementedError, TypeError), match=r"first derivative|forward-mode"):
        derivative(wrap(lambda x: function(x).sum()))(IMAGES[0, :, :2])


def test_forward_mode_and_complex_input_are_refused():
    with pytest.raises((NotImplementedError, TypeError), match=r"first derivative|forward-mode"):
        jax.jacfwd(stage_function(PIPELINE))(IMAGES)
    with pytest.raises(TypeError, match="real numbers, not complex"):
        stage_function(PIPELINE)(IMAGES + 1j)


def test_bad_values_raise_the_stages_own_error_outside_jit():
    with pytest.raises(ValueError, match="holds nan"):
        jax.grad(lambda x: stage_function(PIPELINE)(x).sum())(IMAGES * np.nan)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_an_overflow_in_float16_passes_through(wrap):
    function, x = stage_function(PIPELINE), IMAGES.astype(np.float16)
    slope = wrap(jax.grad(lambda x, scale: scale * function(x).astype(np.float32).sum()))
    assert np.isfinite(slope(x, 1.0)).all() and not np.isfinite(slope(x, 2.0**17)).any()


def test_checkpoint_scan_and_jacrev_agree_with_grad():
    function = stage_function(PIPELINE)
    expected = jax.grad(lambda x: function(x).sum())(IMAGES)
    for slope in (
        jax.grad(jax.checkpoint(lambda x: function(x).sum())),
        jax.grad(lambda x: jax.lax.map(function, x).sum()),
        lambda x: jax.jacrev(function)(x).sum((0, 1)),
    ):
        np.testing.assert_allclose(slope(IMAGES), expected, atol=1e-7)


def test_a_loss_takes_the_prediction_and_the_target_apart_or_as_a_pair():
    loss, (bars, target) = stage_function(WassersteinLoss()), Cubical(2)(IMAGES)
    expected = WassersteinLoss()((bars, target))
    for value in (loss(bars.padded(), target.padded()), loss((bars.padded(), target.padded()))):
        assert value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("batch", [list, tuple])
def test_a_ragged_batch_has_a_gradient_of_its_own_kind(batch):
    stage, clouds = PointDTM(GRID, 0.4), [IMAGES[0, :, :2], IMAGES[1, :3, :2]]
    found = jax.jit(jax.grad(lambda x: stage_function(stage)(x).sum()))(batch(clouds))
    assert type(found) is batch
    for slope, expected in zip(found, stage.vjp(clouds)[1](np.ones((2, 5, 4))).input, strict=True):
        np.testing.assert_allclose(slope, expected, rtol=1e-5)


def test_a_shared_array_gets_the_sum_of_its_gradients():
    bars, twice = Cubical(2)(IMAGES).padded(), Parallel(LAYER, LAYER)
    once, both = (
        jax.grad(lambda params, s=s: stage_function(s)(bars, params).sum())(dict(s.params))
        for s in (LAYER, twice)
    )
    assert once["mu"].any() and not both["0.mu"].any()
    np.testing.assert_allclose(both["1.mu"], 2 * once["mu"], rtol=1e-6)


def test_a_stages_params_are_a_tree_that_jax_can_train():
    function, stage = stage_function(PIPELINE), copy.deepcopy(PIPELINE)
    slope = jax.jit(jax.grad(lambda params: function(IMAGES, params).sum()))
    found, expected = slope(stage.params), slope(dict(stage.params))
    stage.params.update(jax.tree.map(lambda a, d: a - d, stage.params, found))
    for name, d in expected.items():
        assert d.any() and (found[name] == d).all()
        np.testing.assert_allclose(stage.params[name], PIPELINE.params[name] - d, atol=1e-6)


@pytest.mark.parametrize(("room", "passes"), [(0, 6), (2, 4), (_WAITING.value, 3)])
def test_the_forward_pass_is_repeated_only_where_its_pullback_found_no_room(room, passes):
    calls = []

    class Counted(Stage):
        def vjp(self, x):
            calls.append(x)
            return PIPELINE[:1].vjp(x)

    function, x = stage_function(Counted(), shape=(5, 4)), np.float32(RNG.random((3, 5, 4)))
    with _WAITING.forced(room):
        found = jax.jit(jax.grad(lambda x: (jax.lax.map(function, x) ** 2).sum()))(x)
        found.block_until_ready()
    y, pullback = PIPELINE[:1].vjp(x)
    np.testing.assert_allclose(found, pullback(2 * y).input, rtol=1e-5, atol=1e-7)
    assert len(calls) == passes


def test_a_waiting_pullback_serves_only_its_own_input_and_parameters():
    function, own = stage_function(PIPELINE), dict(PIPELINE.params)
    cases = [(IMAGES, own), (IMAGES[::-1], own), (IMAGES, {n: a / 2 for n, a in own.items()})]

    def slopes():
        pullbacks = [jax.vjp(function, *case)[1] for case in cases]
        return jax.tree.leaves([pullback(np.ones((2, 3), np.float32)) for pullback in pullbacks])

    with _WAITING.forced(0):
        expected = slopes()
    assert all(map(np.array_equal, slopes(), expected))


def sharded_gradients():
    function, spec = stage_function(PIPELINE), jax.sharding.PartitionSpec
    mesh = jax.sharding.Mesh(np.array(jax.devices()).reshape(2), ("batch",))

    def slopes(f):
        found = jax.jit(jax.grad(lambda *both: (f(*both) ** 2).sum(), (0, 1)))
        return jax.tree.leaves(found(IMAGES, PIPELINE.params))

    for check in (True, False):
        specs = {"in_specs": (spec("batch"), spec()), "out_specs": spec("batch")}
        sharded = jax.shard_map(function, mesh=mesh, check_vma=check, **specs)
        for found, expected in zip(slopes(sharded), slopes(function), strict=True):
            assert expected.any()
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-7)

    # Inside, a total over the devices must count each one's own output.
    specs["out_specs"] = spec()
    total = jax.shard_map(lambda *a: jax.lax.psum(function(*a).sum(), "batch"), mesh=mesh, **specs)
    found = jax.value_and_grad(total, 1)(IMAGES, PIPELINE.params)
    expected = jax.value_and_grad(lambda *a: function(*a).sum(), 1)(IMAGES, PIPELINE.params)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-7), found, expected)


def test_gradients_under_shard_map_on_two_devices():
    # The number of devices is fixed when JAX starts.
    code = "from tests.frameworks.test_jax import sharded_gradients; sharded_gradients()"
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", code], env=env, cwd=Path(__file__).parents[2], check=True)
