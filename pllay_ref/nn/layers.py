"""Dense layers, the rectifier and standardisation, as stages."""

import math
from typing import Any

import numpy as np

from .._core.batch import Batch, is_list_batch
from .._core.checks import cotangent, finite_array, frozen, integer
from .._core.ragged import is_ragged, one_at_a_time, ragged
from .._core.types import Array, Seed
from ..resources import require_memory
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot

_ROUNDING = 1e-12  # differences this far below the largest value are taken for rounding


def glorot(shape: tuple[int, ...], fans: int, rng: Seed) -> Array:
    """Uniform weights after Glorot and Bengio (2010); `fans` is fan-in plus fan-out."""
    require_memory(32 * math.prod(shape), f"weights of shape {shape}", "use a smaller layer")
    limit = math.sqrt(6 / fans)
    return np.random.default_rng(rng).uniform(-limit, limit, shape)


class Dense(Stage):
    """`(..., inputs)` to `(..., units)`: `x @ weight + bias`."""

    def __init__(self, inputs: int, units: int, rng: Seed = None) -> None:
        self.inputs = integer(inputs, "inputs")
        self.units = integer(units, "units")
        weight = glorot((self.inputs, self.units), self.inputs + self.units, rng)
        self.params = Parameters({"weight": weight, "bias": np.zeros(self.units)})

    @ragged
    def vjp(self, x: Any) -> tuple[Array, Pullback]:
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
    """`max(x, 0)`, entry by entry. The slope at 0 is 0."""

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


class Standardize(Stage):
    """`(x - mean) / spread` on the last axes. The statistics are settings: they are not learned."""

    def __init__(self, mean: Any, spread: Any) -> None:
        self.mean = frozen(finite_array(mean, "mean"))
        self.spread = frozen(finite_array(spread, "spread"))
        if not self.mean.ndim or self.spread.shape not in (self.mean.shape, ()):
            raise ValueError(
                f"mean has shape {self.mean.shape} and spread {self.spread.shape}: give a mean "
                "for each feature, and a spread for each or one for all"
            )
        if not (self.spread > 0).all():
            raise ValueError("spread must be positive: take it from the data with Standardize.fit")

    @classmethod
    def fit(cls, x: Any, pooled: bool = False) -> "Standardize":
        """The statistics of the training features `x`, `(samples, ...)`.

        With `pooled`, all features share one spread, and so keep their relative sizes. Otherwise
        each has its own, but a feature that is constant in nine samples of ten gets at least the
        pooled one: its own says little, and would blow up the first new value.
        """
        if is_ragged(x):
            raise ValueError("x has samples of different sizes: fit on np.concatenate(x), its rows")
        features = finite_array(x, "x")
        if features.ndim < 2 or not features.size:
            raise ValueError(f"x has shape {features.shape}: it must be (samples, features, ...)")
        peak = np.abs(features).max() or 1.0
        features /= peak  # squares neither overflow nor underflow
        mean, own = features.mean(axis=0), features.std(axis=0)
        shared = math.sqrt(np.square(own).mean())
        shared = shared if shared > _ROUNDING else 1.0
        if pooled:
            return cls(peak * mean, peak * shared)
        usual = np.abs(features - np.median(features, axis=0)) <= _ROUNDING
        quiet = usual.mean(axis=0) >= 0.9
        return cls(peak * mean, peak * np.where(quiet, np.maximum(own, shared), own))

    @ragged
    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch, spread = Batch.read(x, self.mean.ndim, "x"), self.spread
        shape = (*batch.shape, *self.mean.shape)
        y = (batch.stacked(self.mean.shape) - self.mean) / spread
        return y.reshape(shape), lambda dy: Gradients(
            batch.restore(cotangent(dy, shape) / spread), {}
        )
