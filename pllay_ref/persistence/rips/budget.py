"""What one sample may use, so that the memory limit holds for all threads together."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from ..._core.batch import Batch, sample_name
from ..._core.types import Index
from ...diagrams import Diagrams
from ...resources import (
    allowance,
    checkpoint,
    get_memory_limit,
    get_threads,
    map_chunks,
    require_memory,
)
from ..bars import Bars, collect

MOST_STEPS = 10**10  # above H1: several minutes, as a step is one vertex of a search for cliques
_TRIANGLES_A_STEP = 2  # the finding of all lunes and their apexes is counted by its triangles
_REMEDY = "set a lower threshold or max_dim, or use fewer points"


class OverShareError(Exception):
    """The work needs more memory than its thread may use, and may yet fit within the limit."""


@dataclass
class Budget:
    """The limits on the work for `samples`, which are computed together."""

    batch: Batch
    samples: range
    vertices: int  # of the largest of them
    max_dim: int
    room: int  # the bytes that the limit leaves beside the batch
    share: int  # of them, for this thread
    held: int = 0  # of those, by the matrix and the edges

    def hold(self, memory: int, edges: int = 0) -> None:
        """Ask for `memory` bytes in place of those held so far, for a graph with so many edges."""
        self.held = 0
        self.require(memory)
        self.held = memory
        if self.max_dim > 1:
            self.require_steps(2 * edges**2 / (3 * self.vertices) / _TRIANGLES_A_STEP)

    def require(self, memory: float) -> None:
        """Ask for `memory` bytes beside those that are held."""
        checkpoint()
        if self.held + memory > self.share:
            require_memory(self.batch.values.nbytes + self.held + memory, self._work(), _REMEDY)
            self.outgrown()

    def outgrown(self) -> NoReturn:
        """Give up, as the share has been used."""
        if self.share < self.room:
            raise OverShareError
        raise ValueError(f"{self._work()} ran out of memory: {_REMEDY}, or call set_memory_limit")

    def require_steps(self, steps: float) -> None:
        """Refuse work that would take too long."""
        if steps > MOST_STEPS:
            raise ValueError(
                f"{self._work()} may take {steps:.2g} steps or more, "
                f"over the limit of {MOST_STEPS:.0g}: {_REMEDY}"
            )

    def _work(self) -> str:
        sample = sample_name(self.samples[0], self.batch.shape)
        return f"{self.batch.name}: Rips of {sample}, with {self.vertices} points,"


def run(
    reduce: Callable[[Budget], Bars],
    batch: Batch,
    sizes: Index,
    groups: list[range],
    max_dim: int,
    seconds: float,
    memory: int,
) -> Diagrams:
    """The diagrams of samples with `sizes` vertices, from one call of `reduce` for each group.

    What a sample needs shows only as it is computed. So each thread gets a share of the limit, and
    at least the estimate `memory`. A group that outgrows its share is done again afterwards, alone.
    Thus whether a batch is refused does not depend on the number of threads.
    """
    limit = get_memory_limit()  # read once, since under `ulimit` it moves with every allocation
    room = min(limit, sys.maxsize) - batch.values.nbytes
    share = room if len(groups) < 2 else min(room, max(room // get_threads(), memory))
    counts = sizes.tolist()

    def alone(group: range, share: int = room) -> Bars:
        n = max(counts[group.start : group.stop])
        # A class of dimension k needs 2k + 2 vertices.
        return reduce(Budget(batch, group, n, min(max_dim, n // 2), room, share))

    def beside_others(start: int, stop: int) -> list[Bars | None]:
        tables: list[Bars | None] = []
        for group in groups[start:stop]:
            try:
                tables.append(alone(group, share))
            except OverShareError:
                tables.append(None)
        return tables

    # `map_chunks` starts as many threads as the limit has room for, at this much each.
    each = limit / max(room // max(share, 1), 1) if len(groups) > 1 else 0
    with allowance(None, limit):
        chunks = map_chunks(beside_others, len(groups), seconds, int(each))
        done = zip(groups, (table for chunk in chunks for table in chunk), strict=True)
        tables = [alone(group) if table is None else table for group, table in done]
    return collect(lambda *_: tables, batch, sizes[:, None].repeat(2, axis=1), max_dim, 0, 0)
