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


def _part(start: Cell, links: list[list[Cell]]) -> set[Cell]:
    """The cells that can be reached from `start`, where each link joins those that it lists."""
    part, size = {start}, 0
    while len(part) > size:
        size = len(part)
        for link in links:
            if part.intersection(link):
                part.update(link)
    return part


def _component(image: Array, pixel: Pixel, level: float) -> Cell:
    """The eldest vertex of the component of `{image <= level}` that holds `pixel`."""
    edges = [_boundary(edge) for edge in _cells(image, 1) if _entry(image, edge)[0] <= level]
    return min(_part((pixel, ()), edges), key=_cells(image, 0).index)


def _cavity(image: Array, cell: Cell, level: float) -> Cell | None:
    """The last top cell of the cavity of `{image < level}` that holds `cell`; outside, `None`."""
    tops = _cells(image, image.ndim)
    walls = [wall for wall in _cells(image, image.ndim - 1) if _entry(image, wall)[0] >= level]
    sides = [[top for top in tops if wall in _boundary(top)] for wall in walls]
    part = _part(cell, sides)
    is_open = any(len(side) == 1 and side[0] in part for side in sides)
    return None if is_open else max(part, key=tops.index)


def _placed_loss(p: Array, g: Array) -> float:
    """The loss of our own variant, in which components and cavities go by where they lie."""
    c, top, end = np.minimum(p, g), p.ndim - 1, max(p.max(), g.max())
    cavities = sorted(_bars(c, top).values(), key=_cells(c, top + 1).index, reverse=True)
    partners: list[dict[Cell, tuple[float, float]]] = [{}, {}]  # by the cell of `c` they claim
    unmatched = []
    for f, claims in zip((p, g), partners, strict=True):
        deaths = {birth: _entry(f, death)[0] for birth, death in _bars(f, 0).items()}
        if f.min() < end:
            deaths[_cells(f, 0)[0]] = end
        for birth in sorted(deaths, key=_cells(f, 0).index):
            bar = f[birth[0]], deaths[birth]
            if (home := _component(c, birth[0], bar[0])) in claims:
                unmatched.append(bar)
            else:
                claims[home] = bar
        free = {d: (_entry(f, b)[0], _entry(f, d)[0]) for b, d in _bars(f, top).items()}
        for cell in cavities:
            if (holder := _cavity(f, cell, _entry(c, cell)[0])) in free:
                claims[cell] = free.pop(holder)
        unmatched += free.values()
    shared = [cell for cell in partners[0] if cell in partners[1]]
    matched = [(partners[0].pop(cell), partners[1].pop(cell)) for cell in shared]
    unmatched += [*partners[0].values(), *partners[1].values()]
    if p.ndim == 3:  # the loops of a volume keep the induced matching
        pairs, only_p, only_g = betti_matches(p, g)
        matched += [((p[x[1]], p[x[2]]), (g[y[1]], g[y[2]])) for x, y in pairs if x[0] == 1]
        for f, only in (p, only_p), (g, only_g):
            unmatched += [(f[birth], f[death]) for dim, birth, death in only if dim == 1]
    loss = sum(2 * ((x[0] - y[0]) ** 2 + (x[1] - y[1]) ** 2) for x, y in matched)
    return float(loss + sum((death - birth) ** 2 for birth, death in unmatched))


def betti_matching(
    prediction: ArrayLike, target: ArrayLike, foreground: str = "high", essential: str = "match"
) -> float:
    """`2 ((b - b')² + (d - d')²)` for each matched pair, and `(d - b)²` for each other bar.

    The settings are those of `BettiMatching`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.betti_matching([[1, 0, 0.5]], [[1, 0, 1]])
    0.5
    """
    sign = {"low": 1, "high": -1}[foreground]
    p, g = sign * np.asarray(prediction, float), sign * np.asarray(target, float)
    if essential == "match":
        return _placed_loss(p, g)
    matched, only_p, only_g = betti_matches(p, g)
    loss = sum(2 * ((p[x[1]] - g[y[1]]) ** 2 + (p[x[2]] - g[y[2]]) ** 2) for x, y in matched)
    loss += sum((p[death] - p[birth]) ** 2 for _, birth, death in only_p)
    loss += sum((g[death] - g[birth]) ** 2 for _, birth, death in only_g)
    return float(loss + (2 * (p.min() - g.min()) ** 2 if essential == "keep" else 0))
