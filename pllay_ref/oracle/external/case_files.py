"""The files of one case and of its answer. The layout is described in docs/vectors.md."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.description import construct, fold
from ..._nested.padded import pad
from ..._nested.tree import parts, rebuild
from ...diagrams import Diagrams
from ...grid import Grid
from ...stage import Gradients, Stage
from ..flattening import flat, largest
from ..judge import cotangents
from ..judge.candidate import Fault, NotOffered, Unsupported
from ..precision import is_half
from ..record import RECORDS
from ..tolerances import clear_of
from .migration import earlier_class

FORMAT, VERSION = "pllay vectors", 1
MANIFEST, CASE = "manifest.json", "case.json"
EXPECTED, ANSWER, DECLINED, ERROR = "expected", "answer", "not-offered", "error"
_LONGEST_TEXT = 4000  # bytes of a reason or an error that are quoted
_MOST_NUMBERS = 2**26  # in an output of bars, whose rows the backend may fill up as it likes


def file_names(stem: str, like: Any) -> list[str]:
    """One file for an array; numbered ones for a pair or a list."""
    if isinstance(like, list | tuple):
        return [f"{stem}.{i}.npy" for i in range(len(like))]
    return [f"{stem}.npy"]


def describe(stage: Stage) -> Any:
    """A stage and its settings as JSON."""

    def on_object(_: Any, item: Any, own: dict[str, Any]) -> dict[str, Any]:
        return own if isinstance(item, Grid) else {"stage": type(item).__name__, **own}

    return fold(stage, on_object, lambda _, value: _plain(value))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # it may have no axes
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return "inf" if value == math.inf else value.item() if isinstance(value, np.generic) else value


def build(value: Any) -> Any:
    """The inverse of `describe`. It calls only the constructors of the suite's stages."""
    if isinstance(value, dict):
        own = {key: build(item) for key, item in value.items() if key != "stage"}
        if "stage" not in value:
            return construct(Grid, own)
        return construct(earlier_class(value) or RECORDS[value["stage"]].stage, own)
    if isinstance(value, list):
        return [build(item) for item in value]
    return math.inf if value == "inf" else value


def draw_cotangents(x: Any, y: Any, dtype: np.dtype, rng: np.random.Generator) -> np.ndarray:
    """The backend's bars are not known yet, so bars well past rounding length get no cotangent."""
    shortest = clear_of(dtype) * (largest(flat(y)) or largest(flat(x)))
    (drawn,) = cotangents.draw(y, [shortest], dtype, rng)
    return drawn


def write_case(folder: Path, stage: Stage, x: Any, y: Any, drawn: Any, dtype: np.dtype) -> None:
    """Make the folder of a case. `y` is the reference's output, and `drawn` its cotangents."""
    inputs, is_bars = file_names("input", x), isinstance(y, Diagrams)
    stored = np.float32 if is_half(dtype) else dtype  # C has no half precision
    arrays = dict(zip(inputs, parts(pad(x, stored)), strict=True))
    arrays |= {f"param.{name}.npy": array for name, array in stage.params.items()}
    write_arrays(folder, arrays | {"cotangents.npy": drawn if is_bars else drawn.astype(stored)})
    gradients = [*file_names("gradient", x), *(f"gradient.param.{n}.npy" for n in stage.params)]
    content = {
        "stage": describe(stage),
        "structure": "pair" if isinstance(x, tuple) else "list" if isinstance(x, list) else "array",
        "input": "diagrams" if Diagrams in np.ravel(stage.takes) else "values",
        "output": "diagrams" if is_bars else "values",
        "inputs": inputs,
        "params": list(stage.params),
        "answers": ["output.npy", *gradients],
    }
    write_json(folder / CASE, content)


def read_answer(
    folder: Path, stage: Stage, x: Any, y: Any, drawn: Any, values_only: bool
) -> tuple[np.ndarray, Any]:
    """The answer in a case's folder, as a candidate returns it.

    It holds gradients for the `drawn` cotangents alone, so its pullback names them, and gives
    those gradients in turn. A fault in their files is raised only then, as the pullback's.
    """
    answer = folder / ANSWER
    if (answer / DECLINED).is_file():
        reason = _read_text(answer / DECLINED)
        raise Unsupported(reason) if reason else NotOffered("not offered")
    if (answer / ERROR).is_file():
        raise Fault("exception", f"the program said:\n{_read_text(answer / ERROR)}")

    output = _read_answered(answer / "output.npy", None if isinstance(y, Diagrams) else np.shape(y))
    if values_only:
        return output, None
    fault = None
    try:
        turns = itertools.cycle(_read_gradients(answer, stage, x, len(drawn)))
    except Fault as error:
        fault = error

    def pullback(dy: Any) -> Gradients:
        if fault:
            raise fault
        return next(turns)

    pullback.cotangents = [drawn]  # type: ignore[attr-defined]
    return output, pullback


def _read_gradients(answer: Path, stage: Stage, x: Any, count: int) -> list[Gradients]:
    """Those for each of `count` cotangents."""
    files = zip(file_names("gradient", x), parts(pad(x)), strict=True)
    stacks = [_read_answered(answer / name, (count, *array.shape)) for name, array in files]
    params = {
        key: _read_answered(path, (count, *array.shape))
        for key, array in stage.params.items()
        if (path := answer / f"gradient.param.{key}.npy").exists()
    }
    return [
        Gradients(
            rebuild(x, [stack[k] for stack in stacks], gradient=True),
            {key: stack[k] for key, stack in params.items()},
        )
        for k in range(count)
    ]


def _read_answered(path: Path, shape: tuple[int, ...] | None) -> np.ndarray:
    """An array of `shape`, or padded bars for `None`. Its size is checked before it is loaded."""
    try:
        mapped = _map_array(path)
    except ValueError as error:
        raise Fault("file", str(error)) from error
    if shape is not None and mapped.shape != shape:
        raise Fault("shape", f"{path} has shape {mapped.shape}, not {shape}")
    if shape is None and math.prod(max(n, 1) for n in mapped.shape) > _MOST_NUMBERS:
        limit = f"bars may take up to {_MOST_NUMBERS:,} numbers, so give fewer rows of filling"
        raise Fault("shape", f"{path} has shape {mapped.shape}: {limit}")
    return np.array(mapped)


def _read_text(path: Path) -> str:
    """The end of a text, which is where a traceback names its error."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LONGEST_TEXT, 0))
        return file.read(_LONGEST_TEXT).decode(errors="replace").strip()


def write_arrays(folder: Path, arrays: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    for name, array in arrays.items():
        np.save(folder / name, np.array(array, order="C"), allow_pickle=False)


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
    """A `.npy` file of real numbers."""
    return np.array(_map_array(path))


def _map_array(path: Path) -> np.ndarray:
    """Mapping loads nothing, and refuses pickles and sizes that the file lacks."""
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
    return mapped
