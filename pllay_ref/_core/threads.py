"""The threads that share a batch, and how Ctrl-C ends their work.

Only the main thread sees Ctrl-C, and not while it is in a kernel. So it hands long work to another
thread, and waits. When it is interrupted it sets a flag and leaves at once. The threads that it
abandoned see the flag at their next `checkpoint`, or in a kernel through `abandoned`.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import Any, TypeVar

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .jit import instruction
from .limits import get_memory_limit, get_threads
from .switches import Switch

T = TypeVar("T")

# In seconds. A chunk is long enough to repay a thread's start, and short enough to be given up.
_SHORTEST_CHUNK = Switch(5e-4, low=1e-12, high=1e9)
_LONGEST_CHUNK = Switch(5e-2, low=1e-12, high=1e9)
# The longest work that the main thread does itself. An estimate may be ten times too low.
_PATIENCE = Switch(0.1, low=0.0, high=1e9)

_flag: ContextVar[ctypes.c_bool | None] = ContextVar("abandoned", default=None)


def worth_sharing(count: int, seconds: float) -> bool:
    """Whether `count` items, of about `seconds` in all, repay a second thread."""
    return count > 1 and seconds >= 2 * _SHORTEST_CHUNK.value


def map_chunks(
    task: Callable[[int, int], T], count: int, seconds: float, memory: float = 0, multiple: int = 1
) -> list[T]:
    """`task(start, stop)` for consecutive chunks of `range(count)`, in order; at least one.

    `seconds` is a rough estimate of the whole work, and `memory` the bytes that one running task
    needs. Chunks start at multiples of `multiple`. The threads live for one call, so a fork or a
    caller's own threads find no shared state.
    """
    units = -(-count // multiple)
    if not worth_sharing(units, seconds):
        return interruptibly(lambda: [task(0, count)], seconds)
    workers = max(1, min(get_threads(), int(get_memory_limit() // max(memory, 1))))
    balanced = min(8 * workers, seconds / _SHORTEST_CHUNK.value) if workers > 1 else 1
    chunks = int(min(units, max(balanced, seconds / _LONGEST_CHUNK.value)))
    spans = list(pairwise(min(count, units * i // chunks * multiple) for i in range(chunks + 1)))
    return interruptibly(lambda: _share(task, spans, min(workers, chunks)), seconds)


def interruptibly(work: Callable[[], T], seconds: float) -> T:
    """`work()`, which takes about `seconds`, in such a way that Ctrl-C returns at once."""
    if seconds < _PATIENCE.value or threading.current_thread() is not threading.main_thread():
        return work()
    flag = ctypes.c_bool(False)
    try:
        return _Helper(work, flag).result()
    finally:
        flag.value = True


def checkpoint() -> None:
    """Call between the steps of a long task, and after a kernel that asks `abandoned`."""
    if abandoned():
        raise KeyboardInterrupt


def _share(task: Callable[[int, int], T], chunks: list[tuple[int, int]], workers: int) -> list[T]:
    """The calling thread and `workers - 1` others each take the next chunk until none is left.

    Chunks start in order, so the error that is raised is the one that a single thread would meet.
    """
    waiting = deque(enumerate(chunks))
    results: dict[int, T] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            checkpoint()
            try:
                place, chunk = waiting.popleft()
            except IndexError:
                return
            try:
                results[place] = task(*chunk)
            except Exception as error:
                errors[place] = error

    flag = _flag.get()
    flag = ctypes.c_bool(False) if flag is None else flag
    try:
        others = [_Helper(work, flag) for _ in range(workers - 1)]
        work()
        for other in others:
            other.result()
    except KeyboardInterrupt:  # no other error may set the flag, which would turn it into this one
        flag.value = True
        raise
    finally:
        waiting.clear()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(chunks))]


class _Helper(threading.Thread):
    """Runs `work` under the caller's limits. As a daemon, it does not hold up an exit."""

    def __init__(self, work: Callable[[], Any], flag: ctypes.c_bool) -> None:
        super().__init__(target=copy_context().run, args=(self._work, work, flag), daemon=True)
        self._outcome: Future[Any] = Future()
        self.start()

    def _work(self, work: Callable[[], Any], flag: ctypes.c_bool) -> None:
        _flag.set(flag)
        _python.PyThread_tss_set(_KEY, ctypes.byref(flag))
        try:
            self._outcome.set_result(work())
        except BaseException as error:
            # Abandoned work's traceback would keep its arrays for as long as the interrupt is kept.
            self._outcome.set_exception(KeyboardInterrupt() if flag else error)

    def result(self) -> Any:
        while self.is_alive():
            self.join(0.1)  # on Windows, Ctrl-C does not end a wait that has no timeout
        return self._outcome.result()


# A kernel cannot read `_flag`, so each helper also keeps the flag's address in Python's
# thread-specific storage, which needs no GIL.
_python = ctypes.pythonapi
_KEY = ctypes.c_void_p(ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", _python))())
_python.PyThread_tss_create(_KEY)
binding.add_symbol("pllay_flag_key", _KEY.value)
binding.add_symbol("pllay_flag_of", ctypes.cast(_python.PyThread_tss_get, ctypes.c_void_p).value)


def _read_flag(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    byte, address = ir.IntType(8), ir.IntType(8).as_pointer()
    lookup = ir.FunctionType(address, [address])
    flag_of = cgutils.get_or_insert_function(builder.module, lookup, "pllay_flag_of")
    flag = builder.call(flag_of, [context.get_c_value(builder, byte, "pllay_flag_key")])
    unset = cgutils.alloca_once_value(builder, byte(0))
    flag = builder.select(cgutils.is_null(builder, flag), unset, flag)
    return cgutils.is_not_null(builder, builder.load(flag))


@instruction(lambda: types.boolean, _read_flag)
def abandoned() -> bool:
    """Whether Ctrl-C has ended the call that this thread works for.

    A kernel that may run for long asks this in its outer loop, and returns early: raising would
    leak its arrays. Its result is then void, so the caller in Python must pass a `checkpoint` next.
    """
    return bool(_flag.get())
