"""From values on the simplices of a complex to bars, and from each sample's bars to one table."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...resources import map_chunks
from ..order import lexsort, sort_key
from .reduction import pair_cells


class Bars(NamedTuple):
    """Bars in any order, among which some may have length zero."""

    dim: Index  # (n,)
    values: Array  # (n, 2)
    cells: Index  # (n, 2, width)
    sources: Index  # (n, 2): the numbers of the values, or -1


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


def persistent_pairs(values: Array, facets: list[Index], max_dim: int) -> tuple[Index, Index]:
    """The dimension of each class that lasts, and the simplices of its birth and death, `(n, 2)`.

    Simplices are numbered as in `Complex`, and enter by value, then number. One of value `inf`
    never does. A class that never dies has the death -1.
    """
    start = len(values) - sum(map(len, facets))
    order = ascending(values[:start])
    numbers, entering = [order], []
    for table in facets[: max_dim + 1]:
        below, order = ranks(order), ascending(values[start : start + len(table)])
        entering.append(below.take(table.take(order, axis=0)))
        numbers.append(start + order)
        start += len(table)
    numbers.append(order[:0])
    found = [
        _lasting(values, numbers[k], numbers[k + 1], births, deaths)
        for k, (births, deaths) in enumerate(pair_cells(len(numbers[0]), entering, max_dim))
    ]
    return np.arange(len(found)).repeat([len(pairs) for pairs in found]), np.concatenate(found)


@kernel
def _lasting(values: Array, lower: Index, upper: Index, births: Index, deaths: Index) -> Index:
    """The pairs of positive length, renumbered from places in `lower` and `upper` to simplices."""
    pairs = np.empty((len(births), 2), np.int64)
    count = 0
    for i in range(len(births)):
        birth, death = lower[births[i]], upper[deaths[i]] if deaths[i] >= 0 else -1
        end = values[death] if death >= 0 else np.inf
        pairs[count, 0], pairs[count, 1] = birth, death if end < np.inf else -1
        count += values[birth] < end
    return pairs[:count]


def close(
    dim: Index, sources: Index, essential: str, last: Callable[[], int]
) -> tuple[Index, Index]:
    """Apply the policy for essential bars. `last()` is the source of the largest finite value."""
    if essential == "drop":
        finite = sources[:, 1] >= 0
        return dim[finite], sources[finite]
    if essential == "max" and len(sources):
        return dim, np.where(sources < 0, last(), sources)
    return dim, sources


def gather(values: Array, sources: Index) -> Array:
    """`values[sources]`, with `inf` for the source -1."""
    return np.where(sources < 0, np.inf, values[sources])


def collect(
    bars_of: Callable[[int], Bars],
    count: int,
    width: int,
    seconds: float,
    memory: float,
) -> tuple[Bars, Index]:
    """The sorted bars of positive length of `count` samples, and the sample of each.

    `seconds` is a rough estimate of all the work, and `memory` the bytes that one sample needs.
    """

    def sorted_bars(sample: int) -> Bars:
        bars = bars_of(sample)
        rows = _rows(bars.dim, bars.values, bars.cells)
        return Bars._make(column.take(rows, axis=0) for column in bars)

    chunks = map_chunks(lambda a, b: [*map(sorted_bars, range(a, b))], count, seconds, memory)
    parts = [bars for chunk in chunks for bars in chunk]
    sample = np.arange(count).repeat([len(bars.dim) for bars in parts])
    if not parts:
        pairs = np.empty((0, 2), dtype=np.int64)
        return Bars(sample, np.empty((0, 2)), pairs.reshape(0, 2, width), pairs), sample
    return Bars(*map(np.concatenate, zip(*parts, strict=True))), sample


@kernel
def _rows(dim: Index, values: Array, cells: Index) -> Index:
    """The bars of positive length, by dimension, birth, death, then critical cells."""
    width = cells.shape[2]
    keys = np.empty((len(dim), 3 + 2 * width), np.int64)
    empty = 0
    for row in range(len(dim)):
        keys[row, 0] = dim[row] if values[row, 0] < values[row, 1] else -1
        empty += keys[row, 0] < 0
        for end in range(2):
            keys[row, 1 + end] = sort_key(values[row, end])
            for i in range(width):
                keys[row, 3 + end * width + i] = cells[row, end, i]
    return lexsort(keys)[empty:]
