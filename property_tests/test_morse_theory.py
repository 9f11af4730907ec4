"""Morse theory on triangulated closed surfaces.

A vertex is judged by its lower link, the part of the ring around it that has smaller values. That
is empty at a minimum, the whole ring at a maximum, and one arc at a regular vertex. With c arcs the
vertex is c - 1 simple saddles. None of this counting uses persistence.
"""

import numpy as np
from hypothesis import given

from pllay_ref import LowerStar
from property_tests.evidence import count, non_trivial
from property_tests.surfaces import functions, torus


def critical_points(surface, f):
    """How many simple critical points of index 0, 1 and 2 each vertex is: `(vertices, 3)`."""
    lower = np.zeros((len(f), 3), int)  # the simplices in which a vertex is the highest
    for simplex in surface.simplices:
        lower[max(simplex, key=f.__getitem__), len(simplex) - 1] += 1
    _, link_vertices, link_edges = lower.T
    arcs = link_vertices - link_edges
    return np.column_stack(
        [link_vertices == 0, np.maximum(arcs - 1, 0), (link_vertices > 0) & (arcs == 0)]
    )


def changes(surface, f):
    """At each vertex's value, the classes born in dimension k and those dying in k - 1."""
    diagrams = LowerStar(surface.simplices)(f)
    born, dead = (
        np.array([(diagrams.intervals(k)[:, end] == f[:, None]).sum(axis=1) for k in range(3)]).T
        for end in range(2)
    )
    assert not dead[:, 2].any()
    return born + np.roll(dead, 1, axis=1)


@non_trivial(0.3)
@given(functions())
def test_homology_changes_by_one_class_for_each_simple_critical_point(case):
    """So it does not change at a regular value. The examples that count have a multiple saddle."""
    critical = critical_points(*case)
    np.testing.assert_array_equal(changes(*case), critical)
    count(critical.max() > 1 and not critical.any(axis=1).all())


def test_the_upright_torus_has_the_indices_0_1_1_2():
    surface = torus(12)
    # The offsets keep any two vertices from having one height.
    around, across = 2 * np.pi * (np.indices((12, 12)).reshape(2, -1) + np.c_[[0.02, 0.03]]) / 12
    height = (2 + np.cos(across)) * np.sin(around)
    order = np.argsort(height)
    for found in (critical_points(surface, height), changes(surface, height)):
        assert np.repeat(np.tile([0, 1, 2], 144), found[order].ravel()).tolist() == [0, 1, 1, 2]
    diagrams = LowerStar(surface.simplices)(height)
    np.testing.assert_allclose(diagrams.bars, [[h, np.inf] for h in (-3, -1, 1, 3)], atol=1e-3)


@non_trivial(0.5)
@given(functions())
def test_the_morse_inequalities_and_the_euler_characteristic(case):
    """On every sublevel set. The examples that count have a strict inequality."""
    surface, f = case
    diagrams = LowerStar(surface.simplices)(f)
    critical = critical_points(surface, f)
    entries = np.array([(f[list(s)].max(), (-1) ** (len(s) - 1)) for s in surface.simplices])
    for level in np.sort(f):
        alive = (diagrams.bars[:, 0] <= level) & (level < diagrams.bars[:, 1])
        betti = np.bincount(diagrams.dim[alive], minlength=3)
        excess = critical[f <= level].sum(axis=0) - betti
        assert excess.min() >= 0  # the weak inequalities
        assert excess[1] - excess[0] >= 0  # the strong one that they do not imply
        euler = entries[entries[:, 0] <= level, 1].sum()
        assert euler == betti @ [1, -1, 1] == (betti + excess) @ [1, -1, 1]
    assert tuple(betti) == surface.betti
    count(excess.any())
