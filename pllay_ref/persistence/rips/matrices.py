"""Distance matrices as they come: symmetric, and 0 on the diagonal, but for rounding."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._core.batch import Batch, is_sequence_batch
from ..._core.checks import as_real
from ..._core.types import Array, Index
from ..._nested.tree import parts

# Both are shares of a typical distance, and were chosen by experiment. The first lets the fifth
# digit of a printed number differ. The second is for x.x + y.y - 2 x.y in float32, whose error is
# in the square, so that its root is large where the distance is 0.
_ROUNDING = 2e-4
_CANCELLATION = 2e-2
_STEPS = 16  # of its type, by which a long sum of products, such as a cosine, may be off
_HALF = 2.0**-9  # two steps of float16, whose sums are taken in float32 and then rounded


def read_matrices(x: Any) -> Batch:
    """Dense distance matrices, with the errors of rounding taken out."""
    arrays = [as_real(item, "matrices") for item in (x if is_sequence_batch(x, 2) else [x])]
    for array in arrays:
        if array.ndim == 1 and len(array):
            raise ValueError(
                f"matrices has a sample of shape {array.shape}, but a sample needs 2 axes: for a "
                "condensed vector from pdist, pass scipy.spatial.distance.squareform(vector)"
            )
    batch = Batch.read(x, 2, "matrices", allow_inf=True)
    rows, columns = batch.shapes.T
    batch.refuse_samples(rows != columns, 'it must be square, or points with metric="euclidean"')
    batch.refuse_samples(rows == 0, "an empty matrix needs a point")
    inexact = [*map(_are_inexact, parts(batch.restore(batch.values)))]
    for sample in np.flatnonzero(np.concatenate([*inexact, []], axis=None)).tolist():
        _mend(batch, sample, arrays[sample * len(arrays) // len(batch)].dtype)
    np.abs(batch.values, out=batch.values)  # -0.0 has other bits than 0.0
    return batch


def _are_inexact(matrices: Array) -> Any:
    """Whether each is asymmetric, or negative somewhere, or not 0 on the diagonal."""
    faults = (matrices != matrices.mT).any(axis=(-2, -1)) | matrices.diagonal(0, -2, -1).any(-1)
    return faults | (matrices.min(axis=(-2, -1), initial=0) < 0)


def _mend(batch: Batch, sample: int, dtype: np.dtype) -> None:
    matrix = batch[sample]
    n = len(matrix)
    refuse = partial(batch.refuse, sample)
    rounding = Rounding(matrix[:: n // 64 + 1], matrix.diagonal(), dtype, refuse)
    np.fill_diagonal(matrix, 0)
    for start in range(0, n, 64):  # a few rows at a time, which needs no second matrix
        rows, columns = matrix[start : start + 64, start:], matrix[start:, start : start + 64].T
        places = np.broadcast_arrays(*np.ogrid[start : start + len(rows), start:n])
        rows[...] = columns[...] = rounding.mean(rows, columns, *places)


class Rounding:
    """How far rounding may have moved the entries of one matrix, judged from some of them.

    It refuses a `diagonal` that is more than rounding. `dtype` is the type in which the matrix was
    given. `refuse` takes the problem, and raises.
    """

    def __init__(
        self, entries: Array, diagonal: Array, dtype: np.dtype, refuse: Callable[[str], None]
    ) -> None:
        # Equal entries count once, so that a large number that stands for "no edge" is not typical.
        distinct = np.setdiff1d(entries[(entries > 0) & (entries < np.inf)], diagonal)
        typical = np.quantile(distinct, 0.75, method="lower") if len(distinct) else 0.0
        half = dtype == np.float16
        self.share, self.refuse = _HALF if half else _ROUNDING, refuse
        self.slack = max(self.share * typical, _error_of_one(np.append(entries, diagonal), half))
        i = int(np.abs(diagonal).argmax())
        self.noise = abs(diagonal[i])
        # Cancellation errs either way and is clipped at 0, so it leaves some of the diagonal at 0.
        allowed = max(_CANCELLATION * typical if diagonal.min() == 0 else 0.0, self.slack)
        if self.noise > allowed or (diagonal == 1).all():
            refuse(
                f"holds {diagonal[i]} at [{i}, {i}]: set the diagonal to 0; "
                "if these are similarities, turn them into distances first"
            )

    def mean(self, forth: Array, back: Array, i: Index, j: Index) -> Array:
        """The lengths of the edges whose entries are `forth` at `[i, j]` and `back` at `[j, i]`."""
        low, high = np.minimum(forth, back), np.maximum(forth, back)
        if (negative := low < -self.slack).any():
            k = int(negative.argmax())
            place = [int(i.flat[k]), int(j.flat[k])][:: 1 if forth.flat[k] < 0 else -1]
            self.refuse(f"holds {low.flat[k]} at {place}: a distance cannot be negative")
        low, high = np.maximum(low, 0), np.maximum(high, 0)
        # The diagonal shows the error of a square. Elsewhere it may be a few times as large.
        with np.errstate(over="ignore"):
            most = np.hypot(low, 2 * self.noise) + np.maximum(self.share * low, self.slack)
        if (apart := high > most).any():
            k = int(apart.argmax())
            a, b = i.flat[k], j.flat[k]
            self.refuse(
                f"holds {forth.flat[k]} at [{a}, {b}] but {back.flat[k]} at [{b}, {a}]: "
                "make it symmetric, by m + m.T if one triangle is empty, else (m + m.T) / 2"
            )
        return np.where(low == high, low, low / 2 + high / 2)


def _error_of_one(entries: Array, half: bool) -> float:
    """The error of entries such as `1 - cosine`, which is that of 1 however small they are.

    Such entries are whole quarters of the step of their type at 1. That tells them from distances
    in a small unit, and it still shows after a cast to a wider type.
    """
    errors = {2.0**-10: _HALF} if half else {}
    errors |= {step: _STEPS * step for step in (2.0**-23, 2.0**-52)}
    small = entries[np.abs(entries) < 1]
    return next((error for step, error in errors.items() if not (small % (step / 4)).any()), 0.0)
