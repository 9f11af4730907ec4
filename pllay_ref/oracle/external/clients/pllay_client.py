"""The backend's end of `pllay check --command`. It needs only NumPy, version 1 or 2.

Write a backend as for `pllay check MODULE:BACKEND`, and serve it:

    import pllay_client

    class Backend:
        def Negate(self, stage):
            return lambda x: (-x, lambda dy: -dy)

    pllay_client.serve(Backend())

A method gets the stage's settings as attributes and its parameters in `stage.params`. It returns
a candidate, or `NotImplemented`. A candidate returns `(y, pullback)`, or `(y, None)` if it has no
gradient. `pullback(dy)` returns `dx`, or `Gradients(dx, params)`. Diagrams are padded arrays.
"""

from __future__ import annotations

import json
import os
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np


class Unsupported(Exception):
    """Raise it, with the reason, to decline one input."""


class Gradients(NamedTuple):
    """The gradient of the input, and those of the parameters by name."""

    input: Any
    params: dict


def serve(backend: Any) -> None:
    """Answer each case whose folder is a line of the standard input."""
    for line in sys.stdin.buffer:
        if line.strip():
            answer(backend, os.fsdecode(line.rstrip(b"\r\n")))
            print("\ndone", flush=True)  # the backend may have left a line unfinished


def answer(backend: Any, folder: str | Path) -> None:
    """Write `answer/` in the folder of one case, in place of any earlier answer."""
    target = Path(folder, "answer")
    target.mkdir(exist_ok=True)
    for old in [*target.glob("*.npy"), *target.glob("error"), *target.glob("not-offered")]:
        old.unlink()
    try:
        for name, array in _compute(backend, target.parent).items():
            np.save(target / name, np.asarray(array), allow_pickle=False)
    except Unsupported as reason:
        (target / "not-offered").write_text(str(reason), encoding="utf-8")
    except Exception:
        (target / "error").write_text(traceback.format_exc(), encoding="utf-8")


def _compute(backend: Any, folder: Path) -> dict[str, Any]:
    """The arrays of the answer, by the names of their files."""
    case = json.loads((folder / "case.json").read_bytes())
    stage = _setting(case["stage"])
    _give_params(stage, {name: np.load(folder / f"param.{name}.npy") for name in case["params"]})
    row = folder.resolve().name.split("-")[0]  # that of a fused stage is not the stage's own name
    make = getattr(backend, row, None) or getattr(backend, stage.stage, None)
    candidate = make(stage) if make else NotImplemented
    if candidate is NotImplemented:
        raise Unsupported("")
    inputs = [np.load(folder / name) for name in case["inputs"]]
    y, pullback = candidate(
        {"pair": tuple(inputs), "list": inputs}.get(case["structure"], inputs[0])
    )
    y = np.array(y)
    if pullback is None:
        return {"output.npy": y}
    stacks: dict[str, list] = {}
    for cotangent in np.load(folder / "cotangents.npy"):
        dy = bar_cotangents(cotangent, y) if case["output"] == "diagrams" else cotangent
        result = pullback(np.array(dy, inputs[0].dtype))
        dx, params = result if isinstance(result, Gradients) else (result, {})
        names = [name.replace("input", "gradient") for name in case["inputs"]]
        names += [f"gradient.param.{name}.npy" for name in params]
        arrays = [*([dx] if case["structure"] == "array" else dx), *params.values()]
        for i, name in enumerate(names):
            stacks.setdefault(name, []).append(np.array(arrays[i]))
    return {"output.npy": y, **stacks}


def bar_cotangents(coefficients: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """The cotangent of `bars`, `(..., dimensions, rows, 2)`, from `(..., dimensions, 7)`."""
    dims = np.minimum(np.arange(bars.shape[-3]), coefficients.shape[-2] - 1)
    c = np.moveaxis(coefficients[..., dims, None, :], -1, 0)
    real = bars[..., 0] < bars[..., 1]
    birth, death = (np.where(real, bars[..., end], 0).astype(np.float64) for end in (0, 1))
    z = np.clip((death - birth - c[0]) / c[1], 0, 1e100)
    w = np.where(real, z**2 / (1 + z**2), 0)
    on_death = np.where(death < np.inf, c[4] + c[6] * (birth - c[2]), 0)
    return np.stack([w * (c[3] + c[5] * (birth - c[2])), w * on_death], axis=-1)


def _setting(value: Any) -> Any:
    """A stage or a grid becomes an object, a list of floats an array, and other lists tuples."""
    if isinstance(value, dict):
        made = SimpleNamespace(**{key: _setting(item) for key, item in value.items()})
        if "stage" in value:
            made.params = {}
        else:
            made.axes = [np.linspace(a, b, made.shape[i]) for i, (a, b) in enumerate(made.bounds)]
            mesh = np.meshgrid(*made.axes, indexing="ij")
            made.ndim, made.nodes = len(mesh), np.stack(mesh, axis=-1).reshape(-1, len(mesh))
        return made
    if isinstance(value, list):
        items = tuple(map(_setting, value))
        floats = items and all(isinstance(item, (float, np.ndarray)) for item in items)
        return np.array(items) if floats else items
    return np.inf if value == "inf" else value


def _give_params(stage: Any, params: dict[str, np.ndarray]) -> None:
    """The parameter "1.mu" of a pipeline is also the parameter "mu" of its stage 1."""
    stage.params = params
    for i, inner in enumerate(getattr(stage, "stages", ())):
        prefix = f"{i}."
        _give_params(
            inner, {k[len(prefix) :]: v for k, v in params.items() if k.startswith(prefix)}
        )
