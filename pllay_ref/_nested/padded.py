"""Stages on plain arrays, with diagrams and their gradients in the padded form."""

from typing import Any

import numpy as np

from .._core.padding import as_complex, as_rows, read_padded, spread, used_rows
from .._core.types import Array, Index
from ..diagrams import Diagrams, bar_counts
from ..stage import Gradients, Pullback, Stage
from .tree import map_parts


def pad(x: Any, dtype: Any = np.float64) -> Any:
    """A copy of `x` that holds only arrays."""
    return map_parts(lambda p: np.array(p.padded() if isinstance(p, Diagrams) else p, dtype), x)


def unpad(takes: Any, x: Any) -> Any:
    """`x` as a stage wants it whose `takes` is given: the inverse of `pad`."""
    return _map_diagrams(Diagrams.from_padded, takes, x)


def _map_diagrams(function: Any, takes: Any, x: Any) -> Any:
    if isinstance(takes, tuple) and isinstance(x, tuple) and len(x) == len(takes):
        return tuple(_map_diagrams(function, *pair) for pair in zip(takes, x, strict=True))
    return map_parts(function, x) if takes is Diagrams else x


def rows_of(diagrams: Diagrams, padded: Array) -> Array:
    """The rows of an array in the layout of `diagrams.padded()`, lined up with `diagrams.bars`."""
    return padded.reshape(diagrams.size, *padded.shape[-3:])[diagrams.slots()]


def padded_vjp(stage: Stage, x: Any, takes: Any = None) -> tuple[Any, Pullback]:
    """`stage.vjp`, with all diagrams padded. `takes` stands in for `stage.takes`, if given."""
    sources: dict[int, tuple[Index, tuple[int, ...]]] = {}  # by the `id` of what was read

    def read(padded: Any) -> Diagrams:
        columns, places = read_padded(padded)
        diagrams = Diagrams(*columns)
        sources[id(diagrams)] = places, np.shape(padded)
        return diagrams

    def gradient(part: Any, dx: Any) -> Any:
        return spread(dx, *sources[id(part)]) if id(part) in sources else dx

    given = _map_diagrams(read, takes or stage.takes, x)
    y, back = stage.vjp(given)

    def pullback(dy: Any) -> Gradients:
        dx, params = back(map_parts(_cotangent, y, dy))
        return Gradients(map_parts(gradient, given, dx), params)

    return map_parts(_output, y), pullback


def _output(y: Any) -> Array:
    return y.padded() if isinstance(y, Diagrams) else np.array(y, np.float64)


def _cotangent(y: Any, dy: Any) -> Any:
    if not isinstance(y, Diagrams):
        return dy
    used = used_rows(bar_counts(y))
    # Under `vmap`, samples are filled up to the rows of the longest.
    return as_rows(as_complex(dy, "the cotangent")[..., : used.shape[-1]][used])
