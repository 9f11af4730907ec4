"""How many threads and how much memory a call may use, and the pool that runs a batch."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

from ._core.machine import available_memory, usable_cpus

T = TypeVar("T")

# A chunk is long enough to repay a thread's start, and short enough for Ctrl-C to be prompt.
_SHORTEST_CHUNK = 5e-4
_LONGEST_CHUNK = 5e-2

_threads: int | None = None
_memory: int | None = None
_job_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_job_memory: ContextVar[int | None] = ContextVar("memory", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def _positive_or_none(value: object, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    return value.__index__()


def set_threads(count: int | None) -> None:
    """Share each batch among `count` threads. No result depends on it.

    Parameters
    ----------
    count : int or None
        `None` restores the default, which `get_threads` describes.

    Examples
    --------
    >>> from pllay_ref import get_threads, set_threads
    >>> set_threads(1)
    >>> get_threads()
    1
    >>> set_threads(None)
    """
    global _threads
    _threads = _positive_or_none(count, "count")


def get_threads() -> int:
    """The number of threads that share a batch.

    It is what `set_threads` chose, else the environment variable `PLLAY_THREADS`, else the number
    of CPUs that the process may use.

    Examples
    --------
    >>> from pllay_ref import get_threads
    >>> get_threads() >= 1
    True
    """
    if count := _job_threads.get() or _threads:
        return count
    if text := os.environ.get("PLLAY_THREADS"):
        return _positive_or_none(int(text) if text.isdecimal() else text, "PLLAY_THREADS") or 1
    return usable_cpus()


def set_memory_limit(size: int | None) -> None:
    """Refuse any call that would need more than `size` bytes, on all its threads together.

    Parameters
    ----------
    size : int or None
        `None` restores the default, which `get_memory_limit` describes.

    Examples
    --------
    >>> from pllay_ref import get_memory_limit, set_memory_limit
    >>> set_memory_limit(2**30)
    >>> get_memory_limit()
    1073741824
    >>> set_memory_limit(None)
    """
    global _memory
    _memory = _positive_or_none(size, "size")


def get_memory_limit() -> int:
    """The most bytes that one call may need.

    It is what `set_memory_limit` chose. By default it is half of the least of these: the machine's
    memory, the container's quota, and what `ulimit -v` and `ulimit -d` leave to the process.

    Examples
    --------
    >>> from pllay_ref import get_memory_limit
    >>> get_memory_limit() > 0
    True
    """
    return _job_memory.get() or _memory or available_memory() // 2


@contextmanager
def allowance(threads: int | None, memory: int | None) -> Iterator[None]:
    """The limits of one job among several, for the calling thread. `None` leaves one as it is."""
    threads_before = _job_threads.set(threads or _job_threads.get())
    memory_before = _job_memory.set(memory or _job_memory.get())
    try:
        yield
    finally:
        _job_threads.reset(threads_before)
        _job_memory.reset(memory_before)


def require_memory(size: float, work: str, remedy: str) -> None:
    """Refuse `work` if its estimate of `size` bytes is over the limit. Call before allocating."""
    negligible = size < 2**20 and not (_job_memory.get() or _memory)  # the system is not asked
    if not negligible and size > get_memory_limit():
        raise ValueError(
            f"{work} needs about {size / 2**30:.3g} GiB of memory, over the limit of "
            f"{get_memory_limit() / 2**30:.3g} GiB: {remedy}, or call set_memory_limit"
        )


def worth_sharing(count: int, seconds: float) -> bool:
    """Whether `count` items, of about `seconds` in all, repay a second thread."""
    return count > 1 and seconds >= 2 * _SHORTEST_CHUNK


def map_chunks(
    task: Callable[[int, int], T], count: int, seconds: float, memory: float = 0, multiple: int = 1
) -> list[T]:
    """`task(start, stop)` for consecutive chunks of `range(count)`, in order; at least one.

    `seconds` is a rough estimate of the whole work, and `memory` the bytes that one running task
    needs. Chunks start at multiples of `multiple`. The pool lives for one call, so a fork or a
    caller's own threads find no shared state.
    """
    units = -(-count // multiple)
    if not worth_sharing(units, seconds):
        return [task(0, count)]
    workers = max(1, min(get_threads(), int(get_memory_limit() // max(memory, 1))))
    balanced = min(8 * workers, seconds / _SHORTEST_CHUNK) if workers > 1 else 1
    chunks = int(min(units, max(balanced, seconds / _LONGEST_CHUNK)))
    edges = [min(count, units * i // chunks * multiple) for i in range(chunks + 1)]
    if workers == 1:
        return list(map(task, edges[:-1], edges[1:]))
    return _share(task, list(pairwise(edges)), min(workers, chunks))


def checkpoint() -> None:
    """Call between the steps of a long task. Only the main thread sees Ctrl-C: this ends others."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise KeyboardInterrupt


def _share(task: Callable[[int, int], T], chunks: list[tuple[int, int]], workers: int) -> list[T]:
    """The calling thread and `workers - 1` others each take the next chunk until none is left.

    Chunks start in order, so the error that is raised is the one that a single thread would meet.
    """
    waiting = deque(enumerate(chunks))
    abandoned = threading.Event()
    results: dict[int, T] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                place, chunk = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = task(*chunk)
            except Exception as error:
                errors[place] = error

    def assist() -> None:
        _abandoned.set(abandoned)
        work()

    with ThreadPoolExecutor(max(workers - 1, 1)) as pool:
        try:
            others = [pool.submit(copy_context().run, assist) for _ in range(workers - 1)]
            work()
            wait(others)
        finally:  # after Ctrl-C, the others stop at their next chunk or checkpoint
            waiting.clear()
            abandoned.set()
    for other in others:
        other.result()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(chunks))]
