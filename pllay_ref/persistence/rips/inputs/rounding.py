"""Distance matrices as they come: symmetric, and 0 on the diagonal, but for rounding."""

import math
from collections.abc import Callable

import numpy as np

from ...._core.jit import in_place
from ...._core.types import Array

# Both are shares of a typical distance, and were chosen by experiment. The first lets the fifth
# digit of a printed number differ. The second is for x.x + y.y - 2 x.y in float32, whose error is
# in the square, so that its root is large where the distance is 0.
_ROUNDING = 2e-4
_CANCELLATION = 2e-2
_STEPS = 16  # of its type, by which a long sum of products, such as a cosine, may be off
_HALF = 2.0**-9  # two steps of float16, whose sums are taken in float32 and then rounded


class Rounding:
    """How far rounding may have moved the entries of one matrix, judged from some of them.

    It refuses a `diagonal` that is more than rounding. `dtype` is the type in which the matrix was
    given. `refuse` takes the problem, and raises.
    """

    def __init__(
        self, entries: Array, diagonal: Array, dtype: np.dtype, refuse: Callable[[str], None]
    ) -> None:
        # Equal entries count once, so that a large number that stands for "no edge" is not typical.
        positive = np.sort(entries[(entries > 0) & (entries < np.inf)])
        distinct = positive[np.diff(positive, prepend=0) > 0]
        off_diagonal = distinct > diagonal.max()
        off_diagonal[~off_diagonal] = ~np.isin(distinct[~off_diagonal], diagonal)
        distinct = distinct[off_diagonal]
        typical = distinct[3 * (len(distinct) - 1) // 4] if len(distinct) else 0.0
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

    def average(self, forth: Array, back: Array, place: Callable[[int, int], list[int]]) -> None:
        """Put the mean of two tables of mirrored entries in both, or refuse the first fault.

        `place(row, column)` is the `[i, j]` in the matrix of that entry of `forth`.
        """
        row, column = _average(forth, back, self.share, self.slack, self.noise)
        if row < 0:
            return
        there, one, other = place(row, column), forth[row, column], back[row, column]
        for value, at in (one, there), (other, there[::-1]):
            if value < -self.slack:
                self.refuse(f"holds {value} at {at}: a distance cannot be negative")
        self.refuse(
            f"holds {one} at {there} but {other} at {there[::-1]}: make it symmetric, by m + m.T "
            "if one triangle is empty, np.minimum(m, m.T) if inf stands for an edge's other "
            "direction, else (m + m.T) / 2"
        )


@in_place
def _average(
    forth: Array, back: Array, share: float, slack: float, noise: float
) -> tuple[int, int]:
    """It stops at the first pair that is negative or too far apart, and says where that is."""
    for row in range(forth.shape[0]):
        for column in range(forth.shape[1]):
            one, other = forth[row, column], back[row, column]
            low, high = max(min(one, other), 0.0), max(one, other, 0.0)
            if min(one, other) < -slack:
                return row, column
            # The diagonal shows the error of a square. Elsewhere it may be a few times as large.
            excess = high - max(share * low, slack)
            if excess > low and excess > math.hypot(low, 2 * noise):
                return row, column
            mean = low if low == high else low / 2 + high / 2
            forth[row, column] = back[row, column] = mean + 0.0  # -0.0 has other bits than 0.0
    return -1, -1


def _error_of_one(entries: Array, half: bool) -> float:
    """The error of entries such as `1 - cosine`, which is that of 1 however small they are.

    Such entries are whole quarters of the step of their type at 1. That tells them from distances
    in a small unit, and it still shows after a cast to a wider type.
    """
    errors = {2.0**-10: _HALF} if half else {}
    errors |= {step: _STEPS * step for step in (2.0**-23, 2.0**-52)}
    small = entries[np.abs(entries) < 1]
    for step, error in errors.items():
        quarters = small * (4 / step)
        if (quarters == np.rint(quarters)).all():
            return error
    return 0.0
