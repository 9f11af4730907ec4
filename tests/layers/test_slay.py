import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import Diagrams, SLay, check_gradient
from pllay_ref.layers import slay as module
from pllay_ref.literal.slay import slay
from tests.layers.samples import batches, dims, generic

KINDS = ("finite", "essential")


@given(
    batches,
    dims,
    st.sampled_from(KINDS),
    st.sampled_from([0.1, 0.5]),
    st.sampled_from([1, 0.3]),
    st.sampled_from([0, 0.4, 1]),
)
def test_equals_the_literal_twin(diagrams, dims, bars, nu, scale, essential):
    layer = SLay(4, nu, dims, 0, bars, scale, essential)
    layer.params["sigma"] = np.random.default_rng(1).normal(0, 2, layer.params["sigma"].shape)
    expected = [
        slay([d.intervals(k) for k in dims], layer.params, nu, bars, scale, essential)
        for d in diagrams
    ]
    assert_allclose(layer(diagrams), expected, rtol=1e-11)


def test_values_on_either_side_of_nu():
    layer = SLay(1, dims=(0,))
    layer.params["mu"], layer.params["sigma"] = [[[0, 0]]], [[[1, 2]]]

    def element(x0, x1):
        return layer(Diagrams.from_intervals([np.array([[x0 - x1, x0 + x1]]) / np.sqrt(2)]))

    assert_allclose(element(1, 0.5), np.exp(-2))
    assert_allclose(element(1, 0.1 / np.e**2), np.exp(-1.04))  # T = -0.1


@pytest.mark.parametrize("bars", KINDS)
@pytest.mark.parametrize("essential", [0, 0.4])
def test_gradients(bars, essential):
    norms = check_gradient(
        SLay(4, 0.2, rng=0, bars=bars, scale=0.8, essential=essential), generic()
    ).norms
    assert min(norms.values()) > 0.1


def test_blocks_and_batches_change_no_bit(monkeypatch):
    layer, diagrams, dy = SLay(4, rng=0), generic(), np.arange(12.0).reshape(3, 4)
    y, pullback = layer.vjp(diagrams)
    assert_array_equal(y, [layer(d) for d in diagrams])
    monkeypatch.setattr(module._BLOCK, "value", 28)
    in_blocks, block_pullback = layer.vjp(diagrams)
    np.testing.assert_equal((in_blocks, block_pullback(dy)), (y, pullback(dy)))


def test_pullback_outlives_writes_and_the_layer_pickles():
    layer = SLay(4, rng=0)
    y, pullback = layer.vjp(generic())
    assert_array_equal(pickle.loads(pickle.dumps(layer))(generic()), y)
    before = pullback(np.ones_like(y))
    layer.params["mu"] += 1
    y[...] = 0
    np.testing.assert_equal(pullback(np.ones_like(y)), before)


@pytest.mark.parametrize("bars", KINDS)
@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1e150])
def test_fit_gives_the_same_layer_in_any_unit(bars, scale):
    y = SLay.fit(generic(), 8, rng=0, bars=bars)(generic())
    assert y.std(axis=0).min() > 1e-3
    assert_allclose(SLay.fit(generic(scale), 8, rng=0, bars=bars)(generic(scale)), y, rtol=1e-9)


def test_fit_parts_elements_on_a_single_bar_far_from_zero():
    diagrams = Diagrams.from_intervals([[(1000, 1001)], []])
    y = SLay.fit(diagrams, 8, rng=0)(diagrams)
    assert y.min() > 0.3
    assert len(set(y)) == 8


@pytest.mark.parametrize("nu", [0.01, 0.1, 1])
def test_elements_start_without_a_steep_wall_at_the_diagonal(nu):
    for layer in SLay(20, nu, rng=0), SLay.fit(generic(), 20, nu, rng=0):
        assert (layer.params["sigma"][..., 1] * nu >= 0.3).all()
        assert (layer.lipschitz() * nu / layer.scale < 200).all()


@pytest.mark.parametrize("bar", [(0, 5e-324), (0, 1e-300), (-1e308, 1e308), (1e308, 1.5e308)])
@pytest.mark.parametrize("sigma", [3, 1e-3, 0])
def test_extreme_bars_give_finite_gradients(bar, sigma):
    layer = SLay(2, dims=(0,), rng=0)
    layer.params["sigma"][...] = sigma
    y, pullback = layer.vjp(Diagrams.from_intervals([[bar]]))
    grads = pullback(np.ones(2))
    assert all(np.isfinite(a).all() for a in (y, grads.input, *grads.params.values()))


def test_nothing_to_sum():
    assert_array_equal(SLay(2)(Diagrams.from_intervals([[(0, np.inf)], []])), [0, 0])
    y, pullback = SLay(2).vjp(Diagrams.stack([]))
    assert y.shape == (0, 2)
    assert not pullback(y).params["mu"].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SLay(0), "units"),
        (lambda: SLay(2, nu=0), "nu"),
        (lambda: SLay(2, bars="all"), "bars"),
        (lambda: SLay(10**13), "memory"),
        (lambda: SLay(2)(np.ones((3, 2))), "must be Diagrams"),
        (lambda: SLay(2, dims=(2,))(generic()), "not computed"),
        (lambda: SLay(2).vjp(generic())[1](np.ones(2)), "cotangent"),
        (
            lambda: SLay.fit(Diagrams.from_intervals([[(0, np.inf)]]), 2, bars="finite"),
            "no finite bars",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
