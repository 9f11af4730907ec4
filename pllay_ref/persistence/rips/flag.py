"""What `Rips` and `DTMRips` share: a batch of weighted graphs, and the stage that runs on one."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice, integer, number
from ..._core.types import Array, Index
from ...diagrams import Diagrams, bars_cotangent
from ...stage import Gradients, Pullback
from ..bars import ESSENTIAL, Bars, collect
from ..cycles import WithLoops
from .budget import Budget
from .edges import EDGE_BYTES
from .pairs import Pairs, tabulate_pairs
from .representatives import representatives

_SECONDS_A_PAIR = 2e-8, 5e-8, 3e-6, 3e-5  # roughly, by `max_dim`


class Graphs(ABC):
    """A stage's input, read as one weighted graph for each sample."""

    batch: Batch
    sizes: Index  # the number of vertices of each sample

    def groups(self) -> dict[int, tuple[range, int]]:
        """By its first sample, each run that is computed together, and its most vertices."""
        return {i: (range(i, i + 1), n) for i, n in enumerate(self.sizes.tolist())}

    def memory(self, threshold: float, max_dim: int) -> int:
        """The bytes that the largest sample is likely to need."""
        n = int(self.sizes.max())
        return (8 + EDGE_BYTES // 2) * n * n if threshold == np.inf else 0

    @abstractmethod
    def pairs(self, threshold: float, last: bool, budget: Budget) -> Pairs:
        """The pairs of `budget.samples`. The last edge need only be right if `last` is set."""

    @abstractmethod
    def gradient(self, diagrams: Diagrams, weights: Array) -> Any:
        """The gradient of `sum(weights * diagrams.bars)`, in the structure of the input."""


class FlagStage(WithLoops):
    """Persistence of the flag complex of a graph: each clique enters with its last edge."""

    def __init__(self, max_dim: int, threshold: float, essential: str) -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.threshold = number(threshold, "threshold", "[0, inf]")
        self.essential = choice(essential, "essential", ESSENTIAL)

    @abstractmethod
    def _read(self, x: Any) -> Graphs:
        """`x`, checked and copied."""

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        graphs, max_dim, last = self._read(x), self.max_dim, self.essential == "max"
        batch, sizes, groups = graphs.batch, graphs.sizes, graphs.groups()

        def reduce(start: int, stop: int) -> list[Bars]:
            tables = []
            for samples, n in filter(None, map(groups.get, range(start, stop))):
                pairs = graphs.pairs(self.threshold, last, Budget(batch, samples, n, max_dim))
                tables.append(tabulate_pairs(pairs, samples.start, self.essential))
                del pairs  # before the next sample needs the room
            return tables

        seconds = memory = 0.0
        if len(groups) > 1:
            seconds = _SECONDS_A_PAIR[min(max_dim, 3)] * float(sizes @ sizes) / 2
            memory = graphs.memory(self.threshold, max_dim)
        shapes = sizes[:, None].repeat(2, axis=1)
        diagrams = collect(reduce, batch, shapes, max_dim, seconds, memory, batch.values.nbytes)[0]

        def pullback(dy: Any) -> Gradients:
            return Gradients(graphs.gradient(diagrams, bars_cotangent(dy, diagrams)), {})

        return diagrams, pullback

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        graphs = self._read(x)
        budget = Budget(graphs.batch, range(1), int(graphs.sizes[0]), max_dim=1)
        pairs = graphs.pairs(self.threshold, False, budget)
        return representatives(pairs, diagrams.critical(1)[0][rows], budget)
