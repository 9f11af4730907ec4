"""Sublevel-set persistence of images of any number of axes."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..._core.batch import Batch, is_sequence_batch
from ..._core.checks import as_real, choice, integer
from ..._core.jit import kernel
from ..._core.limits import LimitError, require_memory
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...stage import Pullback
from ..bars import BAR, ESSENTIAL, MAX, NO_CELL, Bars, collect, settle
from ..cycles import WithLoops
from ..selection import last_entry, scatter
from .line import line_pairs
from .loops import pixel_loops
from .matching import count_cells
from .plane import LINKS, Scratch, plane_pairs, plane_scratch
from .volume import volume_pairs

_MOST_CELLS = 2**31 - 1  # the kernels index cells with 32 bits


class Cubical(WithLoops):
    """Persistence of the sublevel sets of an image: values `(..., *shape)` to `Diagrams`.

    Pixels enter from the lowest value to the highest, and equal ones in C order. A pixel of `+inf`
    never enters. For bright objects on a dark ground, put `Negate` first. Each birth and death is
    the value of one pixel, whose coordinates are the critical cell, and which gets the gradient
    (Theorem 3.1 of the paper).

    Parameters
    ----------
    ndim : int
        The number of axes of one image. Any axes before them are batch axes.
    max_dim : int, optional
        The highest dimension of homology. By default `ndim - 1`, which is all that can occur.
    construction : {"T", "V"}
        With `"T"` pixels are the top cells, so those that share a corner touch. With `"V"` they
        are the vertices, and touch only along an axis.
    essential : {"keep", "drop", "max"}
        A bar that never dies has the death `inf`, is left out, or is closed at the largest finite
        value.

    Examples
    --------
    >>> from pllay_ref import Cubical
    >>> diagrams = Cubical(2)([[0, 1, 0], [0, 5, 0], [0, 0, 0]])
    >>> diagrams.intervals(1)  # the ring closes at 1, and its hole is filled at 5
    array([[1., 5.]])
    >>> diagrams.critical(1)
    (array([[0, 1]]), array([[1, 1]]))
    """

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
        memory, kept = self._plan(x)
        batch = Batch.read(x, self.ndim, "values", allow_inf=True)
        batch.refuse_empty("an image needs a pixel")
        seconds = len(batch.values) * 3e-8 * 5 ** max(self.ndim - 2, 0)
        reduce = partial(self._reduce, batch)
        y, sources = collect(reduce, batch, batch.shapes, self.max_dim, seconds, memory, kept)
        return y, scatter(y, sources, batch)

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        image, cells = Batch.read(x, self.ndim, "values", allow_inf=True)[0], diagrams.critical(1)
        return pixel_loops(image, self.construction, np.stack(cells, axis=1), rows)

    def _plan(self, x: Any) -> tuple[int, int]:
        """The bytes for the largest sample's kernel, and for the results. Too many are refused."""
        arrays = [
            as_real(item, "values") for item in (x if is_sequence_batch(x, self.ndim) else [x])
        ]
        memory = 0
        for shape in {array.shape[-self.ndim :] for array in arrays if array.size}:
            axes = [n for n in shape if n > 1]
            if len(axes) > 2:
                cells, each = count_cells(axes), 24
            else:
                cells, each = math.prod(n + 2 for n in [1, 1, *axes][-2:]), 80
            size = each * cells
            remedy = "crop or downsample it, and check that ndim leaves out the batch axes"
            require_memory(size, f"an image of shape {shape}", remedy)
            if cells > _MOST_CELLS:
                raise LimitError(f"an image of shape {shape} has over 2**31 cells: {remedy}")
            memory = max(memory, size)
        # The copy takes 8 bytes a pixel. A chessboard has a bar for every two, of up to 144 bytes.
        kept = 80 * sum(array.size for array in arrays)
        require_memory(memory + kept, "the persistence of values", "pass fewer or smaller images")
        return memory, kept

    def _reduce(self, batch: Batch, start: int, stop: int) -> list[Bars]:
        if self.ndim <= 2:
            return [self._flat(batch, batch.shapes[start:stop], start)]
        essential, tables = ESSENTIAL.index(self.essential), []
        for i in range(start, stop):
            image = np.atleast_1d(batch[i].squeeze())
            if image.ndim <= 2:
                bars = self._flat(batch, np.array([image.shape]), i)
            else:
                bars = volume_pairs(image, self.construction, min(self.max_dim, self.ndim))
                last = last_entry(image.ravel()) if essential == MAX else (np.inf, NO_CELL)
                bars = bars[: settle(bars, i, essential, *last)]
            tables.append(bars.copy())  # frees the other pairs
        return tables

    def _flat(self, batch: Batch, shapes: Index, start: int) -> Bars:
        """The settled bars of the samples from `start` on, which have `shapes` of 1 or 2 axes."""
        bars = np.empty(batch.starts[start + len(shapes)] - batch.starts[start], BAR)
        samples = batch.values, batch.starts, start, shapes, ESSENTIAL.index(self.essential)
        if shapes.shape[1] == 1:
            turns = np.empty(shapes.max(initial=0) + 1, np.uint32)
            return bars[: _lines(*samples, turns, np.empty((len(turns) // 2, 5), np.int64), bars)]
        links, max_dim = LINKS[self.construction], min(self.max_dim, 1)
        return bars[: _planes(*samples, links, max_dim, plane_scratch(shapes), bars)]


@kernel
def _lines(
    values: Array,
    starts: Index,
    start: int,
    shapes: Index,
    essential: int,
    turns: np.ndarray,
    keys: Index,
    bars: Bars,
) -> int:
    """Write the settled bars of some signals, with no call from Python for each; count them."""
    rows = 0
    for i in range(start, start + len(shapes)):
        signal = values[starts[i] : starts[i + 1]]
        found = line_pairs(signal, turns, bars[rows:])
        last, sample = last_entry(signal) if essential == MAX else (np.inf, NO_CELL)
        rows += settle(bars[rows : rows + found], i, essential, last, sample, keys)
    return rows


@kernel
def _planes(
    values: Array,
    starts: Index,
    start: int,
    shapes: Index,
    essential: int,
    links: np.ndarray,
    max_dim: int,
    scratch: Scratch,
    bars: Bars,
) -> int:
    """Write the settled bars of some images, with no call from Python for each; count them."""
    rows = 0
    for i in range(start, start + len(shapes)):
        image = values[starts[i] : starts[i + 1]]
        found = plane_pairs(image, shapes[i - start, 1], links, max_dim, scratch, bars[rows:])
        last, pixel = last_entry(image) if essential == MAX else (np.inf, NO_CELL)
        rows += settle(bars[rows : rows + found], i, essential, last, pixel, scratch.bar_keys)
    return rows
