"""How many threads and how much memory a call may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .machine import available_memory, usable_cpus, worker_threads

_threads: int | None = None
_memory: int | None = None
_job_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_job_memory: ContextVar[int | None] = ContextVar("memory", default=None)
_set_aside: ContextVar[int] = ContextVar("set aside", default=0)


class LimitError(ValueError):
    """Work was refused for the memory or the time that it would take, and for nothing else.

    The input is valid, so a smaller one, or a higher `set_memory_limit`, may succeed.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Cubical, LimitError
    >>> try:
    ...     Cubical(2)(np.broadcast_to(0.0, (10**6, 10**6)))
    ... except LimitError as error:
    ...     print(error)
    an image of shape (1000000, 1000000) needs about ... GiB of memory, over the limit of ...
    """


def reworded(error: Exception, message: str) -> Exception:
    """An error of the same public kind with another message, so that a refusal stays one."""
    kinds = (kind for kind in (LimitError, TypeError) if isinstance(error, kind))
    return next(kinds, ValueError)(message)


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
    of CPUs that the process may use. In a worker process of joblib, those are the worker's share.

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
    return worker_threads() or usable_cpus()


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
    A worker process of joblib has the same share of that as of the CPUs.

    Examples
    --------
    >>> from pllay_ref import get_memory_limit
    >>> get_memory_limit() > 0
    True
    """
    return max(_whole_limit() - _set_aside.get(), 1)


def _whole_limit() -> int:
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


@contextmanager
def setting_aside(size: float) -> Iterator[None]:
    """Count `size` bytes, which the rest of a call holds, against the calling thread's limit."""
    before = _set_aside.set(_set_aside.get() + int(size))
    try:
        with allowance(None, _whole_limit()):  # read once, since under `ulimit` it moves
            yield
    finally:
        _set_aside.reset(before)


def require_memory(size: float, work: str, remedy: str) -> None:
    """Refuse `work` if its estimate of `size` bytes is over the limit. Call before allocating."""
    negligible = size < 2**20 and not (_job_memory.get() or _memory)  # the system is not asked
    if not negligible and size > get_memory_limit():
        rest = " with the rest of the call" if _set_aside.get() else ""
        raise LimitError(
            f"{work} needs about {(size + _set_aside.get()) / 2**30:.3g} GiB of memory{rest}, over "
            f"the limit of {_whole_limit() / 2**30:.3g} GiB: {remedy}, or call set_memory_limit"
        )
