"""Edge collapses, which leave a far smaller graph with the same bars (Glisse and Pritam 2022).

While the common neighbours of an edge's ends form a cone, the complex collapses onto the one
without that edge. So the edge may wait until they no longer do, and perhaps for ever. Edges are
tried from the last to the first. A time is the rank of an edge, so the bars keep their ranks, and
with those their critical edges.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Index
from ...bits import lowest_bit
from .graph import Graph, bit, connect, disconnect, find_lune, rank, slot

_NEVER = 2**62


class _State(NamedTuple):
    times: Index  # when each edge enters; one that has not been tried still has its own rank
    earlier: Index  # the bits of the edges before the one that is tried
    kept: Index  # those of all other edges that enter at some time
    blocks: Index  # (width,), and
    lune: Index  # (width,): the common neighbours by now, as `find_lune` writes them
    candidates: Index  # (width,): those of them that may be an apex
    latecomers: Index  # (vertices, 3): each later common neighbour, its place in `lune`, its time


def collapse(graph: Graph) -> tuple[Index, Index]:
    """The edges that are left of a graph `with_ranks`, in their new order, and their times."""
    times, rows = np.arange(len(graph.ends)), np.empty((3, graph.width), np.int64)
    latecomers = np.empty((len(graph.starts), 3), np.int64)
    _delay(graph, _State(times, graph.final.copy(), graph.final.copy(), *rows, latecomers))
    checkpoint()
    left = np.flatnonzero(times < _NEVER)
    left = left[times[left].argsort(kind="stable")]
    return left, times[left]


@in_place
def _delay(graph: Graph, state: _State) -> None:
    times, earlier, kept, blocks, lune, _, latecomers = state
    for edge in range(len(times) - 1, -1, -1):
        if edge & 63 == 0 and abandoned():
            return
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        disconnect(graph, earlier, edge)
        disconnect(graph, kept, edge)
        size, late = find_lune(graph, kept, edge, blocks, lune), 0
        for i in range(size):
            later = lune[i] & ~(
                earlier[slot(graph, a, blocks[i])] & earlier[slot(graph, b, blocks[i])]
            )
            lune[i] ^= later
            while later:
                w = 64 * blocks[i] + lowest_bit(later)
                later ^= bit(w)
                latecomers[late, 0], latecomers[late, 1] = w, i
                latecomers[late, 2] = max(times[rank(graph, a, w)], times[rank(graph, b, w)])
                late += 1
        now = edge
        while now < _NEVER:
            apex = _apex(graph, state, size, now)
            if apex < 0:
                connect(graph, kept, edge)
                break
            # It stays the apex until a point comes that is not next to it.
            until = _NEVER
            for k in range(late):
                w, time = latecomers[k, 0], latecomers[k, 2]
                if now < time < until and not _joined(graph, state, apex, w, time):
                    until = time
            now = until
            for k in range(late):
                if latecomers[k, 2] <= now:
                    lune[latecomers[k, 1]] |= bit(latecomers[k, 0])
        times[edge] = now


@subroutine
def _joined(graph: Graph, state: _State, v: int, w: int, time: int) -> bool:
    at = slot(graph, v, w >> 6)
    if state.earlier[at] & bit(w):
        return True
    return bool(state.kept[at] & bit(w) and state.times[rank(graph, v, w)] <= time)


@subroutine
def _apex(graph: Graph, state: _State, size: int, now: int) -> int:
    """A point of the lune that is by `now` next to all the others, or -1. See `matching._apex`."""
    blocks, lune, candidates = state.blocks, state.lune, state.candidates
    for i in range(size):
        candidates[i] = lune[i]
    for i in range(size):
        while candidates[i]:
            v, missed, j = 64 * blocks[i] + lowest_bit(candidates[i]), -1, 0
            while missed < 0 and j < size:
                far = lune[j] & ~state.earlier[slot(graph, v, blocks[j])]
                while far and missed < 0:
                    w = 64 * blocks[j] + lowest_bit(far)
                    far ^= bit(w)
                    missed = -1 if _joined(graph, state, v, w, now) else w
                j += 1
            if missed < 0:
                return v
            candidates[i] ^= bit(v)
            for j in range(i, size):
                candidates[j] &= state.kept[slot(graph, missed, blocks[j])]
    return -1
