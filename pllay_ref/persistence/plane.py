"""Persistence pairs of an image of two axes, with only its saddles sorted.

H0 is a union-find upward. By Alexander duality H1 is a union-find downward, on the other
connectivity, with the outside as the eldest pixel. A pixel whose earlier neighbours hang together
merges nothing, so it is simply pointed at one of them beforehand.
"""

import numpy as np

from .._jit import inline, kernel
from .._types import Array, Index
from .order import lexsort, sort_key
from .union_find import find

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


@kernel
def plane_pairs(values: Array, height: int, width: int, links: Index, max_dim: int) -> Index:
    """Rows `(dim, birth pixel, death pixel)` for the filtration by ranks; -1 for no death."""
    row = width + 2  # a frame of outside pixels spares all checks of bounds
    keys = np.full((height + 2) * row, _OUTSIDE)
    for i in range(height):
        source, target = values[i * width :], keys[(i + 1) * row + 1 :]
        for j in range(width):
            target[j] = sort_key(source[j])
    masks = _masks(keys, row)
    steps = np.array([-row - 1, -row, -row + 1, -1, 1, row - 1, row, row + 1, 0])

    saddles = np.empty(height * width + 1, np.int64)
    count = 0
    for p in range(row, len(keys) - row):
        saddles[count] = p
        count += (links[0, masks[p], 0] > 1) & (keys[p] != _OUTSIDE)
    saddle_keys = np.empty((count, 1), np.int64)
    for i in range(count):
        saddle_keys[i, 0] = keys[saddles[i]]
    order = lexsort(saddle_keys)

    pairs = np.empty((3 * count + 1, 3), np.int64)  # a saddle's link has at most four pieces
    parent = np.empty(len(keys), np.int32)
    found = 0
    for dim in range(min(max_dim, 1) + 1):
        for p in range(len(keys)):
            parent[p] = p + steps[links[dim, masks[p], 1]] if keys[p] != _OUTSIDE else 0
        for i in range(count):
            p = saddles[order[count - 1 - i if dim else i]]
            elder = find(parent, p)
            for piece in range(2, links[dim, masks[p], 0] + 1):
                other = find(parent, p + steps[links[dim, masks[p], piece]])
                if other != elder:
                    if _earlier(keys, other, elder) != dim:
                        elder, other = other, elder
                    parent[other] = elder
                    pairs[found, 0] = dim
                    pairs[found, 1 + dim] = _unframed(other, row)
                    pairs[found, 2 - dim] = _unframed(p, row)
                    found += 1
        if dim == 0:
            pairs[found, 0], pairs[found, 2] = 0, -1
            pairs[found, 1] = _unframed(find(parent, row + 1), row)
            found += 1
    return pairs[:found]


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
def _earlier(keys: Index, p: int, q: int) -> bool:
    return (keys[p] < keys[q]) | ((keys[p] == keys[q]) & (p < q))


@inline
def _unframed(p: int, row: int) -> int:
    return p - row + 1 - 2 * int(np.uint32(p) // np.uint32(row))
