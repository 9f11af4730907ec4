"""From the edges of a filtration to its persistence pairs, and from those to the table of bars."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..._core.jit import kernel, outer_kernel
from ..._core.types import Array, Index
from ..bars import BAR, ESSENTIAL, NO_CELL, Bars, record, settle
from ..order import ranks
from ..union_find import merge
from .annotations import CLASS, Classes, Pool, empty_pool, enlarged
from .budget import MOST_STEPS, Budget
from .edge_sweep import UNSWEPT, WRITES, sweep_edges
from .edges import Edges
from .graph import Graph, build_graph, with_ranks
from .higher import sweep_simplices
from .matching import survey

_UNSWEPT = np.array([UNSWEPT])


class Dual(NamedTuple):
    """The faces of a plane graph."""

    sides: Index  # (m, 2): the faces beside each edge
    dying: Index  # for each class, the face with which it dies


class Pairs(NamedTuple):
    """Which edges start and end the bars."""

    entries: Array  # the value of each vertex; `inf` for one that has no bar
    edges: Edges
    ended: Index  # for each of the first edges, the vertex whose component it ends, or -1
    classes: Classes  # those above dimension 0, in the order of their births
    dual: Dual | None = None  # only for a cloud in the plane


def find_pairs(beginnings: Iterable[Edges], budget: Budget) -> Pairs:
    """The pairs of a filtration, from as many of its ever longer `beginnings` as it takes."""
    classes, annotations, pool = np.empty(0, CLASS), np.empty(0, np.int64), None
    for edges in beginnings:
        n = int(edges.starts[-1])
        ended = merge(edges.ends[: edges.births], n)
        if budget.max_dim > 1:
            classes = _higher_classes(edges, ended, budget)
        elif budget.max_dim == 1:
            swept, annotations = annotations, _UNSWEPT.repeat(len(edges.ends))
            annotations[: len(swept)] = swept
            graph = build_graph(edges.ends, n, edges.labels)
            pool = annotate(graph, ended, annotations, pool or empty_pool(n), budget)
            classes = pool.born
        if not np.count_nonzero(classes["death"] < 0):
            break
    return Pairs(np.zeros(n), edges, ended, classes)


def annotate(graph: Graph, ended: Index, annotations: Index, pool: Pool, budget: Budget) -> Pool:
    """`sweep_edges` to the end, and the pool that it has then."""
    while not sweep_edges(graph, ended, annotations, pool):
        budget.require(3 * pool.nbytes)  # the old pool, and one of up to twice its size
        pool = _enlarged(pool, WRITES)
    return pool


@outer_kernel
def _enlarged(pool: Pool, writes: int) -> Pool:
    return enlarged(pool, writes)


def _higher_classes(edges: Edges, ended: Index, budget: Budget) -> Classes:
    n, labels = int(edges.starts[-1]), edges.labels
    if labels is None and len(edges.starts) == 2 and len(edges.ends):
        # The matching tries the vertices in order, and one with many near neighbours matches the
        # most simplices. The order changes no pair, but it can change the time tenfold.
        earliness = np.arange(len(edges.ends), 0, -1).repeat(2)
        labels = ranks(np.argsort(-np.bincount(edges.ends.ravel(), earliness, n)))
    graph = with_ranks(build_graph(edges.ends, n, labels))
    apex = np.empty(len(edges.ends), np.int64)
    top, steps = survey(graph, budget.max_dim, MOST_STEPS, apex)
    budget.require_steps(steps)
    allowance, room = np.array([MOST_STEPS]), budget.room - budget.held
    classes = sweep_simplices(graph, ended, apex, top, empty_pool(n), allowance, room)
    budget.require_steps(MOST_STEPS - allowance[0])
    return budget.outgrown() if classes is None else classes


def tabulate_pairs(pairs: Pairs, sample: int, essential: str) -> Bars:
    """The settled bars of the samples from `sample` on."""
    entries, edges, ended, classes, _ = pairs
    bars, policy = np.empty(len(entries) + len(classes), BAR), ESSENTIAL.index(essential)
    filtration = edges.starts, entries, edges.ends, edges.lengths, edges.last, edges.last_cell
    return bars[: _tabulate(bars, sample, policy, ended, classes, *filtration)]


@kernel
def _tabulate(
    bars: Bars,
    sample: int,
    essential: int,
    ended: Index,
    classes: Classes,
    starts: Index,
    entries: Array,
    ends: Index,
    lengths: Array,
    last: Array,
    last_cell: Index,
) -> int:
    """Write and settle each sample's bars: one for each vertex, and one for each of its classes."""
    killers = np.full(len(entries) + 1, -1)  # the edges that end nothing go to the spare last place
    for edge in range(len(ended)):
        killers[ended[edge]] = edge
    settled = c = 0
    for s in range(len(last)):
        first, n, row = starts[s], starts[s + 1] - starts[s], settled
        while row < settled + n or (c < len(classes) and ends[classes[c]["birth"], 0] < first + n):
            if row < settled + n:
                v = row - settled
                dim, birth, killer = 0, entries[first + v], killers[first + v]
                birth_cell = v * n + v
            else:
                dim, edge, killer = classes[c]["dim"], classes[c]["birth"], classes[c]["death"]
                birth = lengths[edge]
                birth_cell = (ends[edge, 0] - first) * n + ends[edge, 1] - first
                c += 1
            death, death_cell = np.inf, NO_CELL
            if killer >= 0:
                death = lengths[killer]
                death_cell = (ends[killer, 0] - first) * n + ends[killer, 1] - first
            record(bars, row, dim, birth, death, birth_cell, death_cell)
            row += 1
        settled += settle(bars[settled:row], sample + s, essential, last[s], last_cell[s])
    return settled
