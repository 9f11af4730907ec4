"""The cells of an image in the V construction, in the order of Stucki et al.

Pixels are the vertices, and a cell enters with its highest one. A cell is named by the number
`4 * corner + axis`. The corner is the flat index of its first pixel, and the axis is an edge's own,
a square's normal in a volume, or else 0. Cells of one dimension are ordered by value, then by name.
This is not the order of `Cubical`, and the matching depends on it.

Values are replaced by levels: whole numbers from 0 that are ordered, and tied, as the values are.
"""

import functools
import itertools
import math

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Index


def strides(shape: tuple[int, ...]) -> Index:
    """The step of the flat index along each axis."""
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def _directions(ndim: int, dim: int) -> list[tuple[int, ...]]:
    """For each `axis` in the name of a cell of dimension `dim`, the axes along which it lies."""
    directions = list(itertools.combinations(range(ndim), dim))
    return directions[::-1] if dim == 2 else directions


def cell_levels(levels: np.ndarray, dim: int) -> np.ndarray:
    """The level of each cell of dimension `dim`, by corner and axis; -1 where there is none."""
    directions = _directions(levels.ndim, dim)
    table = np.full((*levels.shape, len(directions)), -1, np.int32)
    for axis, direction in enumerate(directions):
        highest = levels
        for along in direction:
            before = (slice(None),) * along
            highest = np.maximum(highest[*before, :-1], highest[*before, 1:])
        table[..., axis][tuple(map(slice, highest.shape))] = highest
    return table.reshape(levels.size, -1)


@kernel
def in_order(table: np.ndarray) -> np.ndarray:
    """The cells of a table from `cell_levels`, by level and then by name: a counting sort."""
    starts = np.zeros(table.max() + 2, np.int32)
    for level in table.ravel():
        if level >= 0:
            starts[level + 1] += 1
    for level in range(1, len(starts)):
        starts[level] += starts[level - 1]
    order = np.empty(starts[-1], np.int32)
    for corner in range(len(table)):
        for axis in range(table.shape[1]):
            level = table[corner, axis]
            if level >= 0:
                order[starts[level]] = 4 * corner + axis
                starts[level] += 1
    return order


@kernel
def levels_of(table: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The entries of a table from `cell_levels` for `cells`."""
    levels = np.empty(len(cells), np.int32)
    for i, cell in enumerate(cells):
        levels[i] = table[cell >> 2, cell & 3]
    return levels


@kernel
def positions(cells: np.ndarray, among: np.ndarray, pixels: int) -> np.ndarray:
    """The position of each of `cells` in `among`, or -1, in an image of so many `pixels`."""
    position, found = np.full(4 * pixels, -1, np.int32), np.empty(len(cells), np.int32)
    for i, cell in enumerate(among):
        position[cell] = i
    for i, cell in enumerate(cells):
        found[i] = position[cell]
    return found


def critical_pixels(levels: np.ndarray, dim: int, cells: np.ndarray) -> Index:
    """The flat index of the pixel with which each of `cells` enters; of equal ones, the last."""
    pixels = (cells >> 2)[:, None] + _steps_to_pixels(levels.shape, dim).take(cells & 3, axis=0)
    return pixels[np.arange(len(cells)), levels.take(pixels).argmax(axis=1)]


@functools.lru_cache(maxsize=64)
def _steps_to_pixels(shape: tuple[int, ...], dim: int) -> Index:
    """For each `axis`, the steps from a cell's corner to each of its pixels, from the last."""
    ends = np.array(list(itertools.product((1, 0), repeat=dim)), np.int64)
    return np.array([ends @ strides(shape)[list(axes)] for axes in _directions(len(shape), dim)])
