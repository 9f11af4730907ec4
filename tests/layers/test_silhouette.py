import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import Diagrams, Silhouette, check_gradient
from pllay_ref.literal import silhouette
from tests.layers.samples import batches, dims, generic

T = np.array([0.5, -0.25, 0.125, 1.0, 0.3, 0.5, 0.75])
POWERS = [0, 0.5, 1, 3]


@given(batches, dims, st.sampled_from(POWERS))
def test_equals_the_literal_twin(diagrams, dims, power):
    expected = [[silhouette(d.intervals(k), T, power) for k in dims] for d in diagrams]
    assert_allclose(Silhouette(T, power, dims)(diagrams), expected, rtol=1e-12)


@pytest.mark.parametrize("power", POWERS)
def test_equals_gudhi_but_for_its_factor(power):
    representations = pytest.importorskip("gudhi.representations")
    bars = np.sort(np.random.default_rng(0).random((20, 2)))
    peer = representations.Silhouette(
        lambda bar: (bar[1] - bar[0]) ** power, 31, [0, 1], keep_endpoints=True
    )
    ours = Silhouette(np.linspace(0, 1, 31), power, (0,))(Diagrams.from_intervals([bars]))
    assert_allclose(np.sqrt(2) * ours, peer.fit_transform([bars]), atol=1e-14)


@pytest.mark.parametrize("power", POWERS)
def test_gradient(power):
    assert check_gradient(Silhouette(T, power), generic()).norms["input"] > 0.1


def test_the_apex_rises_and_the_feet_are_flat():
    y, pullback = Silhouette([0, 1, 2], dims=(0,)).vjp(Diagrams.from_intervals([[(0, 2)]]))
    assert_array_equal(y, [[0, 1, 0]])
    y[...] = 7
    assert_array_equal(pullback([[10, 1, 100]]).input, [[-1, 0]])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_high_power_at_any_scale(scale):
    expected = Silhouette(T, 50)(generic())
    assert_allclose(Silhouette(scale * T, 50)(generic(scale)) / scale, expected, rtol=1e-10)


def test_an_empty_batch():
    y, pullback = Silhouette(T).vjp(Diagrams.stack([]))
    assert (y.shape, pullback(y).input.shape) == ((0, 2, 7), (0, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Silhouette(T, power=-1), "power"),
        (lambda: Silhouette([]), "t has shape"),
        (lambda: Silhouette(T, dims=(2,))(generic()), "not computed"),
        (lambda: Silhouette(T).vjp(generic())[1](T), "cotangent"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
