"""Threads that share one memory limit, where a sample's true need shows only as it is computed."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from .._core.limits import LimitError, allowance, get_memory_limit, get_threads, setting_aside
from .._core.threads import interruptibly, map_chunks, worth_sharing

T = TypeVar("T")


def within_limit(
    task: Callable[[int, int], T], count: int, seconds: float, memory: float, kept: float
) -> list[T]:
    """`map_chunks`, with each thread held to its share of the limit.

    `memory` is the bytes that a running task is expected to need, and `kept` those of the input and
    all the results. Once a task is refused within its share, it and the rest run alone, with all
    that `kept` leaves. So whether a call is refused does not depend on the number of threads.
    """
    if not worth_sharing(count, seconds):
        return map_chunks(task, count, seconds)
    alone: bool

    def attempt(start: int, stop: int) -> Callable[[], T]:
        nonlocal alone
        if not alone:
            try:
                with allowance(1, None), setting_aside(room - room // threads):
                    result = task(start, stop)
                return lambda: result
            except LimitError:
                alone = True
        return partial(task, start, stop)

    with setting_aside(kept):
        room = get_memory_limit()
        threads = max(min(get_threads(), count, int(room // max(memory, 1))), 1)
        alone = threads == 1
        with allowance(threads, None):
            return interruptibly(
                lambda: [outcome() for outcome in map_chunks(attempt, count, seconds)], seconds
            )
