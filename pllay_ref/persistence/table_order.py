"""The order of a table of bars or saddles, mostly by NumPy's vectorised sort.

A table is an array of records of five 64-bit fields. The first is `sample * DIMS + dim`, and the
samples ascend. The second is a value, which nearly always decides within one sample and dimension.
So each row becomes one word: its sample and dimension, the leading bits of its value, and its
number. Once the words are sorted, only rows whose words differ in the number alone can be out of
order. Insertion mends those, and if it takes too long `lexsort` does the whole job.
"""

import numpy as np

from .._core.jit import in_place
from .._core.prefetch import AHEAD, prefetch
from .._core.switches import Switch
from .._core.types import Index
from .order import lexsort, ordered

DIMS = 256  # a complex with homology in this dimension would have over 2**256 cells
_VALUE_BITS = Switch(62, low=0, high=62)  # the most that a word takes
_MOVES_A_ROW = Switch(6, low=0, high=2**20)  # insertion gives up beyond this mean


def table_order(table: np.ndarray, dims: int) -> Index:
    """The stable order of the rows, field by field. Each `dim` is below `dims`, no value -0.0."""
    rows, words = table.view(np.int64).reshape(-1, 5), np.arange(len(table))
    if len(rows) < 2:
        return words
    row_bits = (len(rows) - 1).bit_length()
    groups = (rows.item(-1, 0) // DIMS - rows.item(0, 0) // DIMS + 1) * dims
    if (room := 63 - row_bits - (groups - 1).bit_length()) >= 0:
        _pack(rows, dims, min(room, _VALUE_BITS.value), row_bits, words)
        words.sort()
        if _mend(rows, row_bits, words):
            return words
    return lexsort(ordered(rows))


@in_place
def _pack(rows: Index, dims: int, value_bits: int, row_bits: int, words: Index) -> None:
    first = rows[0, 0] // DIMS
    for row in range(len(rows)):
        group = (rows[row, 0] // DIMS - first) * dims + rows[row, 0] % DIMS
        leading = ((ordered(rows[row, 1]) >> 1) + 2**62) >> (63 - value_bits)  # never negative
        words[row] = (group << value_bits | leading) << row_bits | row


@in_place
def _mend(rows: Index, row_bits: int, words: Index) -> bool:
    """Turn the sorted `words` into the order of the rows. False if that takes too many moves."""
    moves, previous, start = 0, -1, 0  # the present run of equal leading bits begins at `start`
    number = (1 << row_bits) - 1
    for i in range(len(words)):
        later = i + AHEAD
        if later < len(words) and (words[later] ^ words[later - 1]) <= number:
            prefetch(rows, words[later] & number)
            prefetch(rows, words[later - 1] & number)
        leading, row, place = words[i] >> row_bits, words[i] & number, i
        start, previous = start if leading == previous else i, leading
        while place > start:
            other, field = words[place - 1], 1
            while field < 4 and rows[row, field] == rows[other, field]:
                field += 1
            if ordered(rows[other, field]) <= ordered(rows[row, field]):
                break
            words[place], place, moves = other, place - 1, moves + 1
        words[place] = row
        if moves > _MOVES_A_ROW.value * (i + 1000):
            return False
    return True
