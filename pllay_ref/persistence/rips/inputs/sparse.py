"""SciPy's sparse matrices as graphs: a stored entry is an edge, and a missing one is none."""

import sys
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...._core.batch import Batch
from ...._core.checks import as_real
from ...._core.types import Array, Index
from ..pairs import Last
from .graphs import Graphs
from .rounding import Rounding


def is_sparse(x: Any) -> bool:
    """Whether `x` is a sparse matrix, or a list or tuple that holds one."""
    sparse = sys.modules.get("scipy.sparse")  # slow to import, and whoever has such a matrix has it
    items = x if isinstance(x, list | tuple) else [x]
    return sparse is not None and any(map(sparse.issparse, items))


class _Form(NamedTuple):
    """How a matrix was given."""

    format: str
    blocksize: tuple[int, int]
    dtype: np.dtype

    @property
    def pads(self) -> bool:
        """Whether SciPy fills the gaps in its diagonals or blocks with zeros."""
        return self.format == "dia" or self.blocksize != (1, 1)

    def of(self, matrix: Any) -> Any:
        return (
            matrix.tobsr(self.blocksize) if self.format == "bsr" else matrix.asformat(self.format)
        )


class SparseMatrices(Graphs):
    """One sparse distance matrix or a list of them, checked and copied.

    `batch` holds the stored values, and `sizes` the numbers of vertices. For each sample, `cells`
    has the flat indices of the edges `i < j` in ascending order, and `lengths` their lengths.
    """

    def __init__(self, x: Any) -> None:
        listed = isinstance(x, list | tuple)
        self._restore = type(x) if listed else lambda matrices: matrices[0]
        given = x if listed else [x]
        self._patterns = [*map(_pattern, given)]
        self._forms = [_Form(m.format, getattr(m, "blocksize", (1, 1)), m.dtype) for m in given]
        self._entries = [matrix.tocoo() for matrix in self._patterns]
        batch = Batch.read([np.zeros(m.nnz) for m in self._entries], 1, "matrices")
        self.batch = batch if listed else replace(batch, shape=())
        self.sizes = np.array([matrix.shape[0] for matrix in self._entries])
        self.cells, self.lengths = zip(*map(self._graph, range(len(batch))), strict=True)
        self._firsts = np.cumsum([0, *map(len, self.cells)])  # of each sample's edges among all

    def _cells(self, sample: int) -> Index:
        """The flat index of the edge of each stored entry."""
        entries = self._entries[sample]
        low, high = np.minimum(entries.row, entries.col), np.maximum(entries.row, entries.col)
        return low * self.sizes[sample] + high.astype(np.int64)

    def _graph(self, sample: int) -> tuple[Index, Array]:
        entries, refuse = self._entries[sample], partial(self.batch.refuse, sample)
        i, j, values = entries.row, entries.col, entries.data
        if entries.shape[0] != entries.shape[1] or not entries.shape[0]:
            refuse(f"has shape {entries.shape}: it must be square, and not empty")
        if len(bad := np.flatnonzero(~(values > -np.inf))):
            k = bad[0]
            refuse(f"holds {values[k]} at [{i[k]}, {j[k]}]: use finite values, or store none")
        form = self._forms[sample]
        rounding = Rounding(
            values[:: len(values) // 2**16 + 1], entries.diagonal(), form.dtype, refuse
        )
        if form.pads and _zeros_contradict(entries, rounding.slack):
            refuse(
                f"has the format {form.format}, which fills its gaps with zeros, and a stored 0 is "
                "an edge: build it as csr or coo, or convert it by tocsr() and eliminate_zeros()"
            )
        cells = self._cells(sample)
        order = np.flatnonzero(i != j)
        order = order[cells[order].argsort()]
        # An edge has one stored entry, or two that are now side by side.
        forth = order[np.diff(cells[order], prepend=-1) != 0]
        back = order[np.diff(cells[order], append=-1) != 0]
        lengths = values[forth]
        rounding.average(
            lengths[None], values[back][None], lambda _, k: [int(i[forth[k]]), int(j[forth[k]])]
        )
        return cells[forth], lengths

    def within(self, sample: int, threshold: float) -> tuple[Index, Array]:
        """The `cells` and `lengths` of the edges that enter."""
        enter = self.lengths[sample] <= min(threshold, sys.float_info.max)
        return self.cells[sample][enter], self.lengths[sample][enter]

    def last_cell(self, sample: int, threshold: float) -> Last:
        cells, lengths = self.within(sample, threshold)
        longest = lengths.max(initial=0.0)
        return Last(np.array([longest]), np.array([cells[lengths == longest].max(initial=0)]))

    def matrix(self, sample: int) -> Array:
        n = self.sizes[sample]
        matrix, (i, j) = np.full((n, n), np.inf), np.divmod(self.cells[sample], n)
        matrix[i, j] = matrix[j, i] = self.lengths[sample]
        np.fill_diagonal(matrix, 0)
        return matrix

    def zeros(self) -> Array:
        """One number for each edge."""
        return np.zeros(self._firsts[-1])

    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        moves = cells[:, 0] != cells[:, 1]
        samples, weights = samples[moves], weights[moves]
        flat = cells[moves].min(axis=1) * self.sizes[samples] + cells[moves].max(axis=1)
        for sample in np.unique(samples):
            rows = slice(*samples.searchsorted([sample, sample + 1]))
            edges = self._firsts[sample] + self.cells[sample].searchsorted(flat[rows])
            np.add.at(total, edges, weights[rows])

    def restore(self, total: Array) -> Any:
        """The stored entries of an edge share its gradient equally."""
        gradients = []
        for sample, entries in enumerate(self._entries):
            off_diagonal = entries.row != entries.col
            edge = self.cells[sample].searchsorted(self._cells(sample)[off_diagonal])
            gradient = self._patterns[sample].copy()
            gradient.data[:] = 0
            gradient.data[off_diagonal] = (
                total[self._firsts[sample] + edge] / np.bincount(edge)[edge]
            )
            gradients.append(self._forms[sample].of(gradient))
        return self._restore(gradients)


def _pattern(matrix: Any) -> Any:
    """A float64 copy whose `data` has each entry once, in the order given if there is one."""
    if not is_sparse(matrix) or getattr(matrix, "ndim", 0) != 2:
        raise TypeError("matrices must be all sparse and of two axes, or all dense: convert them")
    copy = matrix.copy() if matrix.format in ("csr", "csc", "coo") else matrix.tocoo(copy=True)
    if matrix.format == "dia":  # its conversions drop zeros, so they are given places to carry
        places = np.arange(1, matrix.data.size + 1).reshape(matrix.data.shape)
        copy = type(matrix)((places, matrix.offsets), shape=matrix.shape).tocoo()
        copy.data = matrix.data.ravel()[copy.data - 1]
    copy.data = as_real(copy.data, "matrices").astype(np.float64)
    summed = copy.copy()
    summed.sum_duplicates()  # as SciPy reads a repeated entry
    return summed if summed.nnz < copy.nnz else copy


def _zeros_contradict(entries: Any, slack: float) -> bool:
    """Whether stored zeros put two points in one place, and another entry holds them apart."""
    from scipy.sparse.csgraph import connected_components

    zeros = entries.copy()
    zeros.data = (entries.data == 0).astype(np.float64)
    zeros.eliminate_zeros()
    place = connected_components(zeros, directed=False)[1]
    together = (place[entries.row] == place[entries.col]) & (entries.row != entries.col)
    return bool((entries.data[together] > slack).any())
