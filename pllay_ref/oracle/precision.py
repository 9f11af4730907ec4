"""The precisions that a backend may declare. NumPy has no bfloat16, so that one is its name."""

from typing import Any

import numpy as np

from .._core.types import Array

BFLOAT16 = "bfloat16"


def read_dtype(dtype: Any) -> Any:
    """A NumPy dtype, or `BFLOAT16`."""
    try:
        if (dtype if isinstance(dtype, str) else np.dtype(dtype).name) == BFLOAT16:
            return BFLOAT16
        if np.dtype(dtype) in (np.float16, np.float32, np.float64):
            return np.dtype(dtype)
    except TypeError:
        pass
    raise ValueError(
        f'dtype must be np.float64, np.float32, np.float16 or "bfloat16", not {dtype!r}'
    )


def storage_of(dtype: Any) -> np.dtype:
    """The type of the arrays that a candidate gets. Those of bfloat16 are float32."""
    return np.dtype(np.float32 if str(dtype) == BFLOAT16 else dtype)


def eps_of(dtype: Any) -> float:
    """The gap between 1 and the next number."""
    return 2.0**-7 if str(dtype) == BFLOAT16 else float(np.finfo(dtype).eps)


def is_half(dtype: Any) -> bool:
    """Whether it is float16 or bfloat16."""
    return eps_of(dtype) > eps_of(np.float32)


def nearest(values: Any, dtype: Any) -> Array:
    """The nearest numbers that `dtype` holds, in float64. What overflows becomes infinite."""
    if str(dtype) == BFLOAT16:  # it has 8 significant bits, and the range of float32
        fractions, exponents = np.frexp(values)
        values = np.ldexp(np.round(256 * fractions), exponents - 8)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(storage_of(dtype)).astype(np.float64)


def source_of(dtype: Any) -> str:
    """`dtype` as a script writes it."""
    return repr(BFLOAT16) if str(dtype) == BFLOAT16 else f"np.{dtype}"
