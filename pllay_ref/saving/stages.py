"""The saved form of a stage: a list of objects, each with its settings and parameters."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.description import Path, construct, fold
from ..stage import Parameters, Stage, built_in, public_name

FORMAT = "pllay_ref stage"
VERSION = 1
MANIFEST = "stage.json"


def pack(stage: Stage) -> tuple[dict[str, Any], dict[int, np.ndarray]]:
    """The manifest's entries, and the arrays by their names."""
    writer = _Writer()
    fold(stage, writer.add_object, writer.encode)
    writer.refuse_overlaps()
    manifest = {"objects": writer.objects}
    try:  # a file that would not load must not replace one that does
        unpack(manifest, writer.arrays.__getitem__)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"this stage cannot be saved, as it would not load: {error}") from error
    return manifest, dict(enumerate(writer.arrays))


class _Writer:
    """Lists each object and each array once, so that what is shared stays shared."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []  # each after the objects that it holds
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, tuple[Any, dict[str, int]]] = {}  # held, so that no id is reused
        self._live: dict[int, tuple[np.ndarray, str]] = {}

    def encode(self, path: Path, value: Any) -> Any:
        """A setting that holds no stage, as JSON."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, tuple | list):
            items = [self.encode((*path, i), item) for i, item in enumerate(value)]
            return items if isinstance(value, tuple) else {"list": items}
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise _not_built_in(path, value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, {"array": len(self.arrays)}
            self.arrays.append(value)
        return self._seen[id(value)][1]

    def add_object(self, path: Path, value: Any, settings: dict[str, Any]) -> dict[str, int]:
        """List a stage or a `Grid` whose `settings` are encoded, and refer to it."""
        if (name := public_name(type(value))) is None:
            raise _not_built_in(path, value)
        if id(value) not in self._seen:
            params = {}
            for key, array in getattr(value, "params", {}).items():
                place = f"{_place(path)}.params[{key!r}]"
                if id(array) not in self._live and not np.isfinite(array).all():
                    raise ValueError(
                        f"{place} is not finite: the stage cannot run, so it is not saved"
                    )
                self._live.setdefault(id(array), (array, place))
                params[key] = self.encode((*path, "params"), array)["array"]
            self._seen[id(value)] = value, {"object": len(self.objects)}
            self.objects.append({"class": name, "settings": settings, "params": params})
        return self._seen[id(value)][1]

    def refuse_overlaps(self) -> None:
        """Two views of one array would load as two arrays, and then be trained apart."""
        for view, here in self._live.values():
            if view.base is not None:
                for other, there in self._live.values():
                    if other is not view and np.shares_memory(view, other):
                        raise ValueError(
                            f"{here} and {there} overlap in memory, which cannot be saved: "
                            "share the very same array, or use a copy"
                        )


def _place(path: Path) -> str:
    return "stage" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def _not_built_in(path: Path, value: Any) -> TypeError:
    kind = type(value)
    return TypeError(
        f"{_place(path)} is a {kind.__module__}.{kind.__qualname__}, which cannot be saved: "
        "a file holds no code, so only the built-in stages can. Save the stages around it, "
        "and put it back with Sequential after loading"
    )


def unpack(manifest: dict[str, Any], array: Callable[[int], np.ndarray]) -> Stage:
    """The stage, built by the constructors, which check their arguments."""
    objects: list[Any] = []
    live: dict[int, np.ndarray] = {}

    def decode(value: Any) -> Any:
        match value:
            case list() | tuple():
                return tuple(map(decode, value))
            case {"list": items}:
                return list(map(decode, items))
            case {"float": text}:
                return float(text)
            case {"array": index}:
                return array(index)
            case {"object": index}:
                return objects[index]
        return value

    for entry in manifest["objects"]:
        name, saved = entry["class"], entry["params"]
        if (kind := built_in(name)) is None:
            raise ValueError(f"it has no stage {name!r}, so upgrade if the file is newer")
        built = construct(kind, {key: decode(item) for key, item in entry["settings"].items()})
        params = getattr(built, "params", {})
        if set(saved) != set(params):
            raise ValueError(f"{name} has the parameters {list(params)}, not {list(saved)}")
        for key, index in saved.items():
            if index not in live:
                params[key] = array(index)
                live[index] = params[key]
            elif params[key] is not live[index]:
                params[key] = live[index]  # checks its shape
                built.params = params = Parameters({**params, key: live[index]})
        objects.append(built)
    if not isinstance(objects[-1], Stage):
        raise ValueError("its last object is not a stage")
    return objects[-1]
