"""The degree function of Hofer et al. 2017."""

from collections.abc import Iterable

import numpy as np

from ._types import Array


def degree(edges: Iterable[tuple[int, int]], vertices: int) -> Array:
    """Each vertex's number of neighbours, over the largest such number.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.degree([(0, 1), (1, 2)], vertices=3).tolist()
    [0.5, 1.0, 0.5]
    """
    pairs = {frozenset(edge) for edge in edges}
    counts = [
        sum(w != v and frozenset((v, w)) in pairs for w in range(vertices)) for v in range(vertices)
    ]
    return np.array(counts, float) / max([*counts, 1])
