"""Small samples side by side, as the components of one graph, so that they share each call.

Components do not act on each other, so it is enough that each one's edges are in order.
"""

from itertools import accumulate

import numpy as np

from ..._core.batch import Batch
from ..._core.jit import kernel
from ..._core.types import Array, Index
from ..order import lexsort
from .edges import Edges, between, extremes, threshold_bits
from .lengths import distance_matrix

FEW = 48  # for no more points than this, it is quickest to sort all edges at once


def distance_matrices(clouds: Batch, samples: range) -> Array:
    """The distance matrices of these clouds, laid end to end."""
    shapes = clouds.shapes[samples.start : samples.stop]
    matrices = np.empty(sum(n * n for n, _ in shapes.tolist()))
    _measure(clouds.values[clouds.starts[samples.start] :], shapes, matrices)
    return matrices


@kernel
def _measure(values: Array, shapes: Index, matrices: Array) -> None:
    read = written = 0
    for s in range(len(shapes)):
        n, d = shapes[s, 0], shapes[s, 1]
        matrix = distance_matrix(values[read : read + n * d].reshape(n, d))
        for i in range(n):
            for j in range(n):
                matrices[written + i * n + j] = matrix[i, j]
        read, written = read + n * d, written + n * n


def small_edges(matrices: Array, sizes: Index, threshold: float) -> Edges:
    """All edges within the enclosing radii, from matrices of these `sizes` laid end to end."""
    starts = np.array([0, *accumulate(sizes.tolist())])
    ends, lengths = np.empty((len(matrices) // 2, 2), np.int64), np.empty(len(matrices) // 2)
    last, last_cell = np.empty(len(sizes)), np.empty(len(sizes), np.int64)
    bits = matrices.view(np.int64), lengths.view(np.int64), last.view(np.int64)
    count = _fill(starts, threshold_bits(threshold), *bits, last_cell, ends)
    return Edges(starts, ends[:count], lengths[:count], count, last, last_cell)


@kernel
def _fill(
    starts: Index,
    limit: int,
    matrices: Index,
    lengths: Index,
    last: Index,
    last_cell: Index,
    ends: Index,
) -> int:
    """Write the fields of `Edges`, and count the edges. All lengths are given by their bits."""
    own_ends, own_lengths = np.empty((FEW * FEW, 2), np.int64), np.empty(FEW * FEW, np.int64)
    read = count = 0
    for s in range(len(last)):
        n = starts[s + 1] - starts[s]
        matrix = matrices[read : read + n * n].reshape(n, n)
        enclosing, last_cell[s] = extremes(matrix, limit)
        last[s] = matrices[read + last_cell[s]]
        found = between(matrix, int(np.int64(-1)), min(limit, enclosing), own_ends, own_lengths)
        for edge in lexsort(own_lengths[:found].reshape(found, 1)):
            lengths[count] = own_lengths[edge]
            for end in range(2):
                ends[count, end] = starts[s] + own_ends[edge, end]
            count += 1
        read += n * n
    return count
