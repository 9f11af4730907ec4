"""The pairs of a cloud in the plane, straight from its triangles and their neighbours.

They are those that `simplicial` finds on the listed complex, in half the time, since only the
edges are sorted. H0 is a union-find upward. By Alexander duality H1 is a union-find downward, on
the triangles, where all those with a far vertex are the outside.
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.types import Array, Index
from ..order import key_value, lexsort, sort_key
from ..union_find import find
from .balls import half_length, simplex_radius
from .delaunay import triangulate
from .vectors import corners_of

WIDTH = 4  # the vertices of a tetrahedron
_EDGE = np.dtype(
    [("radius", np.float64), *((name, np.int32) for name in ("low", "high", "left", "right"))]
)


def plane_pairs(points: Array, max_dim: int) -> tuple[Index, Array, Index]:
    """The dimension, the radii `(k, 2)` and the simplices `(k, 2, WIDTH)` of each pair.

    Within a dimension, pairs are in the order in which their births enter.
    """
    triangles, neighbours, first = triangulate(points)
    edges = np.empty(3 * len(points), _EDGE)
    edges = edges[: _sorted_edges(points, triangles, neighbours, edges)]
    vertices = len(triangles) // 2  # by Euler's formula
    # Each edge ends a component or starts a loop, and one component never ends.
    count = len(edges) + 1 if max_dim else vertices
    values, cells = np.empty((count, 2)), np.full((count, 2, WIDTH), -1)
    _components(edges, first, values, cells)
    if max_dim:
        _holes(points, edges, triangles, values, cells)
    return np.repeat([0, 1], [vertices, count - vertices]), values, cells


@kernel
def _sorted_edges(points: Array, triangles: Index, neighbours: Index, edges: np.ndarray) -> int:
    """Write the edges with no far vertex, by radius and then by vertices; return their number.

    An edge has the vertices `low` and `high`, and lies between the triangles `left` and `right`.
    """
    keys, sides = np.empty((len(edges), 3), np.int64), np.empty((len(edges), 2), np.int64)
    count = 0
    for triangle in range(len(triangles)):
        for i in range(3):
            # Its two triangles run along an edge in opposite directions, so one of them lists it.
            a, b = triangles[triangle, (i + 1) % 3], triangles[triangle, (i + 2) % 3]
            if a < b < len(points):
                p, q, _, _ = corners_of(points, (a, b, b, b))
                keys[count, 0], keys[count, 1], keys[count, 2] = sort_key(half_length(p, q)), a, b
                sides[count, 0], sides[count, 1] = triangle, neighbours[triangle, i]
                count += 1
    order = lexsort(keys[:count])
    for row in range(count):
        edge, i = edges[row], order[row]
        edge["radius"], edge["low"], edge["high"] = key_value(keys[i, 0]), keys[i, 1], keys[i, 2]
        edge["left"], edge["right"] = sides[i, 0], sides[i, 1]
    return count


@kernel
def _components(edges: np.ndarray, first: Index, values: Array, cells: Index) -> None:
    """Fill the first rows, one for each vertex. The root of a tree is its lowest vertex."""
    parent, rows = np.empty(len(first), np.int64), np.empty(len(first), np.int64)
    row = 0
    for vertex in range(len(first)):
        parent[vertex], rows[vertex] = vertex, row
        if first[vertex] == vertex:
            values[row, 0], values[row, 1], cells[row, 0, 0] = 0.0, np.inf, vertex
            row += 1
    for i in range(len(edges)):
        edge = edges[i]
        a, b = find(parent, np.int64(edge["low"])), find(parent, np.int64(edge["high"]))
        if a != b:
            parent[max(a, b)], row = min(a, b), rows[max(a, b)]
            values[row, 1] = edge["radius"]
            cells[row, 1, 0], cells[row, 1, 1] = edge["low"], edge["high"]


@kernel
def _holes(points: Array, edges: np.ndarray, triangles: Index, values: Array, cells: Index) -> None:
    """Fill the last rows, backward. The root of a tree is its last triangle, or the outside."""
    outside = len(triangles)
    parent, radii = np.empty(outside + 1, np.int64), np.empty(outside + 1)
    parent[outside], radii[outside] = outside, np.inf
    for t in range(outside):
        a, b, c = _ascending(triangles, t)
        parent[t] = t if c < len(points) else outside
        if c < len(points):
            p, q, r, _ = corners = corners_of(points, (a, b, c, c))
            longest = max(half_length(p, q), half_length(p, r), half_length(q, r))
            radii[t] = simplex_radius(corners, triangles.shape[1], longest)
    row = len(values)
    for i in range(len(edges) - 1, -1, -1):
        edge = edges[i]
        s, t = find(parent, np.int64(edge["left"])), find(parent, np.int64(edge["right"]))
        if s != t:
            tied = radii[s] == radii[t]
            earlier = _ascending(triangles, s) < _ascending(triangles, t) if tied else False
            killer, elder = (s, t) if earlier or radii[s] < radii[t] else (t, s)
            parent[killer], row = elder, row - 1
            values[row, 0], values[row, 1] = edge["radius"], radii[killer]
            cells[row, 0, 0], cells[row, 0, 1] = edge["low"], edge["high"]
            cells[row, 1, 0], cells[row, 1, 1], cells[row, 1, 2] = _ascending(triangles, killer)


@subroutine
def _ascending(triangles: Index, row: int) -> tuple[int, int, int]:
    a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
    low, high = min(a, b, c), max(a, b, c)
    return low, a + b + c - low - high, high
