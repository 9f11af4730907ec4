"""Annotations: the set of live classes whose cocycles are not zero on a simplex.

They follow Dey, Fan and Wang (2014). When a class dies it becomes the sum of older ones. No set
is changed then: each is brought up to date when it is next read.

All sets live in one list of integers, the pool, and are named by their place in it; 0 is the empty
set. A record is the set's latest equal, its size, and its classes, youngest first. A class is
named after the set that holds it alone, whose record goes on with its bar.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Index

_SIZE, _CLASSES = 1, 2
_DIM, _BIRTH, _DEATH = 3, 4, 5
EMPTY_POOL = np.zeros(_CLASSES, np.int64)  # it holds only the empty set


@kernel
def create(pool: list[int], dim: int, edge: int) -> int:
    """A class that is born at `edge`."""
    born = len(pool)
    for field in (born, 1, born, dim, edge, -1):
        pool.append(field)
    return born


@kernel
def kill(pool: list[int], boundary: int, edge: int) -> None:
    """A simplex whose boundary has this up-to-date annotation enters: its youngest class dies."""
    youngest = pool[boundary + _CLASSES]
    pool[youngest] = add(pool, boundary, youngest)
    pool[youngest + _DEATH] = edge


@kernel
def add(pool: list[int], x: int, y: int) -> int:
    """The sum of two sets over Z/2."""
    if x == y or x == 0 or y == 0:
        return x ^ y
    total = len(pool)
    pool.append(total)
    pool.append(0)
    i, j = x + _CLASSES, y + _CLASSES
    x_end, y_end = i + pool[x + _SIZE], j + pool[y + _SIZE]
    while i < x_end or j < y_end:
        p, q = pool[i] if i < x_end else 0, pool[j] if j < y_end else 0
        if p != q:
            pool.append(max(p, q))
        i += p >= q
        j += q >= p
    size = pool[total + _SIZE] = len(pool) - total - _CLASSES
    if size < 2:  # such a set has a name already
        total = pool.pop() if size else 0
        pool.pop()
        pool.pop()
    return total


@kernel
def current(pool: list[int], x: int) -> int:
    """The set of live classes that equals `x`."""
    latest, i = x, 0
    while True:
        while pool[latest] != latest:
            latest, i = pool[latest], 0
        if i >= pool[latest + _SIZE]:
            pool[x] = latest
            return latest
        member = pool[latest + _CLASSES + i]
        if pool[member] == member:
            i += 1
        else:  # only older classes change, so the first `i` stay checked
            latest = add(pool, add(pool, latest, member), pool[member])


@kernel
def list_pairs(pool: Index) -> Index:
    """The dimension, birth edge and death edge, or -1, of each class that outlives its edge."""
    rows = [0][:0]
    at = _CLASSES
    while at < len(pool):
        if pool[at + _SIZE] > 1:
            at += _CLASSES + pool[at + _SIZE]
            continue
        if pool[at + _BIRTH] != pool[at + _DEATH]:
            for field in range(_DIM, _DEATH + 1):
                rows.append(pool[at + field])
        at += _DEATH + 1
    return np.array(rows).reshape(-1, 3)
