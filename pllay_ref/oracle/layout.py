"""The files of a folder of test vectors. The layout is described in docs/vectors.md."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..grid import Grid
from ..saving import construct
from ..stage import Stage, settings
from .record import RECORDS

FORMAT, VERSION = "pllay vectors", 1
MANIFEST, CASE = "manifest.json", "case.json"
EXPECTED, ANSWER, DECLINED = "expected", "answer", "not-offered"


def file_names(stem: str, like: Any) -> list[str]:
    """One file for an array; numbered ones for a pair or a list."""
    if isinstance(like, list | tuple):
        return [f"{stem}.{i}.npy" for i in range(len(like))]
    return [f"{stem}.npy"]


def describe(value: Any) -> Any:
    """A stage, or one of its settings, as JSON."""
    if isinstance(value, Stage):
        own = {key: describe(item) for key, item in settings(value).items()}
        return {"stage": type(value).__name__, **own}
    if isinstance(value, Grid):
        return {"bounds": describe(value.bounds), "shape": describe(value.shape)}
    if isinstance(value, list | tuple | np.ndarray):
        return [describe(item) for item in value]
    return "inf" if value == math.inf else value.item() if isinstance(value, np.generic) else value


def build(value: Any) -> Any:
    """The inverse of `describe`. It calls only the constructors of the suite's stages."""
    if isinstance(value, dict):
        own = {key: build(item) for key, item in value.items() if key != "stage"}
        return construct(RECORDS[value["stage"]].stage if "stage" in value else Grid, own)
    if isinstance(value, list):
        return [build(item) for item in value]
    return math.inf if value == "inf" else value


def write_json(path: Path, content: Any) -> None:
    """One key a line, so that a long list stays on one."""
    lines = [f"  {json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in content.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error


def read_array(path: Path) -> np.ndarray:
    """A `.npy` file of real numbers. Mapping refuses pickles, and sizes that it lacks."""
    if not path.is_file():
        raise ValueError(f"{path} is missing")
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy's parser of headers raises many kinds
        raise ValueError(f"{path} is truncated, or no .npy file of numbers ({error})") from error
    if mapped.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {mapped.dtype}, not real numbers")
    if (extra := path.stat().st_size - mapped.offset - mapped.nbytes) > 0:
        raise ValueError(
            f"{path} has {extra} bytes more than its header's {mapped.dtype} {mapped.shape}"
        )
    return np.array(mapped)
