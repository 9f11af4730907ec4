"""The ties of persistence: a birth or a death may come from any cell of its value."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._core.batch import Batch
from ..._core.types import Array, Index, Mask
from .branches import Branches, Rows, both_ways, less, unit_rows
from .rules import Rule, Tie


@dataclass(frozen=True)
class Cells:
    """The values among which one sample's bars select. Those within `slack` are tied."""

    values: Array
    slack: float
    start: int  # of the sample in the flat input
    size: int  # of the flat input
    vertices: bool = False  # the last value is the 0 at which a Rips complex's vertices enter
    points: Array | None = None  # if the other values are this cloud's distances

    def rows(self, cells: Index) -> Rows:
        """The gradients of `cells`."""
        if self.points is None:
            entry = cells < len(self.values) - self.vertices
            return unit_rows(self.start + cells * entry, self.size, entry)
        d = self.points.shape[1]
        i, j = (side[cells] for side in self._edges)
        short = self.values[cells] <= self.slack
        units = (self.points[i] - self.points[j])[~short] / self.values[cells[~short], None]
        # An edge of no length may point anywhere: these corners enclose the unit ball.
        corners = math.sqrt(d) * np.vstack([np.eye(d), -np.eye(d)])
        units = np.vstack([units, np.tile(corners, (short.sum(), 1))])
        i, j = (np.append(side[~short], side[short].repeat(2 * d)) for side in (i, j))
        columns = (np.column_stack([i, j])[..., None] * d + np.arange(d)).ravel()
        data = np.stack([units, -units], axis=1).ravel()
        table = (np.arange(len(units)).repeat(2 * d), self.start + columns)
        return sparse.csr_array((data, table), (len(units), self.size))

    @cached_property
    def _sorted(self) -> tuple[Index, Array]:
        order = np.argsort(self.values, kind="stable")[: np.isfinite(self.values).sum()]
        return order, self.values[order]

    @cached_property
    def _edges(self) -> list[Index]:
        assert self.points is not None
        return [np.append(side, 0) for side in np.triu_indices(len(self.points), 1)]

    def near(self, value: float) -> Index:
        """The cells that are tied with `value`."""
        order, values = self._sorted
        low, high = value - self.slack, value + self.slack
        return order[values.searchsorted(low) : values.searchsorted(high, side="right")]

    def diagonal_groups(self, diagonal: Array) -> Iterator[Rows]:
        """What bars of no length can add. The reference drops them; rounding may open them."""
        for value, size in diagonal[~np.isnan(diagonal[:, 0])]:
            if (rows := self.rows(self.near(value))).shape[0] > 1:
                yield size * both_ways(rows)
        if size := diagonal[np.isnan(diagonal[:, 0]), 1].sum():
            order, values = self._sorted
            for members in np.split(order, np.flatnonzero(np.diff(values) > self.slack) + 1):
                if len(members) > 1:
                    rows = self.rows(members)
                    yield both_ways(less(rows, rows[[0]].toarray()[0], size * len(members)))


def entry_cells(x: Any, ndim: int, slack: float, vertices: bool = False) -> list[Cells]:
    """The entries of each sample."""
    batch = Batch.read(x, ndim, "x", allow_inf=True)
    starts, size = batch.starts, len(batch.values)
    values = (np.append(batch[i], 0.0) if vertices else batch[i].ravel() for i in range(len(batch)))
    return [Cells(own, slack, starts[i], size, vertices) for i, own in enumerate(values)]


class Selecting(Rule):
    """A stage whose births and deaths are entries of its input."""

    def forward(self) -> float:
        self.cells = entry_cells(self.x, getattr(self.stage, "ndim", 1), 2 * self.incoming)
        return super().forward()

    def own(self, dy: Branches, dx: Branches) -> Branches:
        moves = self.moves(self._ties(dy.extent != 0), dy)
        opened = [group for cells in self.cells for group in cells.diagonal_groups(dy.diagonal)]
        return dx.with_groups([*moves, *opened])

    def _ties(self, nonzero: Mask) -> Iterator[Tie]:
        ends, sample = self.y.bars.ravel(), self.y.sample.repeat(2)
        for i, cells in enumerate(self.cells):
            outputs = np.flatnonzero(nonzero & (sample == i) & (ends < np.inf))
            outputs = outputs[np.argsort(ends[outputs], kind="stable")]
            values, starts = np.unique(ends[outputs], return_index=True)
            for value, equal in zip(values, np.split(outputs, starts[1:]), strict=False):
                if len(near := cells.near(value)) > 1:
                    yield Tie(equal, cells.rows(near))
