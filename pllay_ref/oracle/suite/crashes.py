"""Naming the case on which a backend's native code ends the process.

No Python runs after a segmentation fault. Only `faulthandler` does, which pytest also uses, and it
prints the names of the running functions. So a case is judged inside functions whose names say what
it is, and a script that repeats it is written beforehand, and removed if the process lives on.
"""

import contextlib
import faulthandler
import functools
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import cloudpickle

from ..._nested.padded import pad
from ..._nested.tree import parts
from ..record import Case
from ..reports.script import snippet

T = TypeVar("T")

_SHOWN = 20  # numbers of the input; `faulthandler` cuts a name after 500 characters
_SCRIPT = """# This prints the case that was being checked, and checks it again.
from pllay_ref import oracle
from pllay_ref.oracle.suite.crashes import repeat

{loader}  # it imports what the case needs
repeat({pickled!r})
"""


def naming_crashes(
    work: Callable[[], T], case: Case, dtype: Any, loader: str | None, row: str, accuracy: float
) -> T:
    """`work()`, which runs a backend on `case`. The arguments after it are those of `snippet`."""
    if not faulthandler.is_enabled() and sys.__stderr__:
        faulthandler.enable(sys.__stderr__)
    arrays = parts(pad(case.x))
    shapes = ", ".join(str(array.shape) for array in arrays)
    numbers = [number for array in arrays for number in array.flat[: _SHOWN + 1].tolist()]
    shown = ", ".join(map(str, numbers[:_SHOWN])) + (", ..." if len(numbers) > _SHOWN else "")
    with _script(loader, (case, dtype, loader, row, accuracy)) as path:
        for name in (
            f"the stage {row}: {' '.join(repr(case.stage).split())}",
            f"the input of shape {shapes}: {shown}",
            f"the case that this command repeats: python {path}"
            if path
            else "a case that was not saved",
        ):
            work = functools.partial(_named(name), work)
        return work()


def _named(name: str) -> Callable[[Callable[[], T]], T]:
    """A function that calls its argument, and has `name` in a traceback."""
    code = (lambda work: work()).__code__
    return FunctionType(code.replace(co_name=name, co_filename="<pllay>", co_firstlineno=1), {})


@contextlib.contextmanager
def _script(loader: str | None, arguments: tuple[Any, ...]) -> Iterator[str]:
    """The path of a script for `repeat`. Printing each case would take longer than judging it."""
    path = saved = ""
    # A stage that cannot be pickled, or a full disk, must not stop the check.
    with contextlib.suppress(Exception):
        text = _SCRIPT.format(loader=loader, pickled=cloudpickle.dumps(arguments))
        handle, path = tempfile.mkstemp(".py", "pllay-crash-")
        with open(handle, "w", encoding="utf-8") as file:
            file.write(text)
        saved = path
    try:
        yield saved
    finally:
        with contextlib.suppress(OSError):
            os.remove(path)


def repeat(pickled: bytes) -> None:
    """Print the script of a saved case, and run it if it can load the backend."""
    case, dtype, loader, row, accuracy = pickle.loads(pickled)
    print(source := snippet(case, dtype, loader, row, accuracy), flush=True)
    if loader:
        faulthandler.enable()
        exec(source, {})
