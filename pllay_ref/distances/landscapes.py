"""The exact distance between two diagrams' landscapes, over all levels, in linear memory.

As in Bubenik and Dłotko (2017), one pass over the bars in order of birth peels off the top level,
and leaves bars whose landscape is the levels below. A level is then a list of straight pieces, and
the two diagrams' lists are merged in linear time. No level is kept once it has been compared.
"""

import numpy as np

from .._core.jit import kernel, subroutine
from .._core.threads import abandoned, checkpoint
from .._core.types import Array, Index
from ..diagrams import Diagrams
from .ground import power

BYTES_A_BAR = 128

# A piece of a level is a row. Up to `_END`, the level is `slope * (t - foot)`.
_END, _SLOPE, _FOOT = 0, 1, 2


def seconds_to_compare(problems: float, bars: float, pairs: float) -> float:
    """A rough time for `problems` that have so many `bars`, and `pairs` of bars, in all."""
    return 5e-7 * problems + 5e-8 * bars + 1e-8 * pairs


def tents(diagrams: Diagrams) -> Array:
    """Three columns: each diagram's bars by birth, the longer first, and its deaths, descending."""
    births, deaths = diagrams.bars.T
    by_birth = np.lexsort((-deaths, births, diagrams.dim, diagrams.sample))
    by_death = np.lexsort((-deaths, diagrams.dim, diagrams.sample))
    return np.column_stack([births[by_birth], deaths[by_birth], deaths[by_death]])


def landscape_distances(a: Array, b: Array, spans: Index, q: float) -> Array:
    """The $L^q$ distance for each row of `spans`: a first row and an end in `a`, then in `b`."""
    distances = _distances(a, b, spans, q)
    checkpoint()
    return distances


@kernel
def _distances(a: Array, b: Array, spans: Index, q: float) -> Array:
    distances = np.empty(len(spans))
    for problem in range(len(spans)):
        ours, theirs = (
            a[spans[problem, 0] : spans[problem, 1]],
            b[spans[problem, 2] : spans[problem, 3]],
        )
        our_deaths, our_level = ours[:, 1].copy(), np.empty((3 * len(ours) + 1, 3))
        their_deaths, their_level = theirs[:, 1].copy(), np.empty((3 * len(theirs) + 1, 3))
        peak = total = 0.0
        for k in range(max(len(ours), len(theirs))):
            count = _peel(ours, our_deaths, k, our_level) + _peel(
                theirs, their_deaths, k, their_level
            )
            if not count or peak == np.inf or abandoned():
                break
            peak, total = _add_difference(our_level, their_level, q, peak, total)
        distances[problem] = peak if q == np.inf or peak == np.inf else peak * power(total, 1 / q)
    return distances


@subroutine
def _peel(tents: Array, deaths: Array, k: int, level: Array) -> int:
    """Write the level below `k` others, take it out of `deaths`, and count its tents.

    The level is the outline of those bars that outlive all earlier ones. Each of them swaps its
    death for that of the one before, which leaves the overlap of the two. So every prefix of the
    rows loses its latest death, and row `k` is used up. The pass is over once it has met the latest
    death of all, which is `tents[k, 2]`. A row that dies by its birth is no tent.
    """
    latest, count = -np.inf, 0  # a tent has three pieces: the ground before it, its rise and fall
    for i in range(k, len(tents)):
        birth, death = tents[i, 0], deaths[i]
        if death > latest:
            deaths[i] = latest
            if birth < death:
                start = birth
                if count and birth < latest:  # it cuts short the fall of the tent before
                    start = level[3 * count - 1, _END] = birth / 2 + latest / 2
                _put(level, 3 * count, start, 0.0, 0.0)
                _put(level, 3 * count + 1, birth / 2 + death / 2, 1.0, birth)
                _put(level, 3 * count + 2, death, -1.0, death)
                count += 1
            latest = death
            if latest == tents[k, 2]:
                break
    _put(level, 3 * count, np.inf, 0.0, 0.0)
    return count


@subroutine
def _put(level: Array, piece: int, end: float, slope: float, foot: float) -> None:
    level[piece, _END], level[piece, _SLOPE], level[piece, _FOOT] = end, slope, foot


@subroutine
def _add_difference(
    ours: Array, theirs: Array, q: float, peak: float, total: float
) -> tuple[float, float]:
    """Take two levels' difference into `peak`, its largest size so far, and into `total`.

    That is the integral of `|difference / peak| ** q`, so no power overflows or underflows.
    """
    i, j, start, added = 0, 0, -np.inf, 0.0
    while start < np.inf:
        end = min(ours[i, _END], theirs[j, _END])
        slope, foot, other_slope, other_foot = (
            ours[i, _SLOPE],
            ours[i, _FOOT],
            theirs[j, _SLOPE],
            theirs[j, _FOOT],
        )
        if slope == other_slope:  # the difference is then exact, however high the levels are
            first = last = slope * (other_foot - foot)
        elif end == np.inf:
            return np.inf, total
        else:
            first = slope * (start - foot) - other_slope * (start - other_foot)
            last = slope * (end - foot) - other_slope * (end - other_foot)
        size = max(abs(first), abs(last))
        if size and start < end:
            if size > peak:
                shrink = power(peak / size, q)
                peak, total, added = size, total * shrink, added * shrink
            if q < np.inf:
                if end == np.inf:
                    return np.inf, total
                added += (end - start) * _mean_power(first / peak, last / peak, q)
        i, j, start = i + (ours[i, _END] == end), j + (theirs[j, _END] == end), end
    return peak, total + added


@subroutine
def _mean_power(first: float, last: float, q: float) -> float:
    """The mean of `|x| ** q` as `x` goes evenly from `first` to `last`."""
    if q == 2:
        return (first * first + first * last + last * last) / 3
    low, high = min(abs(first), abs(last)), max(abs(first), abs(last))
    if first == last:
        return power(high, q)
    if (first < 0) != (last < 0):
        return (power(high, q + 1) + power(low, q + 1)) / ((q + 1) * (high + low))
    if q == 1:
        return (low + high) / 2
    drop = (low - high) / high  # written so that nothing cancels on a nearly level piece
    return power(high, q) * np.expm1((q + 1) * np.log1p(drop)) / ((q + 1) * drop)
