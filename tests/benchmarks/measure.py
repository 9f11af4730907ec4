"""Timing in turns, peak memory, and Markdown tables."""

import re
import statistics
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

_PATIENCE = 8  # seconds, after which a row may do with fewer than three rounds


class MissingDataError(Exception):
    """A row needs a data set that is not at hand."""


@dataclass(frozen=True)
class Bench:
    clock: Callable[[], float]
    seconds: float  # the least time to spend on a row
    pattern: str  # which rows to run

    def timed(self, call):
        """The result of one call, and its time."""
        start = self.clock()
        result = call()
        return result, self.clock() - start

    def in_turns(self, first, second):
        """The median time of each warm call, and the median of the second's over the first's."""
        rounds, start = [], self.clock()
        while self.clock() - start < max(self.seconds, _PATIENCE * (len(rounds) < 3)):
            rounds.append((self.timed(first)[1], self.timed(second)[1]))
        times = map(statistics.median, zip(*rounds, strict=True))
        return *times, statistics.median(b / a for a, b in rounds)

    def table(self, title, columns, rows, measure):
        """Print the cells `measure(row)` for each chosen one of `rows`, a dictionary by name."""
        chosen = [name for name in rows if re.search(self.pattern, name, re.IGNORECASE)]
        if chosen:
            print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        for name in chosen:
            try:
                cells = measure(rows[name])
            except MissingDataError as error:
                cells = [f"skipped: {error}"] + [""] * (len(columns) - 2)
            print(f"| {' | '.join([name, *cells])} |", flush=True)


def peak_memory(call):
    """The most bytes that a call holds at once: those of Python, NumPy and the kernels."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _three_digits(x):
    return f"{float(f'{x:.3g}'):g}"


def duration(seconds):
    size, unit = (1, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{_three_digits(seconds / size)} {unit}"


def megabytes(size):
    return f"{_three_digits(size / 1e6)} MB"


def times(ratio):
    return f"{_three_digits(ratio)}×"
