"""The cells of an image of any number of axes, and a discrete gradient that pairs nearly all.

A cell is named by a block of pixels that is two long on some axes and one long on the others. In
the V construction it is the cube that they span, and enters with the last of them. In the T
construction it is the face that they share, and enters with the first.

A block's number is `axes * size + corner`: `axes` has a bit for each axis on which it is long, and
`corner` is its first pixel in a flat image of `size` entries. That image has a frame before each
axis, which is also the frame after the row before, so no step needs a check of bounds.

Two cells that enter with the same pixel, one a facet of the other, can be matched and removed
without changing any bar or critical pixel (Robins, Wood and Sheppard 2011; Mischaikow and Nanda
2013), provided that the matching has no cycle. Here each direction in turn matches all the cells
that are still free. A sequence of such matchings has no cycle (Jonsson 2008, Lemma 4.1).
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import in_place
from ..._core.types import Index

FRAME = np.iinfo(np.int32).max  # the rank of what is outside the complex
CRITICAL, ABSENT = 0, 127  # in place of a move: a cell with no match, and a block that is no cell


class Matching(NamedTuple):
    """Move `m` makes a block long on axis `(m - 1) // 2`: forward if `m` is odd, else backward."""

    partner: np.ndarray  # each block's move to its match, negative if that is smaller
    moves: Index  # what each move adds to a block's number; entry 0 is unused
    size: int
    ranks: np.ndarray  # of the pixel with which each block enters


def count_cells(shape: list[int] | tuple[int, ...]) -> int:
    """The number of blocks, those in the frame included."""
    return 2 ** len(shape) * (shape[0] + 2) * math.prod(n + 1 for n in shape[1:])


def match(rank: Index, on_top: bool) -> Matching:
    """The matching for an image whose pixels enter in the order of `rank`."""
    framed = (rank.shape[0] + 2, *(n + 1 for n in rank.shape[1:]))
    ranks = np.empty((2**rank.ndim, math.prod(framed)), np.int32)
    ranks[0] = FRAME
    ranks[0].reshape(framed)[tuple(slice(1, n + 1) for n in rank.shape)] = rank
    size, choose = ranks.shape[1], np.minimum if on_top else np.maximum
    moves = [0]
    for axis in range(rank.ndim):  # counted from the last
        step = math.prod(framed[rank.ndim - axis :])
        short, long = ranks[: 1 << axis], ranks[1 << axis : 2 << axis]
        choose(short[:, :-step], short[:, step:], out=long[:, :-step])
        long[:, -step:] = FRAME
        moves += [size << axis, (size << axis) - step]
    partner = (ranks == FRAME).view(np.int8).ravel()
    partner *= ABSENT
    matching = Matching(partner, np.array(moves), size, ranks.ravel())
    _match(*matching)
    return matching


@in_place
def _match(partner: np.ndarray, moves: Index, size: int, ranks: np.ndarray) -> None:
    """Fill in `partner`. One pass takes all the blocks that are long on the same axes."""
    for move in range(1, len(moves)):
        for axes in range(len(ranks) // size):
            if not axes >> ((move - 1) // 2) & 1:
                small, large = axes * size, axes * size + moves[move]
                small_ranks, large_ranks = ranks[small:], ranks[large:]
                smalls, larges = partner[small:], partner[large:]
                for i in range(size):
                    free = (smalls[i] == CRITICAL) & (larges[i] == CRITICAL)
                    matched = free & (small_ranks[i] == large_ranks[i])
                    smalls[i] = move if matched else smalls[i]
                    larges[i] = -move if matched else larges[i]
