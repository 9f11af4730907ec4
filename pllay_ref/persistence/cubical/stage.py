"""Sublevel-set persistence of images of any number of axes."""

import math
from typing import Any

import numpy as np

from ..._core.batch import Batch, is_list_batch
from ..._core.checks import as_real, choice, integer
from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...resources import map_chunks, require_memory
from ...stage import Pullback, Stage
from ..order import NEVER, key_value, lexsort, sort_key
from ..selection import ESSENTIAL, scatter
from .plane import LINKS, Scratch, plane_pairs, plane_scratch
from .volume import count_cells, volume_pairs

_KEEP, _DROP, _MAX = range(3)  # the positions in ESSENTIAL
_MOST_CELLS = 2**31 - 1  # the kernels index cells with 32 bits


class Cubical(Stage):
    """Values `(..., *shape)`, with `ndim` axes to a sample, to `Diagrams`.

    The construction "T" puts the values on top cells, and "V" on vertices. A pixel of `+inf` never
    enters. Critical cells are pixel coordinates.
    """

    gives = Diagrams

    def __init__(
        self,
        ndim: int,
        max_dim: int | None = None,
        construction: str = "T",
        essential: str = "keep",
    ) -> None:
        self.ndim = integer(ndim, "ndim")
        self.max_dim = self.ndim - 1 if max_dim is None else integer(max_dim, "max_dim", least=0)
        self.construction = choice(construction, "construction", ("T", "V"))
        self.essential = choice(essential, "essential", ESSENTIAL)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        memory = self._plan(x)
        batch = Batch.read(x, self.ndim, "values", allow_inf=True)
        batch.refuse_samples((batch.shapes == 0).any(axis=1), "an image needs a pixel")
        pixels = len(batch.values)
        chunks = map_chunks(
            lambda start, stop: self._pairs(batch, start, stop),
            len(batch),
            seconds=pixels * 3e-8 * 8 ** max(self.ndim - 2, 0),
            memory=memory,
        )
        firsts = np.cumsum([0] + [len(pairs) for pairs in chunks])
        n = int(firsts[-1])
        bars, sources = np.empty((n, 2)), np.empty((n, 2), np.int64)
        sample, dim = np.empty(n, np.int64), np.empty(n, np.int64)
        cells = np.empty((n, 2, self.ndim), np.int64)

        def gather(start: int, stop: int) -> None:
            for i in range(start, stop):
                own = slice(firsts[i], firsts[i + 1])
                columns = bars[own], sample[own], dim[own], cells[own], sources[own]
                _gather(batch.starts, batch.shapes, chunks[i], *columns)

        map_chunks(gather, len(chunks), seconds=2e-8 * n)
        diagrams = Diagrams(bars, sample, dim, batch.shape, self.max_dim, cells)
        return diagrams, scatter(diagrams, sources, pixels, batch.restore)

    def _plan(self, x: Any) -> int:
        """The bytes that the largest sample's kernel needs. Too much is refused before any copy."""
        arrays = [as_real(item, "values") for item in (x if is_list_batch(x) else [x])]
        memory = 0
        for shape in {array.shape[-self.ndim :] for array in arrays if array.size}:
            axes = [n for n in shape if n > 1]
            if len(axes) > 2:
                cells = count_cells(axes, self.construction)
            else:
                cells = math.prod(n + 2 for n in [1, 1, *axes][-2:])
            size = 24 * cells
            remedy = "crop or downsample it, and check that ndim leaves out the batch axes"
            require_memory(size, f"an image of shape {shape}", remedy)
            if cells > _MOST_CELLS:
                raise ValueError(f"an image of shape {shape} has over 2**31 cells: {remedy}")
            memory = max(memory, size)
        # White noise has a bar for every three or four pixels, and a bar takes some 130 bytes.
        total = memory + 56 * sum(array.size for array in arrays)
        require_memory(total, "the persistence of values", "pass fewer or smaller images")
        return memory

    def _pairs(self, batch: Batch, start: int, stop: int) -> Index:
        """Sorted rows of some samples: the columns of a kernel's pairs, then the sample."""
        policy, max_dim = ESSENTIAL.index(self.essential), min(self.max_dim, self.ndim)
        links = LINKS[self.construction]
        if self.ndim <= 2:
            table = np.empty((batch.starts[stop] - batch.starts[start], 6), np.int64)
            samples = batch.values, batch.starts, batch.shapes, start, stop
            scratch = plane_scratch(int(batch.shapes[start:stop].prod(axis=1).max(initial=1)))
            return table[: _planes(*samples, links, max_dim, policy, scratch, table)]
        tables = [np.empty((0, 6), np.int64)]
        for i in range(start, stop):
            image = np.atleast_2d(batch[i].squeeze())
            if image.ndim == 2:
                found = plane_pairs(
                    image.ravel(), image.shape[1], links, max_dim, plane_scratch(image.size)
                )
            else:
                found = volume_pairs(image, self.construction, max_dim)
            table = np.empty((len(found), 6), np.int64)
            tables.append(table[: _select(image.ravel(), found, policy, i, table)])
        return np.concatenate(tables)


@kernel
def _planes(
    values: Array,
    starts: Index,
    shapes: Index,
    start: int,
    stop: int,
    links: Index,
    max_dim: int,
    policy: int,
    scratch: Scratch,
    table: Index,
) -> int:
    rows = 0
    for i in range(start, stop):
        image = values[starts[i] : starts[i + 1]]
        pairs = plane_pairs(image, shapes[i, -1], links, max_dim, scratch)
        rows += _select(image, pairs, policy, i, table[rows:])
    return rows


@kernel
def _select(values: Array, pairs: Index, policy: int, sample: int, table: Index) -> int:
    """Write the pairs that are bars into `table`, sorted, and return their number."""
    last = -1  # the pixel at which essential bars are closed
    if policy == _MAX:
        for pixel in range(len(values)):
            if values[pixel] < np.inf and (last < 0 or values[pixel] >= values[last]):
                last = pixel
    rows = 0
    for i in range(len(pairs)):
        for column in range(5):
            pairs[rows, column] = pairs[i, column]
        if pairs[rows, 2] == NEVER:  # a death at a masked pixel is none
            if policy == _DROP:
                continue
            pairs[rows, 2], pairs[rows, 4] = sort_key(values[last]) if last >= 0 else NEVER, last
        rows += pairs[rows, 1] < pairs[rows, 2]
    order = lexsort(pairs[:rows])
    for i in range(rows):
        for column in range(5):
            table[i, column] = pairs[order[i], column]
        table[i, 5] = sample
    return rows


@kernel
def _gather(
    starts: Index,
    shapes: Index,
    table: Index,
    bars: Array,
    sample: Index,
    dim: Index,
    cells: Index,
    sources: Index,
) -> None:
    """Fill the columns of `Diagrams`, and each value's index in the batch, from `table`."""
    for row in range(len(table)):
        i = sample[row] = table[row, 5]
        dim[row] = table[row, 0]
        for end in range(2):
            pixel = table[row, 3 + end]
            sources[row, end] = starts[i] + pixel if pixel >= 0 else -1
            bars[row, end] = key_value(table[row, 1 + end])
            for axis in range(shapes.shape[1] - 1, 0, -1):
                n = shapes[i, axis]
                rest = np.int64(np.uint32(pixel) // np.uint32(n)) if pixel >= 0 else -1
                cells[row, end, axis] = pixel - rest * n if pixel >= 0 else -1
                pixel = rest
            cells[row, end, 0] = pixel
