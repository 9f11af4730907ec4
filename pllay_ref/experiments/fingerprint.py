"""A digest of values and of the code that they reach, which is the same in every process.

A plain pickle will not do. It holds only the name of an importable function, so it misses an edit.
`cloudpickle` holds the code of a script's, but with its line numbers and a random mark on a class.
"""

import contextlib
import dis
import functools
import hashlib
import importlib
import io
import random
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

_HOLD_NO_DATA = (type(threading.Lock()), type(threading.RLock()), io.TextIOWrapper)
# The global generators begin at random in each process. SciPy's distributions hold NumPy's.
_GENERATORS = {id(method.__self__) for method in (np.random.rand, random.seed)}  # type: ignore[union-attr]
# What Python itself adds to a class, some of it only once the class is used.
_BOOKKEEPING = {
    "__annotate_func__",
    "__annotations__",
    "__annotations_cache__",
    "__classdictcell__",
    "__dict__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


def fingerprint(value: Any) -> tuple[str, bool]:
    """The digest of `value`, and whether it reaches code that the user's own modules hold.

    The user's code counts with every global that it names. An installed library counts by its
    version, and by the file that defines what is used. What cannot be pickled raises an error.
    """
    digest = hashlib.sha256()
    pickler = _Pickler(SimpleNamespace(write=digest.update))
    pickler.dump(value)
    return digest.hexdigest(), not all(map(_is_installed, pickler.modules - {"__main__"}))


class _Pickler(cloudpickle.Pickler):
    """Writes a stand-in for each object whose pickle would say too little or too much."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=5)
        self.modules: set[str] = set()
        self._met: dict[int, tuple[int, Any]] = {}  # held, so that no id is reused

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        # A pickle tells whether equal values are one object, which differs once code is cached.
        if kind is str:
            return value.encode(errors="surrogatepass")
        if kind is tuple:
            return [0, *value]
        if kind in (set, frozenset):  # their order differs between processes
            return [1, *sorted(value, key=repr)]
        if kind is CodeType:
            return value.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
        if isinstance(value, FunctionType | type | ModuleType):
            if id(value) in self._met:
                return self._met[id(value)][0]
            self._met[id(value)] = len(self._met), value
            return self._definition(value)
        if isinstance(value, _HOLD_NO_DATA) or id(value) in _GENERATORS:
            return [kind]
        if _is_library_wrapper(value):
            return [kind, value.__wrapped__]
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return [kind, value.numpy(force=True)]  # its pickle holds its address
        return None

    def _definition(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType):
            found = [value.__name__, self._source(value.__name__)]
            if not _is_installed(value.__name__):
                found.append({k: v for k, v in vars(value).items() if not k.startswith("__")})
            return found
        module = value.__module__ or ""
        found = [module, value.__qualname__, self._source(module)]
        if isinstance(value, type):
            if not _is_installed(module):
                own = {k: v for k, v in vars(value).items() if k not in _BOOKKEEPING}
                found += [value.__bases__, own]
        elif "<" in value.__code__.co_qualname or not _is_of_a_library(value):
            found += _function(value)  # A library's closure may hold the user's values.
        return found

    def _source(self, name: str) -> Any:
        """A module's version and file, once. Workers import the file, not what is in memory."""
        if name in self.modules:
            return None
        self.modules.add(name)
        package = name.partition(".")[0]
        if package in ("__main__", "pllay_ref"):  # sent to workers as code; digested as a whole
            return None
        path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        source = path.read_bytes() if path.suffix == ".py" and path.is_file() else None
        return [str(getattr(sys.modules.get(package), "__version__", None)), source]


def _is_installed(name: str) -> bool:
    """Whether the module is part of Python, of this package or of an installed library."""
    if name == "__main__":  # Its file may be that of a tool which runs the script, as in `-m pdb`.
        return False
    package = name.partition(".")[0]
    path = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    if package in sys.stdlib_module_names:  # unless a file of the user's has taken that name
        return not path.name or path.is_relative_to(Path(dis.__file__).parent)
    return package == "pllay_ref" or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _is_of_a_library(function: FunctionType) -> bool:
    """Its `__module__` does not tell, since a decorator copies that from what it wraps."""
    return _is_installed(function.__globals__.get("__name__", ""))


def _is_library_wrapper(value: Any) -> bool:
    """Whether it is a cache or a JIT around a function. Its pickle is a name, or is random."""
    if not callable(value) or isinstance(value, functools.partial | MethodType):
        return False
    return _is_installed(type(value).__module__) and hasattr(value, "__wrapped__")


def _function(function: FunctionType) -> list[Any]:
    """A function's code, and all that the code can read."""
    found = [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            found.append(cell.cell_contents)
    if not _is_of_a_library(function):
        for code in _nested(function.__code__):
            found += [*_named(code, function.__globals__)]
    return found


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _named(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """The globals that `code` reads, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for place, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
            yield scope[step.argval]
        elif step.opname == "IMPORT_NAME":
            level, names = (before.argval for before in steps[place - 2 : place])
            with contextlib.suppress(ImportError):
                yield importlib.__import__(step.argval, scope, None, names, level)
