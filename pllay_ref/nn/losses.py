"""Losses of a classifier. Each gives the mean over samples, and its gradient for the scores.

Scores are `(samples, classes)` and labels `(samples,)`, counted from 0. A single column of scores
stands for two classes, and is positive for class 1.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import as_real, finite_array
from .._core.types import Array, Index

Loss: TypeAlias = Callable[[Any, Any], tuple[float, Array]]


def cross_entropy(scores: Any, labels: Any) -> tuple[float, Array]:
    """Minus the logarithm of the label's softmax probability; logistic for a single column."""
    scores, labels = _read(scores, labels)
    logits, rows = _all_classes(scores), np.arange(len(labels))
    logits = logits - logits.max(axis=1, keepdims=True)
    log_p = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    gradient = np.exp(log_p)
    gradient[rows, labels] -= 1
    return float(-log_p[rows, labels].mean()), gradient[:, -scores.shape[1] :] / len(labels)


def hinge(scores: Any, labels: Any) -> tuple[float, Array]:
    """`max(0, 1 - sign * score)`, summed over the columns; `sign` is 1 for the label, else -1."""
    shortfall, signs = _shortfall(scores, labels)
    return float(shortfall.clip(0).sum() / len(signs)), -signs * (shortfall > 0) / len(signs)


def quadratic(scores: Any, labels: Any) -> tuple[float, Array]:
    """`(1 - sign * score)²`, summed over the columns; `sign` is 1 for the label, else -1."""
    shortfall, signs = _shortfall(scores, labels)
    return float(np.square(shortfall).sum() / len(signs)), -2 * signs * shortfall / len(signs)


def accuracy(scores: Any, labels: Any) -> float:
    """The share of samples whose label has the highest score; of equal scores, the first."""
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
