import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from pllay_ref import BoundaryPenalty, Sequential, check_gradient, literal
from pllay_ref.graphs import grid_edges, neighbour_edges
from pllay_ref.losses.boundary_penalty import ClassMargins

PATH = BoundaryPenalty(grid_edges((5,)))


def tied(shape):
    return arrays(float, shape, elements=st.integers(-3, 3), fill=st.nothing())


@given(
    tied(12),
    st.lists(st.tuples(*[st.integers(0, 11)] * 2), max_size=20) | st.just(grid_edges((3, 4))),
)
def test_equals_the_literal_twin(f, edges):
    penalty = BoundaryPenalty(edges)
    extremum, saddle, _ = penalty.components(f)
    assert list(zip(extremum, saddle, strict=True)) == literal.boundary_components(f, edges)
    assert penalty(f) == literal.boundary_penalty(f, edges)


def test_equals_the_pairs_of_gudhi():
    gudhi = pytest.importorskip("gudhi")
    random = np.random.default_rng(0)
    edges, f = neighbour_edges(random.random((300, 3)), 4), random.normal(size=300)
    expected = []
    for g in (f, -f):
        tree = gudhi.SimplexTree()
        tree.insert_batch(np.arange(300)[None], g)
        tree.insert_batch(edges.T.copy(), g[edges].max(axis=1))
        expected += [
            min(-b, d) for k, (b, d) in tree.persistence() if k == 0 and b < 0 < d < np.inf
        ]
    assert len(expected) > 10
    assert sorted(BoundaryPenalty(edges).components(f).rho) == sorted(expected)


def test_the_gradient_is_2f_at_the_weaker_end():
    y, pullback = PATH.vjp(
        [[-9, 5, -2, 8, 8], [-9, 1, -2, 8, 8], [-9, 2, -2, 8, 8], [-9, -1, -2, 8, 8]]
    )
    assert_array_equal(y, [8, 2, 8, 0])  # a dip on a path has two ends
    expected = [[0, 0, -8, 0, 0], [0, 4, 0, 0, 0], [0, 4, -4, 0, 0], [0] * 5]
    assert_array_equal(pullback(np.ones(4)).input, expected)


def test_a_diagonal_chain_on_the_grid_is_not_cut_twice():
    # Whichever sign the diagonal joins, three regions leave one penalised component.
    penalty = BoundaryPenalty(grid_edges((2, 2)))
    assert [len(penalty.components(f).rho) for f in ([1, -2, -3, 4], [-1, 2, 3, -4])] == [1, 1]


def test_gradients_for_two_classes_and_for_four():
    random, penalty = np.random.default_rng(0), BoundaryPenalty(grid_edges((6, 7)))
    assert check_gradient(penalty, list(random.normal(size=(2, 42)))).norms["input"] > 0.1
    several = Sequential(ClassMargins(), penalty)
    assert check_gradient(several, random.normal(size=(2, 42, 4))).norms["input"] > 0.1
    ragged = [random.normal(size=(n, 3)) for n in (5, 2)]
    assert check_gradient(ClassMargins(), ragged).norms["input"] > 0.1


@given(tied((2, 4, 3)) | tied((1, 3, 2)))
def test_margins_equal_the_literal_twin(scores):
    assert_array_equal(ClassMargins()(scores), [literal.class_margins(s) for s in scores])


def test_two_columns_count_each_component_from_both_sides():
    scores = np.array([[0, -9], [1, 6], [2, 0], [0, 8], [0, 8]])
    assert_allclose(PATH(ClassMargins()(scores)), [PATH(scores[:, 1] - scores[:, 0])] * 2)


def test_an_empty_batch():
    y, pullback = PATH.vjp(np.empty((0, 5)))
    assert (y.shape, pullback(y).input.shape) == ((0,), (0, 5))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PATH(np.ones((5, 2))), "names vertex 4"),
        (lambda: PATH([0, 1, np.nan, 1, 1]), "nan"),
        (lambda: PATH.components(np.ones((2, 5))), "pick a sample"),
        (lambda: PATH.vjp(np.ones(5))[1](np.ones(5)), "cotangent"),
        (lambda: ClassMargins()(np.ones((5, 1))), "two classes"),
        (lambda: ClassMargins()([np.ones((5, 2)), np.ones((4, 1))]), "sample 1.*two classes"),
        (lambda: ClassMargins().vjp([np.eye(2), np.eye(3)])[1]([np.eye(2)]), "list of 2"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
