"""The lower-star persistence of many graphs at once. A graph needs only a union-find."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice
from ..._core.jit import inner_kernel, kernel
from ..._core.limits import require_memory
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...graphs import read_graph_batch
from ...stage import Pullback, Stage
from ..bars import BAR, ESSENTIAL, NO_CELL, Bars, collect, record, settle
from ..order import ascending
from ..selection import last_entry, scatter
from ..union_find import find


class GraphBatch(Stage):
    """`LowerStar` on many graphs at once: `(..., vertices)` to `Diagrams` of shape `(..., graphs)`.

    The graphs are given as one, as PyTorch Geometric keeps them, and the stage is cheap enough to
    build for each mini-batch. Each graph gets the bars of H0 and H1 that `LowerStar` gives it
    alone, so its critical cells are vertices counted from its own first one.

    Parameters
    ----------
    edges : array_like
        `(m, 2)` vertices, numbered from 0 through all the graphs. Loops are ignored, and an edge
        counts once, even if it is listed in both directions.
    graph : array_like
        `(vertices,)`: the number of each vertex's graph, ascending from 0. A number that is
        skipped is an empty graph.
    essential : {"keep", "drop", "max"}
        A bar that never dies has the death `inf`, is left out, or is closed at the largest finite
        value of its graph.

    Examples
    --------
    >>> from pllay_ref import GraphBatch
    >>> path_and_triangle = [(0, 1), (1, 2), (3, 4), (4, 5), (5, 3)]
    >>> diagrams = GraphBatch(path_and_triangle, [0, 0, 0, 1, 1, 1])([0, 4, 1, 2, 3, 5])
    >>> diagrams[0].intervals(0).tolist(), diagrams[1].intervals(1).tolist()
    ([[0.0, inf], [1.0, 4.0]], [[5.0, inf]])
    """

    gives = Diagrams

    def __init__(self, edges: Any, graph: Any, essential: str = "keep") -> None:
        self.essential = choice(essential, "essential", ESSENTIAL)
        self.edges, self.graph = read_graph_batch(edges, graph)
        # Where each graph's vertices begin, and its edges, which are sorted.
        self._vertex_starts = self.graph.searchsorted(np.arange(self.graph.max(initial=-1) + 2))
        self._edge_starts = self.edges[:, 0].searchsorted(self._vertex_starts)

    def _read(self, x: Any) -> Batch:
        """The checked input, with a sample for each graph of each of its rows."""
        rows, vertices = Batch.read(x, 1, "values", allow_inf=True), len(self.graph)
        rows.refuse_samples(
            rows.shapes[:, 0] != vertices,
            f"it must have shape ({vertices},), a value for each entry of graph",
        )
        graphs = len(self._vertex_starts) - 1
        require_memory(32 * len(rows) * graphs, "these diagrams", "pass fewer samples a call")
        firsts = rows.starts[:-1, None] + self._vertex_starts[:-1]
        starts = np.concatenate([firsts, rows.starts[-1:]], axis=None)
        shapes = (starts[1:] - starts[:-1])[:, None]
        return replace(rows, starts=starts, shapes=shapes, shape=(*rows.shape, graphs))

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        starts = self._vertex_starts, self._edge_starts
        return on_graphs(self._read(x), self.edges, *starts, self.essential)


def on_graphs(
    batch: Batch, edges: Index, vertex_starts: Index, edge_starts: Index, essential: str
) -> tuple[Diagrams, Pullback]:
    """The `vjp` of samples that lie on the graphs in turn, and then on the first again.

    Graph `g` has the vertices from `vertex_starts[g]` on, and the `edges` from `edge_starts[g]` on.
    """
    settings = edges, vertex_starts, edge_starts, ESSENTIAL.index(essential)
    cell_starts = vertex_starts + edge_starts

    def cells_before(sample: int) -> int:
        row, graph = divmod(sample, max(len(cell_starts) - 1, 1))
        return int(row * cell_starts[-1] + cell_starts[graph])

    def reduce(start: int, stop: int) -> list[Bars]:
        bars = np.empty(cells_before(stop) - cells_before(start), BAR)  # one a cell, at most
        return [bars[: _reduce(batch.values, batch.starts, start, stop, *settings, bars)]]

    cells = cells_before(len(batch))
    memory, kept = 150 * int((cell_starts[1:] - cell_starts[:-1]).max(initial=0)), 120 * cells
    require_memory(memory + kept, "these diagrams", "pass fewer samples a call")
    diagrams, sources = collect(reduce, batch, batch.shapes, 1, 3e-8 * cells, memory, kept)
    return replace(diagrams, complete=True), scatter(diagrams, sources, batch)


@kernel
def _reduce(
    values: Array,
    starts: Index,
    start: int,
    stop: int,
    edges: Index,
    vertex_starts: Index,
    edge_starts: Index,
    essential: int,
    bars: Bars,
) -> int:
    """Write the settled bars of the samples `start` to `stop`, and return their number."""
    count = 0
    for sample in range(start, stop):
        graph = sample % (len(edge_starts) - 1)
        own = values[starts[sample] : starts[sample + 1]]
        own_edges = edges[edge_starts[graph] : edge_starts[graph + 1]]
        found = _sweep(own, own_edges, vertex_starts[graph], bars[count:])
        last, last_cell = last_entry(own)
        count += settle(bars[count : count + found], sample, essential, last, last_cell)
    return count


@inner_kernel
def _sweep(values: Array, edges: Index, first: int, bars: Bars) -> int:
    """Record the pairs of one graph, whose `edges` number its vertices from `first`.

    Vertices are named by rank, and a component by its eldest. An edge enters with its later end:
    `head[v]` is one that enters with `v`, `links[edge]` holds its other end and the next such edge,
    and -1 ends that list. Which of them comes first changes no bar.
    """
    n, order = len(values), ascending(values)
    rank, parent, head = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    links = np.empty((len(edges), 2), np.int64)
    for v in range(n):
        rank[order[v]], parent[v], head[v] = v, v, -1
    for edge in range(len(edges)):
        a, b = rank[edges[edge, 0] - first], rank[edges[edge, 1] - first]
        later = max(a, b)
        links[edge, 0], links[edge, 1], head[later] = min(a, b), head[later], edge
    count = 0
    for v in range(n):
        cell, root, edge = order[v], v, head[v]
        while edge >= 0 and values[cell] < np.inf:
            other = find(parent, links[edge, 0])
            younger = max(root, other)
            if other == root:
                record(bars, count, 1, values[cell], np.inf, cell, NO_CELL)
            else:
                record(bars, count, 0, values[order[younger]], values[cell], order[younger], cell)
                parent[younger] = root = min(root, other)
            count += younger != v  # the vertex's own bar has no length
            edge = links[edge, 1]
    for v in range(n):
        if parent[v] == v:  # `settle` drops those that are born at inf
            record(bars, count, 0, values[order[v]], np.inf, order[v], NO_CELL)
            count += 1
    return count
