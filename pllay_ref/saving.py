"""A stage in one file: a zip of `stage.json` and `.npy` arrays. The format is in docs/saving.md."""

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core.description import Path, construct, fold
from ._core.files import replacing
from ._core.limits import require_memory
from ._version import __version__
from .stage import Parameters, Stage, built_in, public_name

FORMAT = "pllay_ref stage"
VERSION = 1
_MANIFEST = "stage.json"

# What zipfile, json and NumPy raise on bytes that are not what `save` wrote.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(stage: Stage, path: str | os.PathLike[str]) -> None:
    """Write a stage, with its settings and parameters, to one file. A failure changes nothing.

    Parameters
    ----------
    stage : Stage
        A built-in stage, or a network of them. A file holds no code, so others are refused.
    path : str or path
        The file's exact name: no extension is added.

    Examples
    --------
    >>> from pllay_ref import Rips, load, save
    >>> save(Rips(max_dim=2), "rips.pllay")
    >>> load("rips.pllay").max_dim
    2
    """
    if not isinstance(stage, Stage):
        raise TypeError(
            f"stage must be a Stage, not {type(stage).__name__}: call save(stage, path)"
        )
    writer = _Writer()
    fold(stage, writer.add_object, writer.encode)
    writer.refuse_overlaps()
    try:  # a file that would not load must not replace one that does
        _rebuild(writer.objects, writer.arrays.__getitem__)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"this stage cannot be saved, as it would not load: {error}") from error
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    manifest = json.dumps({**header, "objects": writer.objects}, allow_nan=False)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo's date is fixed, so the same stage always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for index, array in enumerate(writer.arrays):
            with archive.open(zipfile.ZipInfo(f"{index}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Stage:
    """The stage that `save` wrote. Only the constructors of this package's stages are called.

    Parameters
    ----------
    path : str or path
        The file. A damaged one, or one of a newer format, raises `ValueError`.

    Examples
    --------
    >>> from pllay_ref import Rips, load, save
    >>> save(Rips(max_dim=2), "rips.pllay")
    >>> load("rips.pllay").max_dim
    2
    """
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            # Parsed JSON takes many times its text; an array is read, parsed, then copied.
            size = sum(
                m.file_size * (32 if m.filename == _MANIFEST else 3) for m in archive.filelist
            )
        except _DAMAGE as error:
            raise _damaged(path, error) from error
        require_memory(size, f"loading {path}", "if the file is not damaged, use a larger machine")
        manifest = _read_manifest(archive, path)

        def array(index: int) -> np.ndarray:
            checked = io.BytesIO(archive.read(f"{index}.npy"))  # its CRC, before any parsing
            return np.lib.format.read_array(checked, allow_pickle=False)

        try:
            return _rebuild(manifest["objects"], array)
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or holds what pllay_ref {__version__} cannot build: {error}"
            ) from error


def _damaged(path: object, error: Exception) -> ValueError:
    return ValueError(f"{path} is damaged, or was not written by pllay_ref.save ({error})")


def _read_manifest(archive: zipfile.ZipFile, path: object) -> dict[str, Any]:
    try:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("it has another format")
    except _DAMAGE as error:
        raise _damaged(path, error) from error
    if manifest["version"] > VERSION:
        raise ValueError(
            f"{path} is from a newer pllay_ref ({manifest.get('written_by')!r}, format version "
            f"{manifest['version']}); this one reads up to version {VERSION}: upgrade pllay_ref"
        )
    return manifest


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


def _rebuild(entries: list[dict[str, Any]], array: Callable[[int], np.ndarray]) -> Stage:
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

    for entry in entries:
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
