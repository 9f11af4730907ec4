"""The total order on cells: a lexicographic bucket sort that kernels can call."""

from typing import Any

import numpy as np

from .._core.float_bits import bits_of, float_of
from .._core.jit import inline, kernel, subroutine
from .._core.switches import Switch
from .._core.types import Array, Index

_SMALL = Switch(24, low=1, high=4096)  # buckets up to this size are left to insertion
# A pass has at most so many buckets for each row, and in all. Two leading bits need four.
_BUCKETS_A_ROW = Switch(4, low=2, high=256)
_MOST_BUCKETS = Switch(2**16, low=4, high=2**24)


@subroutine
def ordered(bits: Any) -> Any:
    """From a float's bits, an integer that orders as the float does; and the reverse.

    It leaves an index as it is, and -1 below them all.
    """
    return bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)


@inline
def sort_key(value: float) -> int:
    """An integer that orders as `value` does, with -0.0 equal to 0.0."""
    return ordered(bits_of(value + 0.0))


@inline
def key_value(key: int) -> float:
    """The inverse of `sort_key`."""
    return float_of(ordered(key))


@kernel
def ascending(values: Array) -> Index:
    """The order of `values`, with equal ones in the order given."""
    keys = np.empty((len(values), 1), np.int64)
    for i in range(len(values)):
        keys[i, 0] = sort_key(values[i])
    return lexsort(keys)


def ranks(order: Index) -> Index:
    """The place of each index in `order`."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


@kernel
def lexsort(keys: Index) -> Index:
    """The stable order of the rows of `keys`, `(n, k)`, by column 0, then column 1, and so on.

    It is a radix sort from the leading bits. Each of `pending` is a stretch of `order` whose rows
    agree before its column, and belong in that stretch. `held` has each row's key in that column at
    the row's place, so that `keys` is read out of order only once. A stretch is dealt into buckets:
    the long ones wait their turn, and the short ones between them are finished by `_insert`.
    `ends` counts the rows of each bucket, and then says where its next row goes.
    """
    n, columns = keys.shape
    small, spread = _SMALL.value, _BUCKETS_A_ROW.value
    order = np.empty(n, np.int64)
    room = np.empty(3 * n + min(spread * n, _MOST_BUCKETS.value) + 1, np.int64)
    held, spare, spare_held, ends = room[:n], room[n : 2 * n], room[2 * n : 3 * n], room[3 * n :]
    pending, waiting = np.empty((n // small + 1, 3), np.int64), 1  # stretches never overlap
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, n, 0
    for i in range(n):
        order[i], held[i] = i, keys[i, 0]
    while waiting and n:
        waiting -= 1
        start, stop, column = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        rows, own = order[start:stop], held[start:stop]
        low = high = own[0]
        in_order = True
        for i in range(len(own)):
            in_order &= own[i] >= high
            low, high = min(low, own[i]), max(high, own[i])
        if low == high:
            if column + 1 < columns:
                for i in range(len(own)):
                    own[i] = keys[np.uint64(rows[i]), column + 1]
                waiting = _postpone(pending, waiting, start, stop, column + 1)
            continue
        done = int(np.int64(0))  # the rows before this place are finished, or pending
        if in_order:  # only long runs of equal keys are left
            first = done
            for i in range(1, len(own) + 1):
                if i == len(own) or own[np.uint64(i)] != own[np.uint64(first)]:
                    if i - first > small:
                        _insert(keys, column, rows, own, done, first)
                        waiting, done = (
                            _postpone(pending, waiting, start + first, start + i, column),
                            i,
                        )
                    first = i
        elif len(own) > small:
            # Shifting before subtracting cannot overflow.
            most = min(spread * len(own), len(ends) - 1)
            shift = 62
            while shift > 0 and (high >> (shift - 1)) - (low >> (shift - 1)) < most:
                shift -= 1
            low >>= shift
            buckets = (high >> shift) - low + 1
            for bucket in range(buckets):
                ends[bucket] = 0
            for i in range(len(own)):
                spare[i], spare_held[i] = rows[i], own[i]
                ends[np.uint64((own[i] >> shift) - low)] += 1
            end, before = 0, waiting
            for bucket in range(buckets):
                size = ends[bucket]
                ends[bucket] = end
                if size > small:
                    waiting = _postpone(pending, waiting, start + end, start + end + size, column)
                end += size
            for i in range(len(own)):
                at = np.uint64((spare_held[i] >> shift) - low)
                place = np.uint64(ends[at])
                rows[place], own[place] = spare[i], spare_held[i]
                ends[at] += 1
            for long in range(before, waiting):
                _insert(keys, column, rows, own, done, pending[long, 0] - start)
                done = pending[long, 1] - start
        _insert(keys, column, rows, own, done, len(own))
    return order


@subroutine
def _postpone(pending: Index, waiting: int, start: int, stop: int, column: int) -> int:
    pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = start, stop, column
    return waiting + 1


@subroutine
def _insert(keys: Index, column: int, rows: Index, held: Index, start: int, stop: int) -> None:
    """Insertion sort, which is linear here: no row is more than a small bucket from its place."""
    for i in range(start + 1, stop):
        row, key, j = rows[np.uint64(i)], held[np.uint64(i)], i
        while j > start:
            other, other_key = rows[np.uint64(j - 1)], held[np.uint64(j - 1)]
            mine, theirs, later = key, other_key, column + 1
            while mine == theirs and later < keys.shape[1]:
                mine, theirs, later = keys[row, later], keys[other, later], later + 1
            if theirs <= mine:
                break
            rows[np.uint64(j)], held[np.uint64(j)] = other, other_key
            j -= 1
        rows[np.uint64(j)], held[np.uint64(j)] = row, key
