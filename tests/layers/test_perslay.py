import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pllay_ref import Diagrams, PersLay, check_gradient, literal
from pllay_ref.layers import perslay as module
from tests.layers.samples import batches, dims, generic

PHIS, POOLS = ("linear", "tent", "gaussian"), ("top", "max", "sum")


def moved(phi, pool, dims=(0, 1), reach=np.inf):
    box = [[(0, 1.1), (-0.2, 1.5 + dim)] for dim in dims]
    layer = PersLay(3, phi, pool, k=2, cells=3, sigma=0.3, dims=dims, rng=0, box=box, reach=reach)
    random = np.random.default_rng(1)
    for name in layer.params.keys() & {"weights", "bias"}:
        layer.params[name] = random.normal(0.5, 1, layer.params[name].shape)
    return layer


@given(batches, dims, st.sampled_from(PHIS), st.sampled_from(POOLS), st.sampled_from([np.inf, 0.6]))
def test_equals_the_literal_twin(diagrams, dims, phi, pool, reach):
    layer = moved(phi, pool, dims, reach)
    for y, one in zip(layer(diagrams), diagrams, strict=True):
        bars = [one.intervals(dim) for dim in dims]
        twin = literal.perslay(bars, layer.params, layer.box, phi, pool, 2, 0.3, reach)
        assert_allclose(y, twin, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize("pool", POOLS)
def test_gradients_whatever_the_blocks(phi, pool, monkeypatch):
    layer, diagrams = moved(phi, pool), Diagrams.stack([*generic(), generic()[0]])
    assert min(check_gradient(layer, diagrams).norms.values()) > 0
    y, pullback = layer.vjp(diagrams)
    monkeypatch.setattr(module._BLOCK, "value", 20)
    in_blocks, block_pullback = layer.vjp(diagrams)
    assert_allclose(in_blocks, y, atol=1e-13)
    assert_allclose(block_pullback(y).input, pullback(y).input, atol=1e-12)
    for name, gradient in block_pullback(y).params.items():
        assert_allclose(gradient, pullback(y).params[name], atol=1e-11)


@pytest.mark.parametrize("phi", PHIS)
def test_gradients_of_essential_bars_and_of_those_outside_the_box(phi):
    layer, diagrams = moved(phi, "top", reach=0.6), generic(1.7)
    assert min(check_gradient(layer, diagrams).norms.values()) > 0
    y, pullback = layer.vjp(diagrams)
    assert pullback(y).input[np.isinf(diagrams.bars[:, 1]), 0].any()


def test_a_bar_that_is_not_pooled_can_still_hold_a_maximum():
    bars = np.sort(np.random.default_rng(0).random((2, 2, 60, 2)))
    assert check_gradient(moved("linear", "max"), Diagrams.from_padded(bars)).norms["input"] > 0


@pytest.mark.parametrize(
    ("phi", "pool"), [("tent", "top"), ("tent", "max"), ("tent", "sum"), ("gaussian", "sum")]
)
def test_agrees_with_gudhi(phi, pool):
    tf = pytest.importorskip("tensorflow")
    gudhi = pytest.importorskip("gudhi.tensorflow.perslay")
    random = np.random.default_rng(0)
    bars, layer = np.sort(random.random((2, 7, 2))), PersLay(4, phi, pool, 3, 5, 0.3, (0,), 0)
    layer.params["weights"] = random.random((1, 5, 5))
    weight = gudhi.GridPerslayWeight(np.float32(layer.params["weights"][0]), [(0, 1), (0, 1)])
    if phi == "tent":
        theirs, height = gudhi.TentPerslayPhi(np.float32(layer.params["t"][0])), 1
    else:  # GUDHI's Gaussians have mass 1, and fixed centres on a grid
        layer.params["centres"] = [[(0, 0), (0.5, 0), (0, 0.5), (0.5, 0.5)]]
        theirs = gudhi.GaussianPerslayPhi((2, 2), [(0.0, 1.0), (0.0, 1.0)], 0.3)
        height = 1 / (2 * np.pi * 0.3**2)
    pooling = {"top": "top3", "max": tf.math.reduce_max, "sum": tf.math.reduce_sum}[pool]
    ragged = tf.RaggedTensor.from_tensor(np.float32(bars))
    witness = gudhi.Perslay(weight, theirs, pooling, tf.identity)(ragged)
    y = layer(Diagrams.from_padded(bars[:, None]))
    assert_allclose(height * y, np.reshape(witness, y.shape), atol=1e-6)


@pytest.mark.parametrize("phi", PHIS)
@pytest.mark.parametrize("unit", [1e-150, 1e6])
def test_fit_gives_the_same_layer_in_any_unit(phi, unit):
    y = PersLay.fit(generic(), 8, 0, phi=phi, pool="max")(generic())
    assert y.std(axis=0).min() > 1e-3
    other = PersLay.fit(generic(unit), 8, 0, phi=phi, pool="max")
    assert_allclose(other(generic(unit)), y, atol=1e-12)


def test_equal_births_empty_diagrams_and_an_empty_batch():
    one, none = (Diagrams.from_intervals([h0, []]) for h0 in ([(0, 2), (0, 3)], []))
    layer = PersLay.fit(one, 2, rng=0)
    assert layer.box.tolist() == [[[0, 3], [2, 3]]] * 2
    y = layer(Diagrams.stack([none, one, none, one]))
    assert np.count_nonzero(y, axis=1).tolist() == [0, 4, 0, 4]
    y, pullback = layer.vjp(Diagrams.stack([]))
    assert y.shape == (0, 20)
    assert not pullback(y).params["first"].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PersLay(2, "line"), "phi"),
        (lambda: PersLay(2, box=[(0, 1), (0, 1)]), r"shape \(2, 2, 2\)"),
        (lambda: PersLay(10**7), "memory"),
        (lambda: PersLay(2)(generic(1e200)), "far outside"),
        (lambda: PersLay(2, dims=(2,))(generic()), "not computed"),
        (lambda: PersLay.fit(Diagrams.from_intervals([[]]), 2), "no bars"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
