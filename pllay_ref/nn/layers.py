"""Dense layers and the rectifier, as stages."""

import math
from typing import Any

import numpy as np

from .._core.batch import Batch, is_list_batch
from .._core.checks import cotangent, finite_array, integer
from .._core.limits import require_memory
from .._core.types import Array, Seed
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot


def glorot(shape: tuple[int, ...], fans: int, rng: Seed) -> Array:
    """Uniform weights after Glorot and Bengio (2010); `fans` is fan-in plus fan-out."""
    require_memory(32 * math.prod(shape), f"weights of shape {shape}", "use a smaller layer")
    limit = math.sqrt(6 / fans)
    return np.random.default_rng(rng).uniform(-limit, limit, shape)


class Dense(Stage):
    """`(..., inputs)` to `(..., units)`: `x @ weight + bias`.

    `weight` is `(inputs, units)`, and starts uniform at Glorot's scale. `bias` starts at 0.

    Parameters
    ----------
    inputs, units : int
        The widths of the input and of the output.
    rng : int or numpy.random.Generator, optional
        Seeds the first parameters.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.Dense(2, 3, rng=0)([[1, 2], [3, 4]]).shape
    (2, 3)
    """

    def __init__(self, inputs: int, units: int, rng: Seed = None) -> None:
        self.inputs = integer(inputs, "inputs")
        self.units = integer(units, "units")
        weight = glorot((self.inputs, self.units), self.inputs + self.units, rng)
        self.params = Parameters({"weight": weight, "bias": np.zeros(self.units)})

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch = Batch.read(x, 1, "x")
        rows, params = batch.stacked((self.inputs,)), snapshot(self)
        shape = (*batch.shape, self.units)
        require_memory(8 * math.prod(shape), f"an output of shape {shape}", "pass fewer samples")

        def pullback(dy: Any) -> Gradients:
            d_rows = cotangent(dy, shape).reshape(-1, shape[-1])
            grads = {"weight": rows.T @ d_rows, "bias": d_rows.sum(axis=0)}
            return Gradients(batch.restore(d_rows @ params["weight"].T), grads)

        return (rows @ params["weight"] + params["bias"]).reshape(shape), pullback


class ReLU(Stage):
    """`max(x, 0)`, entry by entry. The slope at 0 is 0.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.ReLU()([-1, 2]).tolist()
    [0.0, 2.0]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_list_batch(x):
            return one_at_a_time(self.vjp, x)
        y = finite_array(x, "x")
        active = y > 0

        def pullback(dy: Any) -> Gradients:
            dx = cotangent(dy, active.shape)
            dx *= active
            return Gradients(dx, {})

        return np.maximum(y, 0, out=y), pullback
