"""What must not matter: the order of points, the frame, the units, the batch and the threads."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import (
    DTM,
    Cubical,
    Gradients,
    Grid,
    Landscape,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    WeightDTM,
    set_threads,
)
from pllay_ref._core import threads
from property_tests.evidence import assert_close, count, non_trivial
from property_tests.inputs import generators, numbers

GRID = Grid([(0, 1), (0, 0.9)], (6, 5))
T = np.linspace(0.03, 0.93, 16)
SIZE = 20  # coordinates stay under 4, and a gradient sums a few dozen slopes of at most 1

both_filtrations = pytest.mark.parametrize("filtration", ["dtm", "rips"])


class AsImage(Stage):
    """Values at the nodes of `GRID`, wherever those were moved, as an image."""

    def vjp(self, x):
        return x.reshape(GRID.shape), lambda dy: Gradients(dy.ravel(), {})


def landscapes(filtration, rotation=None, shift=0, scale=1):
    """From points to landscapes, with the grid's nodes and the samples in another frame."""
    landscape = Landscape(scale * T, k_max=3)
    if filtration == "rips":
        return Sequential(Rips(), landscape)
    nodes = scale * (GRID.nodes if rotation is None else GRID.nodes @ rotation) + shift
    return Sequential(PointDTM(nodes, m0=0.17), AsImage(), Cubical(2), landscape)


def assert_same(rng, model, x, other_model, other_x, carry, scale=1):
    """The second output is `scale` times the first, and its gradient is the first's, carried."""
    (y, pullback), (other_y, other_pullback) = model.vjp(x), other_model.vjp(other_x)
    dy = rng.uniform(-1, 1, y.shape)
    gradient = pullback(dy).input
    assert_close(other_y / scale, y, SIZE)
    # A distance's gradient is a difference divided by that distance, which magnifies rounding.
    others = np.concatenate([x, GRID.nodes])
    distances = np.linalg.norm(x[:, None] - others, axis=-1)
    assert_close(other_pullback(dy).input, carry(gradient), SIZE / distances[distances > 0].min())
    count(gradient.any())


@st.composite
def clouds(draw):
    return draw(generators).random((draw(st.integers(4, 20)), 2))


@both_filtrations
@non_trivial(0.8)
@given(x=clouds(), rng=generators)
def test_the_order_of_points(filtration, x, rng):
    model, order = landscapes(filtration), rng.permutation(len(x))
    assert_same(rng, model, x, model, x[order], lambda gradient: gradient[order])


@both_filtrations
@non_trivial(0.8)
@given(x=clouds(), rng=generators, angle=numbers(0.1, 6), mirror=st.sampled_from([1, -1]))
def test_isometries(filtration, x, rng, angle, mirror):
    cos, sin, shift = np.cos(angle), np.sin(angle), rng.uniform(-2, 2, 2)
    turn = np.array([[cos, sin], [-mirror * sin, mirror * cos]])
    moved = landscapes(filtration, turn, shift)
    assert_same(rng, landscapes(filtration), x, moved, x @ turn + shift, lambda g: g @ turn)


@both_filtrations
@non_trivial(0.8)
@given(x=clouds(), rng=generators, exponent=numbers(-100, 100))
def test_scaling(filtration, x, rng, exponent):
    scale = 10.0**exponent
    scaled = landscapes(filtration, scale=scale)
    assert_same(rng, landscapes(filtration), x, scaled, scale * x, lambda g: g, scale)


@non_trivial(0.8)
@given(generators, numbers(-100, 100), numbers(0.1, 1), st.sampled_from([2, 1, 3]))
def test_scaling_of_weights(rng, exponent, m0, r):
    scale, weights = 10.0**exponent, rng.uniform(0.5, 1, GRID.shape)
    dy = rng.uniform(-1, 1, GRID.shape)
    y, pullback = WeightDTM(GRID, m0, r).vjp(weights)
    gradient = pullback(dy).input
    for stage, x, pick in (
        (WeightDTM(GRID, m0, r), scale * weights, lambda g: g),
        (DTM(GRID, m0, r), (GRID.nodes, scale * weights.ravel()), lambda g: g[1].reshape(y.shape)),
    ):
        scaled_y, scaled_pullback = stage.vjp(x)
        assert_close(scaled_y, y, SIZE)
        assert_close(scale * pick(scaled_pullback(dy).input), gradient, SIZE)
    assert_close(np.vdot(weights, gradient), 0.0, SIZE)  # nothing changes along the weights
    count(gradient.any())


@st.composite
def images(draw):
    """Whole numbers under 30, so some tie."""
    shape = draw(st.sampled_from([(5, 7), (8, 4), (11,), (3, 4, 5)]))
    return draw(generators).integers(0, draw(st.sampled_from([30, 4])), shape)


@non_trivial(0.5)
@given(images(), st.sampled_from("TV"), generators)
def test_turning_and_mirroring_an_image(image, construction, rng):
    stage = Cubical(image.ndim, construction=construction)
    mirrored = np.flip(image, np.flatnonzero(rng.random(image.ndim) < 0.5))
    diagrams, turned = stage(image), stage(mirrored.transpose(rng.permutation(image.ndim)))
    np.testing.assert_array_equal(turned.padded(), diagrams.padded())
    count(len(diagrams.bars) > 1)


def assert_bars_are_mapped(stage, x, increasing):
    """Whole numbers `x`, and the table of an increasing function of them."""
    diagrams, mapped = stage(x), stage(increasing[x])
    finite = np.isfinite(diagrams.bars)
    np.testing.assert_array_equal(mapped.cells, diagrams.cells)
    np.testing.assert_array_equal(
        mapped.bars[finite], increasing[diagrams.bars[finite].astype(int)]
    )
    count(len(diagrams.bars) > 1)


@non_trivial(0.5)
@given(images(), st.sampled_from("TV"), generators)
def test_monotone_maps_of_pixels(image, construction, rng):
    increasing = np.cumsum(10 ** rng.uniform(-9, 3, 30)) - rng.uniform(0, 1000)
    assert_bars_are_mapped(Cubical(image.ndim, construction=construction), image, increasing)


@non_trivial(0.8)
@given(st.integers(4, 10), st.integers(1, 2), generators)
def test_monotone_maps_of_distances(n, max_dim, rng):
    lengths = np.triu(rng.integers(1, 12, (n, n)), 1)
    increasing = np.append(0, np.cumsum(10 ** rng.uniform(-9, 3, 11)))
    assert_bars_are_mapped(Rips(max_dim, metric="precomputed"), lengths + lengths.T, increasing)


PIPELINES = {
    "points": (Sequential(PointDTM(GRID, 0.1), Cubical(2), Landscape(T, 3)), (25, 2)),
    "weights": (Sequential(WeightDTM(GRID, 0.1), Cubical(2), Landscape(T, 3)), GRID.shape),
    "rips": (Sequential(Rips(), Landscape(T, 3)), (12, 2)),
}


def batch_of(name, size, rng):
    """A pipeline, samples full of ties, and a cotangent."""
    model, shape = PIPELINES[name]
    return model, rng.integers(1, 9, (size, *shape)) / 8, rng.normal(size=(size, 2, 3, len(T)))


def run(model, x, dy):
    y, pullback = model.vjp(x)
    return y, pullback(dy).input


@pytest.mark.parametrize("name", PIPELINES)
@non_trivial(0.8)
@given(size=st.integers(2, 40), cut=numbers(0, 1), rng=generators)
def test_the_order_and_the_splitting_of_the_batch(name, size, cut, rng):
    model, x, dy = batch_of(name, size, rng)
    y, gradient = run(model, x, dy)
    for part in np.split(rng.permutation(size), [1, 1 + int(cut * (size - 1))]):
        part_y, part_gradient = run(model, x[part], dy[part])
        np.testing.assert_array_equal(part_y, y[part])
        np.testing.assert_array_equal(part_gradient, gradient[part])
    count(gradient.any())


@pytest.mark.parametrize("name", PIPELINES)
def test_the_number_of_threads(name, monkeypatch):
    pools = []

    def counted(task, chunks, workers, share=threads._share):
        pools.append(workers)
        return share(task, chunks, workers)

    monkeypatch.setattr(threads, "_share", counted)
    monkeypatch.setattr(threads._SHORTEST_CHUNK, "value", 1e-12)  # or so little work is not shared
    model, x, dy = batch_of(name, 301, np.random.default_rng(0))
    results = []
    try:
        for workers in (1, 2, 5):
            set_threads(workers)
            results.append(run(model, x, dy))
    finally:
        set_threads(None)
    assert pools.count(5) >= len(model.stages), "some stage ran on one thread"
    assert results[0][1].any()
    for y, gradient in results[1:]:
        np.testing.assert_array_equal(y, results[0][0])
        np.testing.assert_array_equal(gradient, results[0][1])
