"""Persistence only selects: a diagram is a gather from the input, and its pullback a scatter."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.types import Array, Index
from ..diagrams import Diagrams, bars_cotangent
from ..stage import Gradients, Pullback

ESSENTIAL = ("keep", "drop", "max")


def scatter(
    diagrams: Diagrams, sources: Index, size: int, restore: Callable[[Array], Any]
) -> Pullback:
    """The pullback of `diagrams.bars = values[sources]`, for `size` values.

    The source of an essential bar's death is -1. `restore` shapes the gradient like the input.
    """

    def pullback(dy: Any) -> Gradients:
        weights = bars_cotangent(dy, diagrams).ravel()
        total = np.bincount(sources.ravel() + 1, weights, minlength=size + 1)[1:]
        return Gradients(restore(total.astype(np.float64, copy=False)), {})

    return pullback
