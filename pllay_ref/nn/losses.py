"""Losses. Each gives the mean over samples, and its gradient for the scores.

A classifier's scores are `(samples, classes)` and its labels `(samples,)`, counted from 0. A single
column of scores stands for two classes, and is positive for class 1.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import as_real, choice, finite_array, number
from .._core.types import Array, Index

Loss: TypeAlias = Callable[[Any, Any], tuple[float, Array]]


def cross_entropy(scores: Any, labels: Any) -> tuple[float, Array]:
    """Minus the logarithm of the label's softmax probability; logistic for a single column.

    Parameters
    ----------
    scores : array of shape (samples, classes)
        A single column stands for two classes, and is positive for class 1.
    labels : array of shape (samples,)
        The classes, counted from 0.

    Returns
    -------
    value : float
        The mean over the samples.
    gradient : array
        Its gradient for `scores`.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> value, gradient = nn.cross_entropy([[0, 0]], [1])
    >>> round(value, 3), gradient.tolist()
    (0.693, [[0.5, -0.5]])
    """
    scores, labels = _read(scores, labels)
    logits, rows = _all_classes(scores), np.arange(len(labels))
    logits = logits - logits.max(axis=1, keepdims=True)
    log_p = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    gradient = np.exp(log_p)
    gradient[rows, labels] -= 1
    return float(-log_p[rows, labels].mean()), gradient[:, -scores.shape[1] :] / len(labels)


def hinge(scores: Any, labels: Any) -> tuple[float, Array]:
    """`max(0, 1 - sign * score)`, summed over the columns; `sign` is 1 for the label, else -1.

    Parameters
    ----------
    scores : array of shape (samples, classes)
        A single column stands for two classes, and is positive for class 1.
    labels : array of shape (samples,)
        The classes, counted from 0.

    Returns
    -------
    value : float
        The mean over the samples.
    gradient : array
        Its gradient for `scores`.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.hinge([[0.5, 2]], [1])[0]
    1.5
    """
    shortfall, signs = _shortfall(scores, labels)
    return float(shortfall.clip(0).sum() / len(signs)), -signs * (shortfall > 0) / len(signs)


def quadratic(scores: Any, labels: Any) -> tuple[float, Array]:
    """`(1 - sign * score)²`, summed over the columns; `sign` is 1 for the label, else -1.

    Parameters
    ----------
    scores : array of shape (samples, classes)
        A single column stands for two classes, and is positive for class 1.
    labels : array of shape (samples,)
        The classes, counted from 0.

    Returns
    -------
    value : float
        The mean over the samples.
    gradient : array
        Its gradient for `scores`.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.quadratic([[-1, 3]], [1])[0]
    4.0
    """
    shortfall, signs = _shortfall(scores, labels)
    return float(np.square(shortfall).sum() / len(signs)), -2 * signs * shortfall / len(signs)


def squared_error(scores: Any, targets: Any) -> tuple[float, Array]:
    """`(score - target)²`, summed over the columns: the loss of a regression.

    Parameters
    ----------
    scores : array of shape (samples, outputs)
    targets : array of the same shape, or of shape (samples,) for a single output

    Returns
    -------
    value : float
        The mean over the samples.
    gradient : array
        Its gradient for `scores`.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.squared_error([[1], [5]], [1, 2])[0]
    4.5
    """
    scores, targets = finite_array(scores, "scores"), finite_array(targets, "targets")
    rows = targets[:, None] if targets.ndim == 1 else targets
    if scores.ndim != 2 or not scores.size or rows.shape != scores.shape:
        raise ValueError(
            f"scores have shape {scores.shape} and targets {targets.shape}: both must be "
            "(samples, outputs), with at least one sample"
        )
    errors = scores - rows
    return float(np.square(errors).sum() / len(errors)), 2 * errors / len(errors)


def class_weights(class_weight: Any, labels: np.ndarray) -> Callable[[np.ndarray], Array]:
    """From labels to the weights of their classes, as `fit` describes it. `labels` are all."""
    if labels.ndim != 1 or not ((labels >= 0) & (labels == np.floor(labels))).all():
        raise ValueError("class_weight needs labels that are classes, numbered from 0")
    classes, counts = np.unique(labels.astype(np.int64), return_counts=True)
    if isinstance(class_weight, str):
        choice(class_weight, "class_weight", ("balanced",))
        class_weight = dict(zip(classes, len(labels) / len(classes) / counts, strict=True))
    elif not isinstance(class_weight, Mapping):
        class_weight = dict(enumerate(finite_array(class_weight, "class_weight").ravel()))
        if len(class_weight) <= classes[-1]:
            raise ValueError(f"class_weight needs a weight for each class up to {classes[-1]}")
    elif unknown := class_weight.keys() - range(classes[-1] + 1):
        raise ValueError(f"class_weight names {unknown}, but the classes are 0 to {classes[-1]}")
    table = {k: number(w, "each class_weight", "[0, inf)") for k, w in class_weight.items()}
    if not any(table.get(k, 1.0) for k in classes):
        raise ValueError("class_weight is 0 for every class: nothing would be learned")

    return lambda labels: np.array([table.get(label, 1.0) for label in labels.tolist()])


def sample_weights(sample_weight: Any, samples: int) -> Array:
    """One checked weight for each sample; 1 by default."""
    if sample_weight is None:
        return np.ones(samples)
    weights = finite_array(sample_weight, "sample_weight")
    if weights.shape not in ((), (samples,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}: give each of the {samples} samples a weight"
        )
    if (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and one above zero")
    return weights * np.ones(samples)


def weighted(loss: Loss, scores: Any, labels: Any, weights: Array) -> tuple[float, Array]:
    """`loss`, with each sample's term times its weight."""
    if (weights == 1).all():
        return loss(scores, labels)
    # A loss gives only the mean of its samples, so it runs once for each distinct weight.
    total, gradient = 0.0, np.empty(scores.shape)
    for weight in np.unique(weights):
        rows = weights == weight
        value, own = loss(scores[rows], labels[rows])
        share = weight * rows.mean()
        total, gradient[rows] = total + share * value, share * own
    return float(total), gradient


def accuracy(scores: Any, labels: Any) -> float:
    """The share of samples whose label has the highest score; of equal scores, the first.

    Parameters
    ----------
    scores : array of shape (samples, classes)
        A single column stands for two classes, and is positive for class 1.
    labels : array of shape (samples,)
        The classes, counted from 0.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.accuracy([[0, 1], [1, 0]], [1, 1])
    0.5
    """
    scores, labels = _read(scores, labels)
    return float((_all_classes(scores).argmax(axis=1) == labels).mean())


def _all_classes(scores: Array) -> Array:
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def _shortfall(scores: Any, labels: Any) -> tuple[Array, Array]:
    scores, labels = _read(scores, labels)
    classes = np.arange(scores.shape[1]) if scores.shape[1] > 1 else np.array([1])
    signs = np.where(labels[:, None] == classes, 1.0, -1.0)
    return 1 - signs * scores, signs


def _read(scores: Any, labels: Any) -> tuple[Array, Index]:
    scores, labels = finite_array(scores, "scores"), as_real(labels, "labels")
    if scores.ndim != 2 or not scores.size or labels.shape != scores.shape[:1]:
        raise ValueError(
            f"scores have shape {scores.shape} and labels {labels.shape}: they must be "
            "(samples, classes) and (samples,), with at least one sample"
        )
    classes = max(scores.shape[1], 2)
    valid = (labels >= 0) & (labels < classes) & (labels == np.floor(labels))
    if not valid.all():
        raise ValueError(
            f"labels holds {labels[valid.argmin()]}, but the scores are for classes 0 to "
            f"{classes - 1}: number the classes from 0, and give each a score"
        )
    return scores, labels.astype(np.int64)
