"""A backend in another process, which the suite can question as it does one in Python."""

import itertools
import shlex
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.checks import number
from ..._nested.padded import unpad
from ..._nested.tree import has_parts
from ...stage import Stage
from ..judge.candidate import Fault, NotOffered
from ..judge.compare import read_dtype
from ..record import RECORDS
from . import case_files
from .process import Program

CLIENTS = ("pllay_client.h", "pllay_client.py")


class Command:
    """A backend that is another program, as `pllay check --command` runs it.

    The program gets the path of a case's folder on each line of its standard input, writes
    `answer/` there, and prints the line `done`. A crash or a hang is a finding, and the program is
    then started again. Use the backend in a `with` block, which ends the program.

    Parameters
    ----------
    command
        The program and its arguments, quoted as for a shell. No shell runs it.
    dtype
        The program's precision: `np.float64` or `np.float32`.
    timeout
        The seconds that one case may take. The first includes the program's start.
    keep
        A folder in which every case is kept, for a debugger. By default none is.

    Examples
    --------
    >>> import sys
    >>> from pllay_ref import oracle
    >>> with oracle.Command(f'"{sys.executable}" -c "exit(\\'no licence\\')"') as backend:
    ...     result = oracle.check(backend, ["Negate"], cases=1)
    >>> "no licence" in str(result)
    True
    """

    def __init__(
        self, command: str, dtype: Any = np.float64, timeout: float = 60, keep: Any = None
    ) -> None:
        self.command, self.dtype = command, read_dtype(dtype)
        self.timeout, self.keep = number(timeout, "timeout", "(0, inf)"), keep
        name = next(iter(shlex.split(command, posix=False)), "").strip("\"'")
        if not shutil.which(name):
            hint = f": write ./{name} for one in this folder" if Path(name).is_file() else ""
            raise ValueError(
                f"the command's first word, {name!r}, is no program that can run{hint}"
            )
        self._program: Program | None = None
        self._can_start = False
        self._broken: tuple[str, Fault] | None = (
            None  # the row in which it failed to start, and how
        )
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._numbers = itertools.count()

    def __getattr__(self, row: str) -> Callable[[Stage], Any]:
        """Every row is offered here. The program declines those that it lacks."""
        if row not in RECORDS:
            raise AttributeError(row)
        return lambda stage: partial(self._candidate, row, stage)

    def _candidate(self, row: str, stage: Stage, x: Any) -> tuple[Any, Any]:
        if self._broken:  # one finding is enough, and each start may take long
            raise Fault(*self._broken[1].args) if row == self._broken[0] else NotOffered("")
        given = unpad(stage.takes, x)
        if has_parts(y := stage(given)):
            raise NotOffered("an answer has one output")
        folder = self._new_folder(row)
        drawn = case_files.draw_cotangents(given, y, self.dtype, np.random.default_rng(0))
        case_files.write_case(folder, stage, x, y, drawn, self.dtype)
        self._ask(row, folder)
        values_only = not any((folder / case_files.ANSWER).glob("gradient*"))
        return case_files.read_answer(folder, stage, x, y, drawn, values_only)

    def _new_folder(self, row: str) -> Path:
        """A case's files must last until its pullback has been called, and so until the next."""
        if self.keep is None:
            self._remove_case()
            self._scratch = tempfile.TemporaryDirectory(prefix="pllay-", ignore_cleanup_errors=True)
        root = Path(self._scratch.name if self._scratch else self.keep).absolute()
        return next(
            folder for n in self._numbers if not (folder := root / f"{row}-{n:03}").exists()
        )

    def _remove_case(self) -> None:
        if self._scratch is not None:
            self._scratch.cleanup()

    def _ask(self, row: str, folder: Path) -> None:
        if self._program is None or self._program.ended:
            self._program = Program(self.command)
        try:
            self._program.ask(folder, self.timeout)
        except Fault as fault:
            # A program that fails even without a case would fail on every other one too.
            if not self._can_start and Program(self.command).close(self.timeout):
                self._broken = row, fault
            raise
        finally:
            self._can_start = True

    def close(self) -> None:
        """End the program. Another case starts it again."""
        if self._program is not None:
            self._program.close()
        self._program = None
        self._remove_case()

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Command({self.command!r}, np.{self.dtype}, timeout={self.timeout:g})"


def copy_clients(folder: Any = ".") -> list[Path]:
    """Write the C header and the Python file into `folder`. A changed copy is never replaced."""
    source = resources.files(__package__) / "clients"
    copies = {Path(folder, name): (source / name).read_bytes() for name in CLIENTS}
    for path, content in copies.items():
        if path.exists() and path.read_bytes() != content:
            raise ValueError(
                f"{path} differs from this version's: remove it, or name another folder"
            )
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        path.write_bytes(content)
    return list(copies)
