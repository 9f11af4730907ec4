"""A stage's settings, divided into its structure and the numbers that a checkpoint must hold.

`fit` takes settings such as `t` and `scale` from the data, so the parameters mean nothing without
them. Words, whole numbers such as `k_max`, exponents and complexes are structure, and stay in the
code. Of a user's own stage we cannot tell, so each of its numbers counts as fitted.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.description import Path, by_path, label, rebuilt, replaced
from .._core.types import Array
from ..compose import Composite
from ..stage import Parameters, Stage, public_name

# These choose a formula. An average of checkpoints could turn 1 into 0.999..., which is refused.
_EXPONENTS = {"r", "q", "ground", "power"}
# Checkpoints without a version lack these, and were trained with the values given here.
_ADDED_LATER = {
    ("SLay", "essential"): 0.0,
    ("PersLay", "reach"): np.inf,
    ("PersistenceImage", "reach"): np.inf,
}


class Settings:
    """`fitted` has the numbers of `stage` by name, such as `setting_1_landscape_t`, in float64."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.fitted: dict[str, Array] = {}
        self._places: list[tuple[Path, Any]] = []  # each one's path, and its value there
        found = by_path(stage)
        for path, value in found.items():
            built_in = bool(path) and path[-1] in getattr(found.get(path[:-1]), "_fixed", ())
            array = _as_array(value)
            if array is None or not array.size:
                continue
            if not built_in or (array.dtype.kind == "f" and path[-1] not in _EXPONENTS):
                self.fitted[_name(path)] = array.astype(np.float64, order="C")
                self._places.append((path, value))
        self._last: tuple[Sequence[Array], Stage] = list(self.fitted.values()), stage

    def structure(self) -> dict[str, np.ndarray]:
        """The other numbers by name. Earlier checkpoints hold these too."""
        arrays = {}
        for path, value in by_path(self.stage).items():
            no_stages = isinstance(value, Composite) and not value.stages  # was an empty array
            arrays[_name(path)] = _as_array(() if no_stages else value)
        return {n: a for n, a in arrays.items() if a is not None and n not in self.fitted}

    def added_later(self) -> dict[str, float]:
        """The numbers in `fitted` that earlier checkpoints lack, with the values that they mean."""
        return {
            _name((*path, name)): value
            for path, holder in by_path(self.stage).items()
            for (kind, name), value in _ADDED_LATER.items()
            if public_name(type(holder)) == kind
        }

    def stage_with(self, arrays: Sequence[Array]) -> Stage:
        """The stage with these values of `fitted`. It is built again only when they change."""
        known, stage = self._last
        if all(np.array_equal(a, b, equal_nan=True) for a, b in zip(arrays, known, strict=True)):
            return stage
        changes = {}
        equals: dict[Any, Any] = {}  # one object for one change, so a stage used twice stays one
        for (path, value), old, new in zip(self._places, self.fitted.values(), arrays, strict=True):
            if new.shape == old.shape:  # A moving average turns `threshold=inf` into NaN.
                new = np.where(np.isnan(new) & np.isinf(old), old, new)
            if not np.array_equal(new, old):
                changes[path] = equals.setdefault((id(value), new.tobytes()), _like(value, new))
        stage = replaced(self.stage, changes, _build)
        self._last = arrays, stage
        return stage


def _name(path: Path) -> str:
    return label(("setting", *path), "_")


def _build(old: Any, changes: dict[str, Any]) -> Any:
    new = rebuilt(old, changes)
    if getattr(new, "params", None) and public_name(type(new)) and not isinstance(new, Composite):
        # The old arrays stay where they fit, since another stage may share them.
        kept = {n: a for n, a in old.params.items() if a.shape == new.params[n].shape}
        new.params = Parameters({**new.params, **kept})
    return new


def _as_array(value: Any) -> np.ndarray | None:
    if not isinstance(value, int | float | list | tuple | np.generic | np.ndarray):
        return None
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):  # ragged, as the simplices of a complex are
        return None
    return array if array.dtype.kind in "biuf" else None


def _like(old: Any, array: Array) -> Any:
    """`array` in the type of `old`, unless that would cut a fraction off."""
    dtype = np.asarray(old).dtype
    if np.isfinite(array).all() and (array == array.astype(dtype)).all():
        array = array.astype(dtype)
    if isinstance(old, np.ndarray):
        return array
    return _tuples(array.tolist()) if isinstance(old, tuple) else array.tolist()


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
