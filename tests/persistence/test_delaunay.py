from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial import Delaunay

from pllay_ref.persistence.alpha import delaunay, predicates, vectors
from tests.persistence.clouds import CLOUDS


def determinant(rows):
    if not rows:
        return 1
    minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors))


def differences(points, origin):
    return [[Fraction(x) - Fraction(o) for x, o in zip(p, origin, strict=True)] for p in points]


def enclosed(kind, n, d):
    points = np.unique(delaunay.normalised(CLOUDS[kind](np.random.default_rng(0), n, d))[0], axis=0)
    return delaunay.with_far_vertices(points)


def as_cell(vertices):
    return *vertices[:3], vertices[-1]


def orientation(points, cell):
    corners = vectors.corners_of(points, as_cell(cell))
    return np.sign(predicates.orientation(corners, 0, corners[0], points.shape[1]))


def encloses(points, cell, index):
    corners, point = vectors.corners_of(points, as_cell(cell)), vectors.vector(points, index)
    return predicates.encloses(corners, as_cell(cell), point, index, points.shape[1])


def as_set(cells):
    return set(map(tuple, np.sort(cells).tolist()))


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_the_predicates_equal_rational_arithmetic(kind, d):
    points = enclosed(kind, 20, d)
    rng = np.random.default_rng(1)
    for _ in range(20):
        chosen = rng.permutation(len(points))
        cell, point = chosen[: d + 1], chosen[d + 1]
        volume = determinant(differences(points[cell[:-1]], points[cell[-1]]))
        assert orientation(points, cell) == np.sign(volume)
        rows = differences(points[cell], points[point])
        power = determinant([[*row, sum(x * x for x in row)] for row in rows])
        if volume < 0:
            cell[:2] = cell[1], cell[0]
        if volume * power != 0:
            assert encloses(points, cell, point) == (volume * power > 0)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_cells_have_empty_spheres_and_fill_the_far_simplex(kind, d):
    points = enclosed(kind, 18, d)
    cells = delaunay.triangulate(points[: -d - 1]).cells
    volumes = [determinant(differences(points[cell[:-1]], points[cell[-1]])) for cell in cells]
    assert min(volumes) > 0
    assert sum(volumes) == determinant(differences(points[-d - 1 : -1], points[-1]))
    for cell in cells:
        others = set(range(len(points))) - set(cell)
        assert not any(encloses(points, cell, point) for point in others)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("n", [1, 3, 8, 1000])
def test_qhull_agrees_in_general_position(n, d):
    points = enclosed("uniform", n, d)
    witness = Delaunay(points / delaunay.UNIT)
    assert as_set(delaunay.triangulate(points[:n]).cells) == as_set(witness.simplices)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_neighbours_share_a_facet_and_the_first_of_equal_points_is_the_vertex(kind, d):
    points = delaunay.normalised(CLOUDS[kind](np.random.default_rng(0), 30, d))[0]
    cells, neighbours, first = delaunay.triangulate(points)
    assert first.tolist() == [points.tolist().index(point) for point in points.tolist()]
    assert set(cells.ravel()) == {*first, *range(len(points), len(points) + d + 1)}
    assert (neighbours < 0).sum() == d + 1
    for cell, i in np.argwhere(neighbours >= 0):
        assert set(cells[cell]) - set(cells[neighbours[cell, i]]) == {cells[cell, i]}
