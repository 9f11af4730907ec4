"""Duality and symmetry of extended persistence on a closed surface.

Both are theorems of Cohen-Steiner, Edelsbrunner and Harer (2009). As a bar is (smaller, larger),
their reflection in the diagonal leaves it as it is.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pllay_ref import Extended
from pllay_ref.persistence.simplicial.complex import closure
from property_tests.evidence import count, non_trivial
from property_tests.surfaces import functions

# With ties, the two ends of an extended bar in H1 often share a value, and the bar is dropped.
cases = st.one_of(functions(), functions(levels=12))


def bars(simplices, part, f):
    diagrams = Extended(simplices, part)(f)
    return sorted(zip(diagrams.dim.tolist(), *diagrams.bars.T.tolist(), strict=True))


@pytest.mark.parametrize(("part", "dual"), [("ordinary", "relative"), ("extended+", "extended-")])
@non_trivial(0.35)
@given(case=cases)
def test_a_part_in_dimension_k_is_its_dual_in_dimension_2_minus_k(part, dual, case):
    surface, f = case
    found = bars(surface.simplices, part, f)
    assert sorted((2 - k, a, b) for k, a, b in found) == bars(surface.simplices, dual, f)
    count(len(found) > 1)


@pytest.mark.parametrize(
    ("part", "image", "total"),
    [("ordinary", "ordinary", 1), ("relative", "relative", 3), ("extended+", "extended-", 2)],
)
@non_trivial(0.35)
@given(case=cases)
def test_negating_the_function_mirrors_each_part(part, image, total, case):
    surface, f = case
    found = bars(surface.simplices, part, f)
    assert sorted((total - k, -b, -a) for k, a, b in found) == bars(surface.simplices, image, -f)
    count(len(found) > 1)


def test_a_boundary_voids_the_symmetry():
    disc, f = closure([(0, 1, 2)]), np.arange(3)
    assert bars(disc, "extended+", f) == [(0, 0, 2)]
    assert bars(disc, "extended-", f) == []
