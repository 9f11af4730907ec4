"""What `Rips` and `DTMRips` share: a batch of weighted graphs, and the stage that runs on one."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice, integer, number
from ..._core.types import Array, Index
from ...diagrams import Diagrams, bars_cotangent
from ...stage import Gradients, Pullback, Stage
from ..bars import ESSENTIAL, Bars
from ..cycles import chosen_bars
from .budget import Budget, run
from .edges import EDGE_BYTES
from .pairs import Pairs, tabulate_pairs
from .representatives import representatives

_SECONDS_A_PAIR = 2e-8, 5e-8, 3e-6, 3e-5  # roughly, by `max_dim`


class Graphs(ABC):
    """A stage's input, read as one weighted graph for each sample."""

    batch: Batch
    sizes: Index  # the number of vertices of each sample

    def groups(self) -> list[range]:
        """The samples that are computed together, in order."""
        return [range(sample, sample + 1) for sample in range(len(self.sizes))]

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


class FlagStage(Stage):
    """Persistence of the flag complex of a graph: each clique enters with its last edge."""

    gives = Diagrams

    def __init__(self, max_dim: int, threshold: float, essential: str) -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.threshold = number(threshold, "threshold", "[0, inf]")
        self.essential = choice(essential, "essential", ESSENTIAL)

    @abstractmethod
    def _read(self, x: Any) -> Graphs:
        """`x`, checked and copied."""

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        graphs = self._read(x)
        diagrams = self._diagrams(graphs, self.max_dim, lambda *_: None)

        def pullback(dy: Any) -> Gradients:
            return Gradients(graphs.gradient(diagrams, bars_cotangent(dy, diagrams)), {})

        return diagrams, pullback

    def loops(self, x: Any, rows: Any = None) -> list[Index]:
        """A cycle that represents each bar of H1 in one sample.

        Parameters
        ----------
        x
            One sample.
        rows
            Rows of `self(x).intervals(1)`, as indices or a mask. By default, all of them.

        Returns
        -------
        list of arrays
            For each row, the edges of its cycle in walking order, as `(m, 2)` vertices. The first
            edge is the bar's birth and the last to enter. The cycle is filled at the bar's death.
            It need not be the shortest such cycle, and it may have several pieces.

        Examples
        --------
        >>> from pllay_ref import Rips
        >>> Rips().loops([[0, 0], [2, 0], [2, 1], [0, 1]])[0].tolist()
        [[2, 3], [3, 0], [0, 1], [1, 2]]
        """
        graphs, found = self._read(x), []
        if shape := graphs.batch.shape:
            raise ValueError(f"loops takes one sample, not a batch of shape {shape}")
        diagrams = self._diagrams(graphs, min(self.max_dim, 1), lambda *both: found.append(both))
        chosen = chosen_bars(diagrams, rows)
        [(pairs, budget)] = found
        return (
            representatives(pairs, diagrams.critical(1)[0][chosen], budget) if len(chosen) else []
        )

    def _diagrams(
        self, graphs: Graphs, max_dim: int, keep: Callable[[Pairs, Budget], None]
    ) -> Diagrams:
        """The diagrams up to `max_dim`. `keep` is shown the pairs from which they come."""

        def reduce(budget: Budget) -> Bars:
            pairs = graphs.pairs(self.threshold, self.essential == "max", budget)
            keep(pairs, budget)
            return tabulate_pairs(pairs, budget.samples.start, self.essential)

        sizes, groups = graphs.sizes, graphs.groups()
        seconds = _SECONDS_A_PAIR[min(max_dim, 3)] * float(sizes @ sizes) / 2 + 1e-4 * len(groups)
        memory = graphs.memory(self.threshold, max_dim) if len(groups) > 1 else 0
        return run(reduce, graphs.batch, sizes, groups, max_dim, seconds, memory)
