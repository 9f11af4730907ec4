"""The relative neighbourhood graph of a cloud in the plane, and its faces.

Its edges are those whose lunes are empty. A lune holds the disc on its edge, so they are all edges
of the Delaunay triangulation, and their faces are unions of its triangles (Toussaint 1980).

Half-edge `3 * t + k` is the side of triangle `t` that leaves its corner `k`, counter-clockwise.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index, Mask
from ...alpha.delaunay import normalised, triangulate
from ..inputs.edges import in_order


class Mesh(NamedTuple):
    """A triangulation by half-edges. Vertices from `len(points)` up are the far ones."""

    points: Array  # the cloud, `normalised`
    exponent: int  # the power of two that scales lengths back
    first: Index  # the first point equal to each; only such points are vertices
    tails: Index  # the vertex that each half-edge leaves
    heads: Index  # the one that it reaches
    nexts: Index  # the half-edge that follows in its triangle
    twins: Index  # the half-edge that runs the other way
    lengths: Array  # `inf` if an end is far
    nearest: Array  # for each point, the distance to the nearest other; `inf` for a repeat

    def scaled(self, length: float) -> float:
        """A length of the cloud, at the scale of `points`."""
        with np.errstate(over="ignore", under="ignore"):
            return float(np.ldexp(length, -self.exponent))


class Faces(NamedTuple):
    """The walk around each face, which passes a vertex once for each corner that it has there."""

    starts: Index  # face `f` has `walks[starts[f]:starts[f + 1]]`
    walks: Index  # half-edges, each with its face on the left
    longest: Array  # the longest Delaunay edge inside each face; `inf` for the outer one
    widest: Index  # a half-edge of that edge


def build_mesh(cloud: Array) -> Mesh:
    points, exponent = normalised(cloud)
    triangulation = triangulate(points)
    cells, n = triangulation.cells, len(points)
    tails, heads = cells.ravel(), cells.take([1, 2, 0], axis=1).ravel()
    nexts = np.arange(cells.size, dtype=np.int64).reshape(-1, 3).take([1, 2, 0], axis=1).ravel()
    twins, lengths, nearest = np.empty_like(tails), np.empty(len(tails)), np.full(n, np.inf)
    mesh = Mesh(points, exponent, triangulation.first, tails, heads, nexts, twins, lengths, nearest)
    _measure(mesh, triangulation.neighbours.take([2, 0, 1], axis=1).ravel())
    return mesh


@subroutine
def length(points: Array, a: int, b: int) -> float:
    """As in `inputs/lengths.py`, for `normalised` points, whose squares are all within range."""
    x, y = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1]
    return float(np.sqrt(x * x + y * y))


@in_place
def _measure(mesh: Mesh, across: Index) -> None:
    """Fill in the last three fields, given the triangle across each half-edge."""
    for h in range(len(across)):
        a, b, first = mesh.tails[h], mesh.heads[h], 3 * max(across[h], 0)
        mesh.twins[h] = first + (mesh.tails[first + 1] == b) + 2 * (mesh.tails[first + 2] == b)
        mesh.lengths[h] = np.inf
        if max(a, b) < len(mesh.points):
            mesh.lengths[h] = length(mesh.points, a, b)
            mesh.nearest[a] = min(mesh.nearest[a], mesh.lengths[h])


def empty_lunes(mesh: Mesh) -> Index:
    """The half-edges from `a` to `b`, with `a < b`, whose lunes are empty, in their order."""
    # The longest side of a triangle has the opposite corner in its lune.
    first, second, third = mesh.lengths.reshape(-1, 3).T
    longest = np.column_stack(
        [
            first > np.maximum(second, third),
            second > np.maximum(third, first),
            third > np.maximum(first, second),
        ]
    ).ravel()
    left = ~(longest | longest[mesh.twins]) & (mesh.tails < mesh.heads) & (mesh.lengths < np.inf)
    _clear_occupied(mesh, left, np.full(len(mesh.points), -1), np.empty(len(mesh.points), np.int64))
    checkpoint()
    halves = np.flatnonzero(left)
    halves = halves[(mesh.tails[halves] * len(mesh.points) + mesh.heads[halves]).argsort()]
    return in_order(halves, mesh.lengths[halves])[0]


@in_place
def _clear_occupied(mesh: Mesh, left: Mask, seen_by: Index, stack: Index) -> None:
    """Take from `left` each half-edge that has a point in its lune.

    The lune of `ab` lies in the disc around `a` through `b`. Every point has a Delaunay neighbour
    that is nearer to `a`, so a search from `a` that stays in this disc meets all points in it. The
    search starts at the lonelier end. `stack` holds a half-edge out of each point still to visit.
    """
    points, n = mesh.points, len(mesh.points)
    for h in range(len(left)):
        if not left[h] or abandoned():
            continue
        a, b, own, size = mesh.tails[h], mesh.heads[h], mesh.lengths[h], 1
        cell, stack[0] = a * n + b, h
        if mesh.nearest[a] < mesh.nearest[b]:
            a, b, stack[0] = b, a, mesh.twins[h]
        seen_by[a] = h
        while size and left[h]:
            size -= 1
            first = out = stack[size]
            while left[h]:
                w = mesh.heads[out]
                if w < n and seen_by[w] != h:
                    seen_by[w], to_a = h, length(points, a, w)
                    if to_a <= own * (1 + 1e-9):  # the disc errs on the large side
                        stack[size] = mesh.twins[out]
                        size += 1
                        to_b = length(points, b, w)
                        left[h] = not (
                            (to_a < own or (to_a == own and min(a, w) * n + max(a, w) < cell))
                            and (to_b < own or (to_b == own and min(b, w) * n + max(b, w) < cell))
                        )
                out = mesh.nexts[mesh.twins[out]]
                if out == first:
                    break


def find_faces(mesh: Mesh, edges: Index) -> Faces:
    """The faces of the connected graph that has the half-edges `edges` and their twins."""
    kept = np.zeros(len(mesh.tails), np.bool_)
    kept[edges] = kept[mesh.twins[edges]] = True
    most = len(edges) + 1
    starts, walks = np.zeros(most + 1, np.int64), np.empty(2 * len(edges), np.int64)
    faces = Faces(starts, walks, np.zeros(most), np.zeros(most, np.int64))
    count = _walk(mesh, kept, kept.copy(), faces)
    return Faces(starts[: count + 1], walks, faces.longest[:count], faces.widest[:count])


@in_place
def _walk(mesh: Mesh, kept: Mask, unwalked: Mask, faces: Faces) -> int:
    """Fill `faces`, and count them. At each corner, turn over the Delaunay edges in the face."""
    count = steps = 0
    for first in range(len(kept)):
        h = first
        while unwalked[h]:
            unwalked[h], faces.walks[steps] = False, h
            steps += 1
            h = mesh.nexts[h]
            while not kept[h]:
                if mesh.lengths[h] > faces.longest[count]:
                    faces.longest[count], faces.widest[count] = mesh.lengths[h], h
                h = mesh.nexts[mesh.twins[h]]
        if steps > faces.starts[count]:
            count += 1
            faces.starts[count] = steps
    return count
