"""Which bars drive one prediction of a trained model."""

from dataclasses import replace
from typing import Any

import numpy as np

from ._core.checks import finite_array, integer
from ._core.types import Array
from .diagrams import Diagrams, longest, one_sample
from .stage import Stage


def bar_influence(head: Stage, diagrams: Diagrams, direction: Any = None, top: int = 100) -> Array:
    """How much a model's score for one sample falls when each bar alone is left out.

    Parameters
    ----------
    head : Stage
        The part of the model that takes `Diagrams`, such as `model[1:]`.
    diagrams : Diagrams
        One sample.
    direction : array_like, optional
        The score is the sum of the output times this, so `[-1, 1]` is the margin of class 1 over
        class 0. By default it is the margin of the predicted class over the runner-up, or the
        output itself where that is one number.
    top : int
        Each bar costs one call of `head`, so only so many of the longest in each dimension are
        tried. The others get 0.

    Returns
    -------
    ndarray
        One number for each row of `diagrams.bars`. It is positive where the bar speaks for the
        score, and 0 where another bar takes its place. The first component that never dies gets 0
        too: no sample is without one, so no model has seen it left out.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Landscape, bar_influence
    >>> bars = Diagrams.from_intervals([[(0, 4), (1, 2)]])
    >>> bar_influence(Landscape([1.5], k_max=1, dims=(0,)), bars).tolist()
    [1.0, 0.0]
    """
    y, top = finite_array(head(one_sample(diagrams)), "the output"), integer(top, "top")
    weights = _margin(y) if direction is None else finite_array(direction, "direction")
    if weights.shape != y.shape:
        raise ValueError(f"direction has shape {weights.shape}: it must be the output's, {y.shape}")
    influence = np.zeros(len(diagrams.bars))
    by_length = longest(diagrams.bars)
    first = np.flatnonzero(np.isinf(diagrams.bars[:, 1]) & (diagrams.dim == 0))[:1]
    by_length = by_length[~np.isin(by_length, first)]
    for dim in np.unique(diagrams.dim):
        for row in by_length[diagrams.dim[by_length] == dim][:top]:
            rest = np.arange(len(influence)) != row
            columns = {name: getattr(diagrams, name)[rest] for name in ("bars", "sample", "dim")}
            without = replace(diagrams, cells=None, **columns)
            influence[row] = np.sum(weights * (y - head(without)))
    return influence


def _margin(scores: Array) -> Array:
    """1 at the largest score, and -1 at the second largest."""
    ranks = np.argsort(np.argsort(-scores, axis=None, kind="stable")).reshape(scores.shape)
    return 1.0 * (ranks == 0) - (ranks == 1)
