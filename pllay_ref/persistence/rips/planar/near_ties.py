"""Whether rounding may have broken the inequalities of the plane, and what holds if it has.

Edges are ranked by their rounded lengths. Rounding can make a strict inequality a tie only if two
points are nearer than about 1e-8 of an edge at them, as the square of that ratio is what the
triangle inequality has to spare. Call such points doubles, for that edge.

Take an edge `ab` whose lune is empty. The disc on it holds no other point but doubles of its ends.
The triangulation has a path from `a` to `b` within that disc, so one of its edges joins a double of
`a` to a double of `b`, and that edge is not clearly the longest side of a triangle.

If all edges with empty lunes are in the triangulation, they still form a plane graph. `covering.py`
then pushes an edge `xy` that crosses the rim at `ab` onto a corner `a`, as `ax` and `ay` come
earlier. Rounding can upset that only if an end, say `x`, is a double of `a`. So the doubles count
as corners too, and such an edge needs no push. But a triangle on `xy` may reach out of the face,
and then `ay` or `xb` must stand in for it. Both can come too late only if `y` is on the boundary of
the lune of `ab`, up to rounding. Such a cloud leaves the planar route.
"""

import numpy as np

from ...._core.switches import Switch
from ...._core.types import Array, Index, Mask
from ...alpha.delaunay import GRAIN
from .covering import corners_to_test
from .faces import Faces, Mesh

_DOUBLES = 2.0**-23  # the square of this is 64 units in the last place
_TIE = 2.0**-49  # lengths that differ by a larger share are in their true order
_OBTUSE = -(2.0**-10)  # the cosine of an angle that is clearly more than a right one
_SHORTEST = 2.0**140 * GRAIN  # a longer length keeps its bits as coordinates are rounded to grains
_MOST_CHECKS = Switch(256, low=0, high=2**40)  # of doubles; each reads the whole cloud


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
    x, y = mesh.points.T.copy()
    for h in suspects:
        a, b = (_doubles(mesh, x, y, v, mesh.lengths[h]) for v in (mesh.tails[h], mesh.heads[h]))
        if len(a) * len(b) > _MOST_CHECKS.value * len(x) // 16 + len(x):
            return True
        lengths = np.sqrt((x[a, None] - x[b]) ** 2 + (y[a, None] - y[b]) ** 2)
        in_row, in_column = (lengths <= lengths.min(k, keepdims=True) * (1 + _TIE) for k in (1, 0))
        # An edge with an empty lune is the first of its row and of its column.
        j = lengths.argmin(1)
        first = lengths.argmin(0)[j] == np.arange(len(a))
        tied = (in_row.sum(1) > 1) | (in_column.sum(0)[j] > 1)
        for v, w in zip(a[first & tied], b[j[first & tied]], strict=True):
            if w not in mesh.heads[mesh.tails == v]:
                return True
    return False


def with_doubles(mesh: Mesh, faces: Faces, limit: float) -> Faces | None:
    """The faces for `covering_edges`: a walk also leaves each double of its corners.

    It is None if there are too many, if a face's centre may lie in a sliver between doubles, or if
    the lune of an edge at them is only just empty.
    """
    sizes, corners = np.diff(faces.starts), mesh.tails[faces.walks]
    reach = np.where(corners_to_test(faces, limit) > 0, faces.longest, 0.0).repeat(sizes)
    steps = np.flatnonzero(mesh.nearest[corners] < _DOUBLES * reach)
    if not len(steps):
        return faces
    owners = faces.starts.searchsorted(steps, "right") - 1
    if len(steps) > _MOST_CHECKS.value or _beside_a_sliver(mesh, faces.widest[owners]):
        return None
    (x, y), leaving = mesh.points.T.copy(), np.empty(len(mesh.tails), np.int64)
    rims = faces.walks[reach > 0]
    nearest = np.minimum(mesh.nearest[mesh.tails[rims]], mesh.nearest[mesh.heads[rims]])
    if any(_touches_lune(mesh, x, y, h) for h in rims[nearest < _DOUBLES * mesh.lengths[rims]]):
        return None
    leaving[mesh.tails] = np.arange(len(mesh.tails))
    found = [_doubles(mesh, x, y, corners[step], reach[step]) for step in steps]
    pairs = owners.repeat([len(doubles) for doubles in found]) * len(x) + np.concatenate(found)
    owners, added = np.divmod(np.unique(pairs), len(x))
    walks = np.insert(faces.walks, faces.starts[owners], leaving[added])
    starts = faces.starts + owners.searchsorted(np.arange(len(faces.starts)))
    return faces._replace(starts=starts, walks=walks)


def _doubles(mesh: Mesh, x: Array, y: Array, v: int, length: float) -> Index:
    """`v` and its doubles for an edge of that `length`, ascending. It errs on the side of more."""
    reach = 2 * _DOUBLES * length
    near = np.flatnonzero((abs(x - x[v]) <= reach) & (abs(y - y[v]) <= reach))
    return near[mesh.first[near] == near]


def _touches_lune(mesh: Mesh, x: Array, y: Array, h: int) -> bool:
    """Whether a point that is no double of its ends is all but in the lune of the half-edge `h`."""
    to_a, to_b = ((x - x[v]) ** 2 + (y - y[v]) ** 2 for v in (mesh.tails[h], mesh.heads[h]))
    near = np.flatnonzero(np.maximum(to_a, to_b) < (mesh.lengths[h] * (1 + 4 * _DOUBLES)) ** 2)
    return bool((np.minimum(to_a[near], to_b[near]) > (_DOUBLES * mesh.lengths[h]) ** 2).any())


def _beside_a_sliver(mesh: Mesh, halves: Index) -> bool:
    """Whether a triangle at one of these edges has two doubles, and no obtuse angle opposite it.

    Two Delaunay triangles with a common side cannot both be obtuse there, and the other is taken.
    """
    h = np.concatenate([halves, mesh.twins[halves]])
    forth, back = mesh.nexts[h], mesh.nexts[mesh.nexts[h]]
    a, b, c = (mesh.points[mesh.tails[side]] for side in (h, forth, back))
    to_a, to_b = mesh.lengths[back], mesh.lengths[forth]
    is_obtuse = ((a - c) * (b - c)).sum(axis=1) < _OBTUSE * to_a * to_b
    return bool(((np.minimum(to_a, to_b) < _DOUBLES * mesh.lengths[h]) & ~is_obtuse).any())


def last_birth(mesh: Mesh) -> float:
    """A length of the cloud, beyond which no edge has an empty lune."""
    longest = mesh.lengths[_may_be_empty(mesh)].max(initial=0.0)
    return float(np.ldexp(longest * (1 + 4 * _DOUBLES), mesh.exponent))


def _may_be_empty(mesh: Mesh) -> Mask:
    """The half-edges that are not clearly the longest side of a triangle."""
    others = np.maximum(mesh.lengths[mesh.nexts], mesh.lengths[mesh.nexts[mesh.nexts]])
    longest = mesh.lengths * (1 - 4 * _DOUBLES) > others
    return ~(longest | longest[mesh.twins]) & (mesh.lengths < np.inf)
