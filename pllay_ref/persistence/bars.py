"""The one table of bars, between the reducers and `Diagrams`.

A reducer writes a sample's pairs with `record`, in any order. `settle` applies the policy for
essential bars, removes those of length zero, and sorts the rest. Kernels can call both. `collect`
then runs a reducer over a batch, and builds its `Diagrams`.

A cell is one number here: its index in C order in an array that the stage chooses, such as the
image for a pixel, or the distance matrix for an edge. So cells sort as their coordinates do.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core.batch import Batch
from .._core.jit import in_place, inline, kernel
from .._core.threads import map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams
from .order import key_value, lexsort, sort_key
from .sharing import within_limit

ESSENTIAL = ("keep", "drop", "max")
KEEP, MAX = 0, 2  # their places there, as kernels take them
NO_CELL = -1

BAR = np.dtype(
    [
        ("sample", np.int64),  # the flat batch index, which `settle` fills in
        ("dim", np.int64),
        ("birth", np.float64),
        ("death", np.float64),  # `inf` for an essential bar, whatever its cell
        ("birth_cell", np.int64),
        ("death_cell", np.int64),
    ]
)
Bars: TypeAlias = NDArray[np.void]  # a vector of `BAR`


@inline
def record(
    bars: Bars, row: int, dim: int, birth: float, death: float, birth_cell: int, death_cell: int
) -> None:
    """Write one row."""
    bar = bars[row]
    bar["dim"], bar["birth"], bar["death"] = dim, birth, death
    bar["birth_cell"], bar["death_cell"] = birth_cell, death_cell


def tabulate(dim: Index, values: Array, cells: Index) -> Bars:
    """`record` for whole arrays. `values` and `cells` are `(n, 2)`: the birth, then the death."""
    bars = np.empty(len(dim), BAR)
    bars["dim"] = dim
    bars["birth"], bars["death"] = values.T
    bars["birth_cell"], bars["death_cell"] = cells.T
    return bars


@kernel
def settle(
    bars: Bars, sample: int, essential: int, last: float, last_cell: int, room: Any = None
) -> int:
    """Put one sample's bars of positive length first, in order, and return their number.

    The order is by dimension, birth, death, then cells. `last` is the value at which the
    filtration ends, and `last_cell` carries it; only the policy `MAX` reads them. `keys` holds
    each bar's fields as integers that sort alike. It lies in `room`, `(rows, 5)`, if that is given.
    """
    if essential != MAX:
        # A bar that ends at -inf has no positive length, so it is dropped with the others.
        last, last_cell = np.inf if essential == KEEP else -np.inf, NO_CELL
    keys, count = np.empty((len(bars), 5), np.int64) if room is None else room, 0
    for row in range(len(bars)):
        bar = bars[row]
        dies = bar["death"] < np.inf
        death, death_cell = (bar["death"], bar["death_cell"]) if dies else (last, last_cell)
        key = bar["dim"], sort_key(bar["birth"]), sort_key(death), bar["birth_cell"], death_cell
        keys[count, 0], keys[count, 1], keys[count, 2], keys[count, 3], keys[count, 4] = key
        count += bar["birth"] < death
    order = lexsort(keys[:count])
    for row in range(count):
        i = order[row]
        key = keys[i, 0], keys[i, 1], keys[i, 2], keys[i, 3], keys[i, 4]
        dim, birth_key, death_key, birth_cell, death_cell = key
        record(bars, row, dim, key_value(birth_key), key_value(death_key), birth_cell, death_cell)
        bars[row]["sample"] = sample
    return count


def collect(
    reduce: Callable[[int, int], list[Bars]],
    batch: Batch,
    shapes: Index,
    max_dim: int,
    seconds: float,
    memory: float,
    kept: float = 0,
) -> tuple[Diagrams, Index]:
    """The `Diagrams` of a batch, whose cells are coordinates in arrays of shape `shapes[sample]`.

    The second result, `(n, 2)`, has each cell as an index in `batch.values`, for `scatter`.

    `reduce(start, stop)` gives the settled bars of those samples, in order, in any number of
    tables. `seconds` is a rough estimate of all the work, `memory` the bytes that one call of
    `reduce` needs while it runs, and `kept` those of the batch and its bars.
    """
    chunks = within_limit(reduce, len(batch), seconds, memory, kept)
    tables = [table for chunk in chunks for table in chunk]
    *firsts, n = accumulate(map(len, tables), initial=0)
    values, sample, dim = np.empty((n, 2)), np.empty(n, np.int64), np.empty(n, np.int64)
    cells, sources = np.empty((n, 2, shapes.shape[1]), np.int64), np.empty((n, 2), np.int64)

    def copy(start: int, stop: int) -> None:
        for table, first in zip(tables[start:stop], firsts[start:stop], strict=True):
            _copy(table, batch.starts, shapes, first, (values, sample, dim, cells, sources))

    map_chunks(copy, len(tables), seconds=2e-8 * n)
    return Diagrams(values, sample, dim, batch.shape, max_dim, cells), sources


@in_place
def _copy(bars: Bars, starts: Index, shapes: Index, first: int, columns: Any) -> None:
    """Fill the `columns` from row `first` on."""
    values, sample, dim, cells, sources = columns
    for i in range(len(bars)):
        bar, row = bars[i], first + i
        sample[row], dim[row] = bar["sample"], bar["dim"]
        values[row, 0], values[row, 1] = bar["birth"], bar["death"]
        for end in range(2):
            cell = bar["death_cell"] if end else bar["birth_cell"]
            sources[row, end] = starts[bar["sample"]] + max(cell, 0)
            for axis in range(shapes.shape[1] - 1, 0, -1):
                n = shapes[bar["sample"], axis]
                rest = np.int64(np.uint64(cell) // np.uint64(n)) if cell >= 0 else NO_CELL
                cells[row, end, axis] = cell - rest * n if cell >= 0 else NO_CELL
                cell = rest
            cells[row, end, 0] = cell
