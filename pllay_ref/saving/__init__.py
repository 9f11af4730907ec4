"""A stage or `Diagrams` in one file: a zip of JSON and `.npy` arrays. See docs/saving.md.

This module writes and opens the archive. `stages.py` and `diagrams.py` each know one format: its
`FORMAT`, `VERSION` and `MANIFEST`, how to `pack` a thing, and how to `unpack` it.
"""

import io
import json
import os
import zipfile
import zlib
from types import ModuleType
from typing import Any

import numpy as np

from .._core.files import replacing
from .._core.limits import LimitError, require_memory
from .._version import __version__
from ..diagrams import Diagrams
from ..stage import Stage
from . import diagrams, stages

__all__ = ["load", "save"]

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


def save(stage: Stage | Diagrams, path: str | os.PathLike[str]) -> None:
    """Write a stage or `Diagrams` to one file. A failure changes nothing.

    Parameters
    ----------
    stage : Stage or Diagrams
        A built-in stage, or a network of them, with its settings and parameters. A file holds no
        code, so other stages are refused. `Diagrams` are written with their critical cells.
    path : str or path
        The file's exact name: no extension is added.

    Examples
    --------
    >>> from pllay_ref import Rips, load, save
    >>> save(Rips(max_dim=2), "rips.pllay")
    >>> load("rips.pllay").max_dim
    2
    """
    if not isinstance(stage, Stage | Diagrams):
        raise TypeError(
            f"the first argument must be a Stage or Diagrams, not {type(stage).__name__}: call "
            "save(stage, path), and join a list of Diagrams with Diagrams.stack or .concatenate"
        )
    kind: ModuleType = diagrams if isinstance(stage, Diagrams) else stages
    contents, arrays = kind.pack(stage)
    header = {"format": kind.FORMAT, "version": kind.VERSION, "written_by": __version__}
    manifest = json.dumps(header | contents, allow_nan=False)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo's date is fixed, so the same thing always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(kind.MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """The stage or `Diagrams` that `save` wrote. Only this package's constructors are called.

    Parameters
    ----------
    path : str or path
        The file. A damaged one, or one of a newer format, raises `ValueError`.

    Examples
    --------
    >>> from pllay_ref import Cubical, load, save
    >>> save(Cubical(1)([[0, 5, 1], [2, 2, 2]]), "bars.pllay")
    >>> load("bars.pllay")
    <Diagrams of shape (2,): bars 3 in H0>
    """
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            kind: ModuleType = diagrams if diagrams.MANIFEST in archive.namelist() else stages
            # Parsed JSON takes many times its text; an array is read, parsed, then copied.
            size = sum(
                m.file_size * (32 if m.filename == kind.MANIFEST else 3) for m in archive.filelist
            )
        except _DAMAGE as error:
            raise _damaged(path, error) from error
        require_memory(size, f"loading {path}", "if the file is not damaged, use a larger machine")
        manifest = _read_manifest(archive, kind, path)

        def array(name: object) -> np.ndarray:
            checked = io.BytesIO(archive.read(f"{name}.npy"))  # its CRC, before any parsing
            return np.lib.format.read_array(checked, allow_pickle=False)

        try:
            return kind.unpack(manifest, array)
        except LimitError:
            raise
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged, or holds what pllay_ref {__version__} cannot build: {error}"
            ) from error


def _damaged(path: object, error: Exception) -> ValueError:
    return ValueError(f"{path} is damaged, or was not written by pllay_ref.save ({error})")


def _read_manifest(archive: zipfile.ZipFile, kind: ModuleType, path: object) -> dict[str, Any]:
    try:
        manifest = json.loads(archive.read(kind.MANIFEST))
        if manifest["format"] != kind.FORMAT or manifest["version"] < 1:
            raise ValueError("it has another format")
    except _DAMAGE as error:
        raise _damaged(path, error) from error
    if manifest["version"] > kind.VERSION:
        raise ValueError(
            f"{path} is from a newer pllay_ref ({manifest.get('written_by')!r}, format version "
            f"{manifest['version']}); this one reads up to version {kind.VERSION}: "
            "upgrade pllay_ref"
        )
    return manifest
