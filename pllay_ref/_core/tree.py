"""The arrays inside any stage's input, output or gradient."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..diagrams import Diagrams
from .batch import is_list_batch
from .checks import real_array
from .types import Array


def _has_parts(x: Any) -> bool:
    """Pairs and list batches have parts. A tuple of plain numbers is one array."""
    return is_list_batch(x) or (isinstance(x, tuple) and not any(map(np.isscalar, x)))


def leaves(x: Any) -> list[Array]:
    """Float64 copies of the arrays in `x`, in order. Those of `Diagrams` are its bars."""
    if _has_parts(x):
        return [leaf for part in x for leaf in leaves(part)]
    return [real_array(x.bars if isinstance(x, Diagrams) else x, "x")]


def rebuild(like: Any, arrays: Iterable[Array], gradient: bool = False) -> Any:
    """`arrays` in the structure of `like`. In a `gradient`, `Diagrams` stay plain arrays."""

    def build(x: Any, rest: Iterator[Array]) -> Any:
        if _has_parts(x):
            parts = [build(part, rest) for part in x]
            return parts if isinstance(x, list) else tuple(parts)
        return x.with_bars(next(rest)) if isinstance(x, Diagrams) and not gradient else next(rest)

    return build(like, iter(arrays))


def parts(x: Any) -> list[Any]:
    """The objects that hold `leaves(x)`, as they were given."""
    return [leaf for part in x for leaf in parts(part)] if _has_parts(x) else [x]
