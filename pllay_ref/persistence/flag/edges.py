"""The edges of a filtration, in order: from a matrix, or from a search for neighbours.

Lengths are not negative, so their bits order as they do. The kernels compare those integers,
whose minima and maxima vectorise.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._jit import kernel
from ..._types import Array, Index
from ..order import lexsort
from .lengths import edge_lengths

EDGE_BYTES = 96  # for sorting an edge, and for its place in the graph
_NEVER = 2**63 - 1

Guard: TypeAlias = Callable[[int], None]  # refuses a number of edges that is too large


class Edges(NamedTuple):
    """The first edges of a filtration: all bars are born by the last of them."""

    ends: Index  # (m, 2), by length and then in C order
    lengths: Array
    longest: tuple[float, int, int]  # the last edge of the whole filtration; (0, 0, 0) for none


def matrix_edges(matrix: Array, threshold: float, max_dim: int, guard: Guard) -> Iterator[Edges]:
    """Ever more edges. The caller may stop at the first that leave no loop alive.

    From the enclosing radius on, the complex is a cone (Bauer 2021), so no longer edge matters.
    """
    bits = matrix.view(np.int64)
    limit = _bits(min(threshold, np.finfo(float).max))
    enclosing, i, j = _extremes(bits, limit)
    limit = min(limit, enclosing)
    radii = [limit]
    if max_dim < 2 and len(matrix) > 32:
        # One more in the exponent doubles a length. A try is cheap only well below the limit.
        worthwhile = limit - (1 << 51)
        born = _last_birth(bits, limit, worthwhile)
        tries = [born + (doublings << 52) for doublings in ((1, 2, 3) if max_dim else (0,))]
        radii = [radius for radius in tries if radius < worthwhile] + radii
    for radius in radii:
        count = _count_within(bits, radius)
        guard(count)
        yield Edges(*_sorted_within(matrix, bits, radius, count), (matrix[i, j], i, j))


def _bits(length: float) -> int:
    return int(np.float64(length + 0.0).view(np.int64))


@kernel
def _extremes(bits: Index, limit: int) -> tuple[int, int, int]:
    """The enclosing radius, and the ends of the last edge within `limit`."""
    n = len(bits)
    enclosing, longest, a = _NEVER, 0, 0
    for i in range(n):
        row = bits[i]
        farthest = within = 0
        for j in range(n):
            farthest = max(farthest, row[j])
            within = max(within, row[j] if (j > i) & (row[j] <= limit) else 0)
        enclosing = min(enclosing, farthest)
        if within and within >= longest:
            longest, a = within, i
    b = n - 1 if longest else 0
    while bits[a, b] != longest:
        b -= 1
    return enclosing, a, b


@kernel
def _last_birth(bits: Index, limit: int, enough: int) -> int:
    """A bound on the edges within `limit` whose lunes are empty; it gives up beyond `enough`.

    Around each vertex, the nearest point that is left lies in the lunes of many longer edges,
    which it clears. A few such points clear them all.
    """
    n = len(bits)
    left = np.empty(n, np.int64)
    bound = 0
    for a in range(n):
        row, w = bits[a], a
        for b in range(n):
            left[b] = row[b] if row[b] <= limit else _NEVER
        while bound < enough:
            side, other, nearest = row[w], bits[w], _NEVER
            bound = max(bound, side)
            for b in range(n):
                left[b] = _NEVER if (left[b] <= side) | (other[b] < left[b]) else left[b]
                nearest = min(nearest, left[b])
            if nearest == _NEVER:
                break
            for b in range(n):
                w = max(w if b else 0, b if left[b] == nearest else 0)
    return bound


@kernel
def _count_within(bits: Index, radius: int) -> int:
    count = 0
    for i in range(len(bits)):
        row = bits[i, :i]
        for j in range(i):
            count += row[j] <= radius
    return count


@kernel
def _sorted_within(matrix: Array, bits: Index, radius: int, count: int) -> tuple[Index, Array]:
    keys, places = np.empty((count + 1, 1), np.int64), np.empty(count + 1, np.int64)
    edge = 0
    for i in range(len(bits)):
        for j in range(i + 1, len(bits)):
            keys[edge, 0], places[edge] = bits[i, j], (i << 32) + j
            edge += bits[i, j] <= radius
    ends, lengths = np.empty((count, 2), np.int64), np.empty(count)
    order = lexsort(keys[:count])
    for edge in range(count):
        place = places[order[edge]]
        ends[edge, 0], ends[edge, 1] = place >> 32, place & 0xFFFF_FFFF
        lengths[edge] = np.int64(keys[order[edge], 0]).view(np.float64)
    return ends, lengths


def neighbour_edges(points: Array, threshold: float, guard: Guard) -> tuple[Edges, Index] | None:
    """All edges, and an order of the points that keeps neighbours close; None if they are dense."""
    from scipy.spatial import KDTree  # slow to import

    # The tree squares distances, so it works at unit scale, and its radius errs on the long side.
    n, exponent = len(points), np.frexp(np.abs(points).max())[1]
    with np.errstate(over="ignore", under="ignore"):
        tree = KDTree(np.ldexp(points, -exponent))
        radius = np.clip(np.ldexp(threshold, -exponent) * (1 + 1e-9), 1e-150, 1e150)
    count = (int(tree.count_neighbors(tree, radius)) - n) // 2
    if EDGE_BYTES * count > 8 * n * n:
        return None
    guard(count)
    ends = tree.query_pairs(radius, output_type="ndarray").astype(np.int64, copy=False)
    lengths = edge_lengths(points, ends)
    order = lexsort(np.column_stack([lengths.view(np.int64), ends[:, 0] * n + ends[:, 1]]))
    order = order[: np.count_nonzero(lengths <= threshold)]
    ends, lengths = ends.take(order, axis=0), lengths[order]
    longest = (lengths[-1], *ends[-1].tolist()) if len(ends) else (0.0, 0, 0)
    return Edges(ends, lengths, longest), tree.indices
