"""The ways in which a function is compiled.

| Decorator      | Use it for a function that                                              |
|----------------|-------------------------------------------------------------------------|
| `in_place`     | Python calls, and that makes no array. This is the first choice.        |
| `kernel`       | Python calls, and that makes arrays.                                    |
| `outer_kernel` | is a `kernel`, and returns arrays in a tuple.                           |
| `reordering`   | is a `subroutine`, and whose sums must vectorise.                       |
| `subroutine`   | only kernels call, and that makes no array. This is the first choice.   |
| `inner_kernel` | only kernels call, and that makes or returns arrays.                    |
| `inline`       | has a few lines, takes arrays, and is called in a hot loop of a kernel. |

A constant that one of them passes to another is written `int(np.int64(0))` where it matters: Numba
gives a bare `0` a type of its own, and would compile the callee once more for that type.

These private names of Numba are relied on, and `tests/core/test_jit.py` fails if one goes: the
options `_nrt` and `no_cfunc_wrapper`, a dispatcher's `_cache`, and `CompileResult._reduce` and
`_rebuild`.
"""

import functools
import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import lower_builtin, register_jitable, type_callable

from .kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])


def _options(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Numba's options for `function`. They are noted on it, where its fingerprint finds them."""
    # No kernel is passed as an argument, so none needs the wrapper for that, which is slow to make.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    vars(function)["options"] = repr(options)
    return options


def _compile(function: F, **options: Any) -> F:
    compiled = numba.njit(**_options(function, nogil=True, **options))(function)
    if compiled is not function:  # the JIT is on
        compiled._cache = KernelCache(function)  # what `cache=True` does, with a class of our own
        compiled.compile = _without_collector(compiled.compile)
    return compiled


def _without_collector(build: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The compiler makes so many objects that Python's collector would take a tenth of its time."""

    def paused(signature: Any) -> Any:
        if not gc.isenabled():
            return build(signature)
        gc.disable()
        try:
            return build(signature)
        finally:
            gc.enable()

    return paused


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
    return register_jitable(**_options(function, _nrt=False))(function)


def inner_kernel(function: F) -> F:
    """As `subroutine`, for a function that makes or returns arrays."""
    return register_jitable(**_options(function))(function)


def reordering(function: F) -> F:
    """A subroutine whose sums may be taken in any order, so that they vectorise. It keeps inf."""
    return register_jitable(**_options(function, _nrt=False, fastmath={"reassoc"}))(function)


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


def instruction(typer: Callable[..., Any], emit: Callable[..., Any]) -> Callable[[F], F]:
    """The decorated function says what is meant. In a kernel, `emit` writes LLVM code in its place.

    `typer` gives the Numba type of the result from those of the arguments.
    """

    def replace(function: F) -> F:
        vars(function)["instruction"] = typer, emit
        type_callable(function)(lambda context: typer)
        lower_builtin(function, numba.types.VarArg(numba.types.Any))(emit)
        return function

    return replace
