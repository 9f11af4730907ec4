"""The degree filtration of a graph, as in Hofer et al. 2017."""

from typing import Any

import numpy as np

from .._core.types import Array
from ..graphs import read_graph


def degree_filtration(edges: Any, vertices: int | None = None) -> Array:
    """Each vertex's degree over the largest degree, for `LowerStar`; all 0 if there is no edge.

    The graph is simple: loops do not count, and an edge counts once however often it is listed.
    Give `vertices`, their number, if the last ones may have no edge.
    """
    simple, count = read_graph(edges, vertices)
    degrees = np.bincount(simple.ravel(), minlength=count)
    return degrees / degrees.max(initial=1)
