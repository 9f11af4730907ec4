"""Persistence pairs of images of two axes, with only their saddles sorted.

H0 is a union-find upward. By Alexander duality H1 is a union-find downward, on the other
connectivity, with the outside as the eldest pixel (Garin et al. 2020, arXiv:2005.04597).

The lower link of a pixel is its earlier neighbours, and the upper link its later ones, among them
the outside. If a link is in one piece, its pixels are connected before the sweep reaches the
centre, so the centre merges nothing. If it is empty, the pixel is an extremum, where a component
starts. Only the others, the saddles, can end a bar. So from each piece of a saddle's link a walk
through the links leads to an extremum of that piece's component, and the sweep runs over the
saddles and extrema alone. Each extremum has a bar, whose row is its node in the union-find.
"""

from typing import Any

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.prefetch import AHEAD, prefetch
from ..._core.types import Array, Index
from ..bars import BAR, MAX, NO_CELL, Bars, record, settle
from ..selection import last_entry
from ..table_order import DIMS, table_order
from ..union_find import find

# Bit i of a pixel's mask says that neighbour i is earlier. The last four follow it in C order.
_RING = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))
_CENTRE = 8  # in place of a neighbour: the pixel itself
_OFFSETS = np.array([*_RING, (0, 0)])
# A saddle of k pieces is k - 1 edges, from its first piece to each other one. `ends` has the two
# nodes of an edge in H0, then those in H1, as rows among their own image's bars.
_EDGE = np.dtype(
    [("sample", np.int64), ("value", np.float64), ("pixel", np.int64), ("ends", np.uint32, 4)]
)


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


def _links(corners_touch: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each mask: the lower and the upper link, `(2, 256, 4)`, and whether it is critical."""
    lower = [_link(mask, corners_touch) for mask in range(256)]
    upper = [_link(255 - mask, not corners_touch) for mask in range(256)]
    links = np.array([lower, upper], np.uint8)
    return links, ((links != _CENTRE).sum(axis=2) != 1).any(axis=0)


_LINKS = {"T": _links(corners_touch=True), "V": _links(corners_touch=False)}


def plane_bars(
    values: Array,
    starts: Index,
    first: int,
    essential: int,
    widths: Index,
    construction: str,
    max_dim: int,
) -> tuple[Bars, int]:
    """Settle the images between `starts`, the samples from `first` on: the table, and a count."""
    pixels, largest = starts[-1] - starts[0], (starts[1:] - starts[:-1]).max(initial=0)
    # Each extremum has a bar, and so has the outside. Each edge ends one, in H0 or in H1.
    bars, edges = np.empty(pixels + len(widths), BAR), np.empty(pixels, _EDGE)
    stops = np.zeros((len(starts), 2), np.int64)  # after each image's bars, and after its edges
    masks, room = np.empty(largest, np.uint8), np.empty((3, largest + 1), np.uint32)
    scratch = masks, np.empty(len(_OFFSETS), np.int64), room[0], room[1], room[2]
    _graphs(values, starts, widths, *_LINKS[construction], max_dim, scratch, bars, edges, stops)
    edges = edges.take(table_order(edges[: stops[-1, 1]], 1))
    return bars, _sweeps(values, starts, first, essential, max_dim, room[1], bars, edges, stops)


@in_place
def _graphs(
    values: Array,
    starts: Index,
    widths: Index,
    links: np.ndarray,
    is_critical: np.ndarray,
    max_dim: int,
    scratch: Any,
    all_bars: Bars,
    all_edges: np.ndarray,
    stops: Index,
) -> None:
    """Write each image's edges, and the bars of its extrema as they are if no edge ends them.

    For one image at a time, `steps` lead from a pixel to each of `_OFFSETS`, `critical` lists the
    extrema and the saddles, and `node` has the row of an extremum's bar.
    """
    masks, steps, critical, parent, node = scratch
    for sample in range(len(widths)):
        image, width = values[starts[sample] : starts[sample + 1]], widths[sample]
        bars, edges = all_bars[stops[sample, 0] :], all_edges[stops[sample, 1] :]
        for i in range(len(steps)):
            steps[i] = _OFFSETS[i, 0] * width + _OFFSETS[i, 1]
        _find_masks(image, width, masks)
        listed = rows = 0
        for p in range(len(image)):
            critical[np.uint64(listed)] = p
            listed += is_critical[masks[p]]
        for dim in range(max_dim + 1):
            for i in range(listed):  # a row that is not an extremum's is written over
                p = critical[i]
                record(bars, rows, dim, image[p], image[p] if dim else np.inf, p, p)
                rows += links[dim, masks[p], 0] == _CENTRE
        record(bars, rows, 1, np.inf, np.inf, 0, 0)  # the outside, for which pixel 0 stands
        count = _list_edges(image, sample, links, masks, steps, critical[:listed], edges)
        for dim in range(max_dim + 1 if count else 0):  # from the pixels at the ends to their nodes
            _descend(len(image), width, dim, links[dim], masks, steps, parent)
            for row in range(rows + dim):
                node[np.uint64(bars[row]["birth_cell"])] = row
            for i in range(2 * count):
                ends, end = edges[i >> 1]["ends"], 2 * dim + (i & 1)
                ends[end] = node[_root(parent, ends[end])]
        stops[sample + 1, 0] = stops[sample, 0] + rows + 1
        stops[sample + 1, 1] = stops[sample, 1] + count


@subroutine
def _find_masks(image: Array, width: int, masks: np.ndarray) -> None:
    """Each pixel's earlier neighbours. Of equal values, the first in C order is the earlier."""
    level, below, inner = image[width:], image[2 * width :], masks[width + 1 :]
    for p in range(len(image) - 2 * width - 2):
        value = level[p + 1]
        inner[p] = (
            (image[p] <= value)
            | (image[p + 1] <= value) << 1
            | (image[p + 2] <= value) << 2
            | (level[p] <= value) << 3
            | (level[p + 2] < value) << 4
            | (below[p] < value) << 5
            | (below[p + 1] < value) << 6
            | (below[p + 2] < value) << 7
        )
    height = len(image) // width
    for i in range(height):  # the border, for which the loop above is wrong or silent
        for j in range(0, width, width - 1 if 0 < i < height - 1 and width > 1 else 1):
            p, mask = i * width + j, 0
            for bit in range(8):
                down, right = _OFFSETS[bit, 0], _OFFSETS[bit, 1]
                if 0 <= i + down < height and 0 <= j + right < width:
                    other = image[np.uint64(p + down * width + right)]
                    mask |= (other <= image[p] if bit < 4 else other < image[p]) << bit
            masks[p] = mask


@subroutine
def _list_edges(
    image: Array,
    sample: int,
    links: np.ndarray,
    masks: np.ndarray,
    steps: Index,
    pixels: np.ndarray,
    edges: np.ndarray,
) -> int:
    """Write the edges of the saddles among `pixels`, with a pixel at each end, and count them.

    Around a pixel the pieces of the two links alternate, so H0 and H1 have as many edges there.
    """
    saddles = count = 0
    for i in range(len(pixels)):  # a pass of its own needs no branch
        pixels[np.uint64(saddles)] = p = pixels[i]
        saddles += links[0, masks[p], 1] != _CENTRE
    for i in range(saddles):
        p, piece = pixels[i], 1
        while piece < 4 and links[0, masks[p], piece] != _CENTRE:
            edge = edges[np.uint64(count)]
            edge["sample"], edge["value"], edge["pixel"] = sample * DIMS, image[p] + 0.0, p
            for end in range(4):
                q = p + steps[links[end >> 1, masks[p], piece * (end & 1)]]
                # A step to the outside lands on the border, or is sent there.
                edge["ends"][end] = q if 0 <= q < len(image) else 0
            count, piece = count + 1, piece + 1
    return count


@subroutine
def _descend(
    size: int,
    width: int,
    dim: int,
    link: np.ndarray,
    masks: np.ndarray,
    steps: Index,
    parent: np.ndarray,
) -> None:
    """Point each pixel towards an extremum.

    In H1 a pixel of the border touches the outside as it enters, so it points there, at pixel 0.
    """
    for p in range(size):
        parent[p] = p + steps[link[masks[p], 0]]
    for i in range(0, size * dim, width):
        for p in range(i, i + width, width - 1 if 0 < i < size - width and width > 1 else 1):
            parent[p] = 0
    for p in range(size):  # most steps lead back in C order, so this pass shortens most paths
        parent[p] = parent[parent[p]]


@in_place
def _sweeps(
    values: Array,
    starts: Index,
    first: int,
    essential: int,
    max_dim: int,
    parent: np.ndarray,
    all_bars: Bars,
    all_edges: np.ndarray,
    stops: Index,
) -> int:
    """The elder rule, upward for H0 and downward for H1. Returns the number of settled bars.

    The root of each tree in `parent` is the eldest extremum of a component. The rows are in C
    order, so of equal minima the first is the elder, and of equal maxima the last.
    """
    count = 0
    for sample in range(len(starts) - 1):
        start, stop = stops[sample, 0], stops[sample + 1, 0]
        bars, edges = all_bars[start:stop], all_edges[stops[sample, 1] : stops[sample + 1, 1]]
        for row in range(len(bars)):
            parent[row] = row
        for dim in range(max_dim + 1):
            for i in range(len(edges)):
                at, way = (len(edges) - 1 - i, -1) if dim else (i, 1)
                if i + AHEAD < len(edges):
                    for end in range(2 * dim, 2 * dim + 2):
                        prefetch(bars, parent[parent[edges[at + way * AHEAD]["ends"][end]]])
                edge, ends = edges[at], edges[at]["ends"]
                a, b = _root(parent, ends[2 * dim]), _root(parent, ends[2 * dim + 1])
                if a != b:
                    x, y = bars[a]["birth"], bars[b]["birth"]  # until its bar ends, a root's value
                    swap = ((y < x) | ((y == x) & (b < a))) != dim
                    elder, younger = (b if swap else a), (a if swap else b)
                    parent[younger], bar = elder, bars[younger]
                    if dim:
                        bar["birth"], bar["birth_cell"] = edge["value"], edge["pixel"]
                    else:
                        bar["death"], bar["death_cell"] = edge["value"], edge["pixel"]
        image = values[starts[sample] : starts[sample + 1]]
        last, pixel = last_entry(image) if essential == MAX else (np.inf, NO_CELL)
        count += settle(all_bars[count:stop], first + sample, essential, last, pixel, start - count)
    return count


@subroutine
def _root(parent: np.ndarray, node: Any) -> Any:
    """`find`, after three steps that need no branch and nearly always reach the root."""
    root = parent[node] = find(parent, parent[parent[parent[node]]])
    return root
