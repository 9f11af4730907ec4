"""The memory and the time that the work for one sample, or one group of small ones, may use."""

from ..._core.batch import Batch, sample_name
from ..._core.limits import LimitError, get_memory_limit, require_memory
from ..._core.threads import checkpoint

MOST_STEPS = 10**10  # several minutes, as a step is one vertex of a search for cliques
_REMEDY = "set a lower threshold or max_dim, or use fewer points"


class Budget:
    """The limits on the work for `samples`, which have at most so many `vertices` each.

    A route states what it will `hold`. An algorithm asks only when one of its tables must grow.
    """

    def __init__(self, batch: Batch, samples: range, vertices: int) -> None:
        self._batch, self._sample, self._vertices = batch, samples.start, vertices
        self._input = 8 * int(batch.starts[samples.stop] - batch.starts[samples.start])
        self._room = get_memory_limit() - self._input
        self.held = 0.0
        self.remedy = _REMEDY  # a fallback puts its own cause here

    def hold(self, memory: float) -> None:
        """Ask for `memory` bytes in place of those held so far."""
        self.held = 0
        self.require(memory)
        self.held = memory

    def require(self, memory: float, remedy: str = "") -> None:
        """Ask for `memory` bytes beside those that are held. A `remedy` replaces the usual one."""
        checkpoint()
        if self.held + memory > self._room:
            require_memory(self._input + self.held + memory, self._work(), remedy or self.remedy)

    def require_steps(self, steps: float) -> None:
        """Refuse work that would take too long."""
        checkpoint()
        if steps > MOST_STEPS:
            raise LimitError(
                f"{self._work()} may take {steps:.2g} steps or more, "
                f"over the limit of {MOST_STEPS:.0g}: {self.remedy}"
            )

    def _work(self) -> str:
        sample = sample_name(self._sample, self._batch.shape)
        return f"{self._batch.name}: Rips of {sample}, with {self._vertices} points,"
