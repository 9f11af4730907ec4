"""The training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._core.checks import as_real, choice, integer, number
from .._core.types import Index, Seed
from ..stage import Stage
from .blas import one_blas_thread
from .losses import Loss, class_weights, cross_entropy, sample_weights
from .optimizers import Adam, Optimizer
from .run import Run, Samples
from .samples import count, predict, read, take
from .splitting import split


@dataclass
class History:
    """What `fit` returns.

    Attributes
    ----------
    loss, validation_loss : list of float
        The mean losses of each epoch. Without validation, the second is empty.
    best_epoch : int
        The epoch, counted from 0, whose parameters the model keeps.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> history = nn.fit(nn.Dense(1, 2), [[0], [1]], [0, 1], validation=None, epochs=3)
    >>> len(history.loss), history.best_epoch
    (3, 2)
    """

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int = 0


@one_blas_thread()
def fit(
    model: Stage,
    x: Any,
    labels: Any,
    *,
    validation: float | tuple[Any, Any] | None = 0.1,
    loss: Loss = cross_entropy,
    class_weight: Any = None,
    optimizer: Optimizer | None = None,
    epochs: int = 100,
    batch_size: int = 16,
    patience: int = 10,
    min_gain: float = 0.0,
    keep: str = "best",
    anneal: bool = False,
    augment: Callable[[Any, np.random.Generator], Any] | None = None,
    rng: Seed = 0,
    on_epoch: Callable[[History], object] | None = None,
    sample_weight: Any = None,
) -> History:
    """Train `model` in place, by gradient descent on shuffled batches.

    In each branch, all that comes before the first parameter is computed only once. A loss that
    is not finite, or a run that diverges, raises `ValueError`.

    Parameters
    ----------
    model : Stage
        From raw input to scores.
    x : array, list of arrays, Diagrams, or a tuple of these
        The first axis runs over the samples.
    labels : array of shape (samples, ...)
        What `loss` compares the scores with. Classes count from 0.
    validation : float, (x, labels) or None
        The share of each class to hold out, or a data set. With `None`, every epoch runs and the
        last is kept.
    loss : callable
        From `(scores, labels)` to the mean loss and its gradient for the scores.
    class_weight : "balanced", dict or sequence, optional
        What each class's samples count in the loss, in validation too. "balanced" gives each class
        the same total, and a class that a dict leaves out counts 1.
    optimizer : Optimizer, optional
        `Adam()` by default.
    epochs, batch_size : int
        The most passes over the samples, and the number of samples in a step.
    patience, min_gain : int, float
        Stop after `patience` epochs in which the validation loss has not fallen by more than
        `min_gain`.
    keep : "best" or "last"
        End with the parameters of the lowest validation loss, or of the last whole epoch. That
        holds also if an error or Ctrl-C ends the run.
    anneal : bool
        Lower the rate to 0 over `epochs`, along half a cosine.
    augment : callable, optional
        `augment(batch, generator)` gives what the model sees in place of each training batch of
        `x`. The whole model then runs at every step. Validation samples are not augmented.
    rng : int or numpy.random.Generator
        Seeds the held-out share, the shuffling and `augment`.
    on_epoch : callable, optional
        Called with the `History` after each epoch.
    sample_weight : array of shape (samples,), optional
        What each sample of `x` counts in the loss, times its class's weight.

    Returns
    -------
    History

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> x = np.linspace(-1, 1, 40)[:, None]
    >>> model = nn.Dense(1, 2, rng=0)
    >>> history = nn.fit(model, x, x[:, 0] > 0, optimizer=nn.Adam(0.1))
    >>> model([[-0.5], [0.5]]).argmax(axis=1).tolist()
    [0, 1]
    """
    if not isinstance(model, Stage):
        raise TypeError(f"model must be a Stage, not {type(model).__name__}: use Sequential")
    if not model.params:
        raise ValueError("model has no parameters to learn: add a layer such as Dense")
    if not isinstance(optimizer, Optimizer | None):
        raise TypeError(f"optimizer must be an Optimizer such as Adam(), not {optimizer!r}")
    epochs, batch_size = integer(epochs, "epochs"), integer(batch_size, "batch_size")
    patience, min_gain = integer(patience, "patience"), number(min_gain, "min_gain", "[0, inf)")
    keep, random = choice(keep, "keep", ("best", "last")), np.random.default_rng(rng)
    x, labels = _labelled(model, x, labels, "x")
    by_class = _ones if class_weight is None else class_weights(class_weight, labels)
    weights = by_class(labels) * sample_weights(sample_weight, len(labels))
    fixed, learnable = split(model)

    rows, held, out = np.arange(len(labels)), None, None
    if isinstance(validation, tuple | list) and len(validation) == 2:
        held_x, held_labels = _labelled(model, validation[0], validation[1], "validation")
        held = Samples(predict(fixed, held_x), held_labels, by_class(held_labels))
    elif validation is not None:
        rows, out = hold_out(labels, number(validation, "validation", "(0, 1)"), random)
    cached = predict(fixed, x) if augment is None else None
    if out is not None:
        held_x = predict(fixed, take(x, out)) if augment else take(cached, out)
        held = Samples(held_x, labels[out], weights[out])

    def features(batch: Index) -> Any:
        return fixed(augment(take(x, batch), random)) if augment else take(cached, batch)

    # A stage that is tied to the positions in one batch must fail here, not meet shuffled samples.
    predict(learnable, features(rows[:1]))

    run = Run(learnable, loss, optimizer or Adam())
    history, kept, lowest, mark, waited = History(), run.parameters(), math.inf, math.inf, 0
    try:
        for epoch in range(epochs):
            total, order = 0.0, random.permutation(rows)
            for start in range(0, len(rows), batch_size):
                batch, done = order[start : start + batch_size], epoch + start / len(rows)
                factor = (1 + math.cos(math.pi * done / epochs)) / 2 if anneal else 1
                samples = Samples(features(batch), labels[batch], weights[batch])
                total += len(batch) * run.step(samples, factor)
            history.loss.append(total / len(rows))
            current = math.inf
            if held is not None:
                current = run.evaluate(held, batch_size)
                history.validation_loss.append(current)
                mark, waited = (current, 0) if current < mark - min_gain else (mark, waited + 1)
            if current < lowest or held is None or keep == "last":
                history.best_epoch, kept, lowest = epoch, run.parameters(), current
            if on_epoch is not None:
                on_epoch(history)
            if waited == patience:
                break
    finally:
        run.restore(kept)
    run.refuse_if_worse(history.loss[history.best_epoch])
    return history


def _ones(labels: np.ndarray) -> np.ndarray:
    return np.ones(len(labels))


def _labelled(model: Stage, x: Any, labels: Any, name: str) -> tuple[Any, np.ndarray]:
    x, labels = read(x, name, model), as_real(labels, f"the labels of {name}")
    samples = count(x, name)
    if not samples or labels.shape[:1] != (samples,):
        raise ValueError(
            f"{name} has {samples} samples, and its labels shape {labels.shape}: "
            "give one or more samples, each with a label"
        )
    return x, labels


def hold_out(labels: Any, share: float, rng: Seed) -> tuple[Index, Index]:
    """The rows that stay, and a random `share` that is held out, alike in each class.

    Parameters
    ----------
    labels : array of shape (samples, ...)
        Numbers. Those of a regression are held out evenly over their range.
    share : float
        Between 0 and 1. At least one sample is held out.
    rng : int or numpy.random.Generator
        Seeds the choice.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> kept, held = nn.hold_out([0, 0, 1, 1], 0.5, rng=0)
    >>> (held // 2).tolist()
    [0, 1]
    """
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
