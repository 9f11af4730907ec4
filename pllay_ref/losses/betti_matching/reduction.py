"""Dimension 1 of a volume: the textbook reduction of the boundary matrix from squares to edges.

The column being reduced is a tree of bits, as in PHAT (Bauer, Kerber, Reininghaus and Wagner,
2017). Word 0 is the root, and bit `i` of word `w` stands for the node `64 * w + 1 + i`. The nodes
past the last word are the rows. A word's own bit is set exactly when the word is not zero.
"""

import math

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.types import Index
from ...persistence.bits import lowest_bit
from ...resources import checkpoint, require_memory
from .cells import positions, strides

_COLUMNS_A_CALL = 1 << 14  # between calls of the kernel, Ctrl-C takes effect


def loop_births(shape: tuple[int, ...], edges: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """For each of `squares`, in order, the edge with which it is paired. `edges` are in order too.

    The columns must be independent, so that none reduces to zero. Rows are numbered from the last
    edge, which makes a column's pivot its first row.
    """
    x, y, z = 4 * strides(shape)
    sides = np.array([[1, 2, z + 1, y + 2], [0, 2, z, x + 2], [0, 1, y, x + 1]], np.int32)
    boundaries = (squares & ~3)[:, None] + sides.take(squares & 3, axis=0)
    last_first = edges[::-1].copy()
    columns = positions(boundaries.ravel(), last_first, math.prod(shape)).reshape(-1, 4)

    words = 1
    while 63 * words + 1 < len(edges):
        words = 64 * words + 1
    tree, pivots = np.zeros(words, np.int64), np.empty(len(squares), np.int32)
    owner, starts = np.full(len(edges), -1, np.int32), np.zeros(len(squares) + 1, np.int64)
    reduced, done = np.empty(4 * len(edges), np.int32), 0
    while done < len(squares):
        if starts[done] + len(edges) > len(reduced):
            require_memory(3 * reduced.nbytes, f"matching the loops of a {shape} volume", "crop it")
            reduced = np.resize(reduced, 2 * len(reduced))
        checkpoint()
        done = _reduce(columns, done, tree, reduced, starts, owner, pivots)
    return last_first[pivots]


@in_place
def _reduce(
    columns: np.ndarray,
    done: int,
    tree: Index,
    reduced: np.ndarray,
    starts: Index,
    owner: np.ndarray,
    pivots: np.ndarray,
) -> int:
    """Reduce some more columns, while there is room for them, and return how many are done.

    `columns` has the four rows of each column, with -1 for a row that is left out. Each column `j`
    below `done` has the reduced form `reduced[starts[j] : starts[j + 1]]` and the pivot
    `pivots[j]`, whose `owner` it is. `tree` is empty between columns.
    """
    words, stop = len(tree), min(done + _COLUMNS_A_CALL, len(columns))
    for j in range(done, stop):
        end = starts[j]
        if end + len(owner) > len(reduced):
            return j
        for side in range(4):
            if columns[j, side] >= 0:
                _toggle(tree, words + columns[j, side])
        pivot = _first(tree) - words
        while owner[pivot] >= 0:
            for k in range(starts[owner[pivot]], starts[owner[pivot] + 1]):
                _toggle(tree, words + reduced[k])
            pivot = _first(tree) - words
        while tree[0]:
            node = _first(tree)
            _toggle(tree, node)
            reduced[end] = node - words
            end += 1
        pivots[j], owner[pivot], starts[j + 1] = pivot, j, end
    return stop


@subroutine
def _toggle(tree: Index, node: int) -> None:
    """Flip a node's bit, and that of each word above it which becomes, or ceases to be, zero."""
    while node:
        bit, node = np.int64(1) << ((node - 1) & 63), (node - 1) >> 6
        tree[node] ^= bit
        if tree[node] & ~bit:
            break


@subroutine
def _first(tree: Index) -> int:
    """The node of the first row in a tree that is not empty."""
    node = 0
    while node < len(tree):
        node = 64 * node + 1 + lowest_bit(tree[node])
    return node
