"""The total order on cells and bars: a lexicographic bucket sort that kernels can call."""

import numpy as np

from .._core.jit import inline, kernel, subroutine
from .._core.switches import Switch
from .._core.types import Array, Index

_SMALL = Switch(24, low=1, high=4096)  # buckets up to this size are left to insertion
# A pass has at most so many buckets for each row, and in all. Two leading bits need four.
_BUCKETS_A_ROW = Switch(4, low=2, high=256)
_MOST_BUCKETS = Switch(2**16, low=4, high=2**24)


@inline
def sort_key(value: float) -> int:
    """An integer that orders as `value` does, with -0.0 equal to 0.0."""
    bits = np.float64(value + 0.0).view(np.int64)
    return int(bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF))


@inline
def key_value(key: int) -> float:
    """The inverse of `sort_key`."""
    return np.int64(key ^ ((key >> 63) & 0x7FFF_FFFF_FFFF_FFFF)).view(np.float64)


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
    agree before its column, and belong in that stretch. Short stretches are left to `_insert`.
    `ends` counts the rows of each bucket, and then says where its next row goes.
    """
    n, columns = keys.shape
    small, spread = _SMALL.value, _BUCKETS_A_ROW.value
    order = np.empty(n, np.uint64)  # unsigned indices need no test for wrapping around
    spare = np.empty(n, np.uint64)
    for i in range(n):
        order[i] = i
    ends = np.empty(min(spread * n, _MOST_BUCKETS.value) + 1, np.int64)
    pending, waiting = np.empty((n // small + 1, 3), np.int64), 1  # stretches never overlap
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, n, 0
    while waiting:
        waiting -= 1
        start, stop, column = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if stop - start <= small or column == columns:
            continue
        low = high = keys[order[start], column]
        in_order = True
        for i in range(start, stop):
            spare[i] = order[i]
            key = keys[order[i], column]
            in_order &= key >= high
            low, high = min(low, key), max(high, key)
        if in_order:  # only long runs of equal keys are left
            first = start
            for i in range(start + 1, stop + 1):
                if i == stop or keys[order[i], column] != keys[order[first], column]:
                    if i - first > small:
                        waiting = _postpone(pending, waiting, first, i, column + 1)
                    first = i
            continue
        # Shifting before subtracting cannot overflow.
        most = min(spread * (stop - start), len(ends) - 1)
        shift = 62
        while shift > 0 and (high >> (shift - 1)) - (low >> (shift - 1)) < most:
            shift -= 1
        low >>= shift
        buckets = (high >> shift) - low + 1
        for bucket in range(buckets):
            ends[bucket] = 0
        for i in range(start, stop):
            ends[np.uint64((keys[spare[i], column] >> shift) - low)] += 1
        end = start
        for bucket in range(buckets):
            size = ends[bucket]
            ends[bucket] = end
            if size > small:
                waiting = _postpone(pending, waiting, end, end + size, column)
            end += size
        for i in range(start, stop):
            own = np.uint64((keys[spare[i], column] >> shift) - low)
            order[np.uint64(ends[own])] = spare[i]
            ends[own] += 1
    _insert(keys, order)
    return order.view(np.int64)


@subroutine
def _postpone(pending: Index, waiting: int, start: int, stop: int, column: int) -> int:
    pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = start, stop, column
    return waiting + 1


@subroutine
def _insert(keys: Index, order: np.ndarray) -> None:
    """Insertion sort, which is linear here: no row is more than a small bucket from its place."""
    last = keys.shape[1] - 1
    for i in range(1, len(order)):
        row, j = order[i], i
        while j > 0:
            other, column = order[j - 1], 0
            while column < last and keys[other, column] == keys[row, column]:
                column += 1
            if keys[other, column] <= keys[row, column]:
                break
            order[j] = other
            j -= 1
        order[j] = row
