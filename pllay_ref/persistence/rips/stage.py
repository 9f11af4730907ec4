"""Vietoris-Rips persistence of point clouds and distance matrices."""

import math
from typing import Any

import numpy as np

from ..._core.batch import Batch, read_clouds
from ..._core.checks import choice
from .dense import Clouds, Matrices
from .flag import FlagStage, Graphs
from .matrices import read_matrices
from .sparse import SparseMatrices, is_sparse


class Rips(FlagStage):
    r"""Point clouds or distance matrices to the `Diagrams` of their Vietoris-Rips filtrations.

    Points are joined in the order of their distances, and a simplex $\sigma$ enters with its
    longest edge, at $\max_{i, j \in \sigma} d_{ij}$. Homology is over Z/2. Every birth and death is
    the length of one edge, and its gradient moves the two ends of that edge.

    The critical cells are edges `(i, j)` with `i < j`, and `(i, i)` for the vertex `i`. Edges of
    equal length enter in the order of `(i, j)`.

    Parameters
    ----------
    max_dim : int
        The highest dimension of homology: 0 for components, 1 for loops, 2 for voids.
    threshold : float
        Longer edges never enter, so a bar that is alive there is essential. A low threshold saves
        much time and memory, most of all above dimension 1.
    metric : {"euclidean", "precomputed"}
        The input is points `(..., n, d)`, or distance matrices `(..., n, n)`. A list of either may
        hold samples of different sizes.
    essential : {"keep", "drop", "max"}
        A bar that never dies gets the death `inf`, is left out, or ends at the longest edge within
        the threshold.

    Notes
    -----
    A distance matrix need not be a metric. An entry of 0 is an edge, and `inf` is none. The entries
    `[i, j]` and `[j, i]` count by their mean, and each gets half of the gradient. They may differ
    by rounding, which is taken as 0.02% of the entry or of a typical one. The diagonal counts as 0,
    and may be off by as much. If some of it is exactly 0, the rest may reach 2% of a typical entry,
    as it does when `torch.cdist` works in float32. Entries such as `1 - cosine` may be off by some
    rounding steps of 1 in their type, however small they are. Anything more is an error.

    A SciPy sparse matrix, or a list of them, is a graph: each stored entry is an edge, a stored 0
    too, and a missing entry is none. An edge may be stored in one triangle or in both. The gradient
    is a sparse matrix of the same format, with the same stored entries. The zeros with which DIA
    and BSR fill their gaps are stored too, so convert no graph to those formats.

    A sample usually needs its whole distance matrix, at 8 bytes an entry. Two kinds of cloud do
    not, and may have 100,000 points or more: one with a threshold that keeps few of the pairs,
    and, up to `max_dim=1`, nearly any in the plane. Work beyond the memory limit is refused,
    and above dimension 1 so is work that would take more than some minutes.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Rips
    >>> rectangle = np.array([[0, 0], [4, 0], [4, 3], [0, 3]])
    >>> diagrams = Rips()(rectangle)
    >>> diagrams.intervals(1)  # the long sides close a loop, and a diagonal fills it
    array([[4., 5.]])
    >>> Rips(metric="precomputed")([[0, 3], [3, 0]]).intervals(0)
    array([[ 0.,  3.],
           [ 0., inf]])
    """

    def __init__(
        self,
        max_dim: int = 1,
        threshold: float = math.inf,
        metric: str = "euclidean",
        essential: str = "keep",
    ) -> None:
        super().__init__(max_dim, threshold, essential)
        self.metric = choice(metric, "metric", ("euclidean", "precomputed"))

    def _read(self, x: Any) -> Graphs:
        if self.metric == "euclidean":
            if getattr(x, "ndim", 2) == 1:
                raise ValueError(
                    f"points has shape {tuple(x.shape)}, but a sample needs 2 axes: pass numbers "
                    "on a line as x[:, None], and a condensed vector from pdist as squareform(x) "
                    'with metric="precomputed"'
                )
            return Clouds(read_clouds(x))
        return SparseMatrices(x) if is_sparse(x) else Matrices(read_matrices(x))

    def tangent(self, x: Any, direction: Any) -> Any:
        """For matrices, `direction` made symmetric, and 0 wherever the matrix is 0 or `inf`."""
        if self.metric != "precomputed":
            return direction
        matrices, steps = read_matrices(x), Batch.read(direction, 2, "direction")
        for i in range(len(steps)):
            free = (matrices[i] > 0) & (matrices[i] < np.inf)
            steps[i][...] = np.where(free, (steps[i] + steps[i].T) / 2, 0.0)
        return steps.restore(steps.values)
