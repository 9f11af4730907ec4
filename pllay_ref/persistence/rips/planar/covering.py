"""The edge with which the Rips complex covers each face of the relative neighbourhood graph.

A face is covered as soon as the edges among its own vertices fill its rim. For let an edge `xy`
cross an edge `ab` of the rim. The end nearest to the crossing cannot be `x` or `y`, which would lie
in the lune of `ab`. Say it is `a`. By the triangle inequality, `ax` and `ay` are then shorter than
`xy`, so whatever enters the face can be pushed onto its vertices (Edelsbrunner and Tan 1993).

A diagonal `xy` of the face has a corner in its lune too. It has some point `w` there. If the
triangle `xyw` holds no third corner, an edge `ab` of the rim cuts off `w`. The lune of `ab` is
empty, so say `aw` is no shorter than `ab`. Then `b` is no farther than `w` from both `x` and `y`.

If the longest Delaunay edge in the face has length `L`, it is covered by `L`, since the Delaunay
edges cover it. One triangle at that edge holds the centre of its circle, which is at least `L / 2`
from every point. A triangle around a centre that is `r` from its corners has a side of `sqrt(3) r`
or more, so until then the centre is uncovered (Clémot et al., arXiv:2502.20215).

So the shorter edges enter at once, in no order. An edge is odd if it crosses a ray from the centre.
The invariant is that a cycle has an odd number of odd edges just if it goes round the part of the
face that is still uncovered. So no triangle is odd. The longer edges enter in order, and each takes
the parity that its lune asks for, as in `sweep/edge_sweep.py` but with one class. The face is
covered by the first edge whose lune asks for both.
"""

from typing import NamedTuple

import numpy as np

from ...._core.float_bits import bits_of
from ...._core.jit import inner_kernel, kernel, subroutine
from ...._core.switches import Switch
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ...bits import lowest_bit
from ...order import lexsort
from ..sweep.graph import bit
from .faces import Faces, Mesh

_ROOT_3 = 1.73205  # a little less, for rounding
# A face with up to so many corners sorts its edges at once. A larger one sorts a band of lengths at
# a time, with about an eighth as many edges for each corner.
_BAND = Switch(256, low=1, high=2**40)


class _Face(NamedTuple):
    """Room for the distinct corners of one face, and for the graph on them."""

    names: Index  # their numbers in the cloud
    xs: Array
    ys: Array
    around: Array  # (2, corners): the same coordinates, from the centre
    near: Index  # for each corner, a row of bits: the edges that have entered
    odd: Index  # the same for the odd ones; an edge that has not entered has the ray's parity


def corners_to_test(faces: Faces, limit: float) -> Index:
    """The number of corners of each face, or 0 if it cannot be covered within `limit`."""
    in_time = (_ROOT_3 / 2 * faces.longest <= limit) & (faces.longest < np.inf)
    return np.where(in_time, np.diff(faces.starts), 0)


def memory(corners: int) -> int:
    """The bytes for a face: two bits for each pair of its corners, and a band of edges."""
    return corners * (corners // 4 + 25 * min(_BAND.value, 8 * corners))


def covering_edges(mesh: Mesh, faces: Faces, limit: float) -> tuple[Index, Array]:
    """The ends and the length of each face's edge, or `inf` if it is longer than `limit`."""
    corners = corners_to_test(faces, limit)
    most = int(corners.max())
    places, bits = np.empty((4, most)), np.empty((2, most * (most // 64 + 1)), np.int64)
    room = _Face(np.empty(most, np.int64), places[0], places[1], places[2:], bits[0], bits[1])
    covers, lengths = np.zeros((len(corners), 2), np.int64), np.full(len(corners), np.inf)
    seen_by = np.full(len(mesh.points), -1)
    _cover(mesh, faces, corners.nonzero()[0], limit, room, seen_by, covers, lengths.view(np.int64))
    checkpoint()
    return covers, lengths


@kernel
def _cover(
    mesh: Mesh,
    faces: Faces,
    chosen: Index,
    limit: float,
    face: _Face,
    seen_by: Index,
    covers: Index,
    lengths: Index,
) -> None:
    """Write the edge of each `chosen` face, and the bits of its length."""
    band = np.empty((1, 5), np.int64)
    for f in chosen:
        k = 0
        for step in range(faces.starts[f], faces.starts[f + 1]):
            v = mesh.tails[faces.walks[step]]
            if seen_by[v] != f:
                seen_by[v], face.names[k] = f, v
                face.xs[k], face.ys[k] = mesh.points[v, 0], mesh.points[v, 1]
                k += 1
        low, last = _ROOT_3 * _centre(mesh, faces.widest[f], face, k), min(faces.longest[f], limit)
        _enter_short_edges(face, k, low)
        wanted, row = _BAND.value * k / 8, -1
        width = (last - low) * min(_BAND.value / k, 1.0)
        while row < 0 and low < last and not abandoned():
            high = last if width >= last - low else low + width
            count = _list_band(face, k, low, high, band)
            if count >= len(band):
                band = np.empty((2 * count, 5), np.int64)
                _list_band(face, k, low, high, band)
            row = _first_to_cover(face, k, band[:count])
            low, width = high, width * (4.0 if 4 * count < wanted else max(wanted / count, 0.5))
        if row >= 0:
            lengths[f], covers[f, 0], covers[f, 1] = band[row, 0], band[row, 1], band[row, 2]


@subroutine
def _centre(mesh: Mesh, h: int, face: _Face, k: int) -> float:
    """Write the corners as seen from the centre at half-edge `h`; return the nearest's distance."""
    points, a, b = mesh.points, mesh.tails[h], mesh.heads[h]
    c, other = mesh.heads[mesh.nexts[h]], mesh.heads[mesh.nexts[mesh.twins[h]]]
    if _dot(points, other, a, b) > _dot(points, c, a, b):  # at most one of the two is obtuse
        c = other
    # The centre's barycentric weights. Rounding may move it, but not out of the triangle.
    at_a = max(_dot(points, a, b, c), 0.0) * _dot(points, b, c, c)
    at_b = max(_dot(points, b, c, a), 0.0) * _dot(points, c, a, a)
    at_c = max(_dot(points, c, a, b), 0.0) * _dot(points, a, b, b)
    to_b, to_c = at_b / (at_a + at_b + at_c), at_c / (at_a + at_b + at_c)
    x = to_b * (points[b, 0] - points[a, 0]) + to_c * (points[c, 0] - points[a, 0])
    y = to_b * (points[b, 1] - points[a, 1]) + to_c * (points[c, 1] - points[a, 1])
    nearest = np.inf
    for i in range(k):
        u = face.around[0, i] = (face.xs[i] - points[a, 0]) - x
        v = face.around[1, i] = (face.ys[i] - points[a, 1]) - y
        nearest = min(nearest, u * u + v * v)
    return float(np.sqrt(nearest))


@subroutine
def _dot(points: Array, a: int, b: int, c: int) -> float:
    """The product of the vectors from `a` to `b` and from `a` to `c`."""
    x, y = points[a, 0], points[a, 1]
    return float((points[b, 0] - x) * (points[c, 0] - x) + (points[b, 1] - y) * (points[c, 1] - y))


@subroutine
def _between(face: _Face, i: int, block: int, k: int, low: float, high: float) -> int:
    """The bits of the corners of `block` that are over `low` and within `high` from corner `i`."""
    first, word = 64 * block, 0
    xs, ys, x0, y0 = face.xs[first:k], face.ys[first:k], face.xs[i], face.ys[i]
    for j in range(min(64, len(xs))):
        x, y = x0 - xs[j], y0 - ys[j]
        length = np.sqrt(x * x + y * y)
        word |= int(np.int64((low < length) & (length <= high)) << j)
    return word


@subroutine
def _enter_short_edges(face: _Face, k: int, short: float) -> None:
    """The ray runs along the first axis."""
    blocks = (k + 63) >> 6
    for i in range(k):
        if i & 63 == 63 and abandoned():
            return
        u, v = face.around[0, i], face.around[1, i]
        for block in range(blocks):
            us, vs, odd = face.around[0][64 * block : k], face.around[1][64 * block : k], 0
            for j in range(min(64, len(us))):
                rises = vs[j] > 0
                odd |= int(np.int64((rises != (v > 0)) & (rises == (u * vs[j] > v * us[j]))) << j)
            face.near[i * blocks + block] = _between(face, i, block, k, -1.0, short)
            face.odd[i * blocks + block] = odd


@subroutine
def _list_band(face: _Face, k: int, low: float, high: float, band: Index) -> int:
    """Count the edges over `low` and within `high`, and write those that fit.

    A row has the bits of the length, the ends in the cloud, and the ends in the face.
    """
    count = 0
    for i in range(k):
        if i & 63 == 63 and abandoned():
            break
        for block in range((i + 63) >> 6):
            word = _between(face, i, block, i, low, high)
            while word:
                j, row = 64 * block + lowest_bit(word), min(count, len(band) - 1)
                x, y = face.xs[i] - face.xs[j], face.ys[i] - face.ys[j]
                a, b = face.names[i], face.names[j]
                band[row, 0] = bits_of(np.sqrt(x * x + y * y))
                band[row, 1], band[row, 2], band[row, 3], band[row, 4] = min(a, b), max(a, b), i, j
                word ^= bit(j)
                count += 1
    return count


@inner_kernel
def _first_to_cover(face: _Face, k: int, band: Index) -> int:
    """Let the `band` enter in order, and return the row that covers the face, or -1."""
    blocks, near, odd = (k + 63) >> 6, face.near, face.odd
    for row in lexsort(band):
        i, j, odds, evens = band[row, 3], band[row, 4], 0, 0
        for block in range(blocks):
            here, there = np.uint64(i * blocks + block), np.uint64(j * blocks + block)
            lune, proposals = near[here] & near[there], odd[here] ^ odd[there]
            odds |= lune & proposals
            evens |= lune & ~proposals
        if odds and evens:
            return int(row)
        for v, w in (i, j), (j, i):
            at = v * blocks + (w >> 6)
            near[at] |= bit(w)
            if odds or evens:
                odd[at] = odd[at] | bit(w) if odds else odd[at] & ~bit(w)
    return -1
