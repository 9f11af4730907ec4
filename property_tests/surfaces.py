"""Triangulated closed surfaces of known homology, and functions on their vertices."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from pllay_ref.persistence.simplicial.complex import closure
from property_tests.inputs import generators


class Surface(NamedTuple):
    triangles: list
    betti: tuple  # over Z/2

    @property
    def simplices(self):
        return closure(self.triangles)

    @property
    def vertices(self):
        return max(map(max, self.triangles)) + 1


def torus(n, twisted=False):
    """An `n` by `n` grid with opposite sides joined; with a twist, the Klein bottle."""

    def vertex(i, j):
        return i % n * n + (-j if twisted and i == n else j) % n

    triangles = [
        (vertex(i, j), vertex(i + a, j + 1 - a), vertex(i + 1, j + 1))
        for i, j, a in product(range(n), range(n), range(2))
    ]
    return Surface(triangles, (1, 2, 1))


def connected_sum(first, second):
    """Each loses a triangle, and the two rims are joined."""
    (rim, *kept), (other_rim, *added) = first.triangles, second.triangles
    inner = sorted(set(range(second.vertices)) - set(other_rim))
    names = dict(zip(other_rim, rim, strict=True))
    names |= {vertex: first.vertices + i for i, vertex in enumerate(inner)}
    triangles = kept + [tuple(names[vertex] for vertex in triangle) for triangle in added]
    return Surface(triangles, (1, first.betti[1] + second.betti[1], 1))


SPHERE = Surface(list(product((0, 1), (2, 3), (4, 5))), (1, 0, 1))
PROJECTIVE_PLANE = Surface(
    [t for i in range(5) for t in [(i, (i + 1) % 5, 5), (i, (i + 1) % 5, (i + 3) % 5)]], (1, 1, 1)
)
PIECES = [torus(4), torus(5, twisted=True), torus(6), SPHERE, PROJECTIVE_PLANE]


@st.composite
def surfaces(draw):
    """Sums of one to five pieces, orientable or not, with some triangles split in three."""
    rng = draw(generators)
    surface, *others = (PIECES[i] for i in rng.integers(len(PIECES), size=rng.integers(1, 6)))
    for other in others:
        surface = connected_sum(surface, other)
    triangles = list(surface.triangles)
    for centre in range(surface.vertices, surface.vertices + draw(st.sampled_from([10, 0, 3]))):
        split = triangles.pop(rng.integers(len(triangles)))
        triangles += [(*edge, centre) for edge in combinations(split, 2)]
    return Surface(triangles, surface.betti)


@st.composite
def functions(draw, levels=None):
    """A surface, and values on it: all different, or among `levels` many."""
    surface, rng = draw(surfaces()), draw(generators)
    n = surface.vertices
    return surface, np.array(rng.integers(levels, size=n) if levels else rng.permutation(n), float)
