"""The Gaussian kernel between features and fixed centres."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent, finite_array, frozen
from .._core.limits import require_memory
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Pullback, Stage


class Gaussians(Stage):
    """`(..., features)` to `(..., count)`: `exp(-|x - centre|²)` for each of `centres`.

    With training samples as the centres, a `Dense` layer after it is a kernel machine. It suits
    features whose distances are of order 1.

    Parameters
    ----------
    centres : array of shape (count, features)
        They are settings, which training does not change.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.Gaussians([[0, 0], [0, 1]])([0, 1]).round(3).tolist()
    [0.368, 1.0]
    """

    def __init__(self, centres: Any) -> None:
        self.centres = frozen(finite_array(centres, "centres"))
        if self.centres.ndim != 2 or not self.centres.size:
            raise ValueError(f"centres has shape {self.centres.shape}: give (count, features)")
        # Distances come from inner products, which lose the fewest digits about the mean.
        self._middle = self.centres.mean(axis=0)
        self._squares = np.square(self.centres - self._middle).sum(axis=1)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch, centres, middle = Batch.read(x, 1, "x"), self.centres, self._middle
        rows, shape = batch.stacked(middle.shape) - middle, (*batch.shape, len(centres))
        require_memory(32 * len(rows) * len(centres), f"an output of shape {shape}", "pass less")
        own = np.vecdot(rows, rows + 2 * middle)
        y = np.exp(np.minimum(2 * rows @ centres.T - own[:, None] - self._squares, 0))

        def pullback(dy: Any) -> Gradients:
            pull = 2 * y * cotangent(dy, shape).reshape(y.shape)
            return Gradients(
                batch.restore(pull @ centres - pull.sum(axis=1)[:, None] * (rows + middle)), {}
            )

        return y.reshape(shape).copy(), pullback
