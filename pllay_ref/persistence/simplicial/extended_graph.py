"""Extended persistence of a graph, which needs no cone and no matrix.

A union-find on the way up gives the ordinary part, and the components give the part `extended+`.
The relative part is the ordinary one of the reversed order, one dimension higher.

An edge enters with its later end on the way up, and its weight is the rank of its earlier end. Keep
a spanning forest of the greatest weight. An edge that closes a cycle gives birth to a loop, and the
lightest edge of that cycle leaves the forest: its weight is where the loop dies on the way down
(Agarwal, Edelsbrunner, Harer and Wang 2006).
"""

import numpy as np

from ..._core.jit import kernel, subroutine
from ..._core.threads import abandoned
from ..._core.types import Array, Index
from ..bars import KEEP, NO_CELL, Bars, record, settle
from ..order import ascending, lexsort
from ..union_find import find

_RELATIVE, _COMPONENTS, _LOOPS = 1, 2, 3  # their places in `PARTS`
_NONE = -1  # less than any weight


@kernel
def graph_bars(samples: Array, start: int, stop: int, edges: Index, part: int, bars: Bars) -> int:
    """Write the settled bars of the samples `start` to `stop`, and return their number.

    Vertices are named by rank, and a component by its eldest. `latest` holds its youngest.
    """
    n, count, keep, no_cell = samples.shape[1], 0, int(np.int64(KEEP)), int(np.int64(NO_CELL))
    rank, ends = np.empty(n, np.int64), np.empty((len(edges), 2), np.int64)
    parent, latest, weight = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for sample in range(start, stop):
        values, first, m = samples[sample], count, 0
        order = ascending(values)
        for v in range(n // 2 if part == _RELATIVE else 0):
            order[v], order[n - 1 - v] = order[n - 1 - v], order[v]
        for v in range(n):
            rank[order[v]], parent[v], latest[v], weight[v] = v, v, v, _NONE
        for edge in range(len(edges)):
            a, b = edges[edge, 0], edges[edge, 1]
            ends[m, 0], ends[m, 1] = max(rank[a], rank[b]), min(rank[a], rank[b])
            m += max(values[a], values[b]) < np.inf
        for edge in lexsort(ends[:m]):
            if abandoned():
                return 0
            later, earlier = ends[edge, 0], ends[edge, 1]
            if part == _LOOPS:
                other = _exchange(parent, weight, later, earlier, earlier)
            else:
                a, b = find(parent, later), find(parent, earlier)
                parent[max(a, b)], latest[min(a, b)] = min(a, b), later
                other = max(a, b) if a != b and part != _COMPONENTS else _NONE
            if other != _NONE and other != later:
                low, high = order[other], order[later]
                low, high = (high, low) if part == _RELATIVE else (low, high)
                record(bars, count, part % 2, values[low], values[high], low, high)
                count += 1
        for v in range(n if part == _COMPONENTS else 0):
            if parent[v] == v and latest[v] != v:
                low, high = order[v], order[latest[v]]
                record(bars, count, 0, values[low], values[high], low, high)
                count += 1
        count = first + settle(bars[first:count], sample, keep, np.inf, no_cell)
    return count


@subroutine
def _exchange(parent: Index, weight: Index, a: int, b: int, own: int) -> int:
    """Add an edge of the weight `own` to the forest, and return the weight that leaves, if any.

    The links from `v` to `parent[v]` are not the forest's edges. But they have the same weights,
    and for each `w`, those of weight `w` or more have the same components. A link that is replaced
    is added again. Links lead to a higher `_priority`, so a path's expected length is logarithmic.
    """
    while own != _NONE:
        a, b = _top(parent, weight, a, own), _top(parent, weight, b, own)
        if a == b:
            break
        if _priority(a) > _priority(b):
            a, b = b, a
        above, lighter = parent[a], weight[a]
        parent[a], weight[a] = b, own
        a, own = above, lighter
    return own


@subroutine
def _top(parent: Index, weight: Index, v: int, least: int) -> int:
    """Where the links of weight `least` or more lead from `v`. A link skips any heavier one."""
    while weight[v] >= least:
        while weight[parent[v]] >= weight[v]:
            parent[v] = parent[parent[v]]
        v = parent[v]
    return v


@subroutine
def _priority(v: int) -> int:
    """A scrambling of the numbers below 2^31, in which no two meet."""
    for _ in range(2):
        v = (v ^ v >> 15) * 0x2C1B_3C6D & 0x7FFF_FFFF
    return v
