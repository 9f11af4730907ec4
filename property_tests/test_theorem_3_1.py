"""Theorem 3.1: the layer is differentiable in its input, and its derivative is

    sum_i df(beta_i)/dX  sum_l dg/dx_l  sum_k omega_k dlambda_k(t_l)/db_i
  + sum_i df(delta_i)/dX sum_l dg/dx_l  sum_k omega_k dlambda_k(t_l)/dd_i

Three derivatives must agree: this sum, the pullback, and finite differences.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from pllay_ref import Cubical, Diagrams, Landscape, PLLay, Sequential, literal
from property_tests.evidence import assert_close, count, non_trivial
from property_tests.generic import EXTENT, FILTRATIONS, filtrations, samples_between_kinks
from property_tests.inputs import BOTH_G, generators, layers
from property_tests.tolerances import STEP, differencing, finite_difference, layer_size


def element(layer, unit, diagrams):
    """One structure element's omega, the vector x that it gives to g, and the derivatives of g."""
    params = {name: array[unit] for name, array in layer.params.items()}
    omega = softmax(params["logits"], axis=1)
    bars = [diagrams[dim].intervals for dim in layer.landscape.dims]
    offset = literal.weighted_landscape(bars, layer.landscape.t, omega, layer.scale) - params["mu"]
    if layer.g == "affine":
        return omega, params["sigma"], {"mu": -params["sigma"], "sigma": offset}
    sigma, norm = np.exp(params["log_sigma"]), np.linalg.norm(offset)
    dg_dx = -sigma * np.exp(-sigma * norm) * offset / norm
    return omega, dg_dx, {"mu": -dg_dx, "log_sigma": -sigma * norm * np.exp(-sigma * norm)}


def double_sum(layer, unit, filtration):
    """The theorem's two terms, for the births and for the deaths."""
    t, k_max = layer.landscape.t, layer.landscape.k_max
    omega, dg_dx, _ = element(layer, unit, filtration.diagrams)
    dg_dx = layer.scale * dg_dx.reshape(len(omega), len(t))
    terms = np.zeros((2, *filtration.x.shape))
    for row, dim in enumerate(layer.landscape.dims):
        bars, *cells = filtration.diagrams[dim]
        dlambda = literal.landscape_gradients(bars, t, k_max)
        for i, end in zip(*np.isfinite(bars).nonzero(), strict=True):
            factor = sum(
                dg_dx[row, sample]
                * sum(omega[row, k] * dlambda[k, sample, i, end] for k in range(k_max))
                for sample in range(len(t))
            )
            if factor:
                terms[end] += factor * filtration.slope(cells[end][i])
    return terms


def parameter_formulas(layer, unit, diagrams):
    omega, dg_dx, gradients = element(layer, unit, diagrams)
    t, k_max = layer.landscape.t, layer.landscape.k_max
    gradients["logits"] = []
    for dim, weights, dg in zip(
        layer.landscape.dims, omega, dg_dx.reshape(len(omega), -1), strict=True
    ):
        d_omega = layer.scale * literal.landscape(diagrams[dim].intervals, t, k_max) @ dg
        gradients["logits"].append((np.diag(weights) - np.outer(weights, weights)) @ d_omega)
    return gradients


def sharp(derivative, size):
    """Whether finite differences would notice an error of 0.1% in `derivative`."""
    return abs(derivative) / 1000 > 2 * differencing(size)


@pytest.mark.parametrize("g", BOTH_G)
@pytest.mark.parametrize("name", FILTRATIONS)
@non_trivial(0.3)
@given(data=st.data(), rng=generators, unit=st.integers(0, 2))
def test_three_derivatives_in_the_input_agree(name, g, data, rng, unit):
    filtration = data.draw(filtrations(name))
    layer = data.draw(layers(g, t=samples_between_kinks(filtration.diagrams, rng), alone=1))
    model, x = Sequential(filtration.stage, layer), filtration.x
    size = layer_size(layer, EXTENT)[unit]

    diagrams = filtration.stage(x)
    for dim, (_, *xi) in enumerate(filtration.diagrams):
        np.testing.assert_array_equal(diagrams.critical(dim), xi)

    births, deaths = double_sum(layer, unit, filtration)
    gradient = model.vjp(x)[1](np.eye(3)[unit]).input
    assert_close(gradient, births + deaths, size)
    # Along the gradient's signs nothing cancels. Every other entry moves too, and must not matter.
    direction = np.where(gradient == 0, rng.choice([-1, 1], x.shape), np.sign(gradient))
    direction = direction * rng.uniform(0.5, 1, x.shape)
    derivative = np.vdot(gradient, direction)
    difference = finite_difference(lambda h: model(x + h * direction)[unit])
    assert abs(difference - derivative) <= differencing(size)
    count(sharp(derivative, size) and deaths.any())


@pytest.mark.parametrize("g", BOTH_G)
@non_trivial(0.2)  # with one level, omega has no gradient
@given(data=st.data(), filtration=filtrations("raw_values"), rng=generators, unit=st.integers(0, 2))
def test_three_derivatives_in_omega_sigma_and_mu_agree(g, data, filtration, rng, unit):
    layer = data.draw(layers(g, t=samples_between_kinks(filtration.diagrams, rng)))
    diagrams, size = filtration.stage(filtration.x), layer_size(layer, extent=1.1)[unit]
    gradients = layer.vjp(diagrams)[1](np.eye(3)[unit]).params
    formulas = parameter_formulas(layer, unit, filtration.diagrams)
    assert formulas.keys() == gradients.keys() == layer.params.keys()

    derivatives = []
    for name, gradient in gradients.items():
        assert_close(gradient[unit], formulas[name], size)
        assert not np.delete(gradient, unit, axis=0).any()
        start = layer.params[name].copy()
        direction = np.where(gradient < 0, -1, 1) * rng.uniform(0.5, 1, start.shape)

        def moved(h, name=name, start=start, direction=direction):
            layer.params[name] = start + h * direction
            return layer(diagrams)[unit]

        derivatives.append(np.vdot(gradient, direction))
        assert abs(finite_difference(moved) - derivatives[-1]) <= differencing(size)
        layer.params[name] = start
    count(all(sharp(derivative, size) for derivative in derivatives))


def one_sided_slopes(function):
    return (function(0) - function(-STEP)) / STEP, (function(STEP) - function(0)) / STEP


@pytest.mark.parametrize(
    ("t", "pixel", "left", "right", "convention"),
    [(1, 2, -1, 0, 0), (3, 2, 0, -1, -1), (4, 4, -1, 0, 0)],
    ids=["foot", "apex", "crossing"],
)
def test_erratum_the_hypotheses_hold_and_the_layer_has_a_kink(t, pixel, left, right, convention):
    # The values are distinct, so xi is locally constant, and f(cell) is one of them, so it is
    # differentiable. The bars are (1, 5), from pixels 2 and 1, and (3, 9), from pixels 4 and 3.
    x = np.array([0.0, 5, 1, 9, 3])
    cubical = Cubical(1, essential="drop")
    layer = PLLay(Landscape([t], k_max=1, dims=(0,)), units=1, rng=0)
    layer.params["sigma"] = [[1]]
    model, direction = Sequential(cubical, layer), np.eye(5)[pixel]
    for h in (-STEP, 0, STEP):
        np.testing.assert_array_equal(
            cubical(x + h * direction).critical(0), [[[2], [4]], [[1], [3]]]
        )
    slopes = one_sided_slopes(lambda h: model(x + h * direction)[0])
    assert np.abs(np.subtract(slopes, (left, right))).max() <= differencing(9)
    assert model.vjp(x)[1](np.ones(1)).input[pixel] == convention


def test_erratum_the_log_map_has_a_kink_at_mu():
    layer = PLLay(Landscape([1], k_max=1, dims=(0,)), units=1, g="log", rng=0)
    layer.params["mu"] = [[1]]
    slopes = one_sided_slopes(lambda h: layer(Diagrams.from_intervals([[[h, 4]]]))[0])
    assert np.abs(np.subtract(slopes, (1, -1))).max() <= STEP + differencing(4)
    assert not layer.vjp(Diagrams.from_intervals([[[0, 4]]]))[1](np.ones(1)).input.any()
