"""The Rips filtration weighted by the distance to measure (Anai et al., arXiv:1811.04757)."""

import math
from types import MappingProxyType
from typing import Any

from ..._core.checks import number
from .flag import FlagStage
from .inputs.graphs import Graphs
from .inputs.weighted import Weighted


class DTMRips(FlagStage):
    r"""Point clouds or distance matrices to `Diagrams` that a few outliers cannot change much.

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
    metric : {"euclidean", "precomputed"}, optional
        The input is points `(..., n, d)`, or distance matrices `(..., n, n)`, as for `Rips`. A
        point never enters if its row has fewer finite entries than the share `m0`.

    Examples
    --------
    >>> from pllay_ref import DTMRips
    >>> DTMRips(m0=2 / 3)([[0], [1], [3]]).intervals(0).round(3)
    array([[1.414, 2.414],
           [1.414,   inf],
           [2.828, 4.121]])
    """

    # A stage that was stored without this setting took any table for points.
    _when_absent = MappingProxyType({"metric": "euclidean"})

    def __init__(
        self,
        m0: float,
        max_dim: int = 1,
        r: float = 2,
        threshold: float = math.inf,
        essential: str = "keep",
        metric: str | None = None,
    ) -> None:
        super().__init__(max_dim, threshold, metric, essential)
        self.m0 = number(m0, "m0", "(0, 1]")
        self.r = number(r, "r", "[1, inf)")

    def _read(self, x: Any) -> Graphs:
        return Weighted(super()._read(x), self.m0, self.r)
