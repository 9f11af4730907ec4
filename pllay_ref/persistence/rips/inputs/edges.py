"""The edges of a distance matrix, in order, and no more of them than the bars depend on.

Lengths are not negative, so their bits order as they do. The kernels compare those integers,
whose minima and maxima vectorise.
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np

from ...._core.float_bits import bits_of, float_of
from ...._core.jit import in_place, inline
from ...._core.switches import Switch
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ..pairs import Edges, Last
from .graphs import Tables
from .lengths import lengths_from, transpose

NEVER = 2**63 - 1  # the bits of no length
_VERTEX = (1 << 24) - 1  # last bits of a length that give way to a vertex, in a rough minimum
_GROWTH = Switch(3.0, low=1.1, high=1e9)  # of the number of edges, from one beginning to the next
_SAMPLED = Switch(1 << 14, low=0, high=1 << 20)  # the most entries from which radii are chosen
_PACK_FROM = Switch(1000, low=0, high=2**62)  # edges, for the sort of packed integers


def threshold_bits(threshold: float) -> int:
    """The bits of the longest finite length within `threshold`."""
    return bits_of(min(abs(threshold), sys.float_info.max))


def beginnings(
    matrix: Array, threshold: float, max_dim: int, admit: Callable[[int], None]
) -> Iterator[Edges]:
    """Ever longer beginnings of the filtration. The caller stops once no class of H1 is alive.

    Two arguments spare the sorting of most edges. The enclosing radius is the least distance from
    a point to its farthest point. From there on that point is next to all others, so the complex
    is a cone and has no homology (Bauer 2021): no longer edge matters. Below it, no edge after
    `_last_birth` starts a bar of H1 or ends one of H0, so once the loops born until then have died,
    the later edges change neither diagram. Higher dimensions have no such bound, and get all edges
    within the enclosing radius at once.

    `admit` is told the number of edges of each beginning before it is made, and may refuse.
    """
    n, bits = len(matrix), matrix.view(np.int64)
    limit = born = min(threshold_bits(threshold), _enclosing_radius(bits))
    if max_dim == 1:
        born = _last_birth(bits, limit, np.empty(n, np.int64))
    ends, lengths, reached = np.empty((0, 2), np.int64), np.empty(0), -1
    for radius in _radii(bits, born, limit) if born < limit else [limit]:
        admit(count := _count_within(bits, radius))
        band = _band(bits, reached, radius, count - len(ends))
        if reached >= 0:
            band = np.concatenate([ends, band[0]]), np.concatenate([lengths, band[1]])
        (ends, lengths), reached = band, radius
        yield Edges(np.array([0, n]), ends, lengths, 0).born_by(float_of(born))


def _radii(bits: Index, born: int, limit: int) -> list[int]:
    """Radii from `born` to `limit`, each with about `_GROWTH` times the edges of the one before.

    They are quantiles of a sample of the entries, and decide only how the work is divided.
    """
    scattered = np.arange(min(bits.size // 16, _SAMPLED.value)) * 2_654_435_761 % bits.size
    sample = np.sort(bits.ravel()[scattered])
    first, last = sample.searchsorted([born, limit], "right")
    places = (first + 1) * _GROWTH.value ** np.arange(1, 10)
    return sorted({*sample[places[3 * places < 2 * last].astype(np.int64)].tolist(), limit})


def _band(bits: Index, low: int, high: int, count: int) -> tuple[Index, Array]:
    """The `count` edges over `low` and within `high`, in order."""
    ends, lengths = np.empty((count + 1, 2), np.int64), np.empty(count + 1)
    _between(bits, low, high, ends, lengths.view(np.int64))
    return in_order(ends[:count], lengths[:count])


def in_one_graph(n: int, cells: Index, lengths: Array) -> Edges:
    """The filtration of a graph on `n` vertices, whose edges are ascending flat indices."""
    cells, lengths = in_order(cells, lengths)
    return Edges(np.array([0, n]), np.column_stack(np.divmod(cells, n)), lengths, len(cells))


def in_order(ends: Index, lengths: Array) -> tuple[Index, Array]:
    """A stable sort by length."""
    if len(lengths) > _PACK_FROM.value:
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
    checkpoint()
    return ends.take(order, axis=0), lengths[order]


@in_place
def _enclosing_radius(bits: Index) -> int:
    enclosing = NEVER
    for i in range(len(bits)):
        farthest = 0
        for j in range(len(bits)):
            farthest = max(farthest, bits[i, j])
        enclosing = min(enclosing, farthest)
    return enclosing


@in_place
def _last_birth(bits: Index, limit: int, left: Index) -> int:
    """The longest edge within `limit` that has no point strictly nearer to both of its ends.

    Such a point is in the edge's lune, however ties are ranked. So an edge longer than the result
    neither joins two components nor gives birth to a loop.

    Testing each edge against each point would take cubic time, so most edges are ruled out in
    bulk. Around the vertex `a`, `left[b]` is the length of the edge `ab` while that edge may still
    raise the result, and `NEVER` afterwards. Each round takes one such neighbour `w`, and tests
    the edge `aw` against all points, unless it is too short to matter. It then rules out each `b`
    for which both `aw` and `wb` are shorter than `ab`, because `w` is nearer to both ends of `ab`,
    and each `b` whose edge is longer than neither `aw` nor the result so far.

    Any choice of `w` is right, so a rough minimum will do. The nearest rules out the most: in the
    plane, about a third of all directions, so that a few rounds are enough.
    """
    n = len(bits)
    longest = 0
    for a in range(n):
        if abandoned():
            break
        for b in range(n):
            left[b] = bits[a, b] if bits[a, b] <= limit else NEVER
        w = a
        while left[w] != NEVER:
            side = detour = bits[a, w]
            if side > longest:
                for b in range(n):
                    detour = min(detour, max(bits[a, b], bits[w, b]))
                longest = side if detour == side else longest
            left[w] = nearest = NEVER
            for b in range(n):
                cleared = (left[b] <= min(side, longest)) | (max(side, bits[w, b]) < left[b])
                left[b] = NEVER if cleared else left[b]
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
def _between(bits: Index, low: int, high: int, ends: Index, lengths: Index) -> int:
    """Write the edges over `low` and within `high` in C order, and count them.

    The row after them is overwritten too.
    """
    edge = 0
    for i in range(len(bits)):
        for j in range(i + 1, len(bits)):
            ends[edge, 0], ends[edge, 1], lengths[edge] = i, j, bits[i, j]
            edge += (low < bits[i, j]) & (bits[i, j] <= high)
    return edge


def last_edges(tables: Tables, limit: int) -> Last:
    """The last edge of each sample, of those whose bits are within `limit`."""
    last = Last(np.zeros(len(tables.shapes)), np.zeros(len(tables.shapes), np.int64))
    _last_edges(tables, limit, row_room(tables), last.values.view(np.int64), last.cells)
    return last


@in_place
def _last_edges(tables: Tables, limit: int, room: Array, longest: Index, cells: Index) -> None:
    start = 0
    for s in range(len(cells)):
        n = tables.shapes[s, 0]
        for i in range(n):
            if abandoned():
                return
            row, within = read_row(tables, s, start, i, room)[i + 1 :], 0
            for j in range(len(row)):
                within = max(within, row[j] if row[j] <= limit else 0)
            if within and within >= longest[s]:
                j = len(row) - 1
                while row[j] != within:
                    j -= 1
                longest[s], cells[s] = within, i * n + i + 1 + j
        start += n * tables.shapes[s, 1]


def row_room(tables: Tables) -> Array:
    """The room in which `read_row` keeps a cloud's columns, and then one row."""
    return np.empty(2 * len(tables.values) if tables.points else 0)


@inline
def read_row(tables: Tables, s: int, start: int, i: int, room: Array) -> Index:
    """The bits of the lengths from vertex `i` of sample `s`, whose values begin at `start`.

    Row 0 of a sample must be read first. The result lasts until the next call.
    """
    n, d = tables.shapes[s, 0], tables.shapes[s, 1]
    values = tables.values[start : start + n * d]
    if not tables.points:
        return values[i * n : i * n + n].view(np.int64)
    if i == 0:
        transpose(values, n, d, room)
    lengths_from(values, room, d, i, room[n * d : n * d + n])
    return room[n * d : n * d + n].view(np.int64)
