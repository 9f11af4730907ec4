"""Dense layers and the rectifier, as stages."""

import math
from typing import Any

import numpy as np

from .._core.batch import Batch, is_list_batch
from .._core.checks import as_real, cotangent, finite_array, integer
from .._core.jit import in_place
from .._core.limits import require_memory
from .._core.types import Array, Mask, Seed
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
        x = as_real(x, "x")
        require_memory(17 * x.size, f"x of shape {x.shape}", "pass less at a time")
        active = np.greater(x, 0, order="C").reshape(-1)
        shape, y = x.shape, np.empty(x.shape)
        if not _keep(_flat(x), active, y.reshape(-1)):
            finite_array(x, "x")  # names the fault

        def pullback(dy: Any) -> Gradients:
            dy, dx = as_real(dy, "the cotangent"), np.empty(shape)
            if dy.shape != shape or not _keep(_flat(dy), active, dx.reshape(-1)):
                cotangent(dy, shape)
            return Gradients(dx, {})

        return y, pullback


def _flat(array: np.ndarray) -> Array:
    return np.require(array, np.float64, ["C", "A", "W"]).reshape(-1)


@in_place
def _keep(values: Array, active: Mask, out: Array) -> bool:
    """Copy the `active` values, with 0 for the rest, and say whether all are finite.

    A CNN's maps outgrow the cache, so each further pass over them would cost as much as this one.
    """
    finite = True
    for i in range(len(values)):
        value = values[i]
        out[i] = value if active[i] else 0.0
        finite &= abs(value) < np.inf
    return finite
