"""Persistence pairs of an image of two axes, with only its saddles sorted.

H0 is a union-find upward. By Alexander duality H1 is a union-find downward, on the other
connectivity, with the outside as the eldest pixel (Garin et al. 2020, arXiv:2005.04597).

The lower link of a pixel is its earlier neighbours, and the upper link its later ones. If a link
is in one piece, its pixels are connected before the sweep reaches the centre, so the centre merges
nothing. If it is empty, the pixel is an extremum, where a component starts. Only the others, the
saddles, can end a bar. So each pixel is first pointed at a neighbour in its link, which leads it to
an extremum of its own component, and the sweep runs over the saddles and extrema alone.

Pixels are indices into the image with a frame of outside pixels, which spares all bounds checks.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._core.jit import inner_kernel, subroutine
from ..._core.types import Array, Index
from ..bars import NO_CELL, Bars, record
from ..order import key_value, lexsort, sort_key
from ..union_find import find

# Bit i of a pixel's mask says that neighbour i is earlier. The last four follow it in C order.
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))
_CENTRE = 8  # in place of a neighbour: the pixel itself
_OUTSIDE = np.iinfo(np.int64).max  # the key of the frame
_END = np.iinfo(np.uint32).max  # after the last basin of a saddle
_PIXEL = np.dtype([("key", np.int64), ("pixel", np.int64)])


def _link(mask: int, corners_touch: bool) -> list[int]:
    """One neighbour from each piece of `mask` that touches the centre, filled up with `_CENTRE`."""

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
    return pieces + [_CENTRE] * (4 - len(pieces))


def _links(corners_touch: bool) -> np.ndarray:
    """`(2, 256, 4)`: the lower and the upper link of a pixel with each mask."""
    lower = [_link(mask, corners_touch) for mask in range(256)]
    upper = [_link(255 - mask, not corners_touch) for mask in range(256)]
    return np.array([lower, upper], np.uint8)


LINKS = {"T": _links(corners_touch=True), "V": _links(corners_touch=False)}


class Scratch(NamedTuple):
    """The large arrays. NumPy, unlike Numba, asks for huge pages, which are quicker."""

    keys: Index  # the `sort_key` of each pixel
    masks: np.ndarray  # its earlier neighbours; in the frame, anything
    parent: np.ndarray  # for each pixel, one that is nearer to its extremum
    number: np.ndarray  # for an extremum, its row in `extrema`
    extrema: np.ndarray  # of `_PIXEL`, in C order, so the outside is the first
    saddles: np.ndarray  # of `_PIXEL`, in the order in which they enter
    basins: np.ndarray  # for each of `saddles`, the extremum of each piece of its link
    steps: Index  # from a pixel to each of `_RING`, and to itself
    bar_keys: Index  # for `settle`


def plane_scratch(shapes: Index) -> Scratch:
    """Room for an image of any of these shapes, which have one axis or two."""
    pixels = int(shapes.prod(axis=1).max(initial=1))
    framed = pixels + 2 * int(shapes.sum(axis=1).max(initial=1)) + 6
    return Scratch(
        np.empty(framed, np.int64),
        np.zeros(framed, np.uint8),
        np.empty(framed, np.uint32),
        np.empty(framed, np.uint32),
        np.empty(pixels // 2 + 3, _PIXEL),
        np.empty(pixels, _PIXEL),
        np.empty((pixels, 4), np.uint32),
        np.empty(len(_RING) + 1, np.int64),
        np.empty((pixels, 5), np.int64),
    )


@inner_kernel
def plane_pairs(
    values: Array, width: int, links: np.ndarray, max_dim: int, scratch: Scratch, bars: Bars
) -> int:
    """Write the pairs of a flattened image, at most one a pixel, and return their number."""
    height, row = len(values) // width, width + 2
    keys = scratch.keys[: (height + 2) * row]
    for p in range(len(keys)):
        keys[p] = _OUTSIDE
    for i in range(height):
        source, target = values[i * width :], keys[(i + 1) * row + 1 :]
        for j in range(width):
            target[j] = sort_key(source[j])
    masks = scratch.masks[: len(keys)]
    _find_masks(keys, row, masks)

    # Around a pixel the pieces of the two links alternate, so both sweeps have the same saddles.
    pixels, count = np.empty(height * width + 1, np.uint32), 0
    for p in range(len(keys)):
        pixels[np.uint64(count)] = p
        count += (links[0, masks[p], 1] != _CENTRE) & (keys[p] != _OUTSIDE)
    saddle_keys = np.empty((count, 1), np.int64)
    for i in range(count):
        saddle_keys[i, 0] = keys[pixels[i]]
    order = lexsort(saddle_keys)
    ranks, saddles = np.empty(count, np.uint32), scratch.saddles[:count]
    for i in range(count):
        ranks[order[i]] = i
        saddles[i]["key"], saddles[i]["pixel"] = saddle_keys[order[i], 0], pixels[order[i]]

    found = 0
    for dim in range(max_dim + 1):
        extrema = scratch.extrema[: _descend(keys, masks, row, links[dim], pixels, ranks, scratch)]
        found += _sweep(saddles, scratch.basins, extrema, scratch.parent, dim, row, bars[found:])
    return found


@subroutine
def _descend(
    keys: Index,
    masks: np.ndarray,
    row: int,
    links: np.ndarray,
    saddles: np.ndarray,
    ranks: np.ndarray,
    scratch: Scratch,
) -> int:
    """Fill `scratch.basins` and `scratch.extrema`, and return the number of extrema.

    `saddles` are pixels in C order, which suits the cache, and `ranks` their places in the sweep.
    """
    steps = scratch.steps
    for i, step in enumerate((-row - 1, -row, -row + 1, -1, 1, row - 1, row, row + 1, 0)):
        steps[i] = step
    parent, number, extrema = scratch.parent, scratch.number, scratch.extrema
    basins, count = scratch.basins, 0
    for p in range(len(keys)):  # the whole frame points at pixel 0
        parent[p] = (p + steps[links[masks[p], 0]]) * (keys[p] != _OUTSIDE)
    for p in range(len(keys)):
        extrema[np.uint64(count)]["pixel"] = p
        count += parent[p] == p
    for i in range(count):
        extrema[i]["key"], number[extrema[i]["pixel"]] = keys[extrema[i]["pixel"]], i
    for i in range(len(ranks)):
        p = saddles[i]
        for piece in range(4):
            neighbour = links[masks[p], piece]
            if neighbour == _CENTRE:
                basins[ranks[i], piece] = _END
                break
            basins[ranks[i], piece] = number[_root(parent, np.uint32(p + steps[neighbour]))]
    return count


@subroutine
def _sweep(
    saddles: np.ndarray,
    basins: np.ndarray,
    extrema: np.ndarray,
    parent: np.ndarray,
    dim: int,
    row: int,
    bars: Bars,
) -> int:
    """The elder rule, upward for H0 and downward for H1. Returns the number of pairs written.

    The root of each tree in `parent` is the eldest extremum of a component.
    """
    for i in range(len(extrema)):
        parent[i] = i
    found = 0
    for step in range(len(saddles)):
        i = len(saddles) - 1 - step if dim else step
        elder = _root(parent, basins[i, 0])
        for piece in range(1, 4):
            if basins[i, piece] == _END:
                break
            other = _root(parent, basins[i, piece])
            if other != elder:
                a, b = extrema[elder]["key"], extrema[other]["key"]
                swap = ((b < a) | ((b == a) & (other < elder))) != dim
                elder, other = (other if swap else elder), (elder if swap else other)
                parent[other] = elder
                birth, death = (saddles[i], extrema[other]) if dim else (extrema[other], saddles[i])
                # Every hole is filled, so H1 can be written backward, which sorts it by birth.
                record(
                    bars,
                    len(extrema) - 2 - found if dim else found,
                    dim,
                    key_value(birth["key"]),
                    key_value(death["key"]),
                    _unframed(birth["pixel"], row),
                    _unframed(death["pixel"], row),
                )
                found += 1
    if dim == 0:
        birth = extrema[find(parent, np.uint32(1))]
        pixel = _unframed(birth["pixel"], row)
        record(bars, found, 0, key_value(birth["key"]), np.inf, pixel, NO_CELL)
        found += 1
    return found


@subroutine
def _find_masks(keys: Index, row: int, masks: np.ndarray) -> None:
    """Each pixel's earlier neighbours. Of equal values, the first in C order is the earlier."""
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


@subroutine
def _root(parent: np.ndarray, node: Any) -> Any:
    """`find`, after three steps that need no branch and nearly always reach the root."""
    root = parent[node] = find(parent, parent[parent[parent[node]]])
    return root


@subroutine
def _unframed(p: int, row: int) -> int:
    return p - row + 1 - 2 * int(np.uint32(p) // np.uint32(row))
