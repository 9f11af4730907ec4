"""Persistence pairs of a signal, in one pass and with no sorting.

A peak joins the two components beside it, which reach to the nearest higher peak on either side.
So its bar is known as soon as a higher peak follows it. Until then it waits on a stack, on which
the peaks descend. Of equal values the later one is the higher, and T and V have the same pairs.
"""

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.types import Array, Index
from ..bars import BAR, MAX, NO_CELL, Bars, record, settle
from ..selection import last_entry


def line_bars(values: Array, starts: Index, first: int, essential: int) -> tuple[Bars, int]:
    """Settle the signals between `starts`, the samples from `first` on: the table, and a count."""
    sizes = starts[1:] - starts[:-1]
    turns = np.empty(sizes.max(initial=0) + 1, np.uint32)
    bars = np.empty((starts[-1] - starts[0] + len(sizes)) // 2, BAR)
    return bars, _lines(values, starts, first, essential, turns, bars)


@in_place
def _lines(
    values: Array, starts: Index, first: int, essential: int, turns: np.ndarray, bars: Bars
) -> int:
    rows = 0
    for i in range(len(starts) - 1):
        signal = values[starts[i] : starts[i + 1]]
        found = _pairs(signal, turns, bars[rows:])
        last, cell = last_entry(signal) if essential == MAX else (np.inf, NO_CELL)
        rows += settle(bars[rows : rows + found], first + i, essential, last, cell)
    return rows


@subroutine
def _pairs(values: Array, turns: np.ndarray, bars: Bars) -> int:
    """Write the pairs, one for each valley, and return their number.

    `turns` is room for one index more than there are values. It first gets the valleys and the
    peaks between them. The part that has been read then holds the stack: each waiting peak, and
    before it the lowest valley of the component to its left.
    """
    count, rising = 0, False
    for i in range(len(values) - 1):
        rises = values[i] <= values[i + 1]
        turns[np.uint64(count)] = i
        count, rising = count + (rises != rising), rises
    turns[count] = len(values) - 1
    count += not rising

    depth = found = 0
    for k in range(0, count, 2):
        is_last = k + 1 == count
        valley, peak = turns[k], turns[k if is_last else k + 1]
        height = np.inf if is_last else values[peak]
        while depth and values[turns[np.uint64(depth - 1)]] <= height:
            depth -= 2
            left, top = turns[np.uint64(depth)], turns[np.uint64(depth + 1)]
            younger = valley if values[left] <= values[valley] else left
            valley = left if values[left] <= values[valley] else valley
            record(bars, found, 0, values[younger], values[top], younger, top)
            found += 1
        turns[np.uint64(depth)], turns[np.uint64(depth + 1)] = valley, peak
        depth += 2
    record(bars, found, 0, values[turns[0]], np.inf, turns[0], NO_CELL)
    return found + 1
