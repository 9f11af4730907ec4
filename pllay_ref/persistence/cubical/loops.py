"""Representative cycles of an image, as pixels that touch."""

import math
from functools import partial
from itertools import combinations

import numpy as np

from ..._core.jit import in_place, subroutine
from ..._core.limits import require_memory
from ..._core.types import Array, Index
from ..cycles import closed_walks, in_blocks, in_walking_order
from ..simplicial.skeleton import CELL_BYTES, Skeleton
from ..simplicial.stage import rank_vertices


def pixel_loops(image: Array, construction: str, cells: Index, rows: Index) -> list[Index]:
    """A cycle for each of `rows`. `cells` are the critical pixels of all bars of H1."""
    on_top = construction == "T"
    size = CELL_BYTES * math.comb(image.ndim + 1, 2) * math.prod(n + 1 for n in image.shape)
    require_memory(size, f"the loops of an image of shape {image.shape}", "crop or downsample it")
    pixels, rank = rank_vertices(image.ravel())
    rank = rank.reshape(image.shape)
    skeleton = _skeleton(rank, on_top)
    spans = np.where(cells[..., 0] < 0, np.inf, rank[tuple(np.moveaxis(cells, -1, 0))])
    corners = _entries(rank, (), on_top).ravel()
    coordinates = np.column_stack(np.unravel_index(pixels, image.shape))  # by rank

    def walk(owners: Index, edges: Index) -> list[Index]:
        if not on_top:
            ends = corners[skeleton.edges[edges]].astype(np.int64)
            return in_walking_order(owners, ends, coordinates)
        turns, steps = closed_walks(owners, skeleton.edges[edges])
        entries = skeleton.edge_values[edges[turns]], corners[steps[:, 1]]
        visits = np.column_stack(entries).astype(np.int64)
        room = 2 * len(steps)
        kept, moved = np.empty(room + 1, np.int64), np.empty((room, 3), np.int64)
        count = _through_pixels(owners[turns], steps, visits, coordinates, kept, moved)
        return in_walking_order(moved[:count, 0], moved[:count, 1:], coordinates)

    return in_blocks(partial(skeleton.cycles, skeleton.edges_spanning(spans)[rows]), walk)


def _entries(rank: Array, axes: tuple[int, ...], on_top: bool) -> Array:
    """When the cell that extends from each vertex along `axes` enters; `inf` if there is none.

    In the T construction a cell enters with the first pixel that holds it, in V with its last.
    """
    for axis in range(rank.ndim):
        along = np.moveaxis(rank, axis, 0)
        outside = np.full_like(along[:1], np.inf)
        ahead = np.concatenate([along, outside])
        if on_top:
            along = ahead if axis in axes else np.minimum(ahead, np.concatenate([outside, along]))
        elif axis in axes:
            along = np.maximum(along, ahead[1:])
        rank = np.moveaxis(along, 0, axis)
    return rank


def _skeleton(rank: Array, on_top: bool) -> Skeleton:
    """The edges and squares. The edge from vertex `v` along `axis` is listed `axis * n + v`th."""
    shape = [n + on_top for n in rank.shape]
    steps, n = [math.prod(shape[axis + 1 :]) for axis in range(rank.ndim)], math.prod(shape)
    v, planes = np.arange(n), list(combinations(range(rank.ndim), 2))
    edges = [np.column_stack([v, v + step]) for step in steps]
    squares = [v[:, None] + [a * n, a * n + steps[b], b * n, b * n + steps[a]] for a, b in planes]
    return Skeleton.of(
        np.concatenate(edges),
        np.concatenate(squares),
        np.concatenate([_entries(rank, (axis,), on_top) for axis in range(rank.ndim)], None),
        np.concatenate([_entries(rank, plane, on_top) for plane in planes], None),
    )


@in_place
def _through_pixels(
    owners: Index, steps: Index, visits: Index, coordinates: Index, kept: Index, moved: Index
) -> int:
    """Move closed walks along the rims of pixels onto the pixels, which are named by rank.

    Each edge and each corner moves to the first pixel that holds it, so the class is kept at all
    times: those are the two `visits` of each step. A pixel is then skipped if the ones before and
    after it touch: the three share a corner, and so enclose nothing. Each new step is written to
    `moved` as its owner and its ends, and their number is returned.
    """
    count = size = first = 0
    for i in range(len(steps)):
        closes = steps[i, 1] == steps[first, 0]
        for j in range(2 + closes):
            pixel = visits[i, j] if j < 2 else visits[first, 0]
            while size > 1 and _touch(coordinates, kept[size - 2], pixel):
                size -= 1
            if size == 0 or kept[size - 1] != pixel:
                kept[size] = pixel
                size += 1
        if closes:
            for j in range(size - 1):
                moved[count, 0], moved[count, 1], moved[count, 2] = owners[i], kept[j], kept[j + 1]
                count += 1
            size, first = 0, i + 1
    return count


@subroutine
def _touch(coordinates: Index, p: int, q: int) -> bool:
    apart = 0
    for axis in range(coordinates.shape[1]):
        apart = max(apart, abs(coordinates[p, axis] - coordinates[q, axis]))
    return apart <= 1
