"""Finished runs on disk, each under a digest of all that it depends on."""

import hashlib
import json
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import pooch

from .._core.files import replacing
from .experiment import Experiment, Run


def cache_folder() -> Path:
    """Where the user's system keeps this package's downloads and runs."""
    return Path(pooch.os_cache("pllay_ref"))


def code_digest(package: Path = Path(__file__).parents[1]) -> str:
    """Changes with any line of the package, so with any setting, and with what it computes on."""
    digest = hashlib.sha256(repr([version(name) for name in ("numpy", "scipy", "numba")]).encode())
    for path in sorted(package.rglob("*.py")):
        digest.update(path.relative_to(package).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()


class Store:
    """The runs of one experiment on one data set by this code. A `folder` of `None` keeps none."""

    def __init__(self, folder: Path | None, experiment: Experiment, data: Any) -> None:
        self._folder = None
        if folder is not None:
            # Functions defined in a script or a notebook are pickled with their code.
            definition = cloudpickle.dumps(experiment)
            digest = joblib.hash((code_digest(), definition, data), "sha1")
            self._folder = Path(folder, f"{experiment.name}-{digest}")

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
