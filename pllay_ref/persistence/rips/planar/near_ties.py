"""Whether rounding may have broken the inequalities of the plane, and what holds if it has.

Edges are ranked by their rounded lengths. Rounding can make a strict inequality a tie only if two
points are nearer than about 1e-8 of an edge at them, as the square of that ratio is what the
triangle inequality has to spare. Call such points doubles, for that edge.

Take an edge `ab` whose lune is empty. The disc on it holds no other point but doubles of its ends.
The triangulation has a path from `a` to `b` within that disc, so one of its edges joins a double of
`a` to a double of `b`, and that edge is not clearly the longest side of a triangle.
"""

import numpy as np

from ...._core.switches import Switch
from ...._core.types import Array, Mask
from ...alpha.delaunay import GRAIN
from .faces import Faces, Mesh

_DOUBLES = 2.0**-23  # the square of this is 64 units in the last place
_TIE = 2.0**-49  # lengths that differ by a larger share are in their true order
_SHORTEST = 2.0**140 * GRAIN  # a longer length keeps its bits as coordinates are rounded to grains
_MOST_CHECKS = Switch(256, low=0, high=2**40)  # of edges at doubles; each reads the whole cloud


def is_faithful(mesh: Mesh, cloud: Array) -> bool:
    """Whether no two points became one as they were scaled, and lengths scale back exactly."""
    if abs(mesh.exponent) > 700 or mesh.nearest.min() < _SHORTEST:
        return False
    repeats = np.flatnonzero(mesh.first != np.arange(len(cloud)))
    return bool((cloud[repeats] == cloud[mesh.first[repeats]]).all())


def confuses_edges(mesh: Mesh) -> bool:
    """Whether an edge with an empty lune may be missing from the triangulation.

    That takes a tie between two edges that share one end, and whose other ends are doubles. The
    edges of a far outlier end at doubles, but they seldom tie.
    """
    inner = np.flatnonzero(mesh.lengths < np.inf)
    at_doubles = inner[mesh.nearest[mesh.tails[inner]] < _DOUBLES * mesh.lengths[inner]]
    if not len(at_doubles):
        return False
    suspects = at_doubles[_may_be_empty(mesh)[at_doubles]]
    if len(suspects) > _MOST_CHECKS.value:
        return True
    x, y = mesh.points[mesh.first == np.arange(len(mesh.first))].T.copy()
    for h in suspects:
        reach, ends = 2 * _DOUBLES * mesh.lengths[h], mesh.points[[mesh.tails[h], mesh.heads[h]]]
        a, b = (np.flatnonzero((abs(x - u) <= reach) & (abs(y - v) <= reach)) for u, v in ends)
        if len(a) * len(b) > _MOST_CHECKS.value * len(x) // 16 + len(x):
            return True
        lengths = np.sqrt((x[a, None] - x[b]) ** 2 + (y[a, None] - y[b]) ** 2)
        # An edge with an empty lune is the shortest of its row and of its column.
        in_row, in_column = (lengths <= lengths.min(k, keepdims=True) * (1 + _TIE) for k in (1, 0))
        tied = (in_row.sum(1, keepdims=True) > 1) | (in_column.sum(0) > 1)
        if (in_row & in_column & tied).any():
            return True
    return False


def confuses_faces(mesh: Mesh, faces: Faces, tested: Mask) -> bool:
    """Whether a corner of a `tested` face has a double, for the edges that may cover that face."""
    reach = np.where(tested, faces.longest, 0.0).repeat(np.diff(faces.starts))
    return bool((mesh.nearest[mesh.tails[faces.walks]] < _DOUBLES * reach).any())


def last_birth(mesh: Mesh) -> float:
    """A length of the cloud, beyond which no edge has an empty lune."""
    longest = mesh.lengths[_may_be_empty(mesh)].max(initial=0.0)
    return float(np.ldexp(longest * (1 + 4 * _DOUBLES), mesh.exponent))


def _may_be_empty(mesh: Mesh) -> Mask:
    """The half-edges that are not clearly the longest side of a triangle."""
    others = np.maximum(mesh.lengths[mesh.nexts], mesh.lengths[mesh.nexts[mesh.nexts]])
    longest = mesh.lengths * (1 - 4 * _DOUBLES) > others
    return ~(longest | longest[mesh.twins]) & (mesh.lengths < np.inf)
