import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import Grid


def test_nodes_include_both_ends_in_c_order():
    grid = Grid([(0, 1), (10, 30)], (2, 3))
    assert grid.nodes.tolist() == [[0, 10], [0, 20], [0, 30], [1, 10], [1, 20], [1, 30]]
    assert grid.spacing == (1, 10)
    assert eval(repr(grid)) == grid


def test_around_covers_ragged_and_flat_clouds():
    clouds = [np.array([[0.0, 5.0]]), np.array([[4.0, 5.0], [10.0, 5.0]])]
    assert_allclose(Grid.around(clouds, (4, 4)).bounds, [(-0.5, 10.5), (4.5, 5.5)])


def test_a_few_wild_points_or_clouds_do_not_stretch_the_grid():
    clouds = np.random.default_rng(0).random((15, 30, 2))
    clouds[0, :2] = [[0, 0], [1, 1]]
    wild = clouds.copy()
    wild[3, 7] = 999
    wild[5] *= -1e6
    assert Grid.around(wild, (8, 8)) == Grid.around(clouds, (8, 8))


@pytest.mark.parametrize("count", [6, 25])
def test_a_larger_minority_does_not_either(count):
    clouds = np.random.default_rng(0).random((100, 100, 2))
    clouds[-1, -2:] = [[0, 0], [1, 1]]
    far_clouds, far_points = clouds.copy(), clouds.copy()
    far_clouds[:count] -= 999
    far_points[:, :count, 0] = -999
    for wild in far_clouds, far_points:
        assert Grid.around(wild, (8, 8)) == Grid.around(clouds, (8, 8))


def test_a_grid_needs_an_axis():
    with pytest.raises(ValueError, match="shape is empty"):
        Grid([], ())
