"""Vietoris-Rips persistence of point clouds and distance matrices."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.batch import Batch, read_clouds, sample_name
from ..._core.checks import choice, integer, number
from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...diagrams import Diagrams, bars_cotangent
from ...resources import get_memory_limit, require_memory
from ...stage import Gradients, Pullback, Stage
from ..bars import BAR, ESSENTIAL, Bars, collect, record, settle
from ..union_find import merge
from .annotations import EMPTY_POOL, list_pairs
from .edge_sweep import sweep_edges
from .edges import EDGE_BYTES, Edges, matrix_edges, neighbour_edges
from .graph import build_graph
from .higher import sweep_simplices
from .lengths import distance_matrix, pull_to_points
from .matching import survey
from .matrices import read_matrices

MOST_STEPS = 1e9  # above H1: several minutes, as a step is a simplex that needs a visit
_TRIANGLES_A_STEP = 20  # all other triangles are dismissed in words of 64
_SEARCH_FROM = 512  # fewer points than this are quicker with a matrix than with a tree
_WORD_BYTES = 16  # a growing list may take twice its length
_REMEDY = "set a lower threshold or max_dim, or use fewer points"


class Rips(Stage):
    """Points `(..., n, d)`, or matrices `(..., n, n)` if `metric="precomputed"`, to `Diagrams`.

    A simplex enters with its longest edge, if that is at most `threshold`. In a matrix, 0 is an
    edge and `inf` is none. The critical cells are edges `(i, j)` with `i < j`; the vertex `i` is
    `(i, i)`. `essential` is "keep" (death `inf`), "drop", or "max" to close essential bars at the
    longest edge within the threshold.
    """

    gives = Diagrams

    def __init__(
        self,
        max_dim: int = 1,
        threshold: float = math.inf,
        metric: str = "euclidean",
        essential: str = "keep",
    ) -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.threshold = number(threshold, "threshold", "[0, inf]")
        self.metric = choice(metric, "metric", ("euclidean", "precomputed"))
        self.essential = choice(essential, "essential", ESSENTIAL)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        precomputed = self.metric == "precomputed"
        batch = read_matrices(x) if precomputed else read_clouds(x)
        pairs = (batch.shapes[:, 0] ** 2 / 2).tolist()
        diagrams = collect(
            lambda start, stop: [self._table(batch, i) for i in range(start, stop)],
            batch,
            batch.shapes[:, :1].repeat(2, axis=1),
            self.max_dim,
            seconds=4e-5 * len(batch) + (5e-8, 5e-8, 3e-6, 3e-5)[min(self.max_dim, 3)] * sum(pairs),
            memory=(16 + EDGE_BYTES) * max(pairs, default=0),
        )

        def pullback(dy: Any) -> Gradients:
            pull = _pull_to_matrices if precomputed else _pull_to_clouds
            return Gradients(batch.restore(pull(batch, diagrams, bars_cotangent(dy, diagrams))), {})

        return diagrams, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        """For matrices: symmetric, and 0 wherever the matrix is 0 or `inf`."""
        if self.metric != "precomputed":
            return direction
        matrices, steps = read_matrices(x), Batch.read(direction, 2, "direction")
        for i in range(len(steps)):
            free = (matrices[i] > 0) & (matrices[i] < np.inf)
            steps[i][...] = np.where(free, (steps[i] + steps[i].T) / 2, 0.0)
        return steps.restore(steps.values)

    def _table(self, batch: Batch, sample: int) -> Bars:
        n = len(batch[sample])
        max_dim = min(self.max_dim, n // 2)  # H_k of a flag complex needs 2k + 2 vertices
        room = min(get_memory_limit() // _WORD_BYTES, sys.maxsize)
        pool, annotations, live = EMPTY_POOL, np.empty(0, np.int64), 0
        for edges in self._edges(batch, sample, max_dim):
            ended = merge(edges.ends[: edges.births], n)
            if max_dim == 1:
                graph = build_graph(edges.ends, n, edges.labels)
                unswept = np.full(len(edges.ends) - len(annotations), -1)
                annotations = np.concatenate([annotations, unswept])
                pool = sweep_edges(graph, ended, annotations, pool, live, room)
            elif max_dim > 1:
                graph = build_graph(edges.ends, n, edges.labels, ranked=True)
                apex = np.empty(len(edges.ends), np.int64)
                top, steps = survey(graph, max_dim, MOST_STEPS, apex)
                _guard(batch, sample, 0, steps)
                pool = sweep_simplices(graph, ended, apex, top, room)
            if not len(pool):
                batch.refuse(sample, f"ran out of memory: {_REMEDY}, or call set_memory_limit")
            pairs = list_pairs(pool)
            if not (live := int(np.count_nonzero(pairs[:, 2] < 0))):
                break
        bars = np.empty(n + len(pairs), BAR)
        _record(bars, n, edges.ends, edges.lengths, ended, pairs)
        last, i, j = edges.longest
        return bars[: settle(bars, sample, ESSENTIAL.index(self.essential), last, i * n + j)]

    def _edges(self, batch: Batch, sample: int, max_dim: int) -> Iterable[Edges]:
        """Ever longer beginnings of the filtration; only H1 may need more than the first."""
        x = batch[sample]
        n = len(x)

        def guard(edges: int, memory: int) -> None:
            triangles = 2 * edges**2 / (3 * n) if max_dim > 1 else 0  # if the graph is dense
            _guard(batch, sample, memory, triangles / _TRIANGLES_A_STEP)

        if self.metric == "euclidean":
            search = self.threshold < math.inf and n >= _SEARCH_FROM
            if search and (edges := neighbour_edges(x, self.threshold, guard)):
                return [edges]
            # About half of all pairs, or more, lie within the enclosing radius.
            guard(n * n // 4 if self.threshold == math.inf else 0, 8 * n * n)
            huge = self.threshold == math.inf and np.abs(x).max() > 1e300
            x = distance_matrix(x)
            if huge and x.max() == math.inf:
                batch.refuse(sample, "has a distance that overflows float64: scale the points down")
        return matrix_edges(x, self.threshold, max_dim, guard)


def _guard(batch: Batch, sample: int, memory: int, steps: float) -> None:
    """Refuse a sample that needs too many bytes or too many steps."""
    if memory > get_memory_limit() or steps > MOST_STEPS:
        points = batch.shapes[sample, 0]
        work = f"{batch.name}: Rips of {sample_name(sample, batch.shape)}, with {points} points,"
        require_memory(memory, work, _REMEDY)
        raise ValueError(
            f"{work} may take {steps:.2g} steps or more, "
            f"over the limit of {MOST_STEPS:.0g}: {_REMEDY}"
        )


@kernel
def _record(bars: Bars, n: int, ends: Index, lengths: Array, ended: Index, pairs: Index) -> None:
    """Write a bar for each vertex, and then one for each of `pairs`."""
    killers = np.full(n, -1)
    for edge in range(len(ended)):
        if ended[edge] >= 0:
            killers[ended[edge]] = edge
    for row in range(len(bars)):
        if row < n:
            dim, birth, birth_cell, death = 0, 0.0, row * n + row, killers[row]
        else:
            dim, edge, death = pairs[row - n]
            birth, birth_cell = lengths[edge], ends[edge, 0] * n + ends[edge, 1]
        if death < 0:
            record(bars, row, dim, birth, np.inf, birth_cell, -1)
        else:
            death_cell = ends[death, 0] * n + ends[death, 1]
            record(bars, row, dim, birth, lengths[death], birth_cell, death_cell)


def _rows(batch: Batch, diagrams: Diagrams) -> tuple[Index, Index]:
    """Where the rows of each critical edge's two vertices start in the batch, and their widths."""
    assert diagrams.cells is not None
    starts, widths = batch.starts[diagrams.sample], batch.shapes[diagrams.sample, 1]
    return starts[:, None, None] + diagrams.cells * widths[:, None, None], widths


def _pull_to_clouds(batch: Batch, diagrams: Diagrams, weights: Array) -> Array:
    return pull_to_points(batch.values, *_rows(batch, diagrams), diagrams.bars, weights)


def _pull_to_matrices(batch: Batch, diagrams: Diagrams, weights: Array) -> Array:
    cells = diagrams.cells
    assert cells is not None
    moves = (weights != 0) & (cells[..., 0] != cells[..., 1])  # the diagonal stays 0
    entries = (_rows(batch, diagrams)[0] + cells[..., ::-1])[moves]
    gradient = np.zeros(len(batch.values))
    np.add.at(gradient, entries.ravel(), weights[moves].repeat(2) / 2)
    return gradient
