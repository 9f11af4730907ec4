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
from ..cases.coverage import Recipe
from ..precision import source_of
from ..record import Case


def snippet(
    case: Case, dtype: Any, loader: str | None, row: str = "", accuracy: float = 0.0
) -> str:
    """A script that fails as `case` did. `loader` is an expression for the backend, if any."""
    names = {("pllay_ref", "oracle")}
    lines = [f"stage = {_source(case.stage, names)}"]
    lines += [f"stage.params[{k!r}] = {_source(a, names)}" for k, a in case.stage.params.items()]
    lines.append(f"x = {_source(case.x, names)}")
    imports = _imports(names)
    if any("inf" in line for line in lines):
        imports.insert(0, "from numpy import inf")
    row = "" if row == type(case.stage).__name__ else row
    return _script(imports, loader, lines, row, dtype, accuracy)


def redrawing(recipe: Recipe, loader: str | None, accuracy: float) -> str:
    """The same for a case that is too large to print: the script draws it again."""
    *arguments, dtype = recipe.arguments
    lines = [
        f"d = {_call('oracle.Draw(', [*map(repr, arguments), source_of(dtype)], ')')}",
        f"stage, x = oracle.RECORDS[{recipe.record.name!r}].case(d)",
    ]
    imports = ["from pllay_ref import oracle"]
    return _script(imports, loader, lines, recipe.record.name, dtype, accuracy)


def _script(
    imports: list[str], loader: str | None, lines: list[str], row: str, dtype: Any, accuracy: float
) -> str:
    loading = "# Your backend has no importable name: bind it to `backend`."
    if loader:
        loading = f"backend = {loader}"
    offer = f"oracle.offer(backend, stage, {row!r})" if row else "oracle.offer(backend, stage)"
    options = f"{source_of(dtype)}, accuracy={accuracy}" if accuracy else source_of(dtype)
    last = f"oracle.compare(stage, {offer}, x, {options}).require()"
    return "\n".join(["import numpy as np", *imports, "", loading, *lines, last])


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
