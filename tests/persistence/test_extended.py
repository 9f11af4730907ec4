import numpy as np
import pytest
from hypothesis import given

from pllay_ref import Extended, Landscape, LowerStar, Sequential, check_gradient, graph_simplices
from pllay_ref.literal.simplicial import extended
from pllay_ref.persistence.simplicial.complex import closure
from pllay_ref.persistence.simplicial.extended import PARTS
from tests.persistence.complexes import assert_same, valued_complexes, vertex_count

GRAPH = closure([(0, 2), (1, 2), (0, 3), (2, 5), (3, 4), (3, 5)])


@pytest.mark.parametrize(
    ("part", "dim", "bar"),
    [
        ("ordinary", 0, [2, 3]),
        ("relative", 1, [4, 5]),
        ("extended+", 0, [1, 6]),
        ("extended-", 1, [1, 6]),
    ],
)
def test_a_graph_with_one_bar_in_each_part(part, dim, bar):
    diagrams = Extended(GRAPH, part)(np.arange(1, 7))
    assert (diagrams.dim.tolist(), diagrams.bars.tolist()) == ([dim], [bar])
    assert diagrams.cells.ravel().tolist() == [bar[0] - 1, bar[1] - 1]


@given(valued_complexes(on="vertices"))
def test_it_equals_its_twin(case):
    simplices, values = case
    for part in PARTS:
        assert_same(Extended(simplices, part)(values), extended(simplices, values, part))


@given(valued_complexes(on="vertices"))
def test_the_ordinary_part_is_the_finite_bars(case):
    simplices, values = case
    ordinary = Extended(simplices, "ordinary")(values)
    np.testing.assert_array_equal(ordinary.cells, LowerStar(simplices, "drop")(values).cells)


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_gudhi(seed):
    gudhi = pytest.importorskip("gudhi")
    rng = np.random.default_rng(seed)
    simplices = closure([rng.permutation(30)[: 2 + i % (1 + seed)] for i in range(120)])
    values = rng.normal(size=vertex_count(simplices))
    tree = gudhi.SimplexTree()
    for simplex in simplices:
        tree.insert(simplex, values[list(simplex)].max())
    tree.extend_filtration()
    for part, theirs in zip(PARTS, tree.extended_persistence(2, 1e-9), strict=True):
        ours = Extended(simplices, part)(values)
        # GUDHI rescales the values and back, so its bars are sorted on rounded ones.
        expected = sorted([dim, *sorted(np.round(bar, 12))] for dim, bar in theirs)
        assert len(expected) > 0
        np.testing.assert_allclose(np.c_[ours.dim, ours.bars], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("part", PARTS)
def test_gradients_through_a_landscape(part):
    values = np.arange(1, 7) + np.random.default_rng(0).uniform(-0.1, 0.1, (2, 6))
    stage = Sequential(Extended(GRAPH, part), Landscape(np.linspace(0, 7, 30), k_max=2))
    assert check_gradient(stage, values).norms["input"] > 0


def test_an_unknown_part_is_refused():
    with pytest.raises(ValueError, match=r"part must be one of .*'extended\+'"):
        Extended(GRAPH, "extended")


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("density", [0.6, 1.2, 5])
def test_a_graph_has_the_bars_that_its_cone_gives(part, density):
    """A masked triangle changes no bar, but the complex is then no graph."""
    rng, n = np.random.default_rng(0), 500
    graph = graph_simplices(rng.integers(n, size=(int(density * n), 2)), n)
    values = np.r_[rng.random((2, n)), rng.integers(9, size=(2, n))]
    values[::2, ::7] = np.inf
    ours = Extended(graph, part)(values)
    masked = np.pad(values, [(0, 0), (0, 3)], constant_values=np.inf)
    expected = Extended([*graph, *closure([(n, n + 1, n + 2)])], part)(masked)
    assert len(expected.bars) or (density, part) == (0.6, "extended-")
    for name in ("bars", "sample", "dim", "cells"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(expected, name))
