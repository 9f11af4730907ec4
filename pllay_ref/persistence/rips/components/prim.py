"""Prim's algorithm (1957): the tree grows by its first edge to a vertex outside.

It reads each row of the distance matrix once, so it needs no sorting, and a cloud needs no matrix.
"""

from itertools import accumulate

import numpy as np

from ...._core.jit import in_place
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from ...order import lexsort
from ..inputs.edges import NEVER, read_row, row_room, threshold_bits
from ..inputs.graphs import Tables
from ..pairs import Edges

_INSIDE = -1  # less than the bits of any length, and as an unsigned number greater


def prim(tables: Tables, threshold: float) -> Edges:
    """The edges within `threshold` that join components, of all samples side by side."""
    sizes = tables.shapes[:, 0].tolist()
    starts = np.array([0, *accumulate(sizes)])
    keys, (shortest, source) = (
        np.empty((starts[-1], 4), np.int64),
        np.empty((2, max(sizes)), np.int64),
    )
    count = _grow(
        tables, starts, threshold_bits(threshold), row_room(tables), shortest, source, keys
    )
    checkpoint()
    keys = keys.take(lexsort(keys[:count]), axis=0)
    return Edges(starts, keys[:, 2:].copy(), keys[:, 1].copy().view(np.float64), count)


@in_place
def _grow(
    tables: Tables,
    starts: Index,
    limit: int,
    room: Array,
    shortest: Index,
    source: Index,
    keys: Index,
) -> int:
    """Write each edge as its sample, the bits of its length and its ends, and count them.

    The first edge from the tree to the vertex `v` has the length `shortest[v]`, and comes from
    `source[v]`. Of two edges at `v` with one length, the one with the lower other end is first.
    """
    start = count = 0
    for s in range(len(starts) - 1):
        n, added = tables.shapes[s, 0], 0
        for v in range(n):
            shortest[v] = NEVER
        for _ in range(n - 1):
            if abandoned():
                return count
            row, shortest[added] = read_row(tables, s, start, added, room), _INSIDE
            least = np.uint64(NEVER)
            for v in range(n):
                new, old, origin = row[v], shortest[v], source[v]
                better = (new < old) | ((new == old) & (added < origin))
                shortest[v], source[v] = min(new, old), added if better else origin
                least = min(least, np.uint64(min(new, old)))
            bits, ends = int(np.int64(least)), NEVER
            for v in range(n):
                own = int(min(source[v], v) << 32 | max(source[v], v))
                ends = min(ends, own if shortest[v] == bits else NEVER)
            a, b = ends >> 32, ends & 0xFFFF_FFFF
            added = b if shortest[a] == _INSIDE else a
            keys[count, 0], keys[count, 1] = s, bits
            keys[count, 2], keys[count, 3] = starts[s] + a, starts[s] + b
            count += bits <= limit
        start += n * tables.shapes[s, 1]
    return count
