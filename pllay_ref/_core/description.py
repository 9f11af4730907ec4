"""The one description of a stage or a `Grid`: its public name, and its constructor's arguments.

Saved files, test vectors and `repr` each spell out this description in their own format.
"""

import importlib
import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

# A file can name a class only by its public name in one of these modules.
_NAMESPACES = {"": "pllay_ref", "nn": "pllay_ref.nn"}


class Described:
    """Keeps each argument of its constructor in an attribute of the same name: its settings.

    The package's own classes check their settings and derive tables from them when they are built.
    A later change would be half ignored, so it is refused.
    """

    _fixed: frozenset[str] = frozenset()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("pllay_ref."):
            cls._fixed |= set(inspect.signature(cls).parameters)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed and name in vars(self):
            kind = type(self).__name__
            raise AttributeError(f"{kind}.{name} is fixed: build a new {kind} with that {name}")
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in self._fixed:  # pickling and copying make an array writable again
            if isinstance(state.get(name), np.ndarray):
                state[name].flags.writeable = False

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={_brief(value)}" for name, value in settings(self).items())
        return f"{type(self).__name__}({arguments})"


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.size > 8:
        return f"<{'×'.join(map(str, value.shape))} from {value.min():.4g} to {value.max():.4g}>"
    if isinstance(value, list | tuple) and len(value) > 8:
        return f"<{len(value)} items>"
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def settings(value: object) -> dict[str, Any]:
    """The arguments of the constructor that `value` has kept. A seed is not kept."""
    names = inspect.signature(type(value)).parameters
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


def construct(kind: type, arguments: Mapping[str, Any]) -> Any:
    """The inverse of `settings`: an instance of `kind`, with new parameters."""
    named = dict(arguments)
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return kind(*named.pop(name), **named)
    return kind(**named)


def built_in(name: str) -> type | None:
    """The stage, or `Grid`, with the public name `name`, such as "PLLay" or "nn.Dense"."""
    space, _, short = name.rpartition(".")
    if space not in _NAMESPACES or not short[:1].isupper():
        return None
    kind = getattr(importlib.import_module(_NAMESPACES[space]), short, None)
    return kind if isinstance(kind, type) and issubclass(kind, Described) else None


def public_name(kind: type) -> str | None:
    """The inverse of `built_in`. A class of the user's own has none."""
    names = (f"{space}.{kind.__name__}".lstrip(".") for space in _NAMESPACES)
    return next((name for name in names if built_in(name) is kind), None)
