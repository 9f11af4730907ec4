"""Vietoris-Rips persistence of point clouds and distance matrices."""

import math

from .flag import FlagStage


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
    metric : {"euclidean", "precomputed"}, optional
        The input is points `(..., n, d)`, or distance matrices `(..., n, n)`. A list of either may
        hold samples of different sizes. By default it is points, but a sample of four rows or more
        that looks like a distance matrix is an error, unless you say `"euclidean"`.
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

    A sample usually needs its whole distance matrix, at 8 bytes an entry. Some clouds do not, and
    may have 100,000 points or more: any for `max_dim=0`, nearly any in the plane for `max_dim=1`,
    and one with a threshold that keeps few of the pairs. Work beyond the memory limit raises
    `LimitError`, and so does work above dimension 1 that would take more than some minutes.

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
        metric: str | None = None,
        essential: str = "keep",
    ) -> None:
        super().__init__(max_dim, threshold, metric, essential)
