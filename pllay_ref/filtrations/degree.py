"""The degree filtration of a graph, as in Hofer et al. 2017."""

from typing import Any

import numpy as np

from .._core.types import Array
from ..graphs import read_graph


def degree_filtration(edges: Any, vertices: int | None = None) -> Array:
    """Each vertex's degree over the largest degree, `(vertices,)`; all 0 if there is no edge.

    These are the values on which Hofer et al. (2017) run `LowerStar`.

    Parameters
    ----------
    edges : array_like
        `(m, 2)` vertices, numbered from 0. Loops are ignored, and an edge counts once.
    vertices : int, optional
        Their number, if the last ones may have no edge.

    Examples
    --------
    >>> from pllay_ref import degree_filtration
    >>> degree_filtration([(0, 1), (1, 2)]).tolist()
    [0.5, 1.0, 0.5]
    """
    simple, count = read_graph(edges, vertices)
    degrees = np.bincount(simple.ravel(), minlength=count)
    return degrees / degrees.max(initial=1)
