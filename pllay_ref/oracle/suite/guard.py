"""Guarding the machine against a DTM that compares all pairs of pixels of the largest image.

Every backend gets that image, so that a verdict never depends on a clock.
"""

import contextlib
import sys
import threading
from collections.abc import Iterator

import psutil

_MEMORY = 8 * 2**30  # less than a table of all pairs takes, even in float16
_PATIENCE = 30  # seconds


@contextlib.contextmanager
def capped_memory() -> Iterator[None]:
    """On Linux, an allocation past the cap raises, where it might have had the process killed."""
    if sys.platform != "linux":
        yield
        return
    process = psutil.Process()
    soft, hard = process.rlimit(psutil.RLIMIT_DATA)
    cap = process.memory_info().data + _MEMORY
    process.rlimit(psutil.RLIMIT_DATA, (cap if soft < 0 else min(cap, soft), hard))
    try:
        yield
    finally:
        process.rlimit(psutil.RLIMIT_DATA, (soft, hard))


@contextlib.contextmanager
def announced_if_slow(what: str) -> Iterator[None]:
    """A case that takes long says what it is, and how to be spared it."""
    text = f"{what} has taken {_PATIENCE} s so far: to decline a size, raise oracle.Unsupported"
    timer = threading.Timer(_PATIENCE, print, [text], {"file": sys.stderr, "flush": True})
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
