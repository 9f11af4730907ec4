"""Representative cycles of an image, as pixels that touch."""

import math
from itertools import combinations, pairwise

import numpy as np

from ..._core.limits import require_memory
from ..._core.types import Array, Index
from ..cycles import closed_walks, in_walking_order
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
    loops = []
    for cycle in skeleton.cycles(skeleton.edges_spanning(spans)[rows]):
        edges = skeleton.edges[cycle]
        if on_top:
            steps = _through_pixels(edges, skeleton.edge_values[cycle], corners, coordinates)
        else:
            steps = corners[edges].astype(np.int64).tolist()
        loops.append(coordinates[in_walking_order(steps)])
    return loops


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


def _through_pixels(
    edges: Index, entries: Array, corners: Array, coordinates: Index
) -> list[tuple[int, int]]:
    """A cycle along the rims of pixels, moved onto the pixels themselves, which are named by rank.

    Each edge and each corner moves to the first pixel that holds it, so the class is kept at all
    times. A pixel is then skipped if the ones before and after it touch: the three share a corner,
    and so enclose nothing.
    """
    entry = dict(zip(map(frozenset, edges.tolist()), entries.astype(int).tolist(), strict=True))
    steps: list[tuple[int, int]] = []
    for walk in closed_walks(edges.tolist()):
        visits = [p for a, b in pairwise(walk) for p in (entry[frozenset((a, b))], int(corners[b]))]
        visits.append(visits[0])
        kept: list[tuple[int, list[int]]] = []
        for pixel, place in zip(visits, coordinates[visits].tolist(), strict=True):
            while len(kept) > 1 and _touch(kept[-2][1], place):
                kept.pop()
            if not kept or kept[-1][0] != pixel:
                kept.append((pixel, place))
        steps += pairwise(pixel for pixel, _ in kept)
    return steps


def _touch(p: list[int], q: list[int]) -> bool:
    return all(abs(a - b) <= 1 for a, b in zip(p, q, strict=True))
