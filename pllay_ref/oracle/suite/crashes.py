"""Naming the case on which a backend's native code ends the process.

No Python runs after a segmentation fault. Only `faulthandler` does, which pytest also uses, and it
prints the names of the running functions. So a case is judged inside functions whose names say what
it is. Its whole script is written only on request, since a process that is killed cannot tidy up.
"""

import faulthandler
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import TypeVar

from ..._nested.padded import pad
from ..._nested.tree import parts
from ..record import Case

T = TypeVar("T")

_SHOWN = 20  # numbers of the input; `faulthandler` cuts a name after 500 characters
_VARIABLE = "PLLAY_LAST_CASE"


def naming_crashes(work: Callable[[], T], case: Case, row: str, script: Callable[[], str]) -> T:
    """`work()`, which runs a backend on `case`. The text of `script()` would do that again."""
    if not faulthandler.is_enabled() and sys.__stderr__:
        faulthandler.enable(sys.__stderr__)
    arrays = parts(pad(case.x))
    shapes = ", ".join(str(array.shape) for array in arrays)
    numbers = [number for array in arrays for number in array.flat[: _SHOWN + 1].tolist()]
    shown = ", ".join(map(str, numbers[:_SHOWN])) + (", ..." if len(numbers) > _SHOWN else "")
    saved = f"a case that is saved as a script if you run this again with {_VARIABLE}=case.py"
    if path := os.environ.get(_VARIABLE):
        Path(path).write_text(script() + "\n", encoding="utf-8")
        saved = f"the case that this command repeats: python -X faulthandler {path}"
    for name in (
        f"the stage {row}: {' '.join(repr(case.stage).split())}",
        f"the input of shape {shapes}: {shown}",
        saved,
    ):
        work = functools.partial(_named(name), work)
    return work()


def _named(name: str) -> Callable[[Callable[[], T]], T]:
    """A function that calls its argument, and has `name` in a traceback."""
    code = (lambda work: work()).__code__
    return FunctionType(code.replace(co_name=name, co_filename="<pllay>", co_firstlineno=1), {})
