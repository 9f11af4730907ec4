"""Persistence pairs of an image of three or more axes, with no boundary matrix stored.

Cells are the entries of a grid of twice the size, ordered by the rank of the pixel that brings
them in, then by index. Nearly all are in apparent pairs (Bauer 2021), of length zero. Of the rest,
H0 and the top dimension go to a union-find, and those between to a reduction of coboundaries.
"""

import heapq
import math

import numpy as np

from ..._core.jit import inline, kernel
from ..._core.types import Array, Index
from ..bars import NO_CELL, Bars, tabulate
from ..order import ascending
from ..union_find import find

_ABSENT = np.iinfo(np.int32).max  # the rank of the frame around the complex
_UNPAIRED = -1
_CLEARED = 0  # in `link`: paired in another dimension. Cell 0 is in the frame.


def count_cells(shape: list[int], construction: str) -> int:
    """The size of the doubled grid, frame included."""
    return math.prod(2 * n + (3 if construction == "T" else 1) for n in shape)


def volume_pairs(image: Array, construction: str, max_dim: int) -> Bars:
    """The pairs of one image."""
    pixels = ascending(image.ravel())
    grid, extents = _cells(pixels, image.shape, construction)
    ranks, steps = grid.ravel(), np.array(grid.strides) // grid.itemsize
    link = _apparent_pairs(ranks, extents, steps)

    cells = np.flatnonzero((link == _UNPAIRED) & (ranks != _ABSENT))
    cells = np.sort(ranks[cells].astype(np.int64) << 32 | cells) & 0xFFFF_FFFF
    dims, top = np.bitwise_count(extents[cells]), image.ndim - 1

    found = {0: _merge(cells[dims == 1], ranks, extents, steps, link, False)}
    if max_dim >= top - 1:  # H(top - 1) is the faster for knowing these
        found[top] = _merge(cells[dims == top][::-1].copy(), ranks, extents, steps, link, True)
    for dim in range(1, min(max_dim, top - 1) + 1):
        found[dim] = _reduce(cells[dims == dim][::-1].copy(), ranks, extents, steps, link)
    ends = [pixels[ranks[found[dim]]] for dim in range(min(max_dim, top) + 1)]
    ends[0] = np.append(ends[0], [[pixels[0], NO_CELL]], axis=0)
    dim, cells = np.arange(len(ends)).repeat([*map(len, ends)]), np.concatenate(ends)
    return tabulate(dim, np.where(cells < 0, np.inf, image.ravel()[cells]), cells)


def _cells(pixels: Index, shape: tuple[int, ...], construction: str) -> tuple[np.ndarray, ...]:
    """Each cell's rank, and the bitmask of the axes along which it extends."""
    ranks = np.empty(len(pixels), np.int32)
    ranks[pixels] = np.arange(len(pixels))
    grid, extents = ranks.reshape(shape), np.zeros((), np.uint16)
    on_top = construction == "T"
    if on_top:
        grid = np.pad(grid, 1, constant_values=_ABSENT)
    for axis in reversed(range(len(shape))):
        coarse = np.moveaxis(grid, axis, 0)
        grid = np.empty(
            (*grid.shape[:axis], 2 * len(coarse) - 1, *grid.shape[axis + 1 :]), np.int32
        )
        fine = np.moveaxis(grid, axis, 0)
        fine[::2] = coarse
        (np.minimum if on_top else np.maximum)(coarse[:-1], coarse[1:], out=fine[1::2])
    if not on_top:
        grid = np.pad(grid, 1, constant_values=_ABSENT)
    for axis, n in enumerate(grid.shape):
        extents = extents[..., None] | np.where(np.arange(n) % 2, 0, 1 << axis).astype(np.uint16)
    return grid, extents.ravel()


@inline
def _place(ranks: np.ndarray, cell: int) -> int:
    """The cell's place in the order of its dimension, with the cell in the low 32 bits."""
    return int(np.int64(ranks[cell]) << 32 | np.int64(cell))


@kernel
def _apparent_pairs(ranks: np.ndarray, extents: np.ndarray, steps: Index) -> np.ndarray:
    """Links each cell with its oldest cofacet, if it is that cofacet's youngest facet."""
    link = np.full(len(ranks), _UNPAIRED, np.int32)
    oldest = np.zeros(len(ranks), np.int32)
    youngest = np.zeros(len(ranks), np.int32)
    for cell in range(len(ranks)):
        if ranks[cell] != _ABSENT:
            first, last = _ABSENT << 32, 0
            for axis in range(len(steps)):
                a, b = _place(ranks, cell - steps[axis]), _place(ranks, cell + steps[axis])
                along = extents[cell] >> axis & 1
                last = max(last, max(a, b) if along else 0)
                first = min(first, first if along else min(a, b))
            oldest[cell], youngest[cell] = first & 0xFFFF_FFFF, last & 0xFFFF_FFFF
    for cell in range(len(ranks)):
        cofacet = oldest[cell]
        if cofacet and youngest[cofacet] == cell:
            link[cell], link[cofacet] = cofacet, cell
    return link


@kernel
def _merge(
    edges: Index, ranks: np.ndarray, extents: np.ndarray, steps: Index, link: np.ndarray, dual: bool
) -> Index:
    """The pairs of H0 or, if `dual`, of the top dimension: nodes are then top cells, downward.

    A node's entry in `link` becomes its parent: at first the node across its apparent partner.
    """
    node = (1 << len(steps)) - 1 if dual else 0
    for cell in range(len(link)):
        if extents[cell] == node:
            if ranks[cell] == _ABSENT:
                link[cell] = 0  # the outside is one node, and the eldest
            else:
                link[cell] = cell if link[cell] == _UNPAIRED else 2 * link[cell] - cell
    pairs = np.empty((len(edges), 2), np.int64)
    found = 0
    for edge in edges:
        axis = 0
        while (extents[edge] ^ node) != 1 << axis:
            axis += 1
        elder, other = find(link, edge - steps[axis]), find(link, edge + steps[axis])
        if elder != other:
            if (_place(ranks, other) < _place(ranks, elder)) != dual:
                elder, other = other, elder
            link[other], link[edge] = elder, _CLEARED
            pairs[found, int(dual)], pairs[found, 1 - int(dual)] = other, edge
            found += 1
    return pairs[:found]


@kernel
def _reduce(
    columns: Index, ranks: np.ndarray, extents: np.ndarray, steps: Index, link: np.ndarray
) -> Index:
    """Reduce the coboundaries of `columns`, youngest first. The complex has no essential class.

    A row's `link` is its apparent partner, or `-2 - j` once it is the pivot of pair `j`, whose
    other rows are `stored[starts[j]:starts[j + 1]]`.
    """
    pairs = np.empty((len(columns), 2), np.int64)
    starts = np.zeros(len(columns) + 1, np.int64)
    stored, heap = [0][:0], [0][:0]
    found = 0
    for column in columns:
        if link[column] != _UNPAIRED:
            continue
        partner, row = column, 0
        while partner != _UNPAIRED:
            if partner < 0:
                for i in range(starts[-2 - partner], starts[-1 - partner]):
                    heapq.heappush(heap, stored[i])
            else:
                for axis in range(len(steps)):
                    if not extents[partner] >> axis & 1:
                        for cofacet in (partner - steps[axis], partner + steps[axis]):
                            if cofacet != row and _may_kill(cofacet, ranks, extents, link):
                                heapq.heappush(heap, _place(ranks, cofacet))
            row = _pop(heap) & 0xFFFF_FFFF
            partner = link[row]
        place = _pop(heap)
        while place:
            stored.append(place)
            place = _pop(heap)
        pairs[found, 0], pairs[found, 1] = column, row
        link[row] = -2 - found
        found += 1
        starts[found] = len(stored)
    return pairs[:found]


@kernel
def _may_kill(cell: int, ranks: np.ndarray, extents: np.ndarray, link: np.ndarray) -> bool:
    """A row that is known to give birth is never a pivot, and can be left out."""
    partner = link[cell]
    if ranks[cell] == _ABSENT or partner == _CLEARED:
        return False
    return partner < 0 or extents[partner] < extents[cell]


@kernel
def _pop(heap: list[int]) -> int:
    """The first row that is in the heap an odd number of times, or 0."""
    while heap:
        place = heapq.heappop(heap)
        if not heap or heap[0] != place:
            return place
        heapq.heappop(heap)
    return 0
