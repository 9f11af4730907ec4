"""The numbers among a stage's settings as named arrays, which a checkpoint can hold.

`fit` takes settings such as `t` and `scale` from the data, so the parameters mean nothing without
them. Words, such as `essential="drop"`, and complexes are the architecture, and stay in the code.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.description import by_path, label, rebuilt, replaced
from ..compose import Composite
from ..stage import Parameters, public_name


def numeric_settings(value: Any, prefix: str) -> dict[str, np.ndarray]:
    """Every setting under `value` that is a number or an array, named by the way to it."""
    arrays = {label((prefix, *path), "_"): _as_array(item) for path, item in by_path(value).items()}
    return {name: array for name, array in arrays.items() if array is not None}


def with_settings(value: Any, prefix: str, saved: Mapping[str, np.ndarray]) -> Any:
    """`value` with the `saved` settings. Only what they change is built anew."""
    changes = {}
    first: dict[Any, Any] = {}
    for path, old in by_path(value).items():
        array = saved.get(label((prefix, *path), "_"))
        if array is not None and not np.array_equal(array, old):
            changes[path] = first.setdefault((id(old), array.tobytes()), _like(old, array))
    return replaced(value, changes, _build)


def _build(old: Any, changes: dict[str, Any]) -> Any:
    new = rebuilt(old, changes)
    if getattr(new, "params", None) and public_name(type(new)) and not isinstance(new, Composite):
        # The old arrays stay where they fit, since another stage may share them.
        kept = {n: a for n, a in old.params.items() if a.shape == new.params[n].shape}
        new.params = Parameters({**new.params, **kept})
    return new


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, list | tuple):
        shapes = {getattr(_as_array(item), "shape", None) for item in value}
        if None in shapes or len(shapes) > 1:
            return None
    elif not isinstance(value, int | float | np.generic | np.ndarray):
        return None
    array = np.array(value)
    return array if array.dtype.kind in "biuf" else None


def _like(old: Any, array: np.ndarray) -> Any:
    """`array` in the type of `old`. Averaging checkpoints turns whole numbers into floats."""
    dtype = np.asarray(old).dtype
    if dtype.kind != "f" and np.isfinite(array).all() and (array == array.astype(dtype)).all():
        array = array.astype(dtype)
    if isinstance(old, np.ndarray):
        return array
    return _tuples(array.tolist()) if isinstance(old, tuple) else array.tolist()


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
