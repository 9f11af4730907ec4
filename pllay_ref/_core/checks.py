"""Checks of settings and arrays, with messages that name the argument and the remedy."""

import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from .limits import require_memory
from .types import Array, Mask


def as_real(x: Any, name: str) -> np.ndarray:
    """`x` as an array of some real dtype, not copied if it is one already."""
    if isinstance(x, np.ma.MaskedArray) and np.ma.is_masked(x):
        raise TypeError(
            f"{name} is a masked array: give its hidden entries a value with "
            ".astype(float).filled(value), where np.inf masks a pixel"
        )
    if not isinstance(x, np.ndarray) and hasattr(x, "bars"):
        raise TypeError(
            f"{name} must be an array, not Diagrams: put a Landscape before this stage, or leave "
            "out the topology that would compute them"
        )
    if getattr(x, "requires_grad", False):
        raise TypeError(
            f"{name} is a tensor that needs a gradient: wrap the stage in "
            "pllay_ref.frameworks.torch.StageModule, or pass tensor.detach()"
        )
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise ValueError(
            f"{name} has rows of different lengths: pass a ragged batch as a list of NumPy arrays"
        ) from error
    if array.dtype == object and all(isinstance(item, numbers.Real) for item in array.flat):
        return array.astype(np.float64)
    if array.dtype == object:
        raise TypeError(
            f"{name} must hold real numbers, not objects: pass samples of different sizes as a "
            "list of arrays, several Diagrams through Diagrams.stack, and a sparse matrix as a "
            'dense one (Rips(metric="precomputed") takes a sparse one, but not inside a check or '
            "a bridge)"
        )
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}: convert it first")
    return array


def real_array(x: Any, name: str) -> Array:
    """A private float64 copy of `x`, in C order."""
    array = as_real(x, name)
    require_memory(8 * array.size, f"{name} of shape {array.shape}", "pass less at a time")
    return np.array(array, dtype=np.float64, order="C")


def finite_array(x: Any, name: str) -> Array:
    """As `real_array`, with NaN and infinities refused."""
    return _finite(real_array(x, name), name)


def _finite(array: Array, name: str) -> Array:
    if np.count_nonzero(np.isfinite(array)) < array.size:
        where = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} holds {array[tuple(where)]} at {where}: pass finite numbers")
    return array


def cotangent(dy: Any, shape: tuple[int, ...], unused: Mask | None = None) -> Array:
    """A private copy of a pullback's argument: finite, of the output's shape, and 0 if `unused`."""
    array = real_array(dy, "the cotangent")
    if array.shape != shape:
        raise ValueError(f"the cotangent has shape {array.shape}: it must have shape {shape}")
    if unused is not None:
        array[unused] = 0.0
    return _finite(array, "the cotangent")


def integer(value: Any, name: str, least: int = 1) -> int:
    """A whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def integers(values: Any, name: str, least: int = 1) -> tuple[int, ...]:
    """One or more whole numbers of at least `least`."""
    if not np.iterable(values):
        raise TypeError(f"{name} must be a tuple of whole numbers, such as ({values!r},)")
    checked = tuple(integer(value, f"each entry of {name}", least) for value in values)
    if not checked:
        raise ValueError(f"{name} is empty: give at least one entry")
    return checked


def number(value: Any, name: str, interval: str) -> float:
    """A real number in `interval`, which is written as in "(0, 1]" or "[1, inf)"."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a real number, not {value!r}")
    x = float(value)
    low, high = map(float, interval[1:-1].split(","))
    on_open_end = (x == low and interval[0] == "(") or (x == high and interval[-1] == ")")
    if math.isnan(x) or not low <= x <= high or on_open_end:
        raise ValueError(f"{name} must lie in {interval}, not {x}")
    return x


def choice(value: Any, name: str, options: Iterable[str]) -> str:
    """One of `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def homology_dims(dims: Any) -> tuple[int, ...]:
    """Distinct homology dimensions, in the order given."""
    checked = integers(dims, "dims", least=0)
    if len(set(checked)) < len(checked):
        raise ValueError(f"dims repeats a dimension in {checked}: name each one once")
    return checked


def pair(x: Any, names: str) -> tuple[Any, Any]:
    """The two halves of a stage's input."""
    if not isinstance(x, tuple) or len(x) != 2:
        raise TypeError(f"this stage takes the pair ({names}): pass a tuple of two")
    return x


def frozen(array: np.ndarray) -> np.ndarray:
    """`array`, which the caller owns, made read-only."""
    array.setflags(write=False)
    return array
