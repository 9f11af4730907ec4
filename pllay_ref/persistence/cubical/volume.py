"""Persistence pairs of an image of three or more axes, from its Morse complex.

Blocks (see `matching`) enter upward in the V construction. In the T construction they are swept
downward, where by duality they have the same pairs with birth and death exchanged (Bleile et al.
2021, arXiv:2102.11397). So one procedure pairs the blocks that are long on `k` axes with those that
are long on `k + 1`. For the first and the last `k` the matrix is a graph, and goes to the
union-find. Those between are reduced without the rows and columns that are paired already.
"""

import numpy as np

from ..._core.types import Array, Index
from ..bars import NO_CELL, Bars, tabulate
from ..order import ascending, ranks
from ..simplicial.reduction import reduce_columns
from ..union_find import merge
from .flow import GROW, SHRINK, morse_matrix
from .matching import CRITICAL, Matching, match


def volume_pairs(image: Array, construction: str, max_dim: int) -> Bars:
    """The pairs of one image. Masked pixels enter last, at `inf`."""
    values, on_top, top = image.ravel(), construction == "T", image.ndim - 1
    pixels = ascending(values)
    matching = match(ranks(pixels).reshape(image.shape), on_top)
    critical = np.flatnonzero(matching.partner == CRITICAL)
    critical = critical[_order(matching, critical, on_top)]
    long_axes = np.bitwise_count(critical // matching.size)
    unpaired = [critical[long_axes == k] for k in range(top + 2)]

    pairs = {}
    if max_dim or not on_top:
        pairs[0], unpaired[1] = _merged(matching, unpaired[1], unpaired[0], SHRINK)
    if max_dim or on_top:  # backward, through the dual graph
        found, left = _merged(matching, unpaired[top][::-1], unpaired[top + 1][::-1], GROW)
        pairs[top], unpaired[top] = found[:, ::-1], left[::-1]
    for k in range(1, top if max_dim else 0):
        columns = unpaired[k][~np.isin(unpaired[k], pairs[k - 1])] if k > 1 else unpaired[k]
        pairs[k] = _reduced(matching, columns, unpaired[k + 1], on_top)

    if on_top:
        pairs = {top - k: blocks[:, ::-1] for k, blocks in pairs.items()}
    ends = [pixels[matching.ranks[pairs[dim]]] for dim in range(min(max_dim, top) + 1)]
    ends[0] = np.append(ends[0], [[pixels[0], NO_CELL]], axis=0)
    dim, cells = np.arange(len(ends)).repeat([*map(len, ends)]), np.concatenate(ends)
    return tabulate(dim, np.where(cells == NO_CELL, np.inf, values[cells]), cells)


def _order(matching: Matching, blocks: Index, downward: bool) -> Index:
    """The order in which the sweep meets `blocks`. Those of one pixel keep the order given."""
    rank = matching.ranks[blocks].astype(np.int64)
    return np.sort((-rank if downward else rank) << 32 | np.arange(len(blocks))) & 0xFFFF_FFFF


def _merged(matching: Matching, edges: Index, nodes: Index, way: int) -> tuple[Index, Index]:
    """The pairs of a node and the edge that ends its component; and the other edges.

    An end that flows to no node is at the outside, which is the eldest, and has the number 0.
    """
    matrix = morse_matrix(matching, edges, nodes, way)
    numbers, ends = np.append(matrix.entries + 1, 0), matrix.starts[:-1, None] + (0, 1)
    ended = merge(numbers[np.where(ends < matrix.starts[1:, None], ends, -1)], len(nodes) + 1)
    merging = np.flatnonzero(ended >= 0)
    return np.column_stack([nodes[ended[merging] - 1], edges[merging]]), edges[ended < 0]


def _reduced(matching: Matching, columns: Index, rows: Index, downward: bool) -> Index:
    """The column and the row of each pair. Every column has a pivot, as the whole is a cube.

    Invariant: unmatched blocks pair only with each other, and critical ones as if nothing had been
    unmatched. From four axes on the next matrix relies on this, since it drops each critical block
    that is a pivot here. The bars of one matrix do not depend on the order within a pixel.

    Proof. The pairs are fixed by the ranks of the corners, each of which has the columns from one
    on, and the rows up to one. No column holds a row of an earlier pixel, and within a pixel the
    unmatched columns come last and the unmatched rows first. So a pixel's unmatched blocks are all
    that is not zero in their corner. The matching has no cycle, so they form a triangular matrix
    with ones on its diagonal, and pair with each other. In a corner that critical blocks bound, an
    unmatched block is zero or has its partner. Eliminating these pairs leaves the same corner of
    the Morse complex's own matrix.
    """
    matrix = morse_matrix(matching, columns, rows, GROW)
    column_order, row_order = (_order(matching, b, downward) for b in (matrix.columns, matrix.rows))
    spans = matrix.starts[column_order], matrix.starts[column_order + 1]
    pivots = reduce_columns(*spans, ranks(row_order)[matrix.entries], len(row_order))
    return np.column_stack([matrix.columns[column_order], matrix.rows[row_order[pivots]]])
