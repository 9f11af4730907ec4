"""Hofer's bound, |SLay(D) - SLay(D')| <= K_s W_1, and Corollary 4.1, which sets PLLay's against it.

With C = L_g / K_s, the ratio of the bounds is L_g d_B / (K_s W_1) <= C / (1 + (2t / d_B)(n_t - 1)),
where n_t counts the pairs that cost more than 2t in an optimal W_1 matching.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Diagrams, SLay, bottleneck, wasserstein, wasserstein_matching
from property_tests.evidence import assert_at_most, assert_attains, assert_close, non_trivial
from property_tests.inputs import (
    BOTH_G,
    bars,
    bars_near,
    diagram_pairs,
    generators,
    layers,
    numbers,
)
from property_tests.tolerances import layer_size, rounding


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


@given(slays(dims=(0,)))
def test_k_s_is_the_steepest_slope_on_a_logarithmic_grid(layer):
    x1 = np.geomspace(1e-6, 2, 4000)  # steps of 0.4%, at which a peak is missed by under 0.1%
    for unit, k_s in enumerate(layer.lipschitz()):
        mu, sigma = layer.params["mu"][unit, 0, 0], layer.params["sigma"][unit, 0, 0]
        # The element is a product, so it is steepest where the factor of x0 peaks or is steepest.
        x0 = np.array([[mu], [mu + 1 / (np.sqrt(2) * sigma)]])
        points = np.stack([x0 - x1, x0 + x1], axis=-1).reshape(-1, 2) / (np.sqrt(2) * layer.scale)
        slopes = layer.vjp(one_dimension(points))[1](np.eye(3)[unit]).input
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


def bounds(pllay, slay, a, b):
    """The two layers' bounds, unit by unit, once each is seen to hold."""
    ours = pllay.lipschitz() * bottleneck(a, b)
    hofer = slay.lipschitz() * wasserstein(a, b)
    a, b = (Diagrams.from_intervals([side, []]) for side in (a, b))
    assert (abs(pllay(a) - pllay(b)) <= ours + rounding(layer_size(pllay, 2))).all()
    assert (abs(slay(a) - slay(b)) <= hofer + rounding(len(a.bars) + slay.lipschitz())).all()
    return ours, hofer


@pytest.mark.parametrize("g", BOTH_G)
@non_trivial(0.5)
@given(data=st.data(), slay=slays(), a=bars(min_size=2), below=numbers(0.001, 0.9))
def test_the_ratio_of_the_bounds(g, data, slay, a, below):
    pllay = data.draw(layers(g))
    b = np.concatenate([data.draw(bars_near(a)), data.draw(bars(min_size=3))])
    costs = np.sort(wasserstein_matching(a, b).costs)
    t = (1 - below) * data.draw(st.sampled_from(costs[costs > 0][:-1].tolist())) / 2
    n_t, c = (costs > 2 * t).sum(), pllay.lipschitz() / slay.lipschitz()
    assert n_t >= 2
    ours, hofer = bounds(pllay, slay, a, b)
    assert_at_most(ours / hofer, c / (1 + 2 * t / bottleneck(a, b) * (n_t - 1)), size=c)


@pytest.mark.parametrize("g", BOTH_G)
@given(data=st.data(), slay=slays())
def test_the_ratio_falls_as_one_over_the_number_of_bars(g, data, slay):
    # Every bar moves by d_B, so n_t = n as 2t nears d_B, and the corollary is attained.
    pllay, shift = data.draw(layers(g)), 2.0**-10
    c = pllay.lipschitz() / slay.lipschitz()
    for n in (1, 4, 16, 64):
        a = np.arange(n)[:, None] / 128 + (0, 0.5)
        assert (wasserstein_matching(a, a + shift).costs == shift).sum() == n
        ours, hofer = bounds(pllay, slay, a, a + shift)
        assert_close(ours / hofer, c / n, size=c)
