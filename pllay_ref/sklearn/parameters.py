"""A stage's settings as the nested parameters of the estimator that holds it."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._core.description import Described, Path, by_path, label, rebuilt, replaced
from ..stage import Stage


class StageEstimator(BaseEstimator):
    """An estimator whose stages' settings go by name and position, as in `stage__0__m0`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and with `deep` the settings of the stages among them."""
        found = super().get_params(deep=False)
        if deep:
            for name, value in list(found.items()):
                nested = by_path(*_with_changes(value)).items()
                found |= {label((name, *path), "__"): item for path, item in nested if path}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A nested name makes a new stage, and leaves the given one as it was.

        A value that the stage refuses raises its error in `fit`, as scikit-learn expects.
        """
        own = self.get_params(deep=False)
        for name in params:
            if name.partition("__")[0] not in own:
                raise _unknown(name, self.get_params())
        for name, value in own.items():
            nested = {key: item for key, item in params.items() if key.startswith(f"{name}__")}
            own[name] = _changed(name, params.get(name, value), nested)
        for name, value in own.items():
            setattr(self, name, value)
        return self


class _Refused(Stage):
    """Stands in for `stage` with `changes` that it refuses, and raises that error when it runs."""

    def __init__(self, stage: Stage, changes: dict[Path, Any]) -> None:
        self.stage, self.changes = stage, changes

    def vjp(self, x: Any) -> Any:
        return replaced(self.stage, self.changes).vjp(x)


def _with_changes(value: Any) -> tuple[Any, dict[Path, Any]]:
    return (value.stage, value.changes) if isinstance(value, _Refused) else (value, {})


def _changed(name: str, value: Any, nested: dict[str, Any]) -> Any:
    """`value`, the parameter `name`, with its `nested` parameters set."""
    if not nested:
        return value
    stage, changes = _with_changes(value)
    for key in sorted(nested, key=lambda key: key.count("__")):  # a part before its settings
        paths = {label((name, *path), "__"): path for path in by_path(stage, changes)}
        if key not in paths:
            raise _unknown(key, paths)
        path = paths[key]
        # Earlier changes inside a part that is replaced go with it.
        changes = {p: new for p, new in changes.items() if p[: len(path)] != path}
        changes[path] = nested[key]
    try:
        return replaced(stage, changes, _build)
    except (TypeError, ValueError):
        return _Refused(stage, changes)


def _build(old: Described, changes: dict[str, Any]) -> Any:
    """Values that `old` has already leave its parameters as they are."""
    if not all(_equal(new, getattr(old, name)) for name, new in changes.items()):
        return rebuilt(old, changes)
    if any(name in changes for name in old._derived):  # The value now outlasts other changes.
        old = copy.copy(old)
        old._derived = tuple(name for name in old._derived if name not in changes)
    return old


def _equal(new: Any, old: Any) -> bool:
    if isinstance(new, list | tuple) and isinstance(old, list | tuple):
        return len(new) == len(old) and all(map(_equal, new, old))
    if isinstance(new, Described) or new is old:
        return new is old
    # 2.0 and True are not taken for 2 and 1, as a constructor may refuse them.
    kind, was = np.asarray(new).dtype.kind, np.asarray(old).dtype.kind
    return kind in (was, "i") and np.array_equal(new, old)


def _unknown(name: str, known: dict[str, Any]) -> ValueError:
    return ValueError(f"Invalid parameter {name!r}: the names are {list(known)}")
