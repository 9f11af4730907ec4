"""A case as Python source that reproduces it, digit for digit."""

import inspect
import itertools
import pprint
import textwrap
from typing import Any

import numpy as np

from ..._core.description import settings
from ...diagrams import Diagrams
from ...grid import Grid
from ...stage import Stage, public_name
from ..record import Case


def snippet(case: Case, dtype: np.dtype, loader: str | None, row: str = "") -> str:
    """A script that fails as `case` did. `loader` is an expression for the backend, if any."""
    names = {("pllay_ref", "oracle")}
    lines = [f"stage = {_source(case.stage, names)}"]
    lines += [f"stage.params[{k!r}] = {_source(a, names)}" for k, a in case.stage.params.items()]
    lines.append(f"x = {_source(case.x, names)}")
    loading = f"backend = {loader}"
    named = "" if row in ("", type(case.stage).__name__) else f", {row!r}"
    imports = ["import numpy as np"]
    if any("inf" in line for line in lines):
        imports.append("from numpy import inf")
    return "\n".join(
        [
            *imports,
            *_imports(names),
            "",
            loading if loader else "# Your backend has no importable name: bind it to `backend`.",
            *lines,
            f"oracle.compare(stage, oracle.offer(backend, stage{named}), x, np.{dtype}).require()",
        ]
    )


def _imports(names: set[tuple[str, str]]) -> list[str]:
    groups = itertools.groupby(sorted(names), lambda pair: pair[0])
    return [f"from {module} import {', '.join(name for _, name in own)}" for module, own in groups]


def _source(value: Any, names: set[tuple[str, str]]) -> str:
    """An expression for `value`. The classes that it calls are added to `names`."""
    if isinstance(value, Stage | Grid | Diagrams):
        kind = type(value)
        public = "Diagrams" if kind is Diagrams else public_name(kind)
        module = f"pllay_ref.{public}".rpartition(".")[0] if public else kind.__module__
        names.add((module, kind.__name__))
    if isinstance(value, Diagrams):
        return f"Diagrams.from_padded({_source(value.padded(), names)})"
    if isinstance(value, Stage):
        arguments, signature = [], inspect.signature(type(value)).parameters
        for key, item in settings(value).items():
            if signature[key].kind is inspect.Parameter.VAR_POSITIONAL:
                arguments += [_source(part, names) for part in item]
            else:
                arguments.append(f"{key}={_source(item, names)}")
        return _call(f"{type(value).__name__}(", arguments, ")")
    if isinstance(value, np.ndarray):
        if not value.size:
            return f"np.zeros({value.shape}, np.{value.dtype})"
        return _call("np.array(", [pprint.pformat(value.tolist(), width=88, compact=True)], ")")
    if isinstance(value, list | tuple) and any(
        not np.isscalar(v) and not isinstance(v, tuple) for v in value
    ):
        items = [_source(item, names) for item in value]
        return _call("[", items, "]") if isinstance(value, list) else _call("(", items, ",)")
    return pprint.pformat(value, width=88, compact=True)


def _call(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= 90 and "\n" not in line:
        return line
    body = textwrap.indent(",\n".join(items), "    ")
    return f"{opening}\n{body},\n{closing[-1]}"
