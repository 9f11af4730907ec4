"""The memory and the time that the work for one sample may use."""

import sys
from typing import NoReturn

from ..._core.batch import Batch, sample_name
from ..._core.limits import get_memory_limit, require_memory
from ..._core.threads import checkpoint

MOST_STEPS = 10**10  # above H1: several minutes, as a step is one vertex of a search for cliques
_TRIANGLES_A_STEP = 2  # the finding of all lunes and their apexes is counted by its triangles
_REMEDY = "set a lower threshold or max_dim, or use fewer points"


class Budget:
    """The limits on the work for `samples`, which have at most so many `vertices` each."""

    def __init__(self, batch: Batch, samples: range, vertices: int, max_dim: int) -> None:
        self.batch, self.samples, self.vertices = batch, samples, vertices
        self.max_dim = min(max_dim, vertices // 2)  # a class of dimension k needs 2k + 2 vertices
        self._input = 8 * int(batch.starts[samples.stop] - batch.starts[samples.start])
        self.room = min(get_memory_limit(), sys.maxsize) - self._input  # in bytes
        self.held = 0  # of those, by the matrix and the edges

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
        if self.held + memory > self.room:
            require_memory(self._input + self.held + memory, self._work(), _REMEDY)

    def outgrown(self) -> NoReturn:
        """Give up, as the room has been used."""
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
