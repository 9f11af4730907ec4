"""Čech diagrams, by radius, move no more than the cloud does in the Hausdorff distance.

The distance to a cloud moves that much at most, and the filtration is that of its sublevel sets.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Alpha
from property_tests.evidence import assert_at_most, assert_attains, non_trivial
from property_tests.inputs import bottlenecks, generators, hausdorff, nearby
from tests.persistence.clouds import CLOUDS


@pytest.mark.parametrize("essential", ["keep", "max"])
@pytest.mark.parametrize("d", [2, 3])
@non_trivial(0.4)
@given(data=st.data(), rng=generators, n=st.integers(2, 30), extra=st.integers(0, 3))
def test_diagrams_move_no_more_than_the_hausdorff_distance(d, essential, data, rng, n, extra):
    first = CLOUDS[data.draw(st.sampled_from(list(CLOUDS)))](rng, n, d)
    second = data.draw(nearby(np.concatenate([first[::-1], first[:extra]])))
    second *= data.draw(st.sampled_from([1.01, 1, 0.9]))
    stage = Alpha(d - 1, essential)
    distances = bottlenecks(stage(first), stage(second), range(d))
    assert_at_most(distances, hausdorff(first, second), size=4 * np.abs([*first, *second]).max())


@pytest.mark.parametrize("d", [1, 2, 3])
def test_widening_a_cross_polytope_attains_the_bound(d):
    corners = np.concatenate([np.eye(d), -np.eye(d)])
    stage = Alpha(d - 1)
    distance = bottlenecks(stage(corners), stage(1.0625 * corners), [d - 1])
    assert_attains(distance, [hausdorff(corners, 1.0625 * corners)], size=4)
