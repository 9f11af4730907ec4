"""Another process that answers cases: a folder's path goes in, and the line "done" comes out."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO

import psutil

from ..judge.candidate import CannotStart, Fault

_LINES, _LINE_BYTES = 20, 1000  # how much of the program's own text a finding quotes
_GRACE = 2.0  # seconds for a program to end by itself, and for its last words to arrive


def split_command(command: str) -> list[str]:
    """The program's path, and its arguments."""
    try:
        # On Windows a backslash is part of a path, and escapes nothing.
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise CannotStart(f"the command {command!r} cannot be split: {error}") from error
    name, *arguments = words or [""]
    if not (path := shutil.which(name)):
        hint = f": write ./{name} for one in this folder" if shutil.which(f"./{name}") else ""
        raise CannotStart(f"the command's first word, {name!r}, is no program that can run{hint}")
    return [os.path.abspath(path), *arguments]


class Program:
    """A running program. After `ask` has raised a `Fault`, it has ended."""

    def __init__(self, words: list[str]) -> None:
        self._done = threading.Semaphore(0)
        self._errors: deque[bytes] = deque(maxlen=_LINES)
        self._printed: deque[bytes] = deque(maxlen=_LINES)
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(words, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise CannotStart(
                f"{words[0]} cannot start ({error.strerror}): it must be built for this machine, "
                "or begin with #! and the path of an installed interpreter"
            ) from error
        # Both pipes are always drained, so that a talkative program never waits for us.
        streams = (self._process.stdout, self._printed), (self._process.stderr, self._errors)
        self._readers = [threading.Thread(target=self._read, args=s, daemon=True) for s in streams]
        for reader in self._readers:
            reader.start()

    def _read(self, stream: IO[bytes], lines: deque[bytes]) -> None:
        with open(stream.fileno(), "rb", closefd=False) as buffered, stream:
            while line := buffered.readline(_LINE_BYTES):
                if lines is self._printed and line.strip() == b"done":
                    self._done.release()
                elif line.strip():
                    lines.append(line.rstrip())

    def ask(self, folder: Path, timeout: float) -> None:
        """Return once the program has answered the case in `folder`."""
        assert self._process.stdin
        with contextlib.suppress(OSError):  # a program that has ended is reported below
            self._process.stdin.write(os.fsencode(folder) + b"\n")
        deadline = time.monotonic() + timeout
        while not self._done.acquire(timeout=0.01):
            if (status := self._process.poll()) is not None:
                self.close()
                if self._done.acquire(blocking=False):
                    return
                raise Fault("exception", f"the program {_ending(status)}{self._own_words()}")
            if time.monotonic() > deadline:
                self.close(patience=0)
                problem = f'the program did not print the line "done" within {timeout:g} s'
                causes = "it hangs, does not flush its output, or needs a longer --timeout"
                raise Fault("timeout", f"{problem}: {causes}{self._own_words()}")
        self._errors.clear()
        self._printed.clear()

    def waits_for_cases(self, timeout: float) -> bool:
        """Whether it runs while its input is open, and ends well with it. Then it has ended."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE)
        waited = not self.ended
        return self.close(timeout) == 0 and waited

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def close(self, patience: float = _GRACE) -> int:
        """End its input and, after `patience` seconds, it and its children. Return its status."""
        assert self._process.stdin
        family = []
        if not self.ended:
            with contextlib.suppress(psutil.Error):
                family = psutil.Process(self._process.pid).children(recursive=True)
        self._process.stdin.close()
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.kill()
            for child in family:
                with contextlib.suppress(psutil.Error):
                    child.kill()
        for reader in self._readers:
            reader.join(_GRACE)
        return self._process.wait()

    def _own_words(self) -> str:
        text = b"\n".join(self._errors.copy() or self._printed.copy()).decode(errors="replace")
        return f". It said:\n{text}" if text else ". It said nothing."


def _ending(status: int) -> str:
    if -status in signal.valid_signals():
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f'ended with status {status} before it printed the line "done"'
