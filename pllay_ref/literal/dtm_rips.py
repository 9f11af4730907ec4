"""The Rips filtration weighted by the distance to measure (Anai et al., arXiv:1811.04757)."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .dtm import dtm
from .reduction import Diagram, Entry, diagrams, faces
from .rips import vertices_first


def dtm_rips(
    x: ArrayLike,
    m0: float,
    max_dim: int = 1,
    r: float = 2,
    threshold: float = math.inf,
    essential: str = "keep",
) -> list[Diagram]:
    """The diagrams of one cloud `(n, d)`, with cells as in `rips`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.dtm_rips([[0], [2]], m0=1, r=1)[0].intervals.tolist()
    [[2.0, 4.0], [2.0, inf]]
    """
    x = np.asarray(x, float)
    n = len(x)
    f = dtm(x, np.ones(n), x, m0, r)
    value = {(i, i): 2 * f[i] for i in range(n)}
    for i, j in combinations(range(n), 2):
        value[i, j] = max(2 * f[i], 2 * f[j], np.linalg.norm(x[i] - x[j]) + (f[i] + f[j]))
    entries: dict[tuple[int, ...], Entry] = {}
    for size in range(1, max_dim + 3):
        for simplex in combinations(range(n), size):
            cells = combinations(simplex, 2) if size > 1 else [(simplex[0], simplex[0])]
            if (last := max((value[cell], cell) for cell in cells))[0] <= threshold:
                entries[simplex] = last
    return diagrams(entries, lambda s: len(s) - 1, faces, max_dim, essential, 2, vertices_first)
