"""Sublevel-set persistence of images of any number of axes."""

import math
from functools import partial
from typing import Any

import numpy as np

from ..._core.batch import Batch, is_list_batch
from ..._core.checks import as_real, choice, integer
from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...resources import require_memory
from ...stage import Pullback, Stage
from ..bars import BAR, ESSENTIAL, MAX, NO_CELL, Bars, collect, settle
from ..cycles import chosen_bars
from ..selection import last_entry, scatter
from .loops import pixel_loops
from .matching import count_cells
from .plane import LINKS, Scratch, plane_pairs, plane_scratch
from .volume import volume_pairs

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
        seconds = len(batch.values) * 3e-8 * 5 ** max(self.ndim - 2, 0)
        reduce = partial(self._reduce, batch)
        diagrams = collect(reduce, batch, batch.shapes, self.max_dim, seconds, memory)
        return diagrams, scatter(diagrams, batch)

    def loops(self, x: Any, rows: Any = None) -> list[Index]:
        """A cycle that represents each bar of H1 in one sample.

        Parameters
        ----------
        x
            One sample, an image with `ndim` axes.
        rows
            Rows of `self(x).intervals(1)`, as indices or a mask. By default, all of them.

        Returns
        -------
        list of arrays
            For each row, the edges of its cycle in walking order, `(m, 2, ndim)`. An edge is two
            pixels that touch: at a side for `"V"`, and at a side or a corner for `"T"`. The cycle's
            last pixel to enter is the bar's birth, and the cycle is filled at the bar's death.

        Examples
        --------
        >>> from pllay_ref import Cubical
        >>> (loop,) = Cubical(2).loops([[0, 1, 0], [0, 5, 0], [0, 0, 0]])
        >>> sorted(loop[:, 0].tolist())
        [[0, 1], [1, 0], [1, 2], [2, 1]]
        """
        diagrams = self(x)
        chosen = chosen_bars(diagrams, rows)
        if not len(chosen):
            return []
        image, cells = Batch.read(x, self.ndim, "values", allow_inf=True)[0], diagrams.critical(1)
        return pixel_loops(image, self.construction, np.stack(cells, axis=1), chosen)

    def _plan(self, x: Any) -> int:
        """The bytes that the largest sample's kernel needs. Too much is refused before any copy."""
        arrays = [as_real(item, "values") for item in (x if is_list_batch(x) else [x])]
        memory = 0
        for shape in {array.shape[-self.ndim :] for array in arrays if array.size}:
            axes = [n for n in shape if n > 1]
            if len(axes) > 2:
                cells = count_cells(axes)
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

    def _reduce(self, batch: Batch, start: int, stop: int) -> list[Bars]:
        essential, max_dim = ESSENTIAL.index(self.essential), min(self.max_dim, self.ndim)
        links = LINKS[self.construction]
        if self.ndim <= 2:
            bars = np.empty(batch.starts[stop] - batch.starts[start], BAR)
            samples = batch.values, batch.starts, batch.shapes, start, stop
            scratch = plane_scratch(int(batch.shapes[start:stop].prod(axis=1).max(initial=1)))
            return [bars[: _planes(*samples, links, max_dim, essential, scratch, bars)]]
        tables = []
        for i in range(start, stop):
            image, values = np.atleast_2d(batch[i].squeeze()), batch[i].ravel()
            if image.ndim == 2:
                bars, scratch = np.empty(image.size, BAR), plane_scratch(image.size)
                bars = bars[: plane_pairs(values, image.shape[1], links, max_dim, scratch, bars)]
            else:
                bars = volume_pairs(image, self.construction, max_dim)
            last = last_entry(values) if essential == MAX else (np.inf, NO_CELL)
            tables.append(bars[: settle(bars, i, essential, *last)])
        return tables


@kernel
def _planes(
    values: Array,
    starts: Index,
    shapes: Index,
    start: int,
    stop: int,
    links: np.ndarray,
    max_dim: int,
    essential: int,
    scratch: Scratch,
    bars: Bars,
) -> int:
    """Write the settled bars of some images, with no call from Python for each; count them."""
    rows = 0
    for i in range(start, stop):
        image = values[starts[i] : starts[i + 1]]
        found = plane_pairs(image, shapes[i, -1], links, max_dim, scratch, bars[rows:])
        last, pixel = last_entry(image) if essential == MAX else (np.inf, NO_CELL)
        rows += settle(bars[rows : rows + found], i, essential, last, pixel)
    return rows
