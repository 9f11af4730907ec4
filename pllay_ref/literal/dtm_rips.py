"""The Rips filtration weighted by the distance to measure (Anai et al., arXiv:1811.04757)."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .dtm import dtm
from .reduction import Diagram, Entry, diagrams, faces
from .rips import vertices_first


def _dtm_of_row(row: np.ndarray, m0: float, r: float) -> float:
    """The DTM at the origin, of points on a line at these distances. Some may be at infinity."""
    near = row[row < math.inf]
    share = m0 * len(row) / len(near)  # of the mass that is not at infinity
    if share > 1 + len(row) * np.finfo(float).eps:
        return math.inf
    return float(dtm(near[:, None], np.ones(len(near)), [[0.0]], min(share, 1), r)[0])


def dtm_rips(
    x: ArrayLike,
    m0: float,
    max_dim: int = 1,
    r: float = 2,
    threshold: float = math.inf,
    essential: str = "keep",
    metric: str = "euclidean",
) -> list[Diagram]:
    """The diagrams of one cloud `(n, d)` or one distance matrix, with cells as in `rips`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.dtm_rips([[0], [2]], m0=1, r=1)[0].intervals.tolist()
    [[2.0, 4.0], [2.0, inf]]
    """
    x = np.asarray(x, float)
    n = len(x)
    if metric == "precomputed":
        lengths, f = x, np.array([_dtm_of_row(row, m0, r) for row in x])
    else:
        lengths = np.array([[np.linalg.norm(p - q) for q in x] for p in x])
        f = dtm(x, np.ones(n), x, m0, r)
    value = {(i, i): 2 * f[i] for i in range(n)}
    for i, j in combinations(range(n), 2):
        value[i, j] = max(2 * f[i], 2 * f[j], lengths[i, j] + (f[i] + f[j]))
    entries: dict[tuple[int, ...], Entry] = {}
    for size in range(1, max_dim + 3):
        for simplex in combinations(range(n), size):
            cells = combinations(simplex, 2) if size > 1 else [(simplex[0], simplex[0])]
            last = max((value[cell], cell) for cell in cells)
            if last[0] <= threshold and last[0] < math.inf:
                entries[simplex] = last
    return diagrams(entries, lambda s: len(s) - 1, faces, max_dim, essential, 2, vertices_first)
