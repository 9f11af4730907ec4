"""A matching of components and cavities by where they lie. It is our own variant.

The induced matching pairs bars by the merges that end them. If a false component and a true one
merge with each other first, the stronger one inherits the true one's partner, wherever it lies.
Here a component goes by the pixel at which it is born. A cavity, which is a component of the
background, goes by the cell at which it dies. The loops of a volume keep the induced matching.

Sublevel sets of `P` and `G` lie in those of `C = min(P, G)`, so their components are followed into
`C`. Their backgrounds hold that of `C`, so its cavities are followed into them.
"""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ...persistence.union_find import find
from .cells import levels_of, positions
from .induced import Filtration, Matches, bars, filtrations, match, pixels, split
from .merge_tree import MergeTree, ages


def placed_matching(p: Array, g: Array) -> list[Matches]:
    """The matches between the sublevel sets of `p` and `g`, by dimension.

    The essential bars are among the components, with the death -1. An image that has the highest
    value of the two everywhere has none.
    """
    three = filtrations(p, g)
    loops = [match(1, *three)] if p.ndim == 3 else []
    return [_components(*three), *loops, _cavities(*three)]


def _components(p: Filtration, g: Filtration, c: Filtration) -> Matches:
    """Each bar goes to the eldest component of `c` that holds its birth. The eldest are paired."""
    highest, ends, homes = max(p.levels.max(), g.levels.max()), [], []
    for f in p, g:
        own = pixels(0, f, bars(0, f))
        if f.levels.min() < highest:
            own = np.vstack([own, [f.levels.argmin(), -1]])
        own = own[np.lexsort((own[:, 0], f.levels.take(own[:, 0])))]
        ends.append(own)
        homes.append(_holders(c.components, c.tables[:2], 1, own[:, 0], f.levels.take(own[:, 0])))
    _, in_p, in_g = np.intersect1d(homes[0], homes[1], return_indices=True)  # each one's first
    order = np.argsort(in_p)
    return split(ends[0], ends[1], in_p[order], in_g[order])


def _cavities(p: Filtration, g: Filtration, c: Filtration) -> Matches:
    """Each cavity of `c` goes to the bar of either image that holds its death.

    Two bars are paired if the same cavity of `c` is the eldest that each was given.
    """
    dim = p.levels.ndim - 1
    deaths = bars(dim, c).deaths
    levels = levels_of(c.tables[-1], deaths)
    order = np.lexsort((deaths, levels))[::-1]
    ends, given = [], []
    for f in p, g:
        own = bars(dim, f)
        holders = _holders(f.cavities, f.tables[:-3:-1], -1, deaths[order] >> 2, levels[order])
        cells, first = np.unique(holders, return_index=True)
        inside = cells >= 0
        rows = np.full(len(deaths), -1)
        rows[first[inside]] = positions(cells[inside], own.deaths, f.levels.size)
        ends.append(pixels(dim, f, own))
        given.append(rows)
    both = (given[0] >= 0) & (given[1] >= 0)
    return split(ends[0], ends[1], given[0][both], given[1][both])


def _holders(
    tree: MergeTree, tables: list[np.ndarray], sign: int, nodes: Index, levels: np.ndarray
) -> np.ndarray:
    """For each of `nodes`, the name of the eldest cell of the part that holds it at its level.

    `tables` have the levels of the tree's nodes and of its links, and `sign` is as in `ages`.
    The outside has the name -1. `sign * levels` must ascend.
    """
    merged = np.searchsorted(sign * levels_of(tables[1], tree.links), sign * levels, side="right")
    eldest = ages(tables[0].ravel(), sign)
    found = sign * _eldest_after(tree.roots, eldest, nodes.astype(np.int64), merged)
    return np.where(found < 2**62, found & (2**32 - 1), -1).astype(np.int32)


@kernel
def _eldest_after(roots: np.ndarray, eldest: Index, nodes: Index, merged: Index) -> Index:
    """The least of the keys `eldest` in the part of `nodes[i]`, after the first `merged[i]` merges.

    `merged` ascends, so the merges of `roots` are replayed once. `eldest` is overwritten.
    """
    parent, found, done = np.arange(len(eldest)), np.empty(len(nodes), np.int64), 0
    for i in range(len(nodes)):
        for merge in range(done, merged[i]):
            a, b = roots[merge, 0], roots[merge, 1]
            parent[b], eldest[a] = a, min(eldest[a], eldest[b])
        done = merged[i]
        found[i] = eldest[find(parent, nodes[i])]
    return found
