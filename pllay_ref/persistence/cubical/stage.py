"""Sublevel-set persistence of images of any number of axes."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..._core.batch import Batch, is_sequence_batch
from ..._core.checks import as_real, choice, integer
from ..._core.limits import LimitError, require_memory
from ..._core.switches import Switch
from ..._core.threads import checkpoint
from ..._core.types import Index
from ...diagrams import Diagrams
from ...stage import Pullback
from ..bars import ESSENTIAL, MAX, NO_CELL, Bars, collect, settle
from ..cycles import WithLoops
from ..selection import last_entry, scatter
from .line import line_bars
from .loops import pixel_loops
from .matching import count_cells
from .plane import plane_bars
from .volume import volume_pairs

_MOST_CELLS = 2**31 - 1  # the kernels index cells with 32 bits
# Small images and signals share the kernels' calls, up to about so many pixels: they fit the cache.
_BLOCK = Switch(2**16, low=1, high=2**40)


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
                cells, each = math.prod(axes), 80
            size = each * cells
            remedy = "crop or downsample it, and check that ndim leaves out the batch axes"
            require_memory(size, f"an image of shape {shape}", remedy)
            if cells > _MOST_CELLS:
                raise LimitError(f"an image of shape {shape} has over 2**31 cells: {remedy}")
            memory = max(memory, size)
        # The copy takes 8 bytes a pixel, and a bar 88 and 16 for each axis. A chessboard whose high
        # squares differ has up to about four bars for every five pixels.
        kept = (80 + 13 * self.ndim) * sum(array.size for array in arrays)
        require_memory(memory + kept, "the persistence of values", "pass fewer or smaller images")
        return memory, kept

    def _reduce(self, batch: Batch, start: int, stop: int) -> list[Bars]:
        tables = []
        while start < stop:
            end = start + 1
            if self.ndim <= 2:
                end = min(stop, int(batch.starts.searchsorted(batch.starts[start] + _BLOCK.value)))
            bars, count = self._bars(batch, start, end)
            bars.resize(count, refcheck=False)  # frees the other rows, of which there is no view
            tables.append(bars)
            start = end
            checkpoint()
        return tables

    def _bars(self, batch: Batch, start: int, stop: int) -> tuple[Bars, int]:
        """A new table that begins with the settled bars of these samples, and their number."""
        essential, shapes = ESSENTIAL.index(self.essential), batch.shapes[start:stop]
        if self.ndim > 2:
            image = np.atleast_1d(batch[start].squeeze())
            if image.ndim > 2:
                bars = volume_pairs(image, self.construction, min(self.max_dim, self.ndim))
                last = last_entry(image.ravel()) if essential == MAX else (np.inf, NO_CELL)
                return bars, settle(bars, start, essential, *last)
            shapes = np.array([image.shape])
        samples = batch.values, batch.starts[start : stop + 1], start, essential
        if shapes.shape[1] == 1:
            return line_bars(*samples)
        return plane_bars(*samples, shapes[:, 1].copy(), self.construction, min(self.max_dim, 1))
