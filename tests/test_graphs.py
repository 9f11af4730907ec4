import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from pllay_ref.graphs import graph_simplices, grid_edges, neighbour_edges, read_edges


def test_a_graph_is_simple_and_keeps_its_isolated_vertices():
    edges = [(2, 0), (0, 2), (3, 3), (0, 1), (2, 0)]
    assert graph_simplices(edges) == [(0,), (1,), (2,), (3,), (0, 1), (0, 2)]
    assert graph_simplices([], 2) == [(0,), (1,)]


def test_a_grid_has_one_diagonal_a_cell():
    expected = [(0, 1), (0, 3), (0, 4), (1, 2), (1, 4), (1, 5), (2, 5), (3, 4), (4, 5)]
    assert_array_equal(grid_edges((2, 3)), expected)
    assert_array_equal(grid_edges((3, 1)), [(0, 1), (1, 2)])
    assert len(grid_edges((2, 2, 2))) == 12 + 6 + 1
    assert grid_edges((1, 1)).shape == (0, 2)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_neighbours_are_the_nearest_either_way(scale):
    points = np.random.default_rng(0).random((30, 3))
    nearest = np.argsort(cdist(points, points))[:, 1:4]
    expected = {(min(i, j), max(i, j)) for i in range(30) for j in nearest[i]}
    assert_array_equal(neighbour_edges(scale * points, 3), sorted(expected))


def test_repeated_points_have_k_neighbours_too():
    edges = neighbour_edges(np.zeros((9, 2)), 2)
    assert np.bincount(edges.ravel(), minlength=9).min() >= 2
    assert len(edges) <= 18


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: read_edges(np.eye(3)), r"must be \(m, 2\)"),
        (lambda: read_edges([(0, 1), (1, -1)]), "row 1"),
        (lambda: read_edges([(0, 1.5)]), "row 0"),
        (lambda: read_edges([(0, np.nan)]), "row 0"),
        (lambda: graph_simplices([(1, 3)], 3), "names vertex 3"),
        (lambda: graph_simplices([], 10**13), "memory"),
        (lambda: grid_edges((10,) * 12), "neighbour_edges"),
        (lambda: neighbour_edges(np.eye(3), 3), "3 points"),
        (lambda: neighbour_edges(np.ones(3), 1), "one cloud"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
