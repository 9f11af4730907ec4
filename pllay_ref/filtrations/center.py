"""Point clouds, each moved to the origin."""

from typing import Any

import numpy as np

from .._core.batch import is_sequence_batch, read_clouds
from .._core.checks import cotangent
from .._core.types import Array
from .._nested.ragged import one_at_a_time
from ..stage import Gradients, Pullback, Stage


class Center(Stage):
    """Points `(..., n, d)` to the same, less each cloud's mean. A list gives a list.

    One `Grid` serves all clouds of a batch, so put this before a DTM if they lie in different
    places. `Rips` and `Alpha` do not need it.

    Examples
    --------
    >>> from pllay_ref import Center
    >>> Center()([[10, 0], [12, 4]]).tolist()
    [[-1.0, -2.0], [1.0, 2.0]]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_sequence_batch(x, 2):
            return one_at_a_time(self.vjp, x)
        clouds = read_clouds(x)
        points = clouds.restore(clouds.values)
        with np.errstate(over="ignore"):
            y = _less_the_mean(points)
        clouds.refuse_entries(np.isinf(y).ravel(), "its distance from the mean overflows")
        shape = y.shape
        # Taking away the mean is an orthogonal projection, so it is its own transpose.
        return y, lambda dy: Gradients(_less_the_mean(cotangent(dy, shape)), {})


def _less_the_mean(points: Array) -> Array:
    return points - (points / points.shape[-2]).sum(axis=-2, keepdims=True)  # no sum overflows
