"""Chen et al. 2019, Definition 1: rho is the least change of f that removes a boundary component.

The regions on either side of the boundary are counted by SciPy, with no persistence.
"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from pllay_ref import BoundaryPenalty
from pllay_ref.graphs import grid_edges
from property_tests.evidence import count, non_trivial
from property_tests.inputs import generators

SHAPE = (6, 7)
PENALTY = BoundaryPenalty(grid_edges(SHAPE))
HAIR = 1e-9


def regions(mask):
    """The label of each vertex's component of `mask` on the triangulated grid, and their number."""
    labels, number = ndimage.label(mask.reshape(SHAPE), [[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    return labels.ravel(), number


def boundaries(f):
    """On a disc, each component of the boundary cuts off one more region."""
    return regions(f < 0)[1] + regions(f > 0)[1] - 1


functions = generators.map(lambda rng: rng.normal(size=SHAPE).ravel())


@non_trivial(0.5)
@given(functions)
def test_all_components_but_one_are_penalised(f):
    assert len(PENALTY.components(f).rho) == boundaries(f) - 1
    count(boundaries(f) > 1)


@non_trivial(0.5)
@given(functions, generators, st.sampled_from([0, 0.5, 1]))
def test_no_change_below_rho_removes_a_component(f, rng, rising):
    rho = PENALTY.components(f).rho
    for least in rho:
        change = (least - HAIR) * np.where(rng.random(f.size) < rising, 1, -1)
        assert boundaries(f + change) >= 1 + (rho >= least).sum()
    count(len(rho))


@non_trivial(0.5)
@given(functions)
def test_a_shift_removes_a_component_just_as_it_passes_rho(f):
    components = PENALTY.components(f)
    for extremum, saddle, rho in zip(*components, strict=True):
        g = f if f[extremum] < 0 else -f
        toward = 1 if abs(f[extremum]) < abs(f[saddle]) else -1

        def stands(shift, g=g, extremum=extremum):
            """Whether the extremum is still the lowest point of a region below 0."""
            labels = regions(g + shift < 0)[0]
            return labels[extremum] and g[labels == labels[extremum]].min() == g[extremum]

        assert stands(toward * (rho - HAIR))
        assert stands(-toward * (rho - HAIR))
        assert not stands(toward * (rho + HAIR))
    count(len(components.rho))
