"""Finished runs on disk, each under a digest of all that it depends on."""

import hashlib
import json
import warnings
from collections.abc import Iterator
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pooch

from .._core.files import replacing
from .experiment import Experiment, Run
from .fingerprint import fingerprint


def cache_folder() -> Path:
    """Where the user's system keeps this package's downloads and runs."""
    return Path(pooch.os_cache("pllay_ref"))


def code_digest(package: Any = None) -> str:
    """Changes with any line of the package, so with any setting, and with what it computes on."""
    digest = hashlib.sha256(repr([version(name) for name in ("numpy", "scipy", "numba")]).encode())
    for source in _sources(package or resources.files("pllay_ref")):
        digest.update(source.name.encode() + b"\0" + source.read_bytes())
    return digest.hexdigest()


def _sources(folder: Any) -> Iterator[Any]:
    """The Python files under `folder`, which may lie in a zip."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry


class Store:
    """The runs of one experiment on one data set by this code. A `folder` of `None` keeps none."""

    def __init__(self, folder: Path | None, experiment: Experiment, data: Any) -> None:
        self._folder = None
        self.uses_own_modules = False
        if folder is None:
            return
        makers = code_digest(), experiment.prepare, experiment.train, experiment.redraws, data
        try:
            digest, self.uses_own_modules = fingerprint(makers)
        except Exception as error:  # An object may refuse to be pickled with any error.
            self.uses_own_modules = True  # It may, so idle workers cannot be trusted.
            warnings.warn(
                f"runs are not being kept, as a change to what makes them could go unseen ({error})"
                ": make that object inside prepare or train, and not in a global variable",
                stacklevel=1,
            )
        else:
            self._folder = Path(folder, f"{experiment.name}-{digest[:40]}")

    def _path(self, model: str, noise: float, seed: int) -> Path | None:
        return self._folder and self._folder / f"{model}_{noise!r}_{seed}.json"

    def get(self, model: str, noise: float, seed: int) -> Run | None:
        """The kept run, if any. A damaged file counts as none."""
        path = self._path(model, noise, seed)
        try:
            run = path and json.loads(path.read_bytes())
        except (OSError, ValueError):
            return None
        return run if isinstance(run, dict) and "accuracy" in run else None

    def put(self, run: Run) -> None:
        """Keep `run`. A folder that cannot be written costs the resumption, not the sweep."""
        if path := self._path(run["model"], run["noise"], run["seed"]):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as file:
                    file.write(json.dumps(run).encode())
            except OSError as error:
                warnings.warn(f"runs are not being kept in {path.parent}: {error}", stacklevel=1)
