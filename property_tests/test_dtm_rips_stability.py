"""The stability of `DTMRips` (Anai et al., arXiv:1811.04757).

A cell's value is at most one distance and two values of the DTM, so d_B is at most the largest
change of a distance plus twice that of the DTM.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from pllay_ref import DTMRips, Rips, literal
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import bottlenecks, nearby
from property_tests.test_diagram_stability import clouds


def bound(first, second, m0, r):
    f, g = (literal.dtm(x, np.ones(len(x)), x, m0, r) for x in (first, second))
    return np.abs(pdist(first) - pdist(second)).max() + 2 * np.abs(f - g).max()


@non_trivial(0.5)
@given(data=st.data(), first=clouds(), m0=st.floats(0.05, 1), r=st.sampled_from([2, 1, 3.5]))
def test_diagrams_move_no_more_than_a_distance_and_two_dtms(data, first, m0, r):
    second = data.draw(nearby(first)) * data.draw(st.sampled_from([1.01, 1, 0.9]))
    stage = DTMRips(m0, 2, r)
    distances = bottlenecks(stage(first), stage(second), range(3))
    assert_at_most(distances, bound(first, second, m0, r), size=16)


def test_widening_a_square_attains_the_bound():
    square = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    distance = bottlenecks(DTMRips(0.5)(square), DTMRips(0.5)(1.03125 * square), [1])
    assert_attains(distance, [bound(square, 1.03125 * square, 0.5, 2)], size=16)


@pytest.mark.parametrize("seed", range(4))
def test_outliers_in_a_ring_leave_most_of_its_bar_where_rips_loses_much(seed):
    rng = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    spoilt = np.concatenate([ring, rng.uniform(-0.7, 0.7, (10, 2))])
    into_20_d = np.linalg.qr(rng.normal(size=(20, 2)))[0].T

    def kept(stage):
        clean, noisy = (np.diff(stage(x @ into_20_d).intervals(1)).max() for x in (ring, spoilt))
        return noisy / clean

    assert kept(Rips()) < 2 / 3 < kept(DTMRips(0.1))
