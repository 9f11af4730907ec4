"""Theorem 4.2: for r = 2, |S(D_X) - S(D_P)| <= L_g m0^(-1/2) W_2(P_n, P).

Its proof is a chain of three links, each tested alone:

    |S(D_X) - S(D_P)| / L_g  <=  d_B(D_X, D_P)  <=  sup |d_X - d_P|  <=  m0^(-1/2) W_2(P_n, P)

X is given as points, Eq. (4), or as weights on the grid, Eq. (5). P is any weighted measure.
"""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import DTM, Cubical, Grid, Landscape, PLLay, PointDTM, WeightDTM
from property_tests.evidence import assert_at_most, assert_attains, assert_close, non_trivial
from property_tests.inputs import BOTH_G, bottlenecks, generators, layers
from property_tests.tolerances import layer_size
from property_tests.transport import LATTICE, Measure, w2

GRID = Grid([(0, 1), (0, 0.75)], (5, 4))
EXTENT = 2  # no atom is further from a node

both_inputs = pytest.mark.parametrize("kind", ["points", "weights"])


class Case(NamedTuple):
    """The measures P_n and P, and their DTMs on a grid."""

    m0: float
    measures: tuple
    values: tuple

    @property
    def diagrams(self):
        return [Cubical(values.ndim, max_dim=values.ndim - 1)(values) for values in self.values]

    @property
    def dtm_change(self):
        return np.abs(self.values[0] - self.values[1]).max()

    @property
    def dtm_bound(self):
        return w2(*self.measures) / np.sqrt(self.m0)

    def layer_change(self, layer):
        first, second = self.diagrams
        return np.abs(layer(first) - layer(second))


def case_of(kind, grid, m0, sample, other):
    if kind == "points":
        values = PointDTM(grid, m0)(sample.points)
    else:
        values = WeightDTM(grid, m0)(sample.weights.reshape(grid.shape))
    return Case(m0, (sample, other), (values, DTM(grid, m0)(tuple(other))))


@st.composite
def cases(draw, kind):
    """P is P_n with atoms moved, one reweighted or lost, and perhaps an outlier gained."""
    rng = draw(generators)
    if kind == "points":
        n = draw(st.integers(2, 10))
        sample = Measure(rng.integers(0, LATTICE, (n, 2)) / LATTICE, np.ones(n))
    else:
        weights = rng.integers(1, 5, GRID.size) * (rng.random(GRID.size) < 0.3)
        weights[draw(st.integers(0, GRID.size - 1))] += 1
        sample = Measure(GRID.nodes, weights)
    points, weights = (column[sample.weights > 0] for column in sample)
    step = np.array(draw(st.tuples(st.integers(1, 100), st.integers(-100, 100)))) / LATTICE
    points[: draw(st.integers(1, len(points)))] += step
    weights = 8 * weights
    weights[-1] += draw(st.sampled_from([0, 1, -8 if len(weights) > 1 else 8]))
    if draw(st.booleans()):
        points = np.vstack([points, rng.integers(0, LATTICE, 2) / LATTICE])
        weights = np.append(weights, draw(st.integers(1, 8)))
    return case_of(kind, GRID, draw(st.integers(1, 40)) / 40, sample, Measure(points, weights))


def layers_on(case, g):
    return layers(g, low=case.values[0].min(), high=case.values[0].max())


@both_inputs
@pytest.mark.parametrize("g", BOTH_G)
@non_trivial(0.5)
@given(data=st.data())
def test_the_bound(kind, g, data):
    case = data.draw(cases(kind))
    layer = data.draw(layers_on(case, g))
    bound = layer.lipschitz() * case.dtm_bound
    assert_at_most(case.layer_change(layer), bound, layer_size(layer, EXTENT))


@both_inputs
@non_trivial(0.7)
@given(data=st.data())
def test_the_dtm_moves_no_more_than_the_measure(kind, data):
    case = data.draw(cases(kind))
    assert_at_most(case.dtm_change, case.dtm_bound, EXTENT)


@both_inputs
@non_trivial(0.5)
@given(data=st.data())
def test_the_diagram_moves_no_more_than_the_dtm(kind, data):
    case = data.draw(cases(kind))
    assert_at_most(bottlenecks(*case.diagrams, (0, 1)), case.dtm_change, EXTENT)


@both_inputs
@non_trivial(0.5)
@given(data=st.data())
def test_the_layer_moves_no_more_than_the_diagram(kind, data):
    case = data.draw(cases(kind))
    layer = data.draw(st.sampled_from(BOTH_G).flatmap(lambda g: layers_on(case, g)))
    bound = layer.lipschitz() * bottlenecks(*case.diagrams, layer.landscape.dims).max()
    assert_at_most(case.layer_change(layer), bound, layer_size(layer, EXTENT))


@both_inputs
def test_moving_one_atom_of_mass_m0_attains_every_link(kind):
    # The atom at 0 leaves the grid by e. That lifts the DTM's minimum by e, and costs
    # W_2 = sqrt(m0) e. The other atoms lie so far off that the samples see only this one's bar.
    e = 1 / 16
    if kind == "points":
        grid = Grid([(0, 1)], (5,))
        sample = Measure(np.array([[0.0], [8], [8], [8]]), np.ones(4))
        other = Measure(np.array([[-e], [8]]), np.array([1, 3]))
    else:
        # Weights lie on the grid, so the rest of the mass is spread too thin to make a deep well.
        grid = Grid([(0, 16)], (9,))
        sample = Measure(grid.nodes, np.array([2, 0, 0, 1, 1, 1, 1, 1, 1]))
        other = Measure(np.vstack([[-e], grid.nodes[3:]]), np.array([2, 1, 1, 1, 1, 1, 1]))
    case = case_of(kind, grid, 0.25, sample, other)
    layer = PLLay(Landscape([0.25, 0.5, 1], k_max=1, dims=(0,)), units=2, rng=0, scale=3)
    layer.params["sigma"] = np.abs(layer.params["sigma"])
    links = [bottlenecks(*case.diagrams, [0])[0], case.dtm_change, case.dtm_bound]
    assert_close(links, [e] * 3, size=16)
    bound = layer.lipschitz() * case.dtm_bound
    assert_attains(case.layer_change(layer), bound, layer_size(layer, 16))


def test_the_linear_program_agrees_with_sorting_on_a_line():
    rng = np.random.default_rng(0)
    first = Measure(rng.integers(0, LATTICE, (4, 1)) / LATTICE, np.array([1, 5, 2, 4]))
    second = Measure(rng.integers(0, LATTICE, (3, 1)) / LATTICE, np.array([6, 3, 3]))
    quantiles = [np.sort(np.repeat(points, weights)) for points, weights in (first, second)]
    assert_close(w2(first, second), np.sqrt(np.mean(np.subtract(*quantiles) ** 2)), size=1)
