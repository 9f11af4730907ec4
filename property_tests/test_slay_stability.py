"""Hofer's bound, |SLay(D) - SLay(D')| <= K_s W_1, and Corollary 4.1, which sets PLLay's against it.

With C = L_g / K_s, the ratio of the bounds is L_g d_B / (K_s W_1) <= C / (1 + (2t / d_B)(n_t - 1)).
The constants cancel there, which leaves a claim on the two distances alone, and that is tested in
test_corollary_4_1.py. Here the ratio is measured on the outputs of the two layers.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import (
    Diagrams,
    Landscape,
    PLLay,
    SLay,
    bottleneck,
    wasserstein,
)
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import (
    diagram_pairs,
    generators,
    numbers,
    tables,
)


@st.composite
def slays(draw, kind="finite", dims=(0, 1)):
    """Three units with `|sigma| * nu` from 0.3 to 0.8, which keeps `K_s` moderate."""
    nu, rng = draw(st.sampled_from([0.1, 0.3])), draw(generators)
    layer = SLay(3, nu, dims, rng, kind, draw(st.sampled_from([1, 0.5, 2])))
    shape = layer.params["mu"].shape
    layer.params["mu"] *= 0.6
    layer.params["sigma"] = rng.choice([-1, 1], shape) * rng.uniform(0.3, 0.8, shape) / nu
    return layer


def one_dimension(bars):
    return Diagrams.from_intervals([bars])


@pytest.mark.parametrize("kind", ["finite", "essential"])
@non_trivial(0.5)
@given(data=st.data(), pair=diagram_pairs(essential=1))
def test_slay_is_lipschitz_for_w1(kind, data, pair):
    layer, (a, b) = data.draw(slays(kind)), pair
    w_1 = sum(wasserstein(a.intervals(dim), b.intervals(dim)) for dim in layer.dims)
    k_s = layer.lipschitz()
    assert_at_most(abs(layer(a) - layer(b)), k_s * w_1, size=10 + k_s)


def slopes_on_a_grid(layer, unit):
    """Bars among which the unit's element is steepest, and its gradient at each."""
    x1 = np.geomspace(1e-6, 2, 4000)  # steps of 0.4%, at which a peak is missed by under 0.1%
    mu, sigma = layer.params["mu"][unit, 0, 0], layer.params["sigma"][unit, 0, 0]
    # The element is a product, so it is steepest where the factor of x0 peaks or is steepest.
    x0 = np.array([[mu], [mu + 1 / (np.sqrt(2) * sigma)]])
    points = np.stack([x0 - x1, x0 + x1], axis=-1).reshape(-1, 2) / (np.sqrt(2) * layer.scale)
    diagrams = one_dimension(points)
    return diagrams.bars, layer.vjp(diagrams)[1](np.eye(3)[unit]).input


@given(slays(dims=(0,)))
def test_k_s_is_the_steepest_slope_on_a_logarithmic_grid(layer):
    for unit, k_s in enumerate(layer.lipschitz()):
        slopes = slopes_on_a_grid(layer, unit)[1]
        assert 0.999 * k_s <= abs(slopes).sum(axis=1).max() <= k_s * (1 + 1e-9)


def test_slay_is_not_lipschitz_for_the_bottleneck_distance():
    layer = SLay(3, dims=(0,), rng=0)
    a, b = np.array([[0.2, 0.8]]), np.array([[0.2, 0.9]])
    change = abs(layer(one_dimension(a)) - layer(one_dimension(b)))
    many_a, many_b = a.repeat(200, axis=0), b.repeat(200, axis=0)
    assert bottleneck(many_a, many_b) == bottleneck(a, b)
    assert_attains(
        abs(layer(one_dimension(many_a)) - layer(one_dimension(many_b))), 200 * change, 200
    )


@given(slay=slays(dims=(0,)), sigma=tables(3, 0.1, 1), scale=numbers(0.5, 3))
def test_the_outputs_attain_the_ratio_of_the_bounds(slay, sigma, scale):
    # All n bars make the same small move, so n_t = n as 2t nears d_B, and the ratio is C / n. The
    # bar is where SLay is steepest, and PLLay samples a side of its tent, so each meets its bound.
    points, slopes = slopes_on_a_grid(slay, unit=0)
    steepest = abs(slopes).sum(axis=1).argmax()
    bar, length = points[steepest], np.ptp(points[steepest])
    move = 1e-4 * length * np.where(slopes[steepest] < 0, -1, 1)
    pllay = PLLay(Landscape(bar[0] + length * np.array([0.1, 0.2, 0.3]), 1, (0,)), 1, scale=scale)
    pllay.params["mu"], pllay.params["sigma"] = [[0, 0, 0]], [sigma]
    c = pllay.lipschitz()[0] / slay.lipschitz()[0]
    for n in (1, 4, 64):
        a, b = one_dimension([bar] * n), one_dimension([bar + move] * n)
        ours, hofer = (abs(layer(a) - layer(b))[0] for layer in (pllay, slay))
        assert ours / hofer == pytest.approx(c / n, rel=1e-3)  # by which the grid may miss the peak
