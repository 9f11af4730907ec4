"""Theorem 4.1: |S(D) - S(D')| <= L_g d_B(D, D').

With several homology dimensions, d_B is the largest over those that the layer reads.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Diagrams, Landscape, PLLay, Sequential, bottleneck, nn
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import BOTH_G, bar_pairs, bottlenecks, diagram_pairs, layers
from property_tests.tolerances import layer_size


def sides(layer, first, second):
    """The two sides of the theorem for each unit, and the size of their terms."""
    change = np.abs(layer(first) - layer(second))
    distance = bottlenecks(first, second, layer.landscape.dims).max()
    return change, layer.lipschitz() * distance, layer_size(layer, extent=2)


@non_trivial(0.4)
@given(bar_pairs())
def test_landscapes_move_no_more_than_the_diagram(pair):
    landscape = Landscape(np.linspace(0, 1, 33), k_max=4, dims=(0,))
    first, second = (landscape(Diagrams.from_intervals([bars])) for bars in pair)
    assert_at_most(np.abs(first - second).max(), bottleneck(*pair), size=2)


@pytest.mark.parametrize("g", BOTH_G)
@non_trivial(0.4)
@given(data=st.data(), pair=diagram_pairs())
def test_the_bound(g, data, pair):
    assert_at_most(*sides(data.draw(layers(g)), *pair))


@pytest.fixture(scope="module", params=BOTH_G)
def trained(request):
    """A layer that has learned to tell long loops from short ones."""
    rng = np.random.default_rng(0)
    labels = np.arange(48) % 2
    births = rng.uniform(0.1, 0.3, (48, 2, 3))
    deaths = births + rng.uniform(0.1, 0.3, births.shape)
    deaths[:, 1] += 0.3 * labels[:, None]
    diagrams = Diagrams.from_padded(np.stack([births, deaths], axis=-1))
    layer = PLLay(Landscape(np.linspace(0.1, 0.8, 8), k_max=3), 4, request.param, rng=0, scale=4)
    before = {name: array.copy() for name, array in layer.params.items()}
    model = Sequential(layer, nn.Dense(4, 2, rng=0))
    nn.fit(model, diagrams, labels, validation=None, optimizer=nn.Adam(0.05), epochs=30)
    assert nn.accuracy(model(diagrams), labels) > 0.9
    assert all(np.abs(layer.params[name] - before[name]).max() > 0.1 for name in before)
    return layer


@non_trivial(0.4)
@given(pair=diagram_pairs())
def test_the_bound_after_training(trained, pair):
    assert_at_most(*sides(trained, *pair))


def shifted(by):
    return Diagrams.from_intervals([[[by, 1 + by]]] * 2)


def test_the_affine_map_attains_the_bound():
    # A shift lowers the rising side and lifts the falling one; sigma's signs add the changes up.
    layer = PLLay(Landscape([0.2, 0.3, 0.7, 0.9], k_max=1), units=2, rng=0, scale=3)
    layer.params["sigma"] = np.abs(layer.params["sigma"]) * np.tile([1, 1, -1, -1], 2)
    assert_attains(*sides(layer, shifted(0), shifted(0.1)))


def test_the_log_map_attains_the_bound_in_the_limit():
    # It is steepest at x = mu. A change of u in the exponent gives 1 - exp(-u), against u.
    layer = PLLay(Landscape([0.2, 0.3, 0.7, 0.9], k_max=1), units=1, g="log", rng=0, scale=3)
    layer.params["mu"] = layer.scale * layer.landscape(shifted(0)).reshape(1, -1)
    change, bound, size = sides(layer, shifted(0), shifted(2**-18))
    assert_at_most(change, bound, size)
    assert change / bound > 0.9999
    assert_attains(-np.log1p(-change), bound, size)
