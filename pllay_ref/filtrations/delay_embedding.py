"""A time series as a point cloud, in which a period shows as a loop."""

import math
from types import MappingProxyType
from typing import Any

import numpy as np

from .._core.batch import Batch, is_sequence_batch
from .._core.checks import cotangent, integer
from .._core.limits import require_memory
from .._nested.ragged import one_at_a_time
from ..stage import Gradients, Pullback, Stage

_LOOP = 4  # fewer points enclose no loop under `Rips`
_TALL = 2  # a table with more rows than this for each column may have time on its first axis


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
    channels : bool, optional
        With `True`, a series is `(..., n, c)`: each $x_i$ is a vector, and a point is `dimension`
        of them end to end, as in GUDHI with `dim=dimension * c`. With `False`, time is the last
        axis, and each row of a table is a series of its own. The default is as `False`, but a
        tall table whose rows give clouds of under four points is an error.

    Examples
    --------
    >>> from pllay_ref import DelayEmbedding
    >>> DelayEmbedding(dimension=2, delay=2)([0, 1, 2, 3, 4]).tolist()
    [[0.0, 2.0], [1.0, 3.0], [2.0, 4.0]]
    >>> DelayEmbedding(2, 1, channels=True)([[0, 10], [1, 11], [2, 12]]).tolist()
    [[0.0, 10.0, 1.0, 11.0], [1.0, 11.0, 2.0, 12.0]]
    """

    # A stage that was stored without this setting took any table's rows for series.
    _when_absent = MappingProxyType({"channels": False})

    def __init__(self, dimension: int, delay: int, channels: bool | None = None) -> None:
        self.dimension = integer(dimension, "dimension")
        self.delay = integer(delay, "delay")
        if channels not in (None, False, True):
            raise ValueError(f"channels must be True or False, not {channels!r}")
        self.channels = bool(channels)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        axes = 2 if self.channels else 1
        if is_sequence_batch(x, axes):
            return one_at_a_time(self.vjp, x)
        batch = Batch.read(x, axes, "series")
        given = batch.restore(batch.values)
        series = given if self.channels else given[..., None]
        length, width = series.shape[-2:]
        span = (self.dimension - 1) * self.delay + 1
        if (count := length - span + 1) < 1:
            layout = "on the last axis, or pass channels=True for a series (n, c) of vectors"
            raise ValueError(
                f"series has {length} values, but a window spans {span}: lower dimension or delay, "
                f"and put time {'before the channels' if self.channels else layout}"
            )
        tall = bool(batch.shape) and batch.shape[-1] > _TALL * length
        if "channels" in self._derived and tall and count < _LOOP:
            raise ValueError(
                f"series has shape {given.shape}, and each row would be a series of only {length} "
                "values: pass channels=True for a series (n, c) of vectors, or channels=False if "
                "the rows are series"
            )
        shape = (*batch.shape, count, self.dimension * width)
        require_memory(16 * math.prod(shape), f"points of shape {shape}", "pass fewer samples")
        steps = [slice(start, start + count) for start in range(0, span, self.delay)]

        def pullback(dy: Any) -> Gradients:
            parts = np.split(cotangent(dy, shape), len(steps), axis=-1)
            dx = np.zeros(series.shape)
            for step, part in zip(steps, parts, strict=True):
                dx[..., step, :] += part
            return Gradients(dx.reshape(given.shape), {})

        return np.concatenate([series[..., step, :] for step in steps], axis=-1), pullback
