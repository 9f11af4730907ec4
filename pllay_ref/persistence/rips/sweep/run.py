"""From the edges of a filtration to its pairs. A kernel stops when a table is full, and goes on."""

from collections.abc import Iterable

import numpy as np

from ...._core.switches import Switch
from ...._core.threads import checkpoint
from ...._core.types import Index
from ...order import ranks
from ...union_find import merge
from ..budget import MOST_STEPS, Budget
from ..pairs import CLASS, Classes, Edges, Pairs
from . import higher
from .annotations import Pool, empty_pool, enlarged
from .edge_sweep import UNSWEPT, WRITES, sweep_edges
from .graph import Graph, build_graph, with_ranks
from .matching import empty_search, survey
from .simplices import copy_rows, empty_table

_FIRST_ROWS = Switch(1 << 10, low=1, high=1 << 16)  # of simplices and of cliques; a power of two


def sweep(beginnings: Iterable[Edges], max_dim: int, budget: Budget) -> Pairs:
    """The pairs of a filtration, from as many of its ever longer `beginnings` as it takes."""
    classes, annotations, pool = np.empty(0, CLASS), np.empty(0, np.int64), None
    for edges in beginnings:
        n = int(edges.starts[-1])
        ended = merge(edges.ends[: edges.births], n)
        if max_dim == 1:
            annotations = np.append(
                annotations, np.full(len(edges.ends) - len(annotations), UNSWEPT)
            )
            graph, pool = build_graph(edges.ends, n, edges.labels), pool or empty_pool(n)
            while not sweep_edges(graph, ended, annotations, pool):
                pool = _larger(pool, WRITES, budget)
            classes = pool.born
        elif max_dim > 1:
            classes = _all_dimensions(edges, ended, max_dim, budget)
        checkpoint()
        if not np.count_nonzero(classes["death"] < 0):
            break
    return Pairs(np.zeros(n), edges, ended, classes)


def _larger(pool: Pool, writes: int, budget: Budget, beside: int = 0) -> Pool:
    budget.require(3 * pool.nbytes + beside)  # the old pool, and one of up to twice its size
    return enlarged(pool, writes)


def _all_dimensions(edges: Edges, ended: Index, max_dim: int, budget: Budget) -> Classes:
    n, ends, labels = int(edges.starts[-1]), edges.ends, edges.labels
    if labels is None and len(edges.starts) == 2 and len(ends):
        # The matching tries the vertices in order, and one with many near neighbours matches the
        # most simplices. The order changes no pair, but it can change the time tenfold.
        earliness = np.arange(len(ends), 0, -1).repeat(2)
        labels = ranks(np.argsort(-np.bincount(ends.ravel(), earliness, n)))
    degree = int(np.bincount(ends.ravel(), minlength=1).max())  # of a k-sphere, 2k or more
    graph = with_ranks(build_graph(ends, n, labels))
    return _sweep_simplices(graph, ended, min(max_dim, degree // 2 + 1), budget)


def _sweep_simplices(graph: Graph, ended: Index, max_dim: int, budget: Budget) -> Classes:
    matching, top, steps = survey(graph, max_dim, MOST_STEPS)
    budget.require_steps(steps)
    progress, search = higher.at_the_start(graph, top), empty_search(graph, top, MOST_STEPS)
    cliques, pool = np.empty(_FIRST_ROWS.value, np.int64), empty_pool(len(graph.starts))
    met = empty_table(_FIRST_ROWS.value, top + 1)
    while True:
        stop = higher.sweep_simplices(graph, ended, matching, progress, search, cliques, pool, met)
        budget.require_steps(MOST_STEPS - search.allowance[0])
        if stop == higher.DONE:
            return pool.born
        if stop == higher.POOL_IS_FULL:
            pool = _larger(pool, top + 3, budget, met.nbytes + cliques.nbytes)
        elif stop == higher.TABLE_IS_FULL:
            budget.require(3 * met.nbytes + pool.nbytes + cliques.nbytes)
            full, met = met, empty_table(2 * len(met.annotations), top + 1)
            copy_rows(full, met)
            del full
        else:
            budget.require(3 * cliques.nbytes + pool.nbytes + met.nbytes)
            cliques = np.empty(2 * len(cliques), np.int64)
