"""A stage or a `Grid` as its constructor's arguments, its settings, and the one walk over them.

Settings nest: a `Sequential` holds a `PLLay`, which holds a `Landscape`, which holds `t`. A *path*
is the way to one of them, such as `("stages", 1, "landscape", "t")`. `fold` is the walk. Saved
files, test vectors and snippets are its results, and `by_path` and `replaced` use it to list and
to change settings.

A stored stage is rebuilt by `construct`, so an argument that it lacks takes its default. The
default of a new argument must therefore mean what the stage meant without it, unless the class
gives that value in `_when_absent`.
"""

import functools
import inspect
import zlib
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

Path: TypeAlias = tuple[str | int, ...]


class Described:
    """Keeps each argument of its constructor in an attribute of the same name: its settings.

    The package's own classes check their settings and derive tables from them when they are built.
    A later change would be half ignored, so it is refused.
    """

    _fixed: frozenset[str] = frozenset()
    _derived: tuple[str, ...] = ()  # the arguments that were left at `None`

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("pllay_ref."):
            parameters = inspect.signature(cls).parameters
            cls._fixed |= set(parameters)
            optional = [n for n, p in parameters.items() if p.default is None and n != "rng"]
            if optional and "__init__" in vars(cls):
                cls.__init__ = _noting_derived(cls.__init__, optional)  # type: ignore[method-assign]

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


def _noting_derived(init: Callable[..., None], optional: list[str]) -> Any:
    """`Cubical(2)` keeps `max_dim=1`. A rebuild with another `ndim` must know that nobody asked."""
    signature = inspect.signature(init)

    @functools.wraps(init)
    def noting(self: Described, *args: Any, **kwargs: Any) -> None:
        init(self, *args, **kwargs)
        if type(self).__init__ is noting:  # a subclass's constructor has other arguments
            given = signature.bind(self, *args, **kwargs).arguments
            self._derived = tuple(name for name in optional if given.get(name) is None)

    return noting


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
    named = {**getattr(kind, "_when_absent", {}), **arguments}
    for name, parameter in inspect.signature(kind).parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            return kind(*named.pop(name), **named)
    return kind(**named)


def rebuilt(old: Described, changes: Mapping[str, Any]) -> Any:
    """What the call that built `old` gives with the `changes` to its arguments.

    The old parameters seed the new ones, so the same stage and changes give the same result.
    """
    arguments = settings(old) | dict.fromkeys(old._derived) | dict(changes)
    if "rng" in inspect.signature(type(old)).parameters and arguments.get("rng") is None:
        arrays = getattr(old, "params", {}).values()
        arguments["rng"] = zlib.crc32(b"".join(array.tobytes() for array in arrays))
    return construct(type(old), arguments)


def fold(
    value: Any,
    on_object: Callable[[Path, Any, dict[str, Any]], Any],
    on_plain: Callable[[Path, Any], Any],
    changes: Mapping[Path, Any] | None = None,
) -> Any:
    """One result for `value`, made from the results for its settings, the innermost first.

    A stage or a `Grid` gives `on_object(path, it, results)`, with the result for each setting by
    name. A list or tuple of them gives a list or tuple of results. Anything else, nested lists of
    numbers too, gives `on_plain(path, it)`. `changes` stand in for what is at their paths.
    """

    def visit(path: Path, value: Any) -> Any:
        if changes:
            value = changes.get(path, value)
        if isinstance(value, Described):
            results = {name: visit((*path, name), item) for name, item in settings(value).items()}
            return on_object(path, value, results)
        if _holds_objects(value):
            items = [visit((*path, position), item) for position, item in enumerate(value)]
            return items if isinstance(value, list) else tuple(items)
        return on_plain(path, value)

    return visit((), value)


def _holds_objects(value: Any) -> bool:
    if not isinstance(value, list | tuple):
        return False
    return value == () or any(isinstance(item, Described) for item in value)  # as in Sequential()


def by_path(value: Any, changes: Mapping[Path, Any] | None = None) -> dict[Path, Any]:
    """Every object and every plain setting in `value`, each after those that it holds."""
    found: dict[Path, Any] = {}
    fold(value, lambda path, item, _: found.setdefault(path, item), found.setdefault, changes)
    return found


def replaced(
    value: Any, changes: Mapping[Path, Any], build: Callable[[Any, dict[str, Any]], Any] = rebuilt
) -> Any:
    """`value` with the `changes`. Only the objects that hold one are made anew, each by `build`.

    `build` gets all of an object's changed settings at once, as they may be valid only together.
    """
    touched = {path[:length] for path in changes for length in range(len(path) + 1)}
    made: dict[Any, Any] = {}  # an object that is used twice, and changed alike, stays one

    def on_object(path: Path, old: Any, results: dict[str, Any]) -> Any:
        new = {name: result for name, result in results.items() if (*path, name) in touched}
        if not new:
            return old
        key = id(old), *((name, _identity(result)) for name, result in new.items())
        if key not in made:
            made[key] = build(old, new), old, new  # held, so that no id is reused
        return made[key][0]

    return fold(value, on_object, lambda _, plain: plain, changes)


def _identity(value: Any) -> Any:
    return tuple(map(id, value)) if _holds_objects(value) else id(value)


def label(path: Path, separator: str) -> str:
    """A path as a name. The parts of a pipeline go by position alone, as its parameters do."""
    keys = [key for key in path[:-1] if key != "stages"]
    return separator.join(map(str, [*keys, *path[-1:]]))
