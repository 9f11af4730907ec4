"""The edges of a filtration, in order: from a matrix, or from a search for neighbours.

Lengths are not negative, so their bits order as they do. The kernels compare those integers,
whose minima and maxima vectorise.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core.jit import in_place, kernel
from ..._core.types import Array, Index
from ..order import ranks
from .budget import Budget
from .lengths import edge_lengths

EDGE_BYTES = 96  # for sorting an edge, and for its place in a dense graph
SPARSE_EDGE_BYTES = 160  # the same in a sparse graph
_NEVER = 2**63 - 1
_VERTEX = (1 << 24) - 1  # last bits of a length that give way to a vertex, in a rough minimum


class Edges(NamedTuple):
    """The first edges of the filtrations of one sample, or of several side by side."""

    starts: Index  # sample `s` has the vertices from `starts[s]` to `starts[s + 1]`
    ends: Index  # (m, 2), by sample, by length, and then in C order
    lengths: Array
    births: int  # no edge of a whole filtration has an empty lune after this many
    last: Array  # the length of the last edge of each whole filtration, or 0 if it has none
    last_cell: Index  # the flat index of that edge in the sample's distance matrix
    labels: Index | None = None  # new numbers for the vertices, which keep neighbours close


def whole(n: int, ends: Index, lengths: Array, threshold: float) -> Edges:
    """The filtration of a graph on `n` vertices, whose edges are given in C order."""
    ends, lengths = in_order(ends, lengths)
    count = int(lengths.searchsorted(min(threshold, sys.float_info.max), "right"))
    last, (i, j) = (lengths[count - 1], ends[count - 1]) if count else (0.0, (0, 0))
    ends, lengths = ends[:count], lengths[:count]
    return Edges(np.array([0, n]), ends, lengths, count, np.array([last]), np.array([i * n + j]))


def threshold_bits(threshold: float) -> int:
    """The bits of the longest finite length within `threshold`."""
    return int(np.float64(min(abs(threshold), sys.float_info.max)).view(np.int64))


def matrix_edges(matrix: Array, threshold: float, budget: Budget) -> Iterator[Edges]:
    """Ever longer beginnings of the filtration. The caller stops once no class of H1 is alive.

    Two arguments spare the sorting of most edges. The enclosing radius is the least distance from
    a point to its farthest point. From there on that point is next to all others, so the complex
    is a cone and has no homology (Bauer 2021): no longer edge matters. Below it, no edge after
    `_last_birth` starts a bar of H1 or ends one of H0, so once the loops born until then have died,
    the later edges change neither diagram. Higher dimensions have no such bound, and get all edges
    within the enclosing radius at once.
    """
    n, bits, limit = len(matrix), matrix.view(np.int64), threshold_bits(threshold)
    enclosing, cell = extremes(bits, limit)
    last = matrix.ravel()[cell : cell + 1].copy(), np.array([cell])
    limit, max_dim, held = min(limit, enclosing), budget.max_dim, budget.held
    born = _last_birth(bits, limit) if max_dim < 2 else limit
    ends, lengths, reached = np.empty((0, 2), np.int64), np.empty(0), -1
    for radius in _radii(bits, born, limit) if max_dim and born < limit else [born]:
        count = _count_within(bits, radius)
        budget.hold(held + EDGE_BYTES * count, count)
        band = _band(bits, reached, radius, count - len(ends))
        if reached >= 0:
            band = np.concatenate([ends, band[0]]), np.concatenate([lengths, band[1]])
        (ends, lengths), reached = band, radius
        births = int(lengths.view(np.int64).searchsorted(born, "right"))
        yield Edges(np.array([0, n]), ends, lengths, births, *last)


def _radii(bits: Index, born: int, limit: int) -> list[int]:
    """Radii from `born` to `limit`, each with about three times the edges of the one before.

    They are quantiles of a sample of the entries, and decide only how the work is divided.
    """
    scattered = np.arange(min(bits.size // 16, 1 << 14)) * 2_654_435_761 % bits.size
    sample = np.sort(bits.ravel()[scattered])
    first, last = sample.searchsorted([born, limit], "right")
    places = (first + 1) * 3 ** np.arange(1, 10)
    return sorted({*sample[places[3 * places < 2 * last]].tolist(), limit})


def _band(bits: Index, low: int, high: int, count: int) -> tuple[Index, Array]:
    """The `count` edges over `low` and within `high`, in order."""
    ends, lengths = np.empty((count + 1, 2), np.int64), np.empty(count + 1)
    between(bits, low, high, ends, lengths.view(np.int64))
    return in_order(ends[:count], lengths[:count])


def neighbour_edges(points: Array, threshold: float, budget: Budget) -> Edges | None:
    """All edges, with no table of all pairs; None if such a table would be smaller."""
    from scipy.spatial import KDTree  # slow to import

    # The tree squares distances, so it works at unit scale, and its radius errs on the long side.
    n, exponent = len(points), np.frexp(np.abs(points).max())[1]
    with np.errstate(over="ignore", under="ignore"):
        tree = KDTree(np.ldexp(points, -exponent))
        radius = np.clip(np.ldexp(threshold, -exponent) * (1 + 1e-9), 1e-150, 1e150)
    # Counting a hopeless graph is slow, so a quarter of an estimate is held to the limits first.
    probes = tree.data[tree.indices[:: n // 64 + 1]]
    count = int(n * tree.query_ball_point(probes, radius, return_length=True).mean()) // 8
    budget.hold(min(SPARSE_EDGE_BYTES * count, 8 * n * n), count)
    count = (int(tree.count_neighbors(tree, radius)) - n) // 2
    budget.hold(min(SPARSE_EDGE_BYTES * count, 8 * n * n), count)
    if SPARSE_EDGE_BYTES * count > 8 * n * n:
        return None
    places = np.sort(tree.query_pairs(radius, output_type="ndarray") @ [n, 1])
    ends = np.column_stack(np.divmod(places, n))
    edges = whole(n, ends, edge_lengths(points, ends), threshold)
    return edges._replace(labels=ranks(tree.indices))


def in_order(ends: Index, lengths: Array) -> tuple[Index, Array]:
    """A stable sort by length."""
    if len(lengths) > 1000:
        # NumPy is far quicker to sort integers than to rank them, so positions replace the last
        # bits. That leaves little for the stable sort, which is linear on sorted stretches.
        low = (1 << len(lengths).bit_length()) - 1
        order = lengths.view(np.int64) & ~low
        order |= np.arange(len(order))
        order.sort()
        order &= low
        order = order[lengths[order].argsort(kind="stable")]
    else:
        order = lengths.argsort(kind="stable")
    return ends.take(order, axis=0), lengths[order]


@in_place
def extremes(bits: Index, limit: int) -> tuple[int, int]:
    """The enclosing radius, and the flat index of the last edge within `limit`, or else 0."""
    n = len(bits)
    enclosing, longest, a = _NEVER, 0, 0
    for i in range(n):
        farthest = within = 0
        for j in range(n):
            farthest = max(farthest, bits[i, j])
            within = max(within, bits[i, j] if (j > i) & (bits[i, j] <= limit) else 0)
        enclosing = min(enclosing, farthest)
        if within and within >= longest:
            longest, a = within, i
    b = n - 1 if longest else 0
    while bits[a, b] != longest:
        b -= 1
    return enclosing, a * n + b


@kernel
def _last_birth(bits: Index, limit: int) -> int:
    """The longest edge within `limit` that has no point strictly nearer to both of its ends.

    Such a point is in the edge's lune, however ties are ranked. So an edge longer than the result
    neither joins two components nor gives birth to a loop.

    Testing each edge against each point would take cubic time, so most edges are ruled out in
    bulk. Around the vertex `a`, `left[b]` is the length of the edge `ab` while that edge may still
    raise the result, and `_NEVER` afterwards. Each round takes one such neighbour `w`, and tests
    the edge `aw` against all points, unless it is too short to matter. It then rules out each `b`
    for which both `aw` and `wb` are shorter than `ab`, because `w` is nearer to both ends of `ab`,
    and each `b` whose edge is no longer than the result so far.

    Any choice of `w` is right, so a rough minimum will do. The nearest rules out the most: in the
    plane, about a third of all directions, so that a few rounds are enough.
    """
    n = len(bits)
    left = np.empty(n, np.int64)
    longest = 0
    for a in range(n):
        for b in range(n):
            left[b] = bits[a, b] if bits[a, b] <= limit else _NEVER
        w = a
        while left[w] != _NEVER:
            side = detour = bits[a, w]
            if side > longest:
                for b in range(n):
                    detour = min(detour, max(bits[a, b], bits[w, b]))
                longest = side if detour == side else longest
            left[w] = nearest = _NEVER
            for b in range(n):
                cleared = (left[b] <= min(side, longest)) | (max(side, bits[w, b]) < left[b])
                left[b] = _NEVER if cleared else left[b]
                nearest = min(nearest, (left[b] & ~_VERTEX) | b)
            w = nearest & _VERTEX
    return longest


@in_place
def _count_within(bits: Index, radius: int) -> int:
    count = 0
    for i in range(len(bits)):
        for j in range(i):
            count += bits[i, j] <= radius
    return count


@in_place
def between(bits: Index, low: int, high: int, ends: Index, lengths: Index) -> int:
    """Write the edges over `low` and within `high` in C order, and count them.

    The row after them is overwritten too.
    """
    edge = 0
    for i in range(len(bits)):
        for j in range(i + 1, len(bits)):
            ends[edge, 0], ends[edge, 1], lengths[edge] = i, j, bits[i, j]
            edge += (low < bits[i, j]) & (bits[i, j] <= high)
    return edge
