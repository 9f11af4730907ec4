import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pllay_ref import LowerStar, degree_filtration
from pllay_ref.graphs import graph_simplices
from pllay_ref.literal import degree


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6))), st.integers(7, 9))
def test_equals_the_literal_twin(edges, vertices):
    assert_array_equal(degree_filtration(edges, vertices), degree(edges, vertices))


def test_a_triangle_with_a_tail_beside_a_lone_vertex():
    edges = [(0, 1), (1, 2), (0, 2), (2, 3)]
    diagram = LowerStar(graph_simplices(edges, 5))(degree_filtration(edges, 5))
    assert_array_equal(diagram.intervals(0), [(0, np.inf), (1 / 3, np.inf), (2 / 3, 1)])
    assert_array_equal(diagram.intervals(1), [(1, np.inf)])
