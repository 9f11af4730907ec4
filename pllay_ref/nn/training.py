"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.checks import as_real, integer, number
from .._core.types import Index, Seed
from ..stage import Stage, snapshot
from .losses import Loss, cross_entropy
from .optimizers import Adam, Optimizer
from .samples import count, predict, read, take
from .splitting import split


@dataclass
class History:
    """The mean losses of each epoch, and the epoch, from 0, whose parameters the model keeps."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int = 0


def fit(
    model: Stage,
    x: Any,
    labels: Any,
    *,
    validation: float | tuple[Any, Any] | None = 0.1,
    loss: Loss = cross_entropy,
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int = 16,
    patience: int = 10,
    min_gain: float = 0.0,
    anneal: bool = False,
    rng: Seed = 0,
    on_epoch: Callable[[History], object] | None = None,
) -> History:
    """Train `model`, from raw input to scores, in place. Its fixed prefixes are computed once.

    `validation` is the share of each class to hold out, or the pair `(x, labels)`. Training stops
    after `patience` epochs in which its loss has not fallen by more than `min_gain`, and the model
    keeps the parameters of its lowest loss, even if an error or Ctrl-C ends the run. With `None`,
    all epochs run and the last is kept. `anneal` lowers the rate to 0 along half a cosine.
    The optimizer is `Adam()` by default.
    """
    if not isinstance(model, Stage):
        raise TypeError(f"model must be a Stage, not {type(model).__name__}: use Sequential")
    if not model.params:
        raise ValueError("model has no parameters to learn: add a layer such as Dense")
    if not isinstance(optimizer, Optimizer | None):
        raise TypeError(f"optimizer must be an Optimizer such as Adam(), not {optimizer!r}")
    epochs, batch_size = integer(epochs, "epochs"), integer(batch_size, "batch_size")
    patience, min_gain = integer(patience, "patience"), number(min_gain, "min_gain", "[0, inf)")
    random = np.random.default_rng(rng)
    x, labels = _labelled(x, labels, "x")
    fixed, learnable = split(model)

    rows, held, out = np.arange(len(labels)), None, None
    if isinstance(validation, tuple | list) and len(validation) == 2:
        held_x, held_labels = _labelled(validation[0], validation[1], "validation")
        held = predict(fixed, held_x), held_labels
    elif validation is not None:
        rows, out = hold_out(labels, number(validation, "validation", "(0, 1)"), random)
    features = predict(fixed, x)
    if out is not None:
        held = take(features, out), labels[out]

    # A stage that is tied to the positions in one batch must fail here, not meet shuffled samples.
    predict(learnable, take(features, rows[:1]))

    step = (optimizer or Adam()).start(learnable.params)
    history, best, lowest, mark, waited = History(), snapshot(learnable), math.inf, math.inf, 0
    try:
        for epoch in range(epochs):
            total, order = 0.0, random.permutation(rows)
            for start in range(0, len(rows), batch_size):
                batch = order[start : start + batch_size]
                scores, pullback = learnable.vjp(take(features, batch))
                value, d_scores = loss(scores, labels[batch])
                done = (epoch + start / len(rows)) / epochs
                step(pullback(d_scores).params, (1 + math.cos(math.pi * done)) / 2 if anneal else 1)
                total += value * len(batch)
            history.loss.append(total / len(rows))
            if held is None:
                history.best_epoch, best = epoch, snapshot(learnable)
            else:
                current = loss(predict(learnable, held[0], batch_size), held[1])[0]
                history.validation_loss.append(current)
                if current < lowest:
                    history.best_epoch, best, lowest = epoch, snapshot(learnable), current
                mark, waited = (current, 0) if current < mark - min_gain else (mark, waited + 1)
            if on_epoch is not None:
                on_epoch(history)
            if waited == patience:
                break
    finally:
        for name, array in learnable.params.items():
            array[...] = best[name]
    return history


def _labelled(x: Any, labels: Any, name: str) -> tuple[Any, np.ndarray]:
    x, labels = read(x, name), as_real(labels, f"the labels of {name}")
    samples = count(x, name)
    if not samples or labels.shape[:1] != (samples,):
        raise ValueError(
            f"{name} has {samples} samples, and its labels shape {labels.shape}: "
            "give one or more samples, each with a label"
        )
    return x, labels


def hold_out(labels: Any, share: float, rng: Seed) -> tuple[Index, Index]:
    """The rows that stay, and a random `share` that is held out, alike in each class."""
    labels = as_real(labels, "labels")
    total = len(labels)
    size = max(1, round(number(share, "share", "(0, 1)") * total))
    if size >= total:
        raise ValueError(f"holding out {share} of {total} samples leaves none: give more samples")
    order = np.random.default_rng(rng).permutation(total)
    if labels.ndim == 1:
        order = order[np.argsort(labels[order], kind="stable")]
    out = ((np.arange(size) + 0.5) * total / size).astype(np.int64)
    return np.sort(np.delete(order, out)), np.sort(order[out])
