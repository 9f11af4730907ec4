from fractions import Fraction

import numpy as np
import pytest

from pllay_ref.persistence.alpha import delaunay, predicates
from pllay_ref.persistence.alpha.stage import _normalised
from tests.persistence.clouds import CLOUDS


def determinant(rows):
    if not rows:
        return 1
    minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors))


def differences(points, origin):
    return [[Fraction(x) - Fraction(o) for x, o in zip(p, origin, strict=True)] for p in points]


def enclosed(kind, n, d):
    points = np.unique(_normalised(CLOUDS[kind](np.random.default_rng(0), n, d))[0], axis=0)
    return delaunay.with_far_vertices(points)


def as_cell(vertices):
    return *vertices[:3], vertices[-1]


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
        assert predicates.orientation(points, as_cell(cell)) == np.sign(volume)
        rows = differences(points[cell], points[point])
        power = determinant([[*row, sum(x * x for x in row)] for row in rows])
        if volume < 0:
            cell[:2] = cell[1], cell[0]
        if volume * power != 0:
            assert predicates.encloses(points, as_cell(cell), point) == (volume * power > 0)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_cells_have_empty_spheres_and_fill_the_far_simplex(kind, d):
    points = enclosed(kind, 18, d)
    cells = delaunay.by_insertion(points)
    volumes = [determinant(differences(points[cell[:-1]], points[cell[-1]])) for cell in cells]
    assert min(volumes) > 0
    assert sum(volumes) == determinant(differences(points[-d - 1 : -1], points[-1]))
    for cell in cells:
        others = set(range(len(points))) - set(cell)
        assert not any(predicates.encloses(points, as_cell(cell), point) for point in others)


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("kind", CLOUDS)
def test_qhull_is_taken_only_where_it_agrees_with_insertion(kind, d):
    for n in (3, 5, 8, 100):
        points = enclosed(kind, n, d)
        cells = delaunay.by_qhull(points)
        if cells is not None or kind == "uniform":
            assert as_set(cells) == as_set(delaunay.by_insertion(points))
