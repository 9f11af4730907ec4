"""Annotations: the set of live classes whose cocycles are not zero on a simplex.

They follow Dey, Fan and Wang (2014). Classes are numbered in the order of their births. When one
dies it becomes the sum of older ones. No set is changed then: each is brought up to date when it is
next read, by putting that sum in the place of each dead class.

Classes come in blocks of 32, and a set has one entry for each block that it meets: the block's
number in the high half of a word, and a bit for each class in the low half. So a set of one class
takes one word however many classes there are, and a set of thousands, as in high dimensions, takes
two bits a class. A set is named by a number, which many simplices may share. 0 is the empty set.
A class's field `equal` names the set of that class alone, and after its death the sum it became.

Sets are summed over Z/2 in one place: `add` adds a set to the pool's sum, and `store` and `kill`
each use up that sum. It must be zero when `current` or `create` is called.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._core.jit import outer_kernel, subroutine
from ...._core.switches import Switch
from ...._core.types import Index
from ...bits import highest_bit
from ..pairs import CLASS, Classes

_SET = np.dtype([("start", np.int64), ("stop", np.int64)])
_USED = np.dtype([("classes", np.int64), ("sets", np.int64), ("entries", np.int64)])
_AT_FIRST = np.array([(0, 1, 0)], _USED)
_BITS = (1 << 32) - 1
_FIRST_SETS = Switch(64, low=1, high=1024)  # for each block of classes


class Pool(NamedTuple):
    """All classes and sets of a sweep."""

    used: NDArray[np.void]  # one record: how much of each of the next three is in use
    classes: Classes
    sets: NDArray[np.void]  # where the entries of each set lie
    entries: Index  # those of one set descend; a set that is rewritten leaves its old ones behind
    dead: Index  # for each block, the bits of the classes that have died
    total: Index  # for each block, the bits of the sum
    touched: Index  # a bit for each block in which the sum may not be zero

    @property
    def born(self) -> Classes:
        return self.classes[: self.used["classes"][0]]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def empty_pool(classes: int) -> Pool:
    """A pool with only the empty set, and room for about so many classes."""
    blocks = classes // 32 + 1
    used, sets = _AT_FIRST.copy(), np.zeros(_FIRST_SETS.value * blocks, _SET)
    dead = np.zeros(blocks, np.int64)
    entries, total, touched = np.empty(2 * len(sets), np.int64), dead.copy(), dead.copy()
    return Pool(used, np.empty(32 * blocks, CLASS), sets, entries, dead, total, touched)


@subroutine
def has_room(pool: Pool, writes: int) -> bool:
    """Whether there is room for a new class, a new set, and so many sets' entries."""
    used = pool.used[0]
    return bool(
        (used["classes"] < len(pool.classes))
        & (used["sets"] < len(pool.sets))
        & (used["entries"] + writes * len(pool.dead) <= len(pool.entries))
    )


@outer_kernel
def enlarged(pool: Pool, writes: int) -> Pool:
    """A copy without the entries that were left behind, and with twice the room that it needs."""
    used, kept = pool.used[0], 0
    for x in range(used["sets"]):
        kept += pool.sets[x]["stop"] - pool.sets[x]["start"]
    blocks = max(len(pool.dead), used["classes"] // 16 + 1)
    classes, dead = np.empty(32 * blocks, CLASS), np.zeros(blocks, np.int64)
    for c in range(used["classes"]):
        classes[c], dead[c >> 5] = pool.classes[c], pool.dead[c >> 5]
    sets = np.empty(max(len(pool.sets), 2 * used["sets"]), _SET)
    entries, at = np.empty(2 * (kept + len(sets) + writes * blocks), np.int64), 0
    for x in range(used["sets"]):
        sets[x]["start"] = at
        for old in range(pool.sets[x]["start"], pool.sets[x]["stop"]):
            entries[at] = pool.entries[old]
            at += 1
        sets[x]["stop"] = at
    used["entries"] = at
    total, touched = np.zeros(blocks, np.int64), np.zeros(blocks, np.int64)
    return Pool(pool.used, classes, sets, entries, dead, total, touched)


@subroutine
def add(pool: Pool, x: int) -> None:
    """Add the set `x` to the sum."""
    for at in range(pool.sets[x]["start"], pool.sets[x]["stop"]):
        entry = pool.entries[np.uint64(at)]  # unsigned indices need no test for wrapping around
        block = entry >> 32
        pool.total[np.uint64(block)] ^= entry & _BITS
        pool.touched[np.uint64(block >> 6)] |= np.int64(1) << (block & 63)


@subroutine
def _write(pool: Pool) -> tuple[int, int]:
    """Write the sum out in live classes, clear it, and say where its entries start and stop.

    It goes from the youngest class to the eldest. A dead class gives way to older ones, so what has
    been written stays right.
    """
    start = stop = pool.used[0]["entries"]
    for word in range(pool.used[0]["classes"] >> 11, -1, -1):
        while pool.touched[word]:
            place = highest_bit(pool.touched[word])
            block = 64 * word + place
            while pool.total[block] & pool.dead[block]:
                c = highest_bit(pool.total[block] & pool.dead[block])
                pool.total[block] ^= 1 << c
                add(pool, pool.classes[32 * block + c]["equal"])
            pool.entries[stop] = block << 32 | pool.total[block]
            stop += pool.total[block] != 0
            pool.total[block] = 0
            pool.touched[word] ^= np.int64(1) << place
    pool.used[0]["entries"] = stop
    return start, stop


@subroutine
def _shared_name(pool: Pool, start: int, stop: int) -> int:
    """The name that is kept for an empty set or a single live class; -1 for any larger set."""
    if start == stop:
        return 0
    block, bits = pool.entries[start] >> 32, pool.entries[start] & _BITS
    if stop > start + 1 or bits & (bits - 1):
        return -1
    return int(pool.classes[32 * block + highest_bit(bits)]["equal"])


@subroutine
def _new_name(pool: Pool, start: int, stop: int) -> int:
    x = int(pool.used[0]["sets"])
    pool.sets[x]["start"], pool.sets[x]["stop"] = start, stop
    pool.used[0]["sets"] = x + 1
    return x


@subroutine
def store(pool: Pool) -> int:
    """The sum, as a set of live classes."""
    start, stop = _write(pool)
    x = _shared_name(pool, start, stop)
    if x < 0:
        return _new_name(pool, start, stop)
    pool.used[0]["entries"] = start
    return x


@subroutine
def current(pool: Pool, x: int) -> int:
    """Bring the set `x` up to date, and return its shared name if it has one, or else `x`."""
    start, stop, stale = pool.sets[x]["start"], pool.sets[x]["stop"], 0
    for at in range(start, stop):
        stale |= pool.entries[at] & pool.dead[pool.entries[at] >> 32]
    if stale:
        add(pool, x)
        start, stop = _write(pool)
        pool.sets[x]["start"], pool.sets[x]["stop"] = start, stop
    shared = _shared_name(pool, start, stop)
    return x if shared < 0 else shared


@subroutine
def create(pool: Pool, dim: int, edge: int) -> int:
    """The set of a new class, which is born at `edge`."""
    used = pool.used[0]
    c, at = used["classes"], used["entries"]
    used["classes"], used["entries"] = c + 1, at + 1
    pool.entries[at] = (c >> 5) << 32 | 1 << (c & 31)
    born, x = pool.classes[c], _new_name(pool, at, at + 1)
    born["dim"], born["birth"], born["death"], born["equal"] = dim, edge, -1, x
    return x


@subroutine
def kill(pool: Pool, edge: int) -> bool:
    """The sum becomes a boundary at `edge`. Unless it is zero, its youngest class dies."""
    start, stop = _write(pool)
    if start == stop:
        return False
    block, place = pool.entries[start] >> 32, highest_bit(pool.entries[start] & _BITS)
    youngest = pool.classes[32 * block + place]
    youngest["death"] = edge
    pool.dead[block] |= 1 << place
    pool.entries[start] ^= 1 << place
    others = pool.sets[youngest["equal"]]
    others["start"], others["stop"] = start + (pool.entries[start] & _BITS == 0), stop
    return True
