"""Point clouds and dense distance matrices as graphs, and the route that each sample takes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.types import Array
from ...diagrams import Diagrams
from .budget import Budget
from .edges import EDGE_BYTES, Edges, matrix_edges, neighbour_edges
from .flag import Graphs
from .lengths import distance_matrix, pull_to_points
from .pairs import Pairs, find_pairs
from .plane import planar_pairs
from .small import FEW, distance_matrices, small_edges

# These were measured. With fewer points, a matrix is quicker than a triangulation, or a tree.
_PLANE_FROM, _SEARCH_FROM = 256, 512
_GROUP_ENTRIES = 1 << 16  # the matrices of one group of small samples fit in the cache


class _Dense(Graphs):
    def __init__(self, batch: Batch) -> None:
        self.batch, self.sizes = batch, batch.shapes[:, 0]

    def groups(self) -> dict[int, tuple[range, int]]:
        groups, first, entries, most = {}, 0, 0, 0
        for sample, n in enumerate(self.sizes.tolist()):
            if max(most, n) > FEW or entries > _GROUP_ENTRIES:
                first, entries, most = sample, 0, 0
            entries, most = entries + n * n, max(most, n)
            groups[first] = range(first, sample + 1), most
        return groups

    def _small(self, matrices: Array, threshold: float, budget: Budget) -> Pairs:
        budget.hold((8 + EDGE_BYTES // 2) * len(matrices))
        sizes = self.sizes[budget.samples.start : budget.samples.stop]
        return find_pairs([small_edges(matrices, sizes, threshold)], budget)


class Matrices(_Dense):
    """Distance matrices, from `read_matrices`."""

    def pairs(self, threshold: float, last: bool, budget: Budget) -> Pairs:
        batch, samples = self.batch, budget.samples
        if budget.vertices <= FEW:
            matrices = batch.values[batch.starts[samples.start] : batch.starts[samples.stop]]
            return self._small(matrices, threshold, budget)
        edges = matrix_edges(batch[samples.start], threshold, budget)
        return find_pairs(edges, budget)

    def gradient(self, diagrams: Diagrams, weights: Array) -> Any:
        """The two entries of an edge share its gradient equally, and the diagonal has none."""
        cells, sample = diagrams.cells, diagrams.sample[:, None, None]
        assert cells is not None
        moves = cells[..., 0] != cells[..., 1]
        entries = (self.batch.starts[sample] + cells * self.sizes[sample] + cells[..., ::-1])[moves]
        gradient = np.zeros(len(self.batch.values))
        np.add.at(gradient, entries.ravel(), weights[moves].repeat(2) / 2)
        return self.batch.restore(gradient)


class Clouds(_Dense):
    """Point clouds, from `read_clouds`."""

    def memory(self, threshold: float, max_dim: int) -> int:
        planar = max_dim < 2 and self.batch.shapes[:, 1].max() <= 2
        return 0 if planar else super().memory(threshold, max_dim)

    def pairs(self, threshold: float, last: bool, budget: Budget) -> Pairs:
        sample, max_dim = budget.samples.start, budget.max_dim
        if budget.vertices <= FEW:
            matrices = distance_matrices(self.batch, budget.samples)
            if threshold == np.inf and matrices[far := matrices.argmax()] == np.inf:
                ends = (self.sizes[sample : budget.samples.stop] ** 2).cumsum()
                refuse_overflow(self.batch, sample + int(ends.searchsorted(far, "right")))
            return self._small(matrices, threshold, budget)
        cloud = self.batch[sample]
        planar = max_dim < 2 and cloud.shape[1] <= 2 and len(cloud) >= _PLANE_FROM
        pairs = planar_pairs(cloud, threshold, last, budget) if planar else None
        return pairs or find_pairs(self._edges(cloud, threshold, budget), budget)

    def _edges(self, cloud: Array, threshold: float, budget: Budget) -> Iterable[Edges]:
        n = len(cloud)
        search = threshold < np.inf and n >= _SEARCH_FROM
        if search and (edges := neighbour_edges(cloud, threshold, budget)):
            return [edges]
        # About half of all pairs, or more, lie within the enclosing radius.
        budget.hold(8 * n * n, n * n // 4 if threshold == np.inf else 0)
        matrix = distance_matrix(cloud)
        if threshold == np.inf and np.abs(cloud).max() > 1e300 and matrix.max() == np.inf:
            refuse_overflow(self.batch, budget.samples.start)
        return matrix_edges(matrix, threshold, budget)

    def gradient(self, diagrams: Diagrams, weights: Array) -> Any:
        assert diagrams.cells is not None
        batch, gradient = self.batch, np.zeros(len(self.batch.values))
        sample, ends = diagrams.sample.repeat(2), diagrams.cells.reshape(-1, 2)
        edges = batch.starts[sample], batch.shapes[:, 1][sample], ends, diagrams.bars.ravel()
        pull_to_points(batch.values, *edges, weights.ravel(), gradient)
        return batch.restore(gradient)


def refuse_overflow(clouds: Batch, sample: int) -> None:
    clouds.refuse(sample, "has a distance that overflows float64: scale the points down")
