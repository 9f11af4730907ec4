"""Stages on plain arrays, with diagrams and their gradients in the padded form."""

from typing import Any

import numpy as np

from .._core.checks import real_array
from .._core.types import Array
from ..diagrams import Diagrams
from ..stage import Gradients, Pullback, Stage
from .tree import map_parts


def pad(x: Any, dtype: Any = np.float64) -> Any:
    """A copy of `x` that holds only arrays."""
    return map_parts(lambda p: np.array(p.padded() if isinstance(p, Diagrams) else p, dtype), x)


def unpad(takes: Any, x: Any) -> Any:
    """`x` as a stage wants it whose `takes` is given: the inverse of `pad`."""
    if isinstance(takes, tuple) and isinstance(x, tuple) and len(x) == len(takes):
        return tuple(map(unpad, takes, x))
    return map_parts(Diagrams.from_padded, x) if takes is Diagrams else x


def rows_of(diagrams: Diagrams, padded: Array) -> Array:
    """The rows of an array in the layout of `diagrams.padded()`, lined up with `diagrams.bars`."""
    return padded.reshape(diagrams.size, *padded.shape[-3:])[diagrams.slots()]


def padded_vjp(stage: Stage, x: Any, takes: Any = None) -> tuple[Any, Pullback]:
    """`stage.vjp`, with all diagrams padded. `takes` stands in for `stage.takes`, if given."""
    given = unpad(takes or stage.takes, x)
    originals = map_parts(
        lambda p, a: real_array(a, "x") if isinstance(p, Diagrams) else None, given, x
    )
    y, back = stage.vjp(given)

    def pullback(dy: Any) -> Gradients:
        dx, params = back(map_parts(_cotangent, y, dy))
        return Gradients(map_parts(_gradient, given, originals, dx), params)

    return pad(y), pullback


def _cotangent(y: Any, dy: Any) -> Any:
    return rows_of(y, real_array(dy, "the cotangent")) if isinstance(y, Diagrams) else dy


def _gradient(x: Any, padded: Array, dx: Any) -> Any:
    """A gradient of `x = Diagrams.from_padded(padded)`, put back on the rows that were given."""
    if not isinstance(x, Diagrams):
        return dx
    rows = padded.reshape(-1, 2)
    kept = np.flatnonzero(rows[:, 0] < rows[:, 1])
    order = np.lexsort((rows[kept, 1], rows[kept, 0], kept // max(padded.shape[-2], 1)))
    result = np.zeros_like(rows)
    result[kept[order]] = dx
    return result.reshape(padded.shape)
