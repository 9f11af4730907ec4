"""Euclidean lengths at any scale, and their gradient."""

import math

import numpy as np

from ..._core.jit import in_place, kernel, subroutine
from ..._core.types import Array, Index

_TINY = 1e-280  # above this, underflow has cost a sum of squares nothing
_SCALE = 2.0**600  # a power of two, so scaling by it is exact


@subroutine
def _length(points: Array, i: int, j: int) -> float:
    scale = 1.0
    while True:
        total = 0.0
        for k in range(points.shape[1]):
            total += np.square((points[i, k] - points[j, k]) * scale)
        if scale != 1.0 or _TINY < total < np.inf:
            return math.sqrt(total) / scale
        scale = _SCALE if total < 1.0 else 1 / _SCALE


@kernel
def edge_lengths(points: Array, ends: Index) -> Array:
    """The length of each of `ends`, `(m, 2)`."""
    lengths = np.empty(len(ends))
    for edge in range(len(ends)):
        lengths[edge] = _length(points, ends[edge, 0], ends[edge, 1])
    return lengths


@kernel
def distance_matrix(points: Array) -> Array:
    """All lengths, with the same bits as `edge_lengths`, in loops that vectorise."""
    n, d = points.shape
    columns, matrix = np.empty((d, n)), np.empty((n, n))
    for i in range(n):
        for k in range(d):
            columns[k, i] = points[i, k]
    for i in range(n):
        row = matrix[i]
        for j in range(n):
            row[j] = 0.0
        for k in range(d):
            x, column = points[i, k], columns[k]
            for j in range(n):
                row[j] += np.square(x - column[j])
        out_of_range = 0
        for j in range(n):
            out_of_range += (row[j] <= _TINY) | (row[j] == np.inf)
            row[j] = math.sqrt(row[j])
        if out_of_range > 1:  # the diagonal is one
            for j in range(n):
                row[j] = _length(points, i, j)
    return matrix


@in_place
def pull_to_points(
    values: Array, at: Index, widths: Index, ends: Index, lengths: Array, weights: Array, out: Array
) -> None:
    """Add the gradient of `sum(weights * lengths)` to `out`. `values` holds clouds end to end.

    Edge `e` joins the points `ends[e]` of the cloud from `at[e]` on, of `widths[e]` coordinates.
    """
    for e in range(len(lengths)):
        if weights[e] != 0 and lengths[e] > 0:
            i, j = at[e] + ends[e, 0] * widths[e], at[e] + ends[e, 1] * widths[e]
            for k in range(widths[e]):
                pull = weights[e] * ((values[i + k] - values[j + k]) / lengths[e])
                out[i + k] += pull
                out[j + k] -= pull
