"""The one table of bars, between the reducers and `Diagrams`.

A reducer writes a sample's pairs with `record`, in any order. `settle` applies the policy for
essential bars, and removes those of length zero. Kernels can call both. `collect` then runs a
reducer over a batch, sorts the bars, and builds its `Diagrams`.

A cell is one number here: its index in C order in an array that the stage chooses, such as the
image for a pixel, or the distance matrix for an edge. So cells sort as their coordinates do.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core.batch import Batch
from .._core.jit import in_place, inline
from .._core.prefetch import AHEAD, prefetch
from .._core.threads import map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams
from .sharing import within_limit
from .table_order import DIMS, table_order

ESSENTIAL = ("keep", "drop", "max")
KEEP, MAX = 0, 2  # their places there, as kernels take them
NO_CELL = -1

BAR = np.dtype(
    [
        ("dim", np.int64),  # `settle` adds `DIMS` times the flat batch index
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


@in_place
def settle(
    bars: Bars, sample: int, essential: int, last: float, last_cell: int, start: int = 0
) -> int:
    """Move one sample's bars of positive length from `start` on to the front, and count them.

    `last` is the value at which the filtration ends, and `last_cell` carries it; only the policy
    `MAX` reads them.
    """
    if essential != MAX:
        # A bar that ends at -inf has no positive length, so it is dropped with the others.
        last, last_cell = np.inf if essential == KEEP else -np.inf, NO_CELL
    count = 0
    for row in range(start, len(bars)):
        bar, kept = bars[row], bars[count]
        dies = bar["death"] < np.inf
        kept["death_cell"] = bar["death_cell"] if dies else last_cell
        kept["death"] = (bar["death"] if dies else last) + 0.0  # which turns -0.0 into 0.0
        kept["birth"], kept["birth_cell"] = bar["birth"] + 0.0, bar["birth_cell"]
        kept["dim"] = sample * DIMS + bar["dim"]
        count += kept["birth"] < kept["death"]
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

    `reduce(start, stop)` gives the settled bars of those samples in turn, in any number of tables,
    of whole samples. `seconds` is a rough estimate of all the work, `memory` the bytes
    that one call of `reduce` needs while it runs, and `kept` those of the batch and its bars.
    """
    chunks = within_limit(reduce, len(batch), seconds, memory, kept)
    tables = [table for chunk in chunks for table in chunk]
    *firsts, n = accumulate(map(len, tables), initial=0)
    values, sample, dim = np.empty((n, 2)), np.empty(n, np.int64), np.empty(n, np.int64)
    cells, sources = np.empty((n, 2, shapes.shape[1]), np.int64), np.empty((n, 2), np.int64)

    def copy(start: int, stop: int) -> None:
        for table, first in zip(tables[start:stop], firsts[start:stop], strict=True):
            columns = values, sample, dim, cells, sources
            _copy(table, table_order(table, max_dim + 1), batch.starts, shapes, first, columns)

    map_chunks(copy, len(tables), seconds=4e-8 * n)
    return Diagrams(values, sample, dim, batch.shape, max_dim, cells), sources


@in_place
def _copy(bars: Bars, order: Index, starts: Index, shapes: Index, first: int, columns: Any) -> None:
    """Fill the `columns` from row `first` on."""
    values, samples, dims, cells, sources = columns
    for i in range(len(bars)):
        prefetch(bars, order[i + AHEAD if i + AHEAD < len(bars) else i])
        bar, row = bars[order[i]], first + i
        samples[row] = sample = bar["dim"] // DIMS
        dims[row], values[row, 0], values[row, 1] = bar["dim"] % DIMS, bar["birth"], bar["death"]
        for end in range(2):
            cell = bar["death_cell"] if end else bar["birth_cell"]
            sources[row, end] = starts[sample] + (cell if cell >= 0 else 0)
            for axis in range(shapes.shape[1] - 1, 0, -1):
                n = shapes[sample, axis]
                rest = np.int64(np.uint64(cell) // np.uint64(n)) if cell >= 0 else NO_CELL
                cells[row, end, axis] = cell - rest * n if cell >= 0 else NO_CELL
                cell = rest
            cells[row, end, 0] = cell
