"""What `Rips` and `DTMRips` share: the stage that runs on a batch of weighted graphs."""

from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice, integer, number
from ..._core.threads import checkpoint
from ..._core.types import Index
from ...diagrams import Diagrams, bars_cotangent
from ...stage import Gradients, Pullback
from ..bars import ESSENTIAL, Bars, collect
from ..cycles import WithLoops
from . import route
from .inputs.clouds import Clouds
from .inputs.graphs import Graphs
from .inputs.matrices import Matrices
from .inputs.sparse import SparseMatrices, is_sparse
from .pairs import tabulate_pairs
from .representatives import representatives


class FlagStage(WithLoops):
    """Persistence of the flag complex of a graph: each clique enters with its last edge."""

    def __init__(self, max_dim: int, threshold: float, metric: str | None, essential: str) -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.threshold = number(threshold, "threshold", "[0, inf]")
        metric = "euclidean" if metric is None else metric
        self.metric = choice(metric, "metric", ("euclidean", "precomputed"))
        self.essential = choice(essential, "essential", ESSENTIAL)

    def _read(self, x: Any) -> Graphs:
        """`x`, checked and copied."""
        if self.metric == "precomputed":
            return SparseMatrices(x) if is_sparse(x) else Matrices(x)
        clouds = Clouds(x)
        if "metric" in self._derived:
            clouds.refuse_matrices()
        return clouds

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        graphs, max_dim, threshold = self._read(x), self.max_dim, self.threshold
        batch, groups = graphs.batch, route.groups(graphs, max_dim)

        def tabulate(samples: range, vertices: int) -> Bars:
            job = route.Job(graphs, samples, vertices, max_dim, threshold)
            pairs = route.find_pairs(job)
            last = route.last_cells(job) if self.essential == "max" else None
            checkpoint()
            return tabulate_pairs(pairs, samples.start, self.essential, last)

        def reduce(start: int, stop: int) -> list[Bars]:
            return [tabulate(*groups[first]) for first in range(start, stop) if first in groups]

        seconds = route.seconds(graphs, max_dim)
        memory = route.memory(graphs, max_dim, threshold) if len(groups) > 1 else 0
        shapes = graphs.sizes[:, None].repeat(2, axis=1)
        diagrams = collect(reduce, batch, shapes, max_dim, seconds, memory, batch.values.nbytes)[0]

        def pullback(dy: Any) -> Gradients:
            assert diagrams.cells is not None
            weights, total = bars_cotangent(dy, diagrams).ravel(), graphs.zeros()
            cells = diagrams.sample.repeat(2), diagrams.cells.reshape(-1, 2), diagrams.bars.ravel()
            graphs.pull(*cells, weights, total)
            return Gradients(graphs.restore(total), {})

        return diagrams, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        """For matrices, `direction` made symmetric, and 0 wherever the matrix is 0 or `inf`."""
        if self.metric != "precomputed":
            return direction
        matrices, steps = Matrices(x).batch, Batch.read(direction, 2, "direction")
        for i in range(len(steps)):
            free = (matrices[i] > 0) & (matrices[i] < np.inf)
            steps[i][...] = np.where(free, (steps[i] + steps[i].T) / 2, 0.0)
        return steps.restore(steps.values)

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        graphs = self._read(x)
        job = route.Job(graphs, range(1), int(graphs.sizes[0]), 1, self.threshold)
        return representatives(route.find_pairs(job), diagrams.critical(1)[0][rows], job.budget)
