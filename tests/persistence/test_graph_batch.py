import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pllay_ref import (
    Each,
    GraphBatch,
    LimitError,
    LowerStar,
    closure,
    graph_simplices,
    literal,
    load,
    save,
)
from pllay_ref.persistence.bars import ESSENTIAL


def random_graphs(rng, count, most):
    """Each graph's edges and size, with loops and repeats, and all the graphs as one."""
    sizes = rng.integers(1, most, count)
    own = [rng.integers(n, size=(rng.integers(3 * n), 2)) for n in sizes]
    edges = np.vstack([e + first for e, first in zip(own, sizes.cumsum() - sizes, strict=True)])
    return own, sizes, rng.permutation(edges), np.arange(count).repeat(sizes)


def tied_and_masked(rng, shape):
    return np.where(rng.random(shape) < 0.15, np.inf, rng.integers(-3, 4, shape))


@pytest.mark.parametrize("essential", ESSENTIAL)
@pytest.mark.parametrize("most", [4, 12, 200])
def test_each_graph_gets_what_lower_star_gives_it(essential, most):
    rng = np.random.default_rng(most)
    own, sizes, edges, graph = random_graphs(rng, 20, most)
    each = Each(LowerStar(graph_simplices(*one), essential) for one in zip(own, sizes, strict=True))
    values = np.array([rng.normal(size=len(graph)), tied_and_masked(rng, len(graph))])
    diagrams, pullback = GraphBatch(edges, graph, essential).vjp(values)
    dy = rng.normal(size=diagrams.bars.shape)
    assert diagrams.shape == (2, 20) and diagrams.complete
    for i, row in enumerate(values):
        expected, back = each.vjp(np.split(row, sizes.cumsum()[:-1]))
        for column in ("bars", "sample", "dim", "cells"):
            assert_array_equal(getattr(diagrams[i], column), getattr(expected, column))
        gradient = np.concatenate(back(dy[diagrams.sample // 20 == i]).input)
        assert_array_equal(pullback(dy).input[i], gradient)


@pytest.mark.parametrize("essential", ESSENTIAL)
def test_the_twin_has_the_same_critical_cells(essential):
    rng = np.random.default_rng(0)
    _, _, edges, graph = random_graphs(rng, 12, 9)
    values = tied_and_masked(rng, len(graph))
    twins = literal.graph_batch(edges, graph, values, essential)
    for found, twin in zip(GraphBatch(edges, graph, essential)(values), twins, strict=True):
        for dim, (bars, *cells) in enumerate(twin):
            assert_array_equal(found.intervals(dim), bars)
            assert_array_equal(found.critical(dim), cells)


@pytest.mark.parametrize("essential", ESSENTIAL)
def test_lower_star_on_a_graph_agrees_with_the_reduction_of_a_complex(essential):
    rng = np.random.default_rng(0)
    graph = closure(np.unique(np.sort(rng.integers(200, size=(300, 2)) * 2 + [0, 1]), axis=0))
    values = tied_and_masked(rng, (5, max(map(max, graph)) + 1))  # some numbers are no vertex
    first = values.shape[1]
    triangle = closure([(first, first + 1, first + 2)])  # it never enters
    masked = np.pad(values, [(0, 0), (0, 3)], constant_values=np.inf)
    found = LowerStar(graph, essential)(values)
    expected = LowerStar(graph + triangle, essential)(masked)
    assert len(values[0]) > len(np.unique(np.concatenate(graph)))
    for column in ("bars", "sample", "dim", "cells"):
        assert_array_equal(getattr(found, column), getattr(expected, column))


def test_graphs_with_no_vertex_or_no_edge():
    diagrams = GraphBatch([], [1, 1, 3])([5, 6, 7])
    assert [one.intervals(0)[:, 0].tolist() for one in diagrams] == [[], [5, 6], [], [7]]
    assert all(len(one.intervals(1)) == 0 for one in diagrams)
    diagrams, pullback = GraphBatch([], []).vjp(np.zeros((2, 0)))
    assert diagrams.shape == (2, 0) == pullback(np.zeros((0, 2))).input.shape


def test_it_keeps_copies_and_is_saved(tmp_path):
    edges, graph = np.array([[2, 1], [1, 2]]), np.array([0, 1, 1])
    save(stage := GraphBatch(edges, graph, "max"), tmp_path / "graphs.pllay")
    edges[:], graph[:] = 0, 0
    for one in (stage, load(tmp_path / "graphs.pllay")):
        assert one([1, 2, 3]).bars.tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("edges", "graph", "message"),
    [
        ([[0, 1, 2], [1, 2, 0]], [0, 0, 0], r"shape \(2, 3\).*transpose"),
        ([(0, 1), (1, -1)], [0, 0], r"row 1 of edges is \[1, -1\]"),
        ([(0, 2)], [0, 0], "names vertex 2, but graph has 2 entries"),
        ([(2, 2)], [0, 0], "names vertex 2"),
        ([(0, 1), (2, 1)], [0, 0, 1], "vertex 1 of graph 0 to vertex 2 of graph 1"),
        ([], [0, 1, 0], "falls from 1 to 0 at vertex 2"),
        ([], [0, 0.5], "row 1 of graph is 0.5"),
        ([], [0, np.nan], "row 1 of graph is nan"),
        ([], [-1, 0], "row 0 of graph is -1"),
        ([], [[0, 0]], r"graph has shape \(1, 2\)"),
    ],
)
def test_bad_graphs_are_refused(edges, graph, message):
    with pytest.raises(ValueError, match=message):
        GraphBatch(edges, graph)


def test_bad_values_and_sizes_are_refused():
    with pytest.raises(ValueError, match=r"shape \(1,\): it must have shape \(3,\)"):
        GraphBatch([], [0, 0, 1])(np.zeros((3, 1)))
    with pytest.raises(LimitError, match="without gaps"):
        GraphBatch([], [2**31 - 1])
