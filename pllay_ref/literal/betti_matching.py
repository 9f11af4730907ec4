"""Betti matching (Stucki et al., ICML 2023), by reducing five boundary matrices a dimension.

A cell is its first pixel and the axes along which it lies. It enters with its highest pixel.
"""

from itertools import combinations, product
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array

Pixel: TypeAlias = tuple[int, ...]
Cell: TypeAlias = tuple[Pixel, tuple[int, ...]]
Bar: TypeAlias = tuple[int, Pixel, Pixel]  # its dimension, and the pixels of its birth and death


def _step(pixel: Pixel, axes: tuple[int, ...]) -> Pixel:
    return tuple(i + (axis in axes) for axis, i in enumerate(pixel))


def _entry(image: Array, cell: Cell) -> tuple[float, Pixel]:
    """The value of a cell, and the last of its pixels that have this value."""
    corner, axes = cell
    pixels = product(*[range(i, i + 1 + (axis in axes)) for axis, i in enumerate(corner)])
    return max((image[pixel], pixel) for pixel in pixels)


def _boundary(cell: Cell) -> list[Cell]:
    corner, axes = cell
    return [
        (start, tuple(other for other in axes if other != axis))
        for axis in axes
        for start in (corner, _step(corner, (axis,)))
    ]


def _cells(image: Array, dim: int) -> list[Cell]:
    """The cells of a dimension: by value, corner, then an edge's axis or a square's normal."""

    def key(cell: Cell) -> tuple:
        corner, axes = cell
        normal = tuple(axis for axis in range(image.ndim) if axis not in axes)
        return _entry(image, cell)[0], corner, axes if dim == 1 else normal

    cells = product(np.ndindex(image.shape), combinations(range(image.ndim), dim))
    return sorted((cell for cell in cells if np.less(_step(*cell), image.shape).all()), key=key)


def _pairs(rows: list[Cell], columns: list[Cell]) -> dict[Cell, Cell]:
    """For each column that does not reduce to zero, its lowest row."""
    position = {cell: i for i, cell in enumerate(rows)}
    with_low: dict[int, set[int]] = {}
    pairs = {}
    for cell in columns:
        column = {position[face] for face in _boundary(cell)}
        while column and max(column) in with_low:
            column ^= with_low[max(column)]
        if column:
            with_low[max(column)], pairs[cell] = column, rows[max(column)]
    return pairs


def _bars(image: Array, dim: int) -> dict[Cell, Cell]:
    """For the birth cell of each finite bar of positive length, its death cell."""
    pairs = _pairs(_cells(image, dim), _cells(image, dim + 1))
    return {b: d for d, b in pairs.items() if _entry(image, b)[0] < _entry(image, d)[0]}


def betti_matches(
    prediction: ArrayLike, target: ArrayLike
) -> tuple[list[tuple[Bar, Bar]], list[Bar], list[Bar]]:
    """The matched pairs of finite sublevel bars, and the other bars of either image.

    A bar is `(dimension, birth pixel, death pixel)`. Two bars are matched if the inclusions of both
    images into `C = min(P, G)` send them to the same bar of `C`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.betti_matches([[0, 1, 0.5]], [[0, 1, 1]])
    ([], [(0, (0, 2), (0, 1))], [])
    """
    p, g = np.asarray(prediction, float), np.asarray(target, float)
    c = np.minimum(p, g)
    matched = []
    only_p: list[Bar] = []
    only_g: list[Bar] = []
    for dim in range(p.ndim):
        bars_p, bars_g = (
            {b: (dim, _entry(f, b)[1], _entry(f, d)[1]) for b, d in _bars(f, dim).items()}
            for f in (p, g)
        )
        image_p, image_g = (_pairs(_cells(f, dim), _cells(c, dim + 1)) for f in (p, g))
        for death in _bars(c, dim).values():
            if image_p[death] in bars_p and image_g[death] in bars_g:
                matched.append((bars_p.pop(image_p[death]), bars_g.pop(image_g[death])))
        only_p += bars_p.values()
        only_g += bars_g.values()
    return matched, only_p, only_g


def betti_matching(
    prediction: ArrayLike, target: ArrayLike, foreground: str = "high", essential: str = "keep"
) -> float:
    """`2 ((b - b')² + (d - d')²)` for each matched pair, and `(d - b)²` for each other bar.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.betti_matching([[1, 0, 0.5]], [[1, 0, 1]])
    0.5
    """
    sign = {"low": 1, "high": -1}[foreground]
    p, g = sign * np.asarray(prediction, float), sign * np.asarray(target, float)
    matched, only_p, only_g = betti_matches(p, g)
    loss = sum(2 * ((p[x[1]] - g[y[1]]) ** 2 + (p[x[2]] - g[y[2]]) ** 2) for x, y in matched)
    loss += sum((p[death] - p[birth]) ** 2 for _, birth, death in only_p)
    loss += sum((g[death] - g[birth]) ** 2 for _, birth, death in only_g)
    return float(loss + (2 * (p.min() - g.min()) ** 2 if essential == "keep" else 0))
