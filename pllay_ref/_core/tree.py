"""The one walk over nested structures: the arrays inside any input, output or gradient.

Pairs and list batches have parts. Anything else is a part itself: an array, a tensor, `Diagrams`,
or nested lists of plain numbers.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..diagrams import Diagrams
from .batch import is_list_batch
from .checks import real_array
from .types import Array


def has_parts(x: Any) -> bool:
    """Whether `x` is a pair or a list batch. A tuple of plain numbers is one array."""
    return is_list_batch(x) or (isinstance(x, tuple) and not any(map(np.isscalar, x)))


def map_parts(function: Callable[..., Any], x: Any, *others: Any) -> Any:
    """`function` of each part of `x` and of the same part of the `others`, nested as `x` is."""
    if not has_parts(x):
        return function(x, *others)
    mapped = [map_parts(function, *same) for same in zip(x, *others, strict=True)]
    return mapped if isinstance(x, list) else tuple(mapped)


def parts(x: Any) -> list[Any]:
    """The parts of `x` in order, as they were given."""
    found: list[Any] = []
    map_parts(found.append, x)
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
