"""`literal` is the yardstick, so it is held to known values and to GUDHI, not to the stages."""

import ast
from pathlib import Path

import gudhi
import numpy as np
import pytest

from pllay_ref import literal

INF = np.inf


def test_it_imports_nothing_from_the_rest_of_the_package():
    files = list(Path(literal.__file__).parent.glob("*.py"))
    assert len(files) > 5
    for path in files:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert getattr(node, "level", 0) <= 1, path
                assert "pllay_ref" not in ast.unparse(node), path


def assert_bars_are_gudhis(diagrams, witness):
    witness.compute_persistence(homology_coeff_field=2)
    assert len(diagrams[1].intervals)
    for dim, diagram in enumerate(diagrams):
        expected = sorted(witness.persistence_intervals_in_dimension(dim).tolist())
        np.testing.assert_allclose(diagram.intervals, np.reshape(expected, (-1, 2)), rtol=1e-15)


@pytest.mark.parametrize("shape", [(9, 12), (4, 5, 4)])
@pytest.mark.parametrize(
    ("construction", "cells"), [("T", "top_dimensional_cells"), ("V", "vertices")]
)
def test_cubical_against_gudhi(shape, construction, cells):
    image = np.random.default_rng(0).integers(0, 20, shape)
    diagrams = literal.cubical(image, construction=construction)
    assert_bars_are_gudhis(diagrams, gudhi.CubicalComplex(**{cells: image}))


def test_rips_against_gudhi():
    points = np.random.default_rng(0).random((18, 3))
    witness = gudhi.RipsComplex(points=points).create_simplex_tree(3)
    assert_bars_are_gudhis(literal.rips(points, max_dim=2), witness)


def listed(diagram):
    return [column.tolist() for column in diagram]


def test_ties_go_by_c_order_and_masks_never_enter():
    image = [0, 2, 2, 0, INF, 1]
    assert listed(literal.cubical(image, essential="drop")[0]) == [[[0, 2]], [[3]], [[2]]]
    kept = [[[0, 2], [0, INF], [1, INF]], [[3], [0], [5]], [[2], [-1], [-1]]]
    assert listed(literal.cubical(image)[0]) == kept
    closed = [[[0, 2], [0, 2], [1, 2]], [[0], [3], [5]], [[2], [2], [2]]]
    assert listed(literal.cubical(image, essential="max")[0]) == closed


def test_the_critical_edges_of_a_square():
    square = [[0, 0], [1, 0], [1, 1], [0, 1]]
    assert listed(literal.rips(square)[1]) == [[[1, 2**0.5]], [[2, 3]], [[0, 2]]]
    assert listed(literal.rips(square, threshold=1)[1]) == [[[1, INF]], [[2, 3]], [[-1, -1]]]


def test_dtm_takes_the_remainder_and_ignores_rounding():
    assert literal.dtm([[1], [2], [3], [4]], [1] * 4, [[0]], 0.3) == pytest.approx([1.5**0.5])
    assert literal.dtm([[0]] * 7 + [[1]] * 93, [1] * 100, [[0]], 0.07) == 0


@pytest.mark.parametrize(("m0", "r"), [(0.3, 2), (0.55, 1), (1, 3)])
def test_dtm_gradients_against_differences(m0, r):
    rng = np.random.default_rng(0)
    points, dp, queries = rng.random((3, 6, 2))
    weights, dw = rng.uniform(0.5, 1, (2, 6))
    by_point, by_weight = literal.dtm_gradients(points, weights, queries, m0, r)
    assert by_point.any() and by_weight.any()
    up, down = (
        literal.dtm(points + h * dp, weights + h * dw, queries, m0, r) for h in (1e-6, -1e-6)
    )
    derivative = np.tensordot(by_point, dp) + by_weight @ dw
    np.testing.assert_allclose(derivative, (up - down) / 2e-6, atol=1e-8)


def test_landscapes_and_their_slopes():
    bars, t = [[0, 2], [0, 2], [1, INF]], [0, 1, 1.25, 5]
    assert literal.landscape(bars, t, 2).tolist() == [[0, 1, 0.75, 4], [0, 1, 0.75, 0]]
    slopes = literal.landscape_gradients(bars, t, 1)[0]
    assert slopes.reshape(4, 6).tolist() == [
        [0, 0, 0, 0, 0, 0],
        [-1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, -1, 0],
    ]


def test_the_layer_by_hand():
    # The levels are (2, 1) and (1, 0), and omega is (3/4, 1/4), so 4 x is (7, 3).
    params = {"logits": np.log([[[3, 1]]]), "mu": np.array([[4, -1]])}
    params |= {"sigma": np.array([[1, 10]]), "log_sigma": np.log([0.2])}
    arguments = [[[0, 4], [1, 3]]], [2, 3], params
    assert literal.pllay(*arguments, "affine", scale=4) == pytest.approx([43])
    assert literal.pllay(*arguments, "log", scale=4) == pytest.approx([np.exp(-1)])


def test_a_structure_element_vanishes_on_the_diagonal():
    assert literal.structure_element(1, 1, mu=[0, 0], sigma=[1, 1], nu=0.1) == 0
