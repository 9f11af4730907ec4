"""The topological penalty of Chen et al. 2019."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array
from .reduction import faces, persistence_pairs


def boundary_components(
    values: ArrayLike, edges: Iterable[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The vertices `(p, q)` of the finite H0 pairs of `f`, then of `-f`, that straddle zero.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.boundary_components([-9, 5, -2], [(0, 1), (1, 2)])
    [(2, 1)]
    """
    f = np.asarray(values, float)
    simplices = {(v,) for v in range(len(f))} | {tuple(sorted({i, j})) for i, j in edges}
    components = []
    for g in (f, -f):
        entry = {simplex: max((g[v], v) for v in simplex) for simplex in simplices}
        filtration = sorted(simplices, key=lambda s: (entry[s], len(s), s))
        for creator, destroyer in persistence_pairs(filtration, faces):
            if destroyer is not None:
                (birth, p), (death, q) = entry[creator], entry[destroyer]
                if birth < 0 < death:
                    components.append((p, q))
    return components


def boundary_penalty(values: ArrayLike, edges: Iterable[tuple[int, int]]) -> float:
    """The sum of the squared robustness `rho = min(|f(p)|, |f(q)|)` of those components.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.boundary_penalty([-9, 5, -2], [(0, 1), (1, 2)])
    4.0
    """
    f = np.asarray(values, float)
    return float(sum(min(abs(f[p]), abs(f[q])) ** 2 for p, q in boundary_components(f, edges)))


def class_margins(scores: ArrayLike) -> Array:
    """`psi_k = max_{t != k} f_t - f_k` for `scores (n, classes)`, as `(classes, n)`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.class_margins([[5, 1, 2]]).tolist()
    [[-3.0], [4.0], [3.0]]
    """
    f = np.asarray(scores, float).T
    return np.array([np.delete(f, k, axis=0).max(axis=0) - f[k] for k in range(len(f))])
