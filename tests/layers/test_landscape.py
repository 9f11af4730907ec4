import numpy as np
import pytest
from gudhi.representations import Landscape as GudhiLandscape
from hypothesis import given
from hypothesis import strategies as st
from numpy import inf
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import Diagrams, Landscape, PLLay, StructureElements, check_gradient, literal

HALVES = st.integers(-4, 12).map(lambda i: i / 2)  # apexes, feet and crossings fall on samples
BARS = st.lists(
    st.tuples(HALVES, st.sampled_from([0.5, 1, 2, 3, 6, inf])).map(lambda b: (b[0], sum(b))),
    max_size=8,
)


def random_diagrams(samples, seed=0):
    return Diagrams.from_padded(np.sort(np.random.default_rng(seed).random((samples, 2, 6, 2))))


@given(BARS, BARS, st.lists(HALVES, min_size=1, max_size=9), st.integers(1, 5))
def test_equals_the_literal_twin(h0, h1, t, k_max):
    diagrams = Diagrams.from_intervals([h0, h1])
    y, pullback = Landscape(t, k_max, dims=(1, 0)).vjp(diagrams)
    dy = np.arange(1.0, y.size + 1).reshape(y.shape)
    gradient = pullback(dy).input
    for place, dim in enumerate((1, 0)):
        arguments = diagrams.intervals(dim), np.array(t), k_max
        assert_array_equal(y[place], literal.landscape(*arguments))
        expected = np.tensordot(dy[place], literal.landscape_gradients(*arguments))
        assert_array_equal(gradient[diagrams.dim == dim], expected)


@pytest.mark.parametrize(
    ("bars", "t", "levels"),
    [
        ([[0, 2]], [0, 0.5, 1, 2], [[0, 0.5, 1, 0], [0, 0, 0, 0]]),
        ([[0.4, 3.4]], [0, 1, 2, 3, 4], [[0, 0.6, 1.4, 0.4, 0]]),
        ([[0, inf], [0, 1]], [0.5, 3], [[0.5, 3], [0.5, 0]]),
        ([], [0, 1], [[0, 0]]),
    ],
)
def test_known_values(bars, t, levels):
    y = Landscape(t, len(levels), dims=(0,))(Diagrams.from_intervals([bars]))
    assert_allclose(y[0], levels, rtol=1e-15)


def test_conventions_at_kinks():
    twice = Diagrams.from_intervals([[[0, 2], [0, 2]]])
    for t, gradient in [(0, [0, 0]), (1, [-1, 0]), (1.5, [0, 1]), (2, [0, 0])]:
        pullback = Landscape([t], 1, dims=(0,)).vjp(twice)[1]
        assert pullback([[[1]]]).input.tolist() == [gradient, [0, 0]]


def test_agrees_with_gudhi_up_to_its_scale():
    bars = np.sort(np.random.default_rng(0).random((300, 2)))
    witness = GudhiLandscape(7, 50, sample_range=[0.1, 0.9]).fit_transform([bars])
    y = Landscape(np.linspace(0.1, 0.9, 50), 7, dims=(0,))(Diagrams.from_intervals([bars]))
    assert_allclose(np.sqrt(2) * y.ravel(), witness[0], rtol=1e-13)


def moved_layer(g):
    layer = PLLay(Landscape(np.linspace(0.1, 0.9, 7), 3), 4, g, rng=0, scale=2.5)
    random = np.random.default_rng(1)
    for name, array in layer.params.items():
        layer.params[name] += random.normal(0, 0.5, array.shape)
    return layer


@pytest.mark.parametrize("g", ["affine", "log"])
def test_the_layer_equals_algorithm_1(g):
    layer, diagrams = moved_layer(g), random_diagrams(5)
    for y, one in zip(layer(diagrams), diagrams, strict=True):
        bars = [one.intervals(0), one.intervals(1)]
        assert_allclose(y, literal.pllay(bars, layer.landscape.t, layer.params, g, 2.5), rtol=1e-12)
    fixed, learnable = layer.split()
    twin = [literal.structure_elements(x, layer.params, g, 2.5) for x in fixed(diagrams)]
    assert_allclose(learnable(fixed(diagrams)), twin, rtol=1e-12)
    layer.params["mu"] += 0.1
    assert_array_equal(learnable(fixed(diagrams)), layer(diagrams))


@pytest.mark.parametrize("g", ["affine", "log"])
def test_the_layers_gradients(g):
    check = check_gradient(moved_layer(g), random_diagrams(3))
    assert len(check.norms) == 4
    assert min(check.norms.values()) > 0
    assert not check.kinks


def test_the_log_map_works_through_a_large_batch_in_blocks():
    elements = StructureElements((2, 2, 300), 500, "log", rng=0)
    check = check_gradient(elements, np.random.default_rng(0).random((7, 2, 2, 300)))
    assert min(check.norms.values()) > 0


def test_the_log_map_has_gradient_zero_at_mu():
    elements = StructureElements((1, 1, 3), 1, "log", rng=0)
    y, pullback = elements.vjp(elements.params["mu"].reshape(1, 1, 3))
    assert y == 1
    assert not pullback([1]).input.any()


def test_parameters_have_the_stated_shapes():
    shapes = {g: {k: a.shape for k, a in moved_layer(g).params.items()} for g in ("affine", "log")}
    assert shapes["affine"] == {"logits": (4, 2, 3), "mu": (4, 14), "sigma": (4, 14)}
    assert shapes["log"] == {"logits": (4, 2, 3), "mu": (4, 14), "log_sigma": (4,)}
    assert_allclose(StructureElements((2, 4, 3), 5).omega, 0.25)


@pytest.mark.parametrize("g", ["affine", "log"])
@pytest.mark.parametrize("samples", [1, 20])
def test_fit_is_blind_to_the_unit(g, samples):
    diagrams = random_diagrams(samples)
    tiny = diagrams.with_bars(diagrams.bars * 1e-200)
    y = PLLay.fit(diagrams, 8, g, rng=0)(diagrams)
    assert 1e-3 < np.abs(y).mean() < 3
    assert_allclose(PLLay.fit(tiny, 8, g, rng=0)(tiny), y, atol=1e-10)


def test_a_subclass_with_its_own_vjp_is_not_split():
    class Own(PLLay):
        def vjp(self, x):
            return super().vjp(x)

    layer = Own(Landscape([1], 1), 1)
    assert layer.split() == (None, layer)


def test_the_elements_name_bad_input():
    with pytest.raises(ValueError, match=r"len\(dims\), k_max"):
        StructureElements((2, 3), 1)
    with pytest.raises(ValueError, match="Landscape's output"):
        StructureElements.fit(np.ones((4, 3)), 1)
    elements = StructureElements((1, 1, 1), 1, "log")
    elements.params["log_sigma"] = [800]
    with pytest.raises(ValueError, match="sigma overflows"):
        elements([[[0]]])
