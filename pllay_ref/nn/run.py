"""The steps of one training run, which name the cause when its numbers go wrong."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .._core.types import Array
from ..stage import Stage, snapshot
from .losses import Loss, weighted
from .optimizers import Optimizer
from .samples import predict

# Both are empirical, and far above what a run that learns can reach.
_WORSE = 100  # a loss this many times the untrained one has diverged
_GROWN = 1e6  # and so have parameters that grew by this factor before something overflowed


class Samples(NamedTuple):
    """A batch, with each sample's label and what it counts in the loss."""

    x: Any
    labels: Any
    weights: Array


class Run:
    """Gradient steps on `model`, and its loss on other samples."""

    def __init__(self, model: Stage, loss: Loss, optimizer: Optimizer) -> None:
        self._model, self._loss, self._rate = model, loss, optimizer.rate
        self._descend = optimizer.start(model.params)
        self._untrained, self._first_size = snapshot(model), max(1.0, self._size())
        self._first: tuple[Samples, float]  # each with its loss before its step
        self._worst: tuple[Samples, float]
        self._steps = 0

    def step(self, batch: Samples, factor: float) -> float:
        """The loss of one batch, before a step at `factor` times the rate."""
        with self._watched():
            scores, pullback = self._model.vjp(batch.x)
            value, d_scores = self._checked_loss(scores, batch)
            self._descend(pullback(d_scores).params, factor)
        if not self._steps:
            self._first = self._worst = batch, value
        elif value > self._worst[1]:
            self._worst = batch, value
        self._steps += 1
        return value

    def parameters(self) -> dict[str, Array]:
        """Copies of the parameters as they are now."""
        with self._watched():
            return snapshot(self._model)

    def evaluate(self, samples: Samples, chunk: int) -> float:
        """The loss of samples that are not trained on."""
        with self._watched():
            return self._checked_loss(predict(self._model, samples.x, chunk), samples)[0]

    def refuse_if_worse(self, mean_loss: float) -> None:
        """Refuse a run that diverged without an overflow. `mean_loss` is that of the kept epoch.

        One wild sample can raise a mean too. So the first batch must have become far worse, and the
        worst batch must not have been as bad before any training.
        """
        (first, first_loss), (worst, worst_loss) = self._first, self._worst
        limit = _WORSE * max(1.0, abs(first_loss))
        if mean_loss <= limit or self.evaluate(first, len(first.labels)) <= limit:
            return
        trained = snapshot(self._model)
        try:
            self.restore(self._untrained)
            before = self.evaluate(worst, len(worst.labels))
        finally:
            self.restore(trained)
        if worst_loss > _WORSE * abs(before):
            raise self._diverged(f"the loss rose from {first_loss:.3g} to {mean_loss:.3g}")

    def restore(self, parameters: dict[str, Array]) -> None:
        """Give the model these parameters."""
        for name, array in self._model.params.items():
            array[...] = parameters[name]

    def _checked_loss(self, scores: Any, batch: Samples) -> tuple[float, Array]:
        value, gradient = weighted(self._loss, scores, batch.labels, batch.weights)
        if not math.isfinite(value) or not np.isfinite(gradient).all():
            what = "a gradient that is not finite" if math.isfinite(value) else value
            raise ValueError(
                f"the loss gave {what} after {self._steps} steps: it must be finite for any "
                "scores and labels, so look in it for a logarithm of 0 or a division by 0"
            )
        return value, gradient

    def _size(self) -> float:
        return float(np.max([np.abs(a).max(initial=0) for a in self._model.params.values()]))

    @contextmanager
    def _watched(self) -> Iterator[None]:
        """An overflow shows as some stage's complaint about its input, which is only a symptom."""
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                yield
        except ValueError as error:
            if self._size() < _GROWN * self._first_size:
                raise
            raise self._diverged(f"a parameter reached {self._size():.3g}") from error

    def _diverged(self, sign: str) -> ValueError:
        return ValueError(
            f"training diverged within {self._steps} steps, as {sign}: lower the optimizer's rate "
            f"from {self._rate:g}, or bring the features to order 1 with Standardize.fit"
        )
