"""The Rips filtration weighted by the distance to measure (Anai et al., arXiv:1811.04757)."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ..._core.batch import Batch, read_clouds
from ..._core.checks import number
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...filtrations.dtm import PointDTM
from ..order import ranks
from ..union_find import merge
from .budget import Budget
from .dense import refuse_overflow
from .edges import matrix_edges
from .flag import FlagStage, Graphs
from .lengths import distance_matrix, pull_to_points
from .pairs import Pairs, find_pairs

_BLOCK = 1 << 16  # entries of the distance matrix at a time, so that it is never copied whole


class DTMRips(FlagStage):
    r"""Point clouds `(..., n, d)` to `Diagrams` that a few outliers cannot change much.

    It is `Rips` in which lonely points enter late. With $f_i$ the distance to measure of the cloud
    at its own point $i$, the paper's Eq. (4), that point enters at $2 f_i$ and the edge $ij$ at
    $\max(2 f_i, 2 f_j, d_{ij} + f_i + f_j)$. This is the DTM-filtration of Anai et al. (2019), on
    GUDHI's scale. Unlike `PointDTM` and `Cubical` it needs no grid, so it serves in any dimension.

    The gradient reaches the ends of each critical edge, and the neighbours that set their $f$. The
    critical cells are as in `Rips`. A sample takes 8 bytes for each pair of points, with or without
    a threshold.

    Parameters
    ----------
    m0 : float
        The share of the points, in (0, 1], over which a point's distances are averaged. The point
        itself is among them, so `m0 <= 1 / n` gives `Rips`. A clump of outliers is ignored if it
        holds much less than this share.
    max_dim : int
        The highest dimension of homology.
    r : float
        The power of the mean, at least 1.
    threshold : float
        Points and edges with higher values never enter.
    essential : {"keep", "drop", "max"}
        A bar that never dies gets the death `inf`, is left out, or ends at the last point or edge
        that enters.

    Examples
    --------
    >>> from pllay_ref import DTMRips
    >>> DTMRips(m0=2 / 3)([[0], [1], [3]]).intervals(0).round(3)
    array([[1.414, 2.414],
           [1.414,   inf],
           [2.828, 4.121]])
    """

    def __init__(
        self,
        m0: float,
        max_dim: int = 1,
        r: float = 2,
        threshold: float = math.inf,
        essential: str = "keep",
    ) -> None:
        super().__init__(max_dim, threshold, essential)
        self.m0 = number(m0, "m0", "(0, 1]")
        self.r = number(r, "r", "[1, inf)")

    def _read(self, x: Any) -> Graphs:
        return _WeightedClouds(read_clouds(x), PointDTM([[0.0]], self.m0, self.r))


class _WeightedClouds(Graphs):
    """The DTM at a point depends only on that point's row of the distance matrix. So it is the DTM
    at the origin of a cloud on a line that has those distances, which `of_row` computes.
    """

    def __init__(self, batch: Batch, of_row: PointDTM) -> None:
        self.batch, self.sizes, self._of_row = batch, batch.shapes[:, 0], of_row

    def pairs(self, threshold: float, last: bool, budget: Budget) -> Pairs:
        sample, n = budget.samples.start, budget.vertices
        budget.hold(8 * n * n, n * n // 4 if threshold == np.inf else 0)
        matrix = distance_matrix(self.batch[sample])
        if matrix.max() == np.inf:
            refuse_overflow(self.batch, sample)
        # Sorted rows give sums whose bits do not depend on the order of the points.
        lines = (np.sort(matrix[rows])[..., None] for rows in _blocks(n, n))
        f = np.concatenate([*map(self._of_row, lines)], axis=None)
        with np.errstate(over="ignore"):
            for rows in _blocks(n, n):
                own = f[rows, None]
                np.maximum(matrix[rows] + (own + f), 2 * np.maximum(own, f), out=matrix[rows])
        if matrix.max() == np.inf:
            refuse_overflow(self.batch, sample)
        np.fill_diagonal(matrix, 0)
        pairs = find_pairs(matrix_edges(matrix, threshold, budget), budget)

        # Higher dimensions depend on the edges alone. In H0, the component that entered later dies.
        by_age, edges = f.argsort(kind="stable"), pairs.edges
        ended = np.append(by_age, -1)[merge(ranks(by_age)[edges.ends[: edges.births]], n)]
        entries = np.where(2 * f <= threshold, 2 * f, np.inf)
        if len(entered := by_age[: np.count_nonzero(entries < np.inf)]):
            youngest = entered[-1]
            if entries[youngest] > edges.last[0]:
                edges.last[0], edges.last_cell[0] = entries[youngest], youngest * n + youngest
        return pairs._replace(entries=entries, ended=ended)

    def gradient(self, diagrams: Diagrams, weights: Array) -> Any:
        """The DTM is 1-Lipschitz, so the value of any cell `(i, j)` is `d_ij + f_i + f_j`."""
        assert diagrams.cells is not None
        bounds = diagrams.sample.searchsorted(np.arange(len(self.batch) + 1))
        gradients = [
            self._pull(self.batch[sample], diagrams.cells[a:b].reshape(-1, 2), weights[a:b].ravel())
            for sample, (a, b) in enumerate(pairwise(bounds))
        ]
        return self.batch.restore(np.concatenate([*gradients, []]))

    def _pull(self, cloud: Array, ends: Index, pulls: Array) -> Array:
        (n, d), matrix, gradient = cloud.shape, distance_matrix(cloud), np.zeros(cloud.size)

        def along(i: Index, j: Index, weights: Array) -> None:
            edges = 0 * i, np.full(len(i), d), np.column_stack([i, j]), matrix[i, j]
            pull_to_points(cloud.ravel(), *edges, weights, gradient)

        ends, pulls = ends[pulls != 0], pulls[pulls != 0]
        along(ends[:, 0], ends[:, 1], pulls)
        df = np.bincount(ends.ravel(), pulls.repeat(2), n)
        moved = np.flatnonzero(df)
        for rows in (moved[block] for block in _blocks(len(moved), n)):
            slopes = self._of_row.vjp(matrix[rows, :, None])[1](df[rows, None]).input[..., 0]
            i, j = np.nonzero(slopes)
            along(rows[i], j, slopes[i, j])
        return gradient


def _blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices of the rows of a matrix."""
    step = _BLOCK // columns + 1
    return (slice(start, start + step) for start in range(0, rows, step))
