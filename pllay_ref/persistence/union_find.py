"""Components of a growing graph, under the elder rule."""

from typing import Any

import numpy as np

from .._core.jit import inline, kernel
from .._core.types import Index


@inline
def find(parent: np.ndarray, node: Any) -> Any:
    """The root of `node`'s tree. It halves the path on the way. Any integer type will do."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def merge(edges: Index, vertices: int) -> Index:
    """For each of `edges`, `(m, 2)` and in order, the vertex whose component it ends, or -1.

    Vertices are numbered from the eldest, and a component is named after its eldest vertex.
    """
    parent = np.arange(vertices)
    ended = np.full(len(edges), -1)
    for edge in range(len(edges)):
        a, b = find(parent, edges[edge, 0]), find(parent, edges[edge, 1])
        if a != b:
            parent[max(a, b)] = min(a, b)
            ended[edge] = max(a, b)
    return ended
