"""The Rips filtration weighted by the distance to measure (Anai et al., arXiv:1811.04757)."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._core.batch import Batch, read_clouds
from ..._core.checks import number
from ..._core.types import Array
from ...diagrams import Diagrams
from ...resources import map_chunks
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
        return _WeightedClouds(read_clouds(x), self.m0, self.r)


class _WeightedClouds(Graphs):
    def __init__(self, batch: Batch, m0: float, r: float) -> None:
        self.batch, self.sizes, self.m0, self.r = batch, batch.shapes[:, 0], m0, r

    def pairs(self, threshold: float, last: bool, budget: Budget) -> Pairs:
        sample, n = budget.samples.start, budget.vertices
        budget.hold(8 * n * n, n * n // 4 if threshold == np.inf else 0)
        matrix, shares = distance_matrix(self.batch[sample]), self._shares(n)
        with np.errstate(over="ignore", invalid="ignore"):
            f = np.concatenate([self._dtm(matrix[rows], shares)[0] for rows in _blocks(n)])
            for rows in _blocks(n):
                own = f[rows, None]
                np.maximum(matrix[rows] + (own + f), 2 * np.maximum(own, f), out=matrix[rows])
        if not matrix.max() < np.inf:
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

    def _shares(self, n: int) -> Array:
        """The weights of the nearest points in the mean. The last counts by what is missing."""
        mass = max(self.m0 * n, 1)
        count = math.ceil(mass * (1 - n * np.finfo(float).eps))  # 0.07 * 100 > 7, yet it is 7
        return np.minimum(mass - np.arange(count), 1) / mass

    def _dtm(self, distances: Array, shares: Array) -> tuple[Array, Array]:
        """Eq. (4) for each row of `distances`, and the distance of its last neighbour."""
        nearest = np.sort(distances)[:, : len(shares)]
        radius = nearest[:, -1]
        # In units of the radius no power overflows.
        with np.errstate(under="ignore"):
            powers = (nearest / np.where(radius > 0, radius, 1)[:, None]) ** self.r
            return radius * (powers * shares).sum(axis=1) ** (1 / self.r), radius

    def gradient(self, diagrams: Diagrams, weights: Array) -> Any:
        """The DTM is 1-Lipschitz, so the value of any cell `(i, j)` is `d_ij + f_i + f_j`."""
        batch, cells, total = self.batch, diagrams.cells, np.zeros(len(self.batch.values))
        assert cells is not None
        bounds = diagrams.sample.searchsorted(np.arange(len(batch) + 1))

        def chunk(start: int, stop: int) -> None:
            for sample in range(start, stop):
                rows = slice(bounds[sample], bounds[sample + 1])
                ends, pulls = cells[rows].reshape(-1, 2), weights[rows].ravel()
                own = total[batch.starts[sample] : batch.starts[sample + 1]]
                self._pull(batch[sample], ends[pulls != 0], pulls[pulls != 0], own)

        entries = self.sizes**2
        map_chunks(chunk, len(batch), 2e-8 * entries.sum(), 8 * entries.max(initial=0))
        return batch.restore(total)

    def _pull(self, cloud: Array, ends: Any, pulls: Array, gradient: Array) -> None:
        (n, d), matrix = cloud.shape, distance_matrix(cloud)

        def along(i: Any, j: Any, weights: Array) -> None:
            edges = 0 * i, np.full(len(i), d), np.column_stack([i, j]), matrix[i, j]
            pull_to_points(cloud.ravel(), *edges, weights, gradient)

        along(ends[:, 0], ends[:, 1], pulls)
        df, shares = np.bincount(ends.ravel(), pulls.repeat(2), n), self._shares(n)
        moved = np.flatnonzero(df)
        for block in _blocks(n, len(moved)):
            distances = matrix[moved[block]]
            f, radius = self._dtm(distances, shares)
            # Of the points at the radius, the earlier are the nearer.
            inside, on_rim = distances < radius[:, None], distances == radius[:, None]
            place = inside.sum(axis=1)[:, None] + on_rim.cumsum(axis=1) - 1
            row, j = np.nonzero((inside | (on_rim & (place < len(shares)))) & (distances > 0))
            share = shares[np.where(inside[row, j], 0, place[row, j])]
            with np.errstate(under="ignore"):
                slopes = share * (distances[row, j] / f[row]) ** (self.r - 1)
                along(moved[block][row], j, df[moved[block][row]] * slopes)


def _blocks(n: int, rows: int | None = None) -> Iterator[slice]:
    """Slices of the rows of a matrix with `n` columns, by default a square one."""
    step = _BLOCK // n + 1
    return (slice(start, start + step) for start in range(0, n if rows is None else rows, step))
