"""The numbers among a stage's settings as named arrays, which a checkpoint can hold.

`fit` takes settings such as `t` and `scale` from the data, so the parameters mean nothing without
them. Words, such as `essential="drop"`, and complexes are the architecture, and stay in the code.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.description import Described, construct, public_name, settings
from ..compose import Composite
from ..stage import Parameters


def numeric_settings(value: Any, path: str) -> dict[str, np.ndarray]:
    """Every setting under `value` that is a number or an array, named by the way to it."""
    if (array := _as_array(value)) is not None:
        return {path: array}
    found = {}
    for key, member in _members(value).items():
        found.update(numeric_settings(member, _path(path, key)))
    return found


def with_settings(value: Any, path: str, saved: Mapping[str, np.ndarray]) -> Any:
    """`value` with the `saved` settings. Only what they change is built anew."""
    rebuilt: dict[int, tuple[Any, Any]] = {}  # so that a stage which is used twice stays one

    def visit(old: Any, path: str) -> Any:
        if (array := _as_array(old)) is not None:
            same = path not in saved or np.array_equal(saved[path], array)
            return old if same else _like(old, saved[path])
        if id(old) not in rebuilt:
            members = _members(old)
            new = {key: visit(member, _path(path, key)) for key, member in members.items()}
            same = all(new[key] is members[key] for key in members)
            rebuilt[id(old)] = old, old if same else _build(old, new)
        return rebuilt[id(old)][1]

    return visit(value, path)


def _path(path: str, key: Any) -> str:
    """The parts of a pipeline are named by position alone, as its parameters are."""
    return path if key == "stages" else f"{path}_{key}"


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, Described):
        return settings(value)
    if isinstance(value, list | tuple) and any(isinstance(item, Described) for item in value):
        return dict(enumerate(value))
    return {}


def _build(old: Any, members: dict[Any, Any]) -> Any:
    if not isinstance(old, Described):
        return type(old)(members.values())
    new = construct(type(old), members)
    if getattr(new, "params", None) and public_name(type(new)) and not isinstance(new, Composite):
        # The old arrays stay where they fit, since another stage may share them.
        kept = {n: a for n, a in old.params.items() if a.shape == new.params[n].shape}  # type: ignore[attr-defined]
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
