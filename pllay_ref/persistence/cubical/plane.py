"""Persistence pairs of an image of two axes, with only its saddles sorted.

H0 is a union-find upward. By Alexander duality H1 is a union-find downward, on the other
connectivity, with the outside as the eldest pixel. A pixel whose earlier neighbours hang together
merges nothing, so it is simply pointed at one of them beforehand.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.jit import inline, kernel
from ..._core.types import Array, Index
from ..order import NEVER, lexsort, sort_key
from ..union_find import find

# Bit i of a pixel's mask says that neighbour i is earlier. The last four follow it in C order.
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))
_OUTSIDE = np.iinfo(np.int64).max
_CENTRE = 8


def _link(mask: int, corners_touch: bool) -> list[int]:
    """How many pieces of the neighbours in `mask` touch the centre, then one neighbour of each."""

    def touch(p: tuple[int, int], q: tuple[int, int]) -> bool:
        return (p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2 <= 1 + corners_touch

    unseen = {p for i, p in enumerate(_RING) if mask >> i & 1}
    pieces = []
    for i, start in enumerate(_RING):
        if start in unseen and touch(start, (0, 0)):
            pieces.append(i)
            front = {start}
            while front:
                unseen -= front
                front = {q for q in unseen for p in front if touch(p, q)}
    return [len(pieces), *pieces, *[_CENTRE] * (4 - len(pieces))]


def _links(corners_touch: bool) -> Index:
    """`(2, 256, 5)`: the lower and the upper link of a pixel with each mask."""
    lower = [_link(mask, corners_touch) for mask in range(256)]
    return np.array([lower, [_link(255 - mask, not corners_touch) for mask in range(256)]])


LINKS = {"T": _links(corners_touch=True), "V": _links(corners_touch=False)}


class Scratch(NamedTuple):
    """The large arrays. NumPy, unlike Numba, asks for huge pages, which are quicker."""

    keys: Index
    saddles: Index
    pointers: np.ndarray
    extrema: Index
    joins: np.ndarray
    pairs: Index


def plane_scratch(pixels: int) -> Scratch:
    """Room for any image of at most so many pixels. What is never touched costs nothing."""
    framed = 3 * (pixels + 2)  # if it is one row
    return Scratch(
        np.empty(framed, np.int64),
        np.empty((pixels, 2), np.int64),
        np.empty((2, framed), np.uint32),
        np.empty((pixels // 2 + 3, 2), np.int64),
        np.empty((pixels, 5), np.uint32),
        np.empty((pixels, 5), np.int64),
    )


@kernel
def plane_pairs(values: Array, width: int, links: Index, max_dim: int, scratch: Scratch) -> Index:
    """Rows `(dim, birth key, death key, birth pixel, death pixel)`; the pixel -1 for no death."""
    height = len(values) // width
    row = width + 2  # a frame of outside pixels spares all checks of bounds
    keys = scratch.keys[: (height + 2) * row]
    keys.fill(_OUTSIDE)
    for i in range(height):
        source, target = values[i * width :], keys[(i + 1) * row + 1 :]
        for j in range(width):
            target[j] = sort_key(source[j])
    masks = _masks(keys, row)

    saddles, count = np.empty(height * width + 1, np.uint32), 0
    for p in range(len(keys)):
        saddles[np.uint64(count)] = p
        count += (links[0, masks[p], 0] > 1) & (keys[p] != _OUTSIDE)
    saddle_keys = np.empty((count, 1), np.int64)
    for i in range(count):
        saddle_keys[i, 0] = keys[saddles[i]]
    order = lexsort(saddle_keys)
    turn, ascending = np.empty(count, np.uint32), scratch.saddles
    for i in range(count):
        turn[order[i]] = i
        ascending[i, 0], ascending[i, 1] = saddle_keys[order[i], 0], saddles[order[i]]

    found = 0
    for dim in range(min(max_dim, 1) + 1):
        joins, extrema = _basins(keys, masks, row, links[dim], saddles, turn, scratch)
        found += _sweep(ascending, joins, extrema, dim, row, scratch.pairs[found:])
    return scratch.pairs[:found]


@kernel
def _basins(
    keys: Index,
    masks: np.ndarray,
    row: int,
    links: Index,
    saddles: np.ndarray,
    turn: np.ndarray,
    scratch: Scratch,
) -> tuple[np.ndarray, Index]:
    """The small graph that a sweep needs. It is built in the order of memory; a sweep jumps about.

    Row `turn[i]` of `joins` has the number of pieces in the link of saddle `i`, then the extremum
    to which each leads. `extrema` holds their keys and pixels; the first is the outside.
    """
    steps = np.array([-row - 1, -row, -row + 1, -1, 1, row - 1, row, row + 1, 0])
    parent, number = scratch.pointers[0], scratch.pointers[1]
    extrema, count = scratch.extrema, 0
    for p in range(len(keys)):
        parent[p] = (p + steps[np.uint8(links[masks[p], 1])]) * (keys[p] != _OUTSIDE)
    for p in range(len(keys)):
        extrema[np.uint64(count), 1] = p
        count += parent[p] == p
    for i in range(count):
        extrema[i, 0], number[extrema[i, 1]] = keys[extrema[i, 1]], i
    joins = scratch.joins[: len(turn)]
    for i in range(len(turn)):
        p = saddles[i]
        pieces = joins[turn[i], 0] = links[masks[p], 0]
        for piece in range(1, pieces + 1):
            neighbour = np.uint32(p + steps[links[masks[p], piece]])
            joins[turn[i], piece] = number[_root(parent, neighbour)]
    return joins, extrema[:count]


@kernel
def _sweep(
    saddles: Index, joins: np.ndarray, extrema: Index, dim: int, row: int, pairs: Index
) -> int:
    """The elder rule, upward for H0 and downward for H1. Returns the number of pairs written."""
    parent = np.arange(len(extrema), dtype=np.uint32)
    found = 0
    for step in range(len(joins)):
        i = len(joins) - 1 - step if dim else step
        elder = _root(parent, joins[i, 1])
        for piece in range(2, joins[i, 0] + 1):
            other = _root(parent, joins[i, piece])
            if other != elder:
                a, b = extrema[elder, 0], extrema[other, 0]
                swap = ((b < a) | ((b == a) & (other < elder))) != dim
                elder, other = (other if swap else elder), (elder if swap else other)
                parent[other] = elder
                # Every hole is filled, so H1 can be written backward, which sorts it by birth.
                at = len(extrema) - 2 - found if dim else found
                pairs[at, 0] = dim
                pairs[at, 1 + dim], pairs[at, 2 - dim] = extrema[other, 0], saddles[i, 0]
                pairs[at, 3 + dim] = _unframed(extrema[other, 1], row)
                pairs[at, 4 - dim] = _unframed(saddles[i, 1], row)
                found += 1
    if dim == 0:
        elder = find(parent, np.uint32(1))
        pairs[found, 0], pairs[found, 1], pairs[found, 2] = 0, extrema[elder, 0], NEVER
        pairs[found, 3], pairs[found, 4] = _unframed(extrema[elder, 1], row), -1
        found += 1
    return found


@kernel
def _masks(keys: Index, row: int) -> np.ndarray:
    """Each pixel's earlier neighbours. Of equal values, the first in C order is the earlier."""
    masks = np.zeros(len(keys), np.uint8)
    above, level, below, inner = keys, keys[row:], keys[2 * row :], masks[row + 1 :]
    for p in range(len(keys) - 2 * row - 2):
        key = level[p + 1]
        inner[p] = (
            (above[p] <= key)
            | (above[p + 1] <= key) << 1
            | (above[p + 2] <= key) << 2
            | (level[p] <= key) << 3
            | (level[p + 2] < key) << 4
            | (below[p] < key) << 5
            | (below[p + 1] < key) << 6
            | (below[p + 2] < key) << 7
        )
    return masks


@inline
def _root(parent: np.ndarray, node: Any) -> Any:
    """`find`, after three steps that need no branch and nearly always reach the root."""
    root = parent[node] = find(parent, parent[parent[parent[node]]])
    return root


@inline
def _unframed(p: int, row: int) -> int:
    return p - row + 1 - 2 * int(np.uint32(p) // np.uint32(row))
