import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import Center, Cubical, Grid, PointDTM, Sequential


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


@pytest.mark.parametrize("places", [np.arange(20) * 30, np.arange(20) % 5 // 3 * 1e4])
def test_small_clouds_far_apart_are_refused_and_the_remedy_keeps_their_loops(places):
    angles = np.linspace(0, 2 * np.pi, 40)
    clouds = np.column_stack([np.cos(angles), np.sin(angles)]) + places[:, None, None]
    with pytest.raises(ValueError, match="Center"):
        Grid.around(clouds, (32, 32))
    grid = Grid.around(Center()(clouds), (32, 32))
    diagrams = Sequential(Center(), PointDTM(grid, 0.05), Cubical(2))(clouds)
    assert all(np.diff(diagram.intervals(1)).max() > 0.7 for diagram in diagrams)


def test_clouds_that_the_grid_resolves_or_that_share_a_centre_are_taken():
    cloud = np.random.default_rng(0).random((30, 2)) - 0.5
    assert Grid.around([cloud + i for i in range(6)], (64, 64)).spacing[0] < 0.12
    assert Grid.around([cloud * size for size in (1, 1, 1, 8, 9)], (4, 4)).bounds[0][1] > 4


def test_a_grid_needs_an_axis():
    with pytest.raises(ValueError, match="shape is empty"):
        Grid([], ())
