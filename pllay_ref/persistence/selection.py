"""Where bars only select among the input's values, the pullback is a scatter."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.jit import in_place
from .._core.types import Array, Index
from ..diagrams import Diagrams, bars_cotangent
from ..stage import Gradients, Pullback
from .bars import NO_CELL


@in_place
def last_entry(values: Array) -> tuple[float, int]:
    """The largest finite value and its index; of equal ones, the last."""
    last, index = -np.inf, NO_CELL
    for i in range(len(values)):
        if last <= values[i] < np.inf:
            last, index = values[i], i
    return last, index


def scatter(diagrams: Diagrams, sources: Index, batch: Batch) -> Pullback:
    """The pullback of `bars = batch.values[sources]`. A death at `inf` may have any source."""

    def pullback(dy: Any) -> Gradients:
        weights = bars_cotangent(dy, diagrams).ravel()
        total = np.bincount(sources.ravel(), weights, minlength=len(batch.values))
        return Gradients(batch.restore(total.astype(np.float64, copy=False)), {})

    return pullback
