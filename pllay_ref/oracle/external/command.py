"""A backend in another process, which the suite can question as it does one in Python."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.checks import number
from ..._nested.padded import unpad
from ..._nested.tree import has_parts
from ...stage import Stage
from ..judge.candidate import CannotStart, Fault, NotOffered
from ..precision import read_dtype, source_of
from ..record import RECORDS
from . import case_files
from .process import Program, split_command

CLIENTS = ("pllay_client.h", "pllay_client.py")


class Command:
    """A backend that is another program, as `pllay check --command` runs it.

    The program gets the path of a case's folder on each line of its standard input, writes
    `answer/` there, and prints the line `done`. A crash or a hang is a finding, and the program is
    then started again. A program that cannot start raises a `ValueError`. Use the backend in a
    `with` block, which ends the program.

    Parameters
    ----------
    command
        The program and its arguments, quoted as for a shell. No shell runs it.
    dtype
        The program's precision, as for `compare`. Numbers in half precision are stored as float32.
    timeout
        The seconds that one case may take. The first includes the program's start.
    keep
        A folder in which every case is kept, for a debugger. By default none is.

    Examples
    --------
    >>> import sys
    >>> from pllay_ref import Negate, oracle
    >>> crashing = f'"{sys.executable}" -c "import sys; sys.stdin.readline() and sys.exit(3)"'
    >>> with oracle.Command(crashing) as backend:
    ...     report = oracle.compare(Negate(), oracle.offer(backend, Negate()), [1.0])
    >>> "ended with status 3" in str(report)
    True
    """

    in_process = False  # cases pass through files, so calls share no memory and no layout

    def __init__(
        self, command: str, dtype: Any = np.float64, timeout: float = 60, keep: Any = None
    ) -> None:
        self.command, self.dtype = command, read_dtype(dtype)
        self.timeout, self.keep = number(timeout, "timeout", "(0, inf)"), keep
        self._words = split_command(command)
        self._program: Program | None = None
        self._can_start = False
        self._numbers = itertools.count()

    def __getattr__(self, row: str) -> Callable[[Stage], Any]:
        """Every row is offered here. The program declines those that it lacks."""
        if row not in RECORDS:
            raise AttributeError(row)
        return lambda stage: partial(self._candidate, row, stage)

    def _candidate(self, row: str, stage: Stage, x: Any) -> tuple[Any, Any]:
        given = unpad(stage.takes, x)
        if has_parts(y := stage(given)):
            raise NotOffered("an answer has one output")
        drawn = case_files.draw_cotangents(given, y, self.dtype, np.random.default_rng(0))
        with self._new_folder(row) as folder:
            case_files.write_case(folder, stage, x, y, drawn, self.dtype)
            self._ask(folder)
            values_only = not any((folder / case_files.ANSWER).glob("gradient*"))
            return case_files.read_answer(folder, stage, x, y, drawn, values_only)

    @contextmanager
    def _new_folder(self, row: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="pllay-", ignore_cleanup_errors=True) as scratch:
            root = Path(scratch if self.keep is None else self.keep).absolute()
            folders = (root / f"{row}-{number:03}" for number in self._numbers)
            yield next(folder for folder in folders if not folder.exists())

    def _ask(self, folder: Path) -> None:
        if self._program is None or self._program.ended:
            self._program = Program(self._words)
        try:
            self._program.ask(folder, self.timeout)
        except Fault as fault:
            # The first failure is the case's doing only if the program can run without a case.
            if not self._can_start and not Program(self._words).waits_for_cases(self.timeout):
                raise CannotStart(
                    f"{self.command!r} fails without any case too: {fault.args[1]}"
                ) from None
            self._can_start = True
            raise
        self._can_start = True

    def close(self) -> None:
        """End the program. Another case starts it again."""
        if self._program is not None:
            self._program.close()
        self._program = None

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Command({self.command!r}, {source_of(self.dtype)}, timeout={self.timeout:g})"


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
