"""Graphs whose vertices and edges enter late where the distance to measure is large."""

import math
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...._core.switches import Switch
from ...._core.threads import checkpoint, interruptibly
from ...._core.types import Array, Index
from ...order import ranks
from ...union_find import merge
from ..pairs import Last, Pairs
from .clouds import OVERFLOWS
from .edges import last_edges, threshold_bits
from .graphs import Graphs, Tables

_BLOCK = Switch(1 << 16, low=0, high=2**40)  # entries of matrices that are copied at a time


class Weighted(Graphs):
    """The filtration of `DTMRips` on the distances of `plain`.

    The DTM at a point depends only on that point's row of the distance matrix. Samples of one size
    are stacked, so that they share each call.
    """

    def __init__(self, plain: Graphs, m0: float, r: float) -> None:
        self.batch, self.sizes, self.of_points = plain.batch, plain.sizes, plain.of_points
        self._plain, self._m0, self._r = plain, m0, r
        self._starts = np.append(0, self.sizes.cumsum())
        self._dtms = np.empty(self._starts[-1])  # filled as each sample's matrix is made

    def matrix(self, sample: int) -> Array:
        return self._matrices(np.array([sample]))[0]

    def tables(self, samples: range) -> Tables:
        if len(samples) == 1:
            return Tables.of_matrix(self.matrix(samples.start))
        matrices: dict[int, Array] = {}
        for alike in self._by_size(np.array(samples)):
            matrices.update(zip(alike.tolist(), self._matrices(alike), strict=True))
        shapes = self.sizes[samples.start : samples.stop, None].repeat(2, axis=1)
        return Tables(np.concatenate([matrices[s] for s in samples], axis=None), shapes, False)

    def _by_size(self, samples: Index) -> Iterator[Index]:
        """The `samples` by size and then in their order, in blocks of one size."""
        sizes = self.sizes[samples]
        for n in np.unique(sizes).tolist():
            alike = samples[sizes == n]
            yield from (alike[block] for block in _blocks(len(alike), n * n))

    def _distances(self, alike: Index) -> Array:
        """`(k, n, n)`, for samples of one size. It may be a view."""
        matrices = [self._plain.matrix(sample) for sample in alike.tolist()]
        return np.array(matrices) if len(alike) > 1 else matrices[0][None]

    def _matrices(self, alike: Index) -> Array:
        matrices, n = self._distances(alike), self.sizes[alike[0]]
        if np.may_share_memory(matrices, self.batch.values):
            matrices = matrices.copy()
        f, blocks = np.empty((len(alike), n)), partial(_blocks, n, n * len(alike))
        for rows in blocks():
            f[:, rows] = self._dtm(matrices[:, rows])
        self._dtms[self._starts[alike, None] + np.arange(n)] = f
        for rows in blocks():
            lengths, own, other = matrices[:, rows], f[:, rows, None], f[:, None]
            with np.errstate(over="ignore"):
                values = np.maximum(lengths + (own + other), 2 * np.maximum(own, other))
            if values.max() == np.inf:
                missing = np.maximum(lengths, np.maximum(own, other)) == np.inf
                overflows = ((values == np.inf) & (self.of_points | ~missing)).any(axis=(1, 2))
                if overflows.any():
                    self.batch.refuse(int(alike[overflows.argmax()]), OVERFLOWS)
            lengths[...] = values
        matrices[:, np.arange(n), np.arange(n)] = 0
        return matrices

    def _shares(self, n: int) -> Array:
        """The share of each neighbour in Eq. (4), the nearest first. Rounding adds none."""
        k = max(self._m0 * n, 1)
        return np.minimum(k - np.arange(math.ceil(k * (1 - n * sys.float_info.epsilon))), 1) / k

    def _dtm(self, rows: Array) -> Array:
        """The DTM of each row's point, or `inf` if it needs a neighbour that has no edge to it."""
        shares = self._shares(rows.shape[-1])
        # The sum is taken in order of distance, so that no bit depends on the order of the points.
        nearest = np.sort(np.partition(rows, len(shares) - 1)[..., : len(shares)])
        reach = nearest[..., -1:]
        scales = (reach > 0) & (reach < np.inf)
        ratios = np.divide(nearest, reach, out=np.ones(nearest.shape), where=scales)
        return reach[..., 0] * (shares * ratios**self._r).sum(axis=-1) ** (1 / self._r)

    def _entries(self, samples: range, threshold: float) -> Array:
        entries = 2 * self._dtms[self._starts[samples.start] : self._starts[samples.stop]]
        return np.where(entries <= threshold, entries, np.inf)

    def with_late_vertices(self, pairs: Pairs, samples: range, threshold: float) -> Pairs:
        """Mend H0 of the `pairs` of `tables`: of two components, the one that entered later dies.

        Higher dimensions depend on the edges alone.
        """
        entries, edges = self._entries(samples, threshold), pairs.edges
        by_age = entries.argsort(kind="stable")
        ended = np.append(by_age, -1)[merge(ranks(by_age)[edges.ends[: edges.births]], len(by_age))]
        return pairs._replace(entries=entries, ended=ended)

    def last_cells(self, samples: range, threshold: float) -> Last:
        """A filtration ends with a vertex, if that enters after all edges."""
        last = last_edges(self.tables(samples), threshold_bits(threshold))
        for s, sample in enumerate(samples):
            entries = self._entries(range(sample, sample + 1), threshold)
            latest = entries[entries < np.inf].max(initial=0.0)
            if latest > last.values[s]:
                youngest = np.flatnonzero(entries == latest)[-1]
                last.values[s], last.cells[s] = latest, youngest * len(entries) + youngest
        return last

    def zeros(self) -> Array:
        return self._plain.zeros()

    def restore(self, total: Array) -> Any:
        return self._plain.restore(total)

    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        rows = np.flatnonzero(weights)
        rows = rows[self.sizes[samples[rows]].argsort(kind="stable")]  # as `_by_size` goes
        counts = np.bincount(samples[rows])
        for alike in self._by_size(np.flatnonzero(counts)):
            s = np.arange(len(alike)).repeat(counts[alike])
            own, rows = rows[: len(s)], rows[len(s) :]
            work = partial(self._pull, alike, s, cells[own], weights[own], total)
            interruptibly(work, seconds=1e-8 * float(self.sizes[alike[0]]) ** 2)

    def _pull(self, alike: Index, s: Index, cells: Index, weights: Array, total: Array) -> None:
        """The `cells` are those of the samples `alike[s]`."""
        matrices, n = self._distances(alike), self.sizes[alike[0]]
        f, shares = self._dtms[self._starts[alike, None] + np.arange(n)], self._shares(n)

        def along(s: Index, i: Index, j: Index, pulls: Array) -> None:
            self._plain.pull(alike[s], np.column_stack([i, j]), matrices[s, i, j], pulls, total)

        # In a metric the DTM is 1-Lipschitz, so any cell `(i, j)` has the value `d_ij + f_i + f_j`.
        # Otherwise an edge may have to wait for its later end, and then has the value of that.
        i, j = cells.T
        if not self.of_points:
            later = np.where(f[s, i] > f[s, j], i, j)
            waits = matrices[s, i, j] + (f[s, i] + f[s, j]) < 2 * f[s, later]
            i, j = np.where(waits, later, i), np.where(waits, later, j)
        along(s, i, j, weights)
        df = np.bincount(np.column_stack([s * n + i, s * n + j]).ravel(), weights.repeat(2), f.size)
        moved = np.flatnonzero((df != 0) & (f.ravel() > 0))
        for points in (moved[block] for block in _blocks(len(moved), n)):
            s, i = np.divmod(points, n)
            j = _nearest(matrices[s, i], len(shares))
            lengths = matrices[s[:, None], i[:, None], j]
            slopes = df[points, None] * shares * (lengths / f[s, i, None]) ** (self._r - 1)
            slopes[lengths == 0] = 0
            along(s.repeat(len(shares)), i.repeat(len(shares)), j.ravel(), slopes.ravel())


def _nearest(rows: Array, k: int) -> Index:
    """The places of the `k` least entries of each row. Those that equal the `k`th come last."""
    reach = np.partition(rows, k - 1)[:, k - 1]
    row, place = np.divmod(np.flatnonzero(rows <= reach[:, None]), rows.shape[1])
    order = (2 * row + (rows[row, place] == reach[row])).argsort(kind="stable")
    return place[order[row.searchsorted(np.arange(len(rows)))[:, None] + np.arange(k)]]


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of the rows of a matrix."""
    step = _BLOCK.value // columns + 1
    for start in range(0, rows, step):
        checkpoint()
        yield slice(start, start + step)
