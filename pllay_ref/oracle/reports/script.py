"""A case as Python source that reproduces it, digit for digit."""

import inspect
import itertools
import pprint
import textwrap
from typing import Any

import numpy as np

from ..._core.description import fold
from ...diagrams import Diagrams
from ...stage import public_name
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
    """An expression for a stage or an input. The classes that it calls are added to `names`."""

    def on_object(_: Any, item: Any, own: dict[str, Any]) -> str:
        kind, public = type(item), public_name(type(item))
        module = f"pllay_ref.{public}".rpartition(".")[0] if public else kind.__module__
        names.add((module, kind.__name__))
        arguments, signature = [], inspect.signature(kind).parameters
        for key, text in own.items():
            if signature[key].kind is inspect.Parameter.VAR_POSITIONAL:
                arguments += text
            else:
                arguments.append(f"{key}={text if isinstance(text, str) else _listed(text)}")
        return _call(f"{kind.__name__}(", arguments, ")")

    return fold(value, on_object, lambda _, plain: _plain(plain, names))


def _plain(value: Any, names: set[tuple[str, str]]) -> str:
    if isinstance(value, Diagrams):
        names.add(("pllay_ref", "Diagrams"))
        return f"Diagrams.from_padded({_plain(value.padded(), names)})"
    if isinstance(value, np.ndarray):
        if not value.size:
            return f"np.zeros({value.shape}, np.{value.dtype})"
        return _call("np.array(", [pprint.pformat(value.tolist(), width=88, compact=True)], ")")
    if isinstance(value, list | tuple) and any(
        not np.isscalar(v) and not isinstance(v, tuple) for v in value
    ):
        return _listed(type(value)(_plain(item, names) for item in value))
    return pprint.pformat(value, width=88, compact=True)


def _listed(items: Any) -> str:
    """The expressions in a list or a tuple, as one."""
    if isinstance(items, list):
        return _call("[", items, "]")
    return _call("(", items, ",)") if items else "()"


def _call(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= 90 and "\n" not in line:
        return line
    body = textwrap.indent(",\n".join(items), "    ")
    return f"{opening}\n{body},\n{closing[-1]}"
