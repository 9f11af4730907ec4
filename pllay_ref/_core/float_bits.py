"""A float's 64 bits as an integer, and back. In a kernel this costs nothing to compile or run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from .jit import F, instruction


def _as(kind: Any) -> Callable[[F], F]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return instruction(lambda value: kind, emit)


@_as(types.int64)
def bits_of(value: float) -> int:
    """The bits of a float64. Those of values that are not negative order as the values do."""
    return int(np.float64(value).view(np.int64))


@_as(types.float64)
def float_of(bits: int) -> float:
    """The inverse of `bits_of`."""
    return np.int64(bits).view(np.float64)
