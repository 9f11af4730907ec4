"""Euclidean lengths at any scale, and their gradient. Every route has the same bits for them."""

import math

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.threads import abandoned, checkpoint
from ...._core.types import Array, Index
from .graphs import Tables

_TINY = 1e-280  # above this, underflow has cost a sum of squares nothing
_SCALE = 2.0**600  # a power of two, so scaling by it is exact


@subroutine
def length(cloud: Array, d: int, i: int, j: int) -> float:
    """The distance between two points of a flat `cloud`, which has `d` coordinates for each."""
    scale = 1.0
    while True:
        total = 0.0
        for k in range(d):
            step = (cloud[i * d + k] - cloud[j * d + k]) * scale
            total += step * step
        if scale != 1.0 or _TINY < total < np.inf:
            return math.sqrt(total) / scale
        scale = _SCALE if total < 1.0 else 1 / _SCALE


@in_place
def edge_lengths(cloud: Array, d: int, cells: Index, lengths: Array) -> None:
    """Write the length of each edge, which is given by its flat index in the distance matrix."""
    n = len(cloud) // d
    for edge in range(len(cells)):
        lengths[edge] = length(cloud, d, cells[edge] // n, cells[edge] % n)


@subroutine
def transpose(cloud: Array, n: int, d: int, columns: Array) -> None:
    """Write the cloud axis by axis, as `lengths_from` needs it."""
    for i in range(n):
        for k in range(d):
            columns[k * n + i] = cloud[i * d + k]


@subroutine
def lengths_from(cloud: Array, columns: Array, d: int, i: int, row: Array) -> None:
    """Write `length` from point `i` to each point, in loops that vectorise."""
    n = len(row)
    for j in range(n):
        row[j] = 0.0
    for k in range(d):
        x, column = cloud[i * d + k], columns[k * n : k * n + n]
        for j in range(n):
            step = x - column[j]
            row[j] += step * step
    out_of_range = 0
    for j in range(n):
        out_of_range += (row[j] <= _TINY) | (row[j] == np.inf)
        row[j] = math.sqrt(row[j])
    if out_of_range > 1:  # the point itself is one
        for j in range(n):
            if not 1e-139 < row[j] < np.inf:
                row[j] = length(cloud, d, i, j)


def distance_matrices(clouds: Tables) -> Array:
    """The distance matrices of the clouds, laid end to end."""
    matrices = np.empty(sum(n * n for n, _ in clouds.shapes.tolist()))
    _measure(clouds.values, clouds.shapes, np.empty(len(clouds.values)), matrices)
    checkpoint()
    return matrices


@in_place
def _measure(values: Array, shapes: Index, columns: Array, matrices: Array) -> None:
    read = written = 0
    for s in range(len(shapes)):
        n, d = shapes[s, 0], shapes[s, 1]
        cloud = values[read : read + n * d]
        transpose(cloud, n, d, columns)
        for i in range(n):
            if abandoned():
                return
            lengths_from(cloud, columns, d, i, matrices[written : written + n])
            written += n
        read += n * d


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
