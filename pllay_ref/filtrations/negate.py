"""Superlevel sets, as the sublevel sets of the negative."""

from typing import Any

import numpy as np

from .._core.batch import Batch, is_list_batch
from .._core.checks import as_real, cotangent
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Pullback, Stage


class Negate(Stage):
    """`x` to `-x`, of any shape, so that the persistence stage after it sweeps from high to low.

    Use it where the object is bright. A mask, `+inf`, stays a mask and gets no gradient.

    Examples
    --------
    >>> from pllay_ref import Negate
    >>> Negate()([1, -2, float("inf")]).tolist()
    [-1.0, 2.0, inf]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_list_batch(x) or is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch = Batch.read(x, as_real(x, "x").ndim, "x", allow_inf=True)
        values = batch[0]
        masked = np.isinf(values)
        return np.where(masked, np.inf, 0.0 - values), lambda dy: Gradients(
            np.where(masked, 0.0, 0.0 - cotangent(dy, masked.shape)), {}
        )
