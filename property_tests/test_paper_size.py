"""Theorems 3.1, 4.1 and 4.2 at the paper's size: 1,000 points on 40×40, and weights on 28×28.

The points are an orbit of its linked twist map, and the weights a stroke like a digit's.
"""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pllay_ref import Cubical, Grid, PointDTM, Sequential, WeightDTM, literal
from property_tests.evidence import assert_at_most, assert_close, count, non_trivial
from property_tests.generic import Filtration, samples_between_kinks
from property_tests.inputs import BOTH_G, bottlenecks, generators, layers
from property_tests.test_theorem_3_1 import double_sum, sharp
from property_tests.test_theorem_4_1 import sides
from property_tests.test_theorem_4_2 import EXTENT, case_of
from property_tests.tolerances import STEP, differencing, finite_difference, layer_size
from property_tests.transport import LATTICE, Measure

GRIDS = {"points": Grid([(0, 1)] * 2, (40, 40)), "weights": Grid([(0, 27 / 32)] * 2, (28, 28))}
M0 = {"points": 0.01, "weights": 0.05}

pytestmark = pytest.mark.parametrize("kind", GRIDS)
few = settings(max_examples=settings().max_examples // 20)
any_g = st.sampled_from(BOTH_G)


def orbit(rng):
    r, points = rng.choice([2.5, 3.5, 4.0, 4.1, 4.3]), [rng.random(2)]
    while len(points) < 1000:
        x, y = points[-1]
        x = (x + r * y * (1 - y)) % 1
        points.append((x, (y + r * x * (1 - x)) % 1))
    return np.array(points)


def stroke(rng):
    """A ring of uneven grey, in whole numbers up to 255."""
    offsets = np.moveaxis(np.indices((28, 28)), 0, -1) - rng.uniform(12, 15, 2)
    away = np.linalg.norm(offsets / rng.uniform(5, 9, 2), axis=-1) - 1
    return np.round(255 * (1 - 5 * np.abs(away)).clip(0) * rng.uniform(0.6, 1, (28, 28)))


def filtration_of(kind, rng):
    """As `generic.filtrations`, all from the twins. Some of so many values always lie close."""
    grid, m0, on_points = GRIDS[kind], M0[kind], kind == "points"
    x = orbit(rng) if on_points else stroke(rng) / 255 + rng.uniform(0.01, 0.02, grid.shape)
    measure = (x, np.ones(len(x))) if on_points else (grid.nodes, x.ravel())
    values = literal.dtm(*measure, grid.nodes, m0).reshape(grid.shape)

    def slope(pixel):
        node = grid.nodes[np.ravel_multi_index(pixel, grid.shape)]
        return literal.dtm_gradients(*measure, [node], m0)[0 if on_points else 1].reshape(x.shape)

    stage = Sequential((PointDTM if on_points else WeightDTM)(grid, m0), Cubical(2))
    return Filtration(stage, x, literal.cubical(values), slope, margin=0)


def nearby_measures(kind, rng):
    """Some of the atoms take one step together, and each a small one of its own."""
    if kind == "points":
        sample = Measure(np.round(LATTICE * orbit(rng)) / LATTICE, np.ones(1000))
    else:
        sample = Measure(GRIDS[kind].nodes, stroke(rng).ravel())
    points, weights = (column[sample.weights > 0] for column in sample)
    steps = rng.integers(-2, 3, points.shape) + rng.integers(-20, 21, 2)
    moving = points[:, :1] <= np.quantile(points[:, 0], rng.choice([0.05, 0.5, 1]))
    other = Measure(points + moving * steps / LATTICE, weights)
    return case_of(kind, GRIDS[kind], M0[kind], sample, other)


def layers_on(case, g):
    """With 25 samples, which lie as the ends of the bars do."""
    ends = case.diagrams[0].bars
    return layers(g, t=np.quantile(ends[ends < np.inf], np.linspace(0.02, 0.98, 25)))


@non_trivial(0.5)
@few
@given(data=st.data(), g=any_g, rng=generators)
def test_theorem_3_1(kind, data, g, rng):
    filtration = filtration_of(kind, rng)
    layer = data.draw(layers(g, t=samples_between_kinks(filtration.diagrams, rng), alone=1))
    model, x, size = Sequential(filtration.stage, layer), filtration.x, layer_size(layer, 1)[0]

    def gradient_at(x):
        return model.vjp(x)[1](np.eye(3)[0]).input

    gradient = gradient_at(x)
    direction = np.where(gradient == 0, rng.choice([-1, 1], x.shape), np.sign(gradient))
    direction = direction * rng.uniform(0.5, 1, x.shape)
    derivative = np.vdot(gradient, direction)
    # The hypothesis, in place of a margin: the slope does not jump within the stencil.
    ends = [np.vdot(gradient_at(x + h * direction), direction) for h in (-2 * STEP, 2 * STEP)]
    assume(abs(sum(ends) - 2 * derivative) <= differencing(size) / 2)

    assert_close(gradient, double_sum(layer, 0, filtration).sum(axis=0), size)
    difference = finite_difference(lambda h: model(x + h * direction)[0])
    assert abs(difference - derivative) <= differencing(size)
    count(sharp(derivative, size))


@non_trivial(0.5)
@few
@given(data=st.data(), g=any_g, rng=generators)
def test_theorem_4_1(kind, data, g, rng):
    case = nearby_measures(kind, rng)
    assert_at_most(*sides(data.draw(layers_on(case, g)), *case.diagrams))


@non_trivial(0.5)
@few
@given(data=st.data(), g=any_g, rng=generators)
def test_theorem_4_2_and_each_link(kind, data, g, rng):
    case = nearby_measures(kind, rng)
    layer = data.draw(layers_on(case, g))
    size = max(EXTENT, (layer_size(layer, EXTENT) / layer.lipschitz()).max())
    chain = [
        (case.layer_change(layer) / layer.lipschitz()).max(),
        bottlenecks(*case.diagrams, (0, 1)).max(),
        case.dtm_change,
        case.dtm_bound,
    ]
    assert_at_most(chain[:-1], chain[1:], size)
