"""Dense distance matrices as graphs, with the errors of rounding taken out."""

from functools import partial
from typing import Any

import numpy as np

from ...._core.batch import Batch, is_sequence_batch
from ...._core.checks import as_real
from ...._core.jit import in_place
from ...._core.switches import Switch
from ...._core.types import Array, Index, Mask
from .graphs import Dense
from .rounding import Rounding

_ROWS = Switch(64, low=1, high=2**40)  # that are mended at a time, so their columns stay cached
# This one is no switch, as its loop must unroll. Every size of matrix takes the same route.
_STRIP = 8  # rows that are held against their columns together: the entries of one cache line


class Matrices(Dense):
    def __init__(self, x: Any) -> None:
        arrays = [as_real(item, "matrices") for item in (x if is_sequence_batch(x, 2) else [x])]
        for array in arrays:
            if array.ndim == 1 and len(array):
                raise ValueError(
                    f"matrices has a sample of shape {array.shape}, but a sample needs 2 axes: "
                    "for a condensed vector from pdist, pass scipy's squareform(vector)"
                )
        batch = Batch.read(x, 2, "matrices", allow_inf=True)
        rows, columns = batch.shapes.T
        batch.refuse_samples(
            rows != columns, 'it must be square, or points with metric="euclidean"'
        )
        batch.refuse_samples(rows == 0, "an empty matrix needs a point")
        inexact = np.empty(len(batch), np.bool_)
        _find_inexact(batch.values.view(np.int64), batch.shapes, inexact)
        for sample in inexact.nonzero()[0].tolist():
            _mend(batch, sample, arrays[sample * len(arrays) // len(batch)].dtype)
        super().__init__(batch)

    def matrix(self, sample: int) -> Array:
        return self.batch[sample]

    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        """The two entries of an edge share its gradient equally, and the diagonal has none."""
        moves, own = cells[:, 0] != cells[:, 1], samples[:, None]
        entries = (self.batch.starts[own] + cells * self.sizes[own] + cells[:, ::-1])[moves]
        np.add.at(total, entries.ravel(), weights[moves].repeat(2) / 2)


@in_place
def _find_inexact(bits: Index, shapes: Index, inexact: Mask) -> None:
    """Say whether each matrix is asymmetric, or has a sign bit, or is not 0 on the diagonal."""
    start = 0
    for s in range(len(shapes)):
        n, faults = shapes[s, 0], 0
        matrix = bits[start : start + n * n]
        for i in range(n):
            faults |= matrix[i * n + i]
        whole = n - n % _STRIP
        for first in range(0, whole, _STRIP):
            for j in range(first, n):
                for k in range(_STRIP):
                    entry = matrix[np.uint64((first + k) * n + j)]
                    faults |= (entry ^ matrix[np.uint64(j * n + first + k)]) | (entry >> 63)
        for i in range(whole, n):
            for j in range(i, n):
                faults |= (matrix[i * n + j] ^ matrix[j * n + i]) | (matrix[i * n + j] >> 63)
        inexact[s], start = faults != 0, start + n * n


def _mend(batch: Batch, sample: int, dtype: np.dtype) -> None:
    matrix, refuse = batch[sample], partial(batch.refuse, sample)
    n = len(matrix)
    rounding = Rounding(matrix[:: n // 16 + 1], matrix.diagonal(), dtype, refuse)
    np.fill_diagonal(matrix, 0)
    for start in range(0, n, _ROWS.value):
        stop = start + _ROWS.value
        rows, columns = matrix[start:stop, start:], matrix[start:, start:stop].T
        rounding.average(rows, columns, partial(_place, start))


def _place(start: int, row: int, column: int) -> list[int]:
    return [start + row, start + column]
