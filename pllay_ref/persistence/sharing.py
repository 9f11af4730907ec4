"""Threads that share one memory limit, where a sample's true need shows only as it is computed."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..resources import allowance, get_memory_limit, get_threads, map_chunks, worth_sharing

T = TypeVar("T")


def within_limit(
    task: Callable[[int, int], T], count: int, seconds: float, memory: float, kept: float
) -> list[T]:
    """`map_chunks`, with each thread held to its share of the limit.

    `memory` is the bytes that a running task is expected to need, and `kept` those of the input and
    all the results. Once a task is refused within its share, it and the rest run alone, with the
    whole limit. So whether a call is refused does not depend on the number of threads.
    """
    if not worth_sharing(count, seconds):
        return [task(0, count)]
    limit = get_memory_limit()
    room = max(int(limit - kept), 1)
    threads = min(get_threads(), count, int(room // max(memory, 1)))
    if threads < 2:
        with allowance(1, limit):
            return map_chunks(task, count, seconds)
    refused = False

    def attempt(start: int, stop: int) -> Callable[[], T]:
        nonlocal refused
        if not refused:
            try:
                with allowance(1, room // threads):
                    result = task(start, stop)
                return lambda: result
            except ValueError:
                refused = True
        return partial(task, start, stop)

    with allowance(threads, limit):
        outcomes = map_chunks(attempt, count, seconds)
    return [outcome() for outcome in outcomes]
