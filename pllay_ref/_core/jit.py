"""The one way in which a kernel is compiled."""

import contextlib
import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_fingerprints: dict[str, str] = {}


def _fingerprint(function: Callable[..., Any]) -> str:
    """A digest of the kernel's module, and of those from which that module imports kernels."""
    module = function.__module__
    if module not in _fingerprints:
        callees = {getattr(value, "__module__", "") for value in function.__globals__.values()}
        with open(inspect.getfile(function), "rb") as source:
            digest = hashlib.file_digest(source, "sha256")
        for callee in sorted(callees & _fingerprints.keys()):
            digest.update(_fingerprints[callee].encode())
        digest.update(str(numba.config.BOUNDSCHECK).encode())
        _fingerprints[module] = digest.hexdigest()[:8]
    return _fingerprints[module]


class _Cache(FunctionCache):
    """Numba's cache of one kernel, in which a full disk costs only the next start-up's time."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            # The index is written first, so it may now name a file that holds other code.
            with contextlib.suppress(OSError):
                os.unlink(self._cache_file._index_path)


def _compile(function: F, **options: Any) -> F:
    # Numba's cache is blind to callees in other files and to bounds checking. It names its files
    # after the function, so the name carries both.
    function.__qualname__ += "_" + _fingerprint(function)
    # No kernel is passed as an argument, so none needs the wrapper for that, which is slow to make.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with contextlib.suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _Cache(function)  # what `cache=True` does, with a class of our own
    return compiled


def kernel(function: F) -> F:
    """Compile on first use: serial, without the GIL, and with IEEE arithmetic."""
    return _compile(function)


def inline(function: F) -> F:
    """A small kernel that is pasted into its callers, which spares counting array references."""
    return _compile(function, inline="always")


def in_place(function: F) -> F:
    """A kernel that neither makes nor returns an array, and so need not count references.

    Numba hands that setting down to a callee that it compiles first, so none may make an array.
    """
    return _compile(function, _nrt=False)


def subroutine(function: F) -> F:
    """As `in_place`, for a function that only kernels call. It compiles far sooner."""
    _fingerprint(function)
    return register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)


def inner_kernel(function: F) -> F:
    """As `subroutine`, for a function that makes or returns arrays."""
    _fingerprint(function)
    return register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function)


def reordering(function: F) -> F:
    """A kernel whose sums may be taken in any order, so that they vectorise. It keeps inf."""
    return _compile(function, fastmath={"reassoc"})


def outer_kernel(function: F) -> F:
    """A kernel that returns arrays in a tuple to Python. Other kernels cannot call it.

    If Ctrl-C arrives while such a kernel runs, Numba wraps the interrupt in a `SystemError`.
    """
    compiled = kernel(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    return cast(F, call)
