"""Dimension 1 of a volume: the boundary matrix from squares to edges, and its pivots."""

import math

import numpy as np

from ...persistence.simplicial.reduction import reduce_columns
from .cells import positions, strides


def loop_births(shape: tuple[int, ...], edges: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """For each of `squares`, the edge with which it is paired. Both are in order of entry.

    Rows other than `edges` are left out, and no column may reduce to zero. `reduce_columns` starts
    from the last column and takes the first row for the pivot, so both orders are reversed for it.
    """
    x, y, z = 4 * strides(shape)
    sides = np.array([[1, 2, z + 1, y + 2], [0, 2, z, x + 2], [0, 1, y, x + 1]], np.int32)
    edges, squares = edges[::-1].copy(), squares[::-1]
    boundaries = (squares & ~3)[:, None] + sides.take(squares & 3, axis=0)  # sides go by the normal
    rows = positions(boundaries.ravel(), edges, math.prod(shape))
    kept = rows >= 0
    bounds = np.append(0, kept.cumsum()[3::4])
    return edges[reduce_columns(bounds[:-1], bounds[1:], rows[kept], len(edges))[::-1]]
