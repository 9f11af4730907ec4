"""How many threads and how much memory a call may use, and the pool that runs a batch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import psutil

T = TypeVar("T")

# A chunk is long enough to repay a thread's start, and short enough for Ctrl-C to be prompt.
_SHORTEST_CHUNK = 5e-4
_LONGEST_CHUNK = 5e-2

_threads: int | None = None
_memory: int | None = None
_HALF_OF_MEMORY = psutil.virtual_memory().total // 2


def _positive_or_none(value: object, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    return value.__index__()


def set_threads(count: int | None) -> None:
    """Use `count` threads for a batch; `None` restores the default. No result depends on it."""
    global _threads
    _threads = _positive_or_none(count, "count")


def get_threads() -> int:
    """What `set_threads` chose, else `PLLAY_THREADS`, else the CPUs this process may use."""
    if _threads is not None:
        return _threads
    if text := os.environ.get("PLLAY_THREADS"):
        return _positive_or_none(int(text) if text.isdecimal() else text, "PLLAY_THREADS") or 1
    import joblib  # slow to import; it knows affinity masks and container quotas

    return int(joblib.cpu_count())


def set_memory_limit(size: int | None) -> None:
    """Refuse work that needs more than `size` bytes; `None` restores the default."""
    global _memory
    _memory = _positive_or_none(size, "size")


def get_memory_limit() -> int:
    """What `set_memory_limit` chose, else half of the machine's memory, in bytes."""
    return _memory or _HALF_OF_MEMORY


def require_memory(size: float, work: str, remedy: str) -> None:
    """Refuse `work` if its estimate of `size` bytes is over the limit. Call before allocating."""
    if size > get_memory_limit():
        raise ValueError(
            f"{work} needs about {size / 2**30:.3g} GiB of memory, over the limit of "
            f"{get_memory_limit() / 2**30:.3g} GiB: {remedy}, or call set_memory_limit"
        )


def map_chunks(
    task: Callable[[int, int], T], count: int, seconds: float, memory: float = 0, multiple: int = 1
) -> list[T]:
    """`task(start, stop)` for consecutive chunks of `range(count)`, in order; at least one.

    `seconds` is a rough estimate of the whole work, and `memory` the bytes that one running task
    needs. Chunks start at multiples of `multiple`. The pool lives for one call, so a fork or a
    caller's own threads find no shared state.
    """
    units = -(-count // multiple)
    if units <= 1 or seconds < 2 * _SHORTEST_CHUNK:
        return [task(0, count)]
    workers = max(1, min(get_threads(), int(get_memory_limit() // max(memory, 1))))
    balanced = min(8 * workers, seconds / _SHORTEST_CHUNK) if workers > 1 else 1
    chunks = int(min(units, max(balanced, seconds / _LONGEST_CHUNK)))
    edges = [min(count, units * i // chunks * multiple) for i in range(chunks + 1)]
    if workers == 1:
        return list(map(task, edges[:-1], edges[1:]))
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(task, edges[:-1], edges[1:]))
    finally:
        pool.shutdown(cancel_futures=True)
