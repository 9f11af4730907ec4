"""The Vietoris-Rips filtration: a simplex enters with its longest edge."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .reduction import Diagram, Entry, diagrams, faces


def vertices_first(entry: Entry) -> tuple:
    """The rank of an entry: by value, then vertices before edges, then in C order."""
    length, (i, j) = entry
    return length, i != j, i, j


def rips(
    x: ArrayLike,
    max_dim: int = 1,
    threshold: float = math.inf,
    metric: str = "euclidean",
    essential: str = "keep",
) -> list[Diagram]:
    """The diagrams of one cloud `(n, d)`, or of one symmetric matrix if `metric="precomputed"`.

    A bar is carried by edges `(i, j)` with `i < j`; the vertex `i` is written `(i, i)`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.rips([[0, 0], [4, 0], [4, 3], [0, 3]])[1].intervals
    array([[4., 5.]])
    """
    x = np.asarray(x, float)
    lengths = x if metric == "precomputed" else np.sqrt(((x[:, None] - x) ** 2).sum(axis=-1))
    n = len(lengths)
    entries: dict[tuple[int, ...], Entry] = {(i,): (0.0, (i, i)) for i in range(n)}
    for size in range(2, max_dim + 3):
        for simplex in combinations(range(n), size):
            longest = max((float(lengths[edge]), edge) for edge in combinations(simplex, 2))
            if longest[0] <= threshold and longest[0] < math.inf:
                entries[simplex] = longest
    return diagrams(entries, lambda s: len(s) - 1, faces, max_dim, essential, 2, vertices_first)
