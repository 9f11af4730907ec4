"""Which bars drive one prediction of a trained model."""

from typing import Any

import numpy as np

from ._core.checks import cotangent
from ._core.types import Array
from .diagrams import Diagrams, read_diagrams
from .stage import Stage


def bar_influence(head: Stage, diagrams: Diagrams, direction: Any = None) -> Array:
    """How fast a model's score grows as each bar is stretched about its middle.

    A bar with the influence 3 raises the score by 0.03 if it becomes 1% longer. An essential bar
    has no length to stretch, and gets 0. This is a slope: it does not say what removing a bar does.

    Parameters
    ----------
    head : Stage
        The part of the model that takes `Diagrams`, such as `model[1:]`.
    diagrams : Diagrams
        One sample, or a batch.
    direction : array_like, optional
        The score is the sum of the output times this, so `[-1, 1]` is the margin of class 1 over
        class 0. By default it is the margin of each sample's predicted class over the runner-up,
        or the output itself where that is one number.

    Returns
    -------
    ndarray
        One number for each row of `diagrams.bars`.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Landscape, bar_influence
    >>> bars = Diagrams.from_intervals([[(0, 4), (1, 2)]])
    >>> bar_influence(Landscape([1.5], k_max=1, dims=(0,)), bars).tolist()
    [2.0, 0.0]
    """
    y, pullback = head.vjp(read_diagrams(diagrams, ()))
    if direction is None:
        direction = _margin(y.reshape(diagrams.size, -1)).reshape(y.shape) if y.size else y
    elif np.shape(direction) == y.shape[len(diagrams.shape) :]:
        direction = np.broadcast_to(direction, y.shape)
    d_birth, d_death = pullback(cotangent(direction, y.shape)).input.T
    births, deaths = diagrams.bars.T
    return (d_death - d_birth) * np.where(np.isinf(deaths), 0.0, deaths - births) / 2


def _margin(scores: Array) -> Array:
    """The gradient of each row's largest entry less its second largest."""
    ranks = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
    return 1.0 * (ranks == 0) - (ranks == 1)
