"""Stages on plain arrays, with diagrams and their gradients in the padded form."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import real_array
from .._core.tree import leaves, parts, rebuild
from .._core.types import Array, Index
from ..compose import Parallel, Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay
from ..layers.silhouette import Silhouette
from ..layers.slay import SLay
from ..losses.wasserstein_loss import WassersteinLoss
from ..stage import Gradients, Stage
from .trees import map_parts

Candidate: TypeAlias = Callable[[Any], tuple[Any, Callable[[Any], Any]]]


def pad(x: Any, dtype: Any = np.float64) -> Any:
    """A copy of `x` as a candidate sees it."""
    return map_parts(lambda p: np.array(p.padded() if isinstance(p, Diagrams) else p, dtype), x)


def reversed_rows(like: Any, x: Any) -> Any:
    """`x`, padded, with the rows turned round wherever `like` has `Diagrams`."""
    pairs = zip(parts(like), parts(x), strict=True)
    turned = [a[..., ::-1, :].copy() if isinstance(p, Diagrams) else a for p, a in pairs]
    return rebuild(like, turned, gradient=True)


def rows_of(diagrams: Diagrams, padded: Array) -> Array:
    """The rows of an array in the layout of `diagrams.padded()`, lined up with `diagrams.bars`."""
    return padded.reshape(diagrams.size, *padded.shape[-3:])[diagrams.slots()]


def takes_diagrams(stage: Stage) -> bool:
    """Whether `stage` is, or begins with, one of this package's stages on `Diagrams`."""
    if isinstance(stage, Sequential | Parallel):
        return bool(stage.stages) and takes_diagrams(stage.stages[0])
    return isinstance(stage, Landscape | PLLay | Silhouette | SLay | WassersteinLoss)


def reference(stage: Stage, diagrams: bool | None = None) -> Candidate:
    """`stage` itself as a candidate. `diagrams=True` says that a stage of your own takes them."""
    padded_input = takes_diagrams(stage) if diagrams is None else diagrams

    def candidate(x: Any) -> tuple[Any, Callable[[Any], Gradients]]:
        arrays = leaves(x) if padded_input else []
        y, back = stage.vjp(map_parts(Diagrams.from_padded, x) if padded_input else x)

        def pullback(dy: Any) -> Gradients:
            pairs = zip(parts(y), parts(dy) if isinstance(y, list | tuple) else [dy], strict=True)
            rows = [
                rows_of(p, real_array(d, "dy")) if isinstance(p, Diagrams) else d for p, d in pairs
            ]
            dx, params = back(rebuild(y, rows, gradient=True))
            if padded_input:
                dx = rebuild(x, map(_scatter, arrays, leaves(dx)))
            return Gradients(dx, params)

        return pad(y), pullback

    return candidate


def _scatter(padded: Array, gradient: Array) -> Array:
    """A gradient of `Diagrams.from_padded(padded)`, put back on the rows that were given."""
    rows = padded.reshape(-1, 2)
    kept: Index = np.flatnonzero(rows[:, 0] < rows[:, 1])
    order = np.lexsort((rows[kept, 1], rows[kept, 0], kept // max(padded.shape[-2], 1)))
    result = np.zeros((math.prod(padded.shape[:-1]), 2))
    result[kept[order]] = gradient
    return result.reshape(padded.shape)
