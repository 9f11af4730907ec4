"""The matrices of the Morse complex: which critical blocks each critical block flows to.

A block is incident to its neighbours: the blocks that it grows into by one move. If a neighbour is
matched with another block of the first size, the flow goes on from that one. The critical
neighbours at which an odd number of paths end are the incidences in the Morse complex (Forman
1998). The same holds for shrinking, and gives the transposed matrix. Where a neighbour flows to is
found once, when it is first needed, and is kept as a set.

On noise with wide plateaus these sets would grow without bound. So a pair whose set is too long is
unmatched, and becomes a row and a column. Any part of a matching is a matching, so no bar changes.
Which blocks are paired within one pixel may change, though: see `volume._reduced`.
"""

from typing import NamedTuple

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.limits import LimitError, require_memory
from ..._core.switches import Switch
from ..._core.threads import abandoned, checkpoint
from ..._core.types import Index
from ..bits import lowest_bit
from .matching import ABSENT, Matching

GROW, SHRINK = 1, -1
# The rows in a set. Anything from 4 to 16 is about as quick. In a graph a neighbour flows to one
# row at most, so nothing is unmatched there.
_LONGEST = Switch(16, low=1, high=4096)
_ROOM = Switch(1, low=0, high=64)  # the entries of sets that are reserved for each block at first
_MOST = 2**31 - 1  # places of sets have 32 bits
_UNSEEN, _EMPTY = 0, 1  # as the place of a set


class Matrix(NamedTuple):
    """Column `j` holds the rows `entries[starts[j]:starts[j + 1]]`, as places in `rows`."""

    columns: Index  # blocks
    rows: Index  # blocks that are long on one axis more, or one less
    starts: Index
    entries: Index


def morse_matrix(matching: Matching, columns: Index, rows: Index, way: int) -> Matrix:
    """The incidences between these critical blocks, and the unmatched ones.

    The unmatched blocks come after the given columns, and before the given rows.
    """
    blocks = len(matching.partner)
    # One block adds up a set for each move, and every partial sum is stored.
    margin = (_LONGEST.value + 1) * len(matching.moves) ** 2
    room = _ROOM.value * blocks + 2 * (len(rows) + 1) + margin
    blocks_of = matching.partner, matching.moves, matching.size
    # Axis `a` has the moves `2a + 1` and `2a + 2`. A block grows where it is short.
    axes = np.arange(len(matching.moves) // 2)
    long = np.arange(blocks // matching.size)[:, None] >> axes & 1
    allowed = (1 - long if way == GROW else long) @ (0b110 << 2 * axes)
    given = np.sort(columns), np.ascontiguousarray(rows)  # the order of memory suits the cache
    while True:
        flows = np.zeros(blocks, np.int32)
        sets = np.empty(min(room, _MOST), np.int32)
        stack, unmatched = np.empty((2, blocks // 2), np.int32)
        count = _follow(*blocks_of, way, allowed, *given, flows, sets, margin, stack, unmatched)
        checkpoint()
        if count >= 0:
            break
        if room >= _MOST:
            raise LimitError("this volume has too many critical cells: crop or downsample it")
        room *= 2
        require_memory(4 * room + 16 * blocks, "this volume", "crop or downsample it")
    extra = unmatched[:count]
    columns = np.append(columns, extra)
    rows = np.append((extra + way * matching.moves[way * matching.partner[extra]])[::-1], rows)
    lengths = sets[flows[columns]]
    starts = np.append(0, lengths.cumsum())
    entries = sets[np.arange(starts[-1]) + (flows[columns] + 1 - starts[:-1]).repeat(lengths)]
    return Matrix(columns, rows, starts, np.add(entries, count, dtype=np.int64))


@in_place
def _follow(
    partner: np.ndarray,
    moves: Index,
    size: int,
    way: int,
    allowed: Index,
    columns: Index,
    rows: Index,
    flows: np.ndarray,
    sets: np.ndarray,
    margin: int,
    stack: np.ndarray,
    unmatched: np.ndarray,
) -> int:
    """Find the set of each column. Returns the number of `unmatched`, or -1 if `sets` is too short.

    Bit `m` of `allowed[axes]` says that a block which is long on `axes` can take move `m`.

    A set is its length and then its rows, ascending, at some place in `sets`. `flows` holds that
    place for each column, and for each neighbour that has been passed. `stack` is the path of
    blocks being followed, each of which waits for the set of the next one's partner. The rows of
    unmatched pairs are numbered -1, -2 and so on.
    """
    sets[_EMPTY], used, count = 0, _EMPTY + 1, 0
    for row in range(len(rows)):
        flows[rows[row]], sets[used], sets[used + 1] = used, 1, row
        used += 2
    for column in columns:
        if abandoned():
            break
        stack[0], depth = column, 1
        while depth:
            block = stack[depth - 1]
            own = way * partner[np.uint64(block)]  # 0 for a column
            others = left = allowed[np.uint32(block) // np.uint32(size)] & ~(np.int64(1) << own)
            while left:
                neighbour = block + way * moves[np.uint64(lowest_bit(left))]
                back = -way * partner[np.uint64(neighbour)]
                if (back > 0) & (back < ABSENT) & (flows[np.uint64(neighbour)] == _UNSEEN):
                    stack[depth] = neighbour - way * moves[back]
                    depth += 1
                    break
                left &= left - 1
            if left:
                continue
            if used + margin > len(sets):
                return -1
            total = _EMPTY
            while others:
                term = flows[np.uint64(block + way * moves[np.uint64(lowest_bit(others))])]
                if (total > _EMPTY) & (term > _EMPTY):
                    total, used = _add(sets, total, term, used)
                else:
                    total = max(total, term)
                others &= others - 1
            if own and sets[total] > _LONGEST.value:
                single, sets[used], sets[used + 1] = used, 1, -1 - count
                flows[block], used = _add(sets, total, single, used + 2)
                total, unmatched[count] = single, block
                count += 1
            flows[np.uint64(block + way * moves[own])] = total
            depth -= 1
    return count


@subroutine
def _add(sets: np.ndarray, a: int, b: int, used: int) -> tuple[int, int]:
    """The place of the sum of two sets over Z/2, and how much of `sets` is used after that."""
    if a == b:
        return _EMPTY, used
    i, j, k = a + 1, b + 1, used + 1
    i_end, j_end = i + sets[a], j + sets[b]
    while i < i_end or j < j_end:
        x = sets[np.uint64(i)] if i < i_end else 1 << 31
        y = sets[np.uint64(j)] if j < j_end else 1 << 31
        sets[np.uint64(k)] = min(x, y)
        i, j, k = i + (x <= y), j + (y <= x), k + (x != y)
    sets[used] = k - used - 1
    return (used, k) if sets[used] else (_EMPTY, used)
