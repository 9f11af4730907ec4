"""Stages as earlier releases meant them, so that their vectors are judged as they were written."""

from typing import Any

import numpy as np

from ..._core.types import Array
from ..._nested.padded import pad, padded_vjp, rows_of
from ...diagrams import Diagrams
from ...losses.wasserstein_loss import WassersteinLoss
from ...stage import Gradients, Pullback, Stage


class FiniteWassersteinLoss(Stage):
    """Until it had the setting `ground`, `WassersteinLoss` left out the essential bars."""

    takes = (Diagrams, Diagrams)

    def __init__(self, q: float, dims: Any) -> None:
        self.q, self.dims = q, dims

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        finite = tuple(np.where(np.isinf(bars[..., 1:]), 0.0, bars) for bars in pad(x))
        y, back = padded_vjp(WassersteinLoss(self.q, self.dims), finite)
        return y, lambda dy: Gradients(tuple(map(rows_of, x, back(dy).input)), {})


def earlier_class(description: dict[str, Any]) -> type | None:
    """The class for the `stage` of a `case.json`, if it is no longer the one of that name."""
    is_earlier = description["stage"] == "WassersteinLoss" and "ground" not in description
    return FiniteWassersteinLoss if is_earlier else None
