"""The checks of distance matrices."""

from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.jit import kernel
from ..._core.types import Array

_ROUNDING = 2.0**-21  # a few units in the last place of a float32


def read_matrices(x: Any) -> Batch:
    """Distance matrices, in which entries `(i, j)` and `(j, i)` have become their mean."""
    batch = Batch.read(x, 2, "matrices", allow_inf=True)
    rows, columns = batch.shapes.T
    batch.refuse_samples(rows != columns, 'it must be square, or points with metric="euclidean"')
    batch.refuse_samples(rows == 0, "an empty matrix needs a point")
    batch.refuse_entries(batch.values < 0, "a distance cannot be negative")
    np.abs(batch.values, out=batch.values)  # -0.0 has other bits than 0.0
    for sample in range(len(batch)):
        matrix = batch[sample]
        if matrix.diagonal().any():
            i = int(matrix.diagonal().argmax())
            batch.refuse(sample, f"holds {matrix[i, i]} at [{i}, {i}]: set the diagonal to 0")
        if not np.array_equal(matrix, matrix.T):
            # Near 0, rounding errors are those of the larger numbers that cancelled.
            slack = 2.0**-48 * np.quantile(matrix[matrix < np.inf], 0.75, method="lower")
            i, j = _symmetrise(matrix, slack)
            if i >= 0:
                batch.refuse(
                    sample,
                    f"holds {matrix[i, j]} at [{i}, {j}] but {matrix[j, i]} at [{j}, {i}]: "
                    "make it symmetric, by m + m.T if one triangle is empty, else (m + m.T) / 2",
                )
    return batch


@kernel
def _symmetrise(matrix: Array, slack: float) -> tuple[int, int]:
    """Average the two triangles, up to the first pair that differs by more than rounding."""
    for i in range(len(matrix)):
        for j in range(i + 1, len(matrix)):
            low, high = min(matrix[i, j], matrix[j, i]), max(matrix[i, j], matrix[j, i])
            if low < high:
                if high - low > _ROUNDING * low + slack:
                    return i, j
                matrix[i, j] = matrix[j, i] = low + (high - low) / 2
    return -1, -1
