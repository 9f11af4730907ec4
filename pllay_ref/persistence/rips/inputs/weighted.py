"""Graphs whose vertices and edges enter late where the distance to measure is large."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...._core.switches import Switch
from ...._core.threads import checkpoint, interruptibly
from ...._core.types import Array, Index
from ....filtrations.dtm import PointDTM
from ...order import ranks
from ...union_find import merge
from ..pairs import Last, Pairs
from .clouds import OVERFLOWS
from .edges import last_edges, threshold_bits
from .graphs import Graphs, Tables

_BLOCK = Switch(1 << 16, low=0, high=2**40)  # entries of a matrix that are copied at a time


class Weighted(Graphs):
    """The filtration of `DTMRips` on the distances of `plain`.

    The DTM at a point depends only on that point's row of the distance matrix. So it is the DTM at
    the origin of a cloud on a line that has those distances, which `_of_row` computes.
    """

    def __init__(self, plain: Graphs, m0: float, r: float) -> None:
        self.batch, self.sizes, self.of_points = plain.batch, plain.sizes, plain.of_points
        self._plain, self._of_row = plain, PointDTM([[0.0]], m0, r)
        self._dtms: dict[int, Array] = {}  # of each sample whose `matrix` has been made

    def matrix(self, sample: int) -> Array:
        matrix, n = self._plain.matrix(sample), self.sizes[sample]
        if self.of_points and matrix.max() == np.inf:
            self.batch.refuse(sample, OVERFLOWS)
        if np.may_share_memory(matrix, self.batch.values):
            matrix = matrix.copy()
        if sample not in self._dtms:
            self._dtms[sample] = np.concatenate([self._dtm(matrix[rows]) for rows in _blocks(n, n)])
        f = self._dtms[sample]
        try:
            with np.errstate(over="raise"):
                for rows in _blocks(n, n):
                    own = f[rows, None]
                    np.maximum(matrix[rows] + (own + f), 2 * np.maximum(own, f), out=matrix[rows])
        except FloatingPointError:
            self.batch.refuse(sample, OVERFLOWS)
        np.fill_diagonal(matrix, 0)
        return matrix

    def _dtm(self, rows: Array) -> Array:
        """The DTM of each row's point, or `inf` if it needs a neighbour that has no edge to it."""
        lines = np.sort(rows)[..., None]  # so that no bit depends on the order of the points
        if lines[:, -1].max() < np.inf:
            return np.asarray(self._of_row(lines)[:, 0])
        lonely = self._of_row(lines == np.inf)[:, 0] > 0
        return np.where(lonely, np.inf, self._of_row(_finite(lines))[:, 0])

    def _entries(self, sample: int, threshold: float) -> Array:
        entries = 2 * self._dtms[sample]
        return np.where(entries <= threshold, entries, np.inf)

    def with_late_vertices(self, pairs: Pairs, sample: int, threshold: float) -> Pairs:
        """Mend H0 of the `pairs` of `matrix`: of two components, the one that entered later dies.

        Higher dimensions depend on the edges alone.
        """
        by_age, edges = self._dtms[sample].argsort(kind="stable"), pairs.edges
        ended = np.append(by_age, -1)[merge(ranks(by_age)[edges.ends[: edges.births]], len(by_age))]
        return pairs._replace(entries=self._entries(sample, threshold), ended=ended)

    def last_cell(self, sample: int, threshold: float) -> Last:
        last = last_edges(Tables.of_matrix(self.matrix(sample)), threshold_bits(threshold))
        entries = self._entries(sample, threshold)
        latest = entries[entries < np.inf].max(initial=0.0)
        if latest > last.values[0]:
            youngest = np.flatnonzero(entries == latest)[-1]
            last.values[0], last.cells[0] = latest, youngest * len(entries) + youngest
        return last

    def zeros(self) -> Array:
        return self._plain.zeros()

    def restore(self, total: Array) -> Any:
        return self._plain.restore(total)

    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        samples, cells, weights = samples[weights != 0], cells[weights != 0], weights[weights != 0]
        for sample in np.unique(samples).tolist():
            own = slice(*samples.searchsorted([sample, sample + 1]))
            work = partial(self._pull, sample, cells[own], weights[own], total)
            interruptibly(work, seconds=1e-8 * float(self.sizes[sample]) ** 2)

    def _pull(self, sample: int, cells: Index, weights: Array, total: Array) -> None:
        matrix, f = self._plain.matrix(sample), self._dtms[sample]

        def along(i: Index, j: Index, pulls: Array) -> None:
            edges = np.full(len(i), sample), np.column_stack([i, j]), matrix[i, j]
            self._plain.pull(*edges, pulls, total)

        # In a metric the DTM is 1-Lipschitz, so any cell `(i, j)` has the value `d_ij + f_i + f_j`.
        # Otherwise an edge may have to wait for its later end, and then has the value of that.
        i, j = cells.T
        if not self.of_points:
            later = np.where(f[i] > f[j], i, j)
            waits = matrix[i, j] + (f[i] + f[j]) < 2 * f[later]
            i, j = np.where(waits, later, i), np.where(waits, later, j)
        along(i, j, weights)
        df = np.bincount(np.column_stack([i, j]).ravel(), weights.repeat(2), len(f))
        moved = np.flatnonzero(df)
        for rows in (moved[block] for block in _blocks(len(moved), len(f))):
            lines = matrix[rows, :, None] if self.of_points else _finite(matrix[rows, :, None])
            slopes = self._of_row.vjp(lines)[1](df[rows, None]).input[..., 0]
            i, j = np.nonzero(slopes)
            along(rows[i], j, slopes[i, j])


def _finite(lines: Array) -> Array:
    """Each line, with its points at `inf` moved to just beyond the others."""
    farthest = lines.max(axis=1, keepdims=True, where=lines < np.inf, initial=0.0)
    return np.minimum(lines, np.nextafter(farthest, sys.float_info.max))


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of the rows of a matrix."""
    step = _BLOCK.value // columns + 1
    for start in range(0, rows, step):
        checkpoint()
        yield slice(start, start + step)
