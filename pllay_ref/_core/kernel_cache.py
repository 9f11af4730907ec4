"""Compiled kernels on disk, each in one file that is named after all that went into it.

Numba's own cache misses a change in a callee or a constant, and has an index that a power cut or a
second process can spoil for good. Here a file is written in one step and begins with its checksum,
so it is either right or ignored. No name depends on a path, so a cache survives a new install.
"""

import contextlib
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from .files import replacing

_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # known by their versions


class KernelCache(NullCache):
    """What Numba's dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        for path in self._paths(sig, target_context.codegen()):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                if content[:32] == hashlib.sha256(content[32:]).digest():
                    return CompileResult._rebuild(target_context, *pickle.loads(content[32:]))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # the code holds an address of this process
            return
        content = dumps(cres._reduce())
        for path in self._paths(sig, cres.codegen):
            with contextlib.suppress(OSError):  # a full disk costs only the next start-up's time
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as file:
                    file.write(hashlib.sha256(content).digest() + content)
                return

    def _paths(self, sig: Any, codegen: Any) -> list[Path]:
        """Where the code for these argument types may be kept, the best place first."""
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        settings = numba.config.BOUNDSCHECK, numba.config.OPT, codegen.magic_tuple()
        key = repr((fingerprint(self._function), sig, versions, settings, *_fields(sig)))
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"
        if numba.config.CACHE_DIR:
            first = Path(numba.config.CACHE_DIR, "pllay_ref")
        else:
            first = Path(inspect.getfile(self._function)).with_name("__pycache__")
        return [first / name, platformdirs.user_cache_path("pllay_ref") / "kernels" / name]


def _fields(kinds: Iterable[Any]) -> Iterator[str]:
    """The fields of each named tuple among these types. The name of its type leaves them out."""
    for kind in kinds:
        if isinstance(kind, numba.types.BaseTuple):
            yield from getattr(kind, "fields", ())
            yield from _fields(kind)


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest of a kernel's code, and of every function and constant that it reaches."""
    return hashlib.sha256(repr([*_facts(function, set())]).encode()).hexdigest()


def _facts(value: Any, seen: set[Any]) -> Iterator[Any]:
    """What decides the machine code for `value`, as it is in memory: its file may have changed."""
    if callable(value):
        value = inspect.unwrap(value)
        home = getattr(value, "__module__", None) or "builtins"
        yield home, getattr(value, "__qualname__", str(value)), getattr(value, "_fields", ())
        if isinstance(value, FunctionType) and _is_ours(home) and value not in seen:
            seen.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _facts([value.__defaults__, cells, *vars(value).items()], seen)
            if "instruction" not in vars(value):  # or its body is not what is compiled
                yield from _code_facts(value.__code__, value.__globals__, seen)
    elif isinstance(value, list | tuple):
        yield type(value).__name__, len(value)
        for item in value:
            yield from _facts(item, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    else:
        yield value.__name__ if isinstance(value, ModuleType) else value


def _code_facts(code: CodeType, scope: dict[str, Any], seen: set[Any]) -> Iterator[Any]:
    yield code.co_code, code.co_names, code.co_varnames, code.co_exceptiontable
    for constant in code.co_consts:
        nested = isinstance(constant, CodeType)
        yield from _code_facts(constant, scope, seen) if nested else [constant]
    for used in (scope[name] for name in code.co_names if name in scope):
        yield from _facts(used, seen)
        if isinstance(used, ModuleType) and _is_ours(used.__name__):
            yield from _facts([vars(used).get(name) for name in code.co_names], seen)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
