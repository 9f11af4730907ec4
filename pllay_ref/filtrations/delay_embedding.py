"""A time series as a point cloud, in which a period shows as a loop."""

import math
from typing import Any

import numpy as np

from .._core.batch import Batch, is_sequence_batch
from .._core.checks import cotangent, integer
from .._core.limits import require_memory
from .._nested.ragged import one_at_a_time
from ..stage import Gradients, Pullback, Stage


class DelayEmbedding(Stage):
    r"""A time series to the cloud of its sliding windows (Takens 1981).

    Series `(..., n)` become points `(..., n - (dimension - 1) * delay, dimension)`. Point $i$ is
    $(x_i, x_{i + \tau}, \dots, x_{i + (d - 1) \tau})$. A list of series gives a list of clouds.

    Parameters
    ----------
    dimension : int
        The number $d$ of values in a window.
    delay : int
        The number $\tau$ of steps between them. A loop is roundest where `dimension * delay` is
        about half a period or a whole one.

    Examples
    --------
    >>> from pllay_ref import DelayEmbedding
    >>> DelayEmbedding(dimension=2, delay=2)([0, 1, 2, 3, 4]).tolist()
    [[0.0, 2.0], [1.0, 3.0], [2.0, 4.0]]
    """

    def __init__(self, dimension: int, delay: int) -> None:
        self.dimension = integer(dimension, "dimension")
        self.delay = integer(delay, "delay")

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_sequence_batch(x):
            return one_at_a_time(self.vjp, x)
        batch = Batch.read(x, 1, "series")
        series = batch.restore(batch.values)
        span = (self.dimension - 1) * self.delay + 1
        if (count := series.shape[-1] - span + 1) < 1:
            raise ValueError(
                f"series has {series.shape[-1]} values, but a window spans {span}: "
                "lower dimension or delay, and put time on the last axis"
            )
        shape = (*batch.shape, count, self.dimension)
        require_memory(16 * math.prod(shape), f"points of shape {shape}", "pass fewer samples")
        windows = np.lib.stride_tricks.sliding_window_view(series, span, axis=-1)

        def pullback(dy: Any) -> Gradients:
            dy, dx = cotangent(dy, shape), np.zeros(series.shape)
            for axis in range(self.dimension):
                dx[..., axis * self.delay :][..., :count] += dy[..., axis]
            return Gradients(dx, {})

        return windows[..., :: self.delay].copy(), pullback
