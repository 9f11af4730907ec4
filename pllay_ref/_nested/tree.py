"""The one walk over nested structures: the arrays inside any input, output or gradient.

Pairs and list batches have parts. Anything else is a part itself: an array, a tensor, `Diagrams`,
or nested lists of plain numbers.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._core.batch import is_list_batch
from .._core.checks import real_array
from .._core.types import Array
from ..diagrams import Diagrams


def has_parts(x: Any) -> bool:
    """Whether `x` is a pair or a list batch. A tuple of plain numbers is one array."""
    return is_list_batch(x) or (isinstance(x, tuple) and not any(map(np.isscalar, x)))


def map_parts(function: Callable[..., Any], x: Any, *others: Any, whole_lists: bool = False) -> Any:
    """`function` of each part of `x` and of the same part of the `others`, nested as `x` is.

    With `whole_lists`, a list batch is one part, as it is to code that picks samples from it.
    """
    if not has_parts(x) or (whole_lists and isinstance(x, list)):
        return function(x, *others)
    rows = zip(x, *others, strict=True)
    mapped = [map_parts(function, *row, whole_lists=whole_lists) for row in rows]
    return mapped if isinstance(x, list) else tuple(mapped)


def parts(x: Any, whole_lists: bool = False) -> list[Any]:
    """The parts of `x` in order, as they were given."""
    found: list[Any] = []
    map_parts(found.append, x, whole_lists=whole_lists)
    return found


def leaves(x: Any) -> list[Array]:
    """Float64 copies of the parts of `x`. Those of `Diagrams` are its bars."""
    return [real_array(p.bars if isinstance(p, Diagrams) else p, "x") for p in parts(x)]


def rebuild(like: Any, arrays: Iterable[Any], gradient: bool = False) -> Any:
    """`arrays` in the structure of `like`. In a `gradient`, `Diagrams` stay plain arrays."""
    rest = iter(arrays)

    def place(part: Any) -> Any:
        moved = isinstance(part, Diagrams) and not gradient
        return part.with_bars(next(rest)) if moved else next(rest)

    return map_parts(place, like)
