"""The induced matching of two images' bars, through the image `C = min(P, G)` below them both.

The algorithm is that of Stucki, Bürgin, Paetzold and Bauer (arXiv:2407.04683).
"""

from typing import NamedTuple

import numpy as np

from ..._core.types import Array, Index
from .cells import cell_levels, critical_pixels, in_order, levels_of, positions
from .merge_tree import cavities, components, elder_rule
from .reduction import loop_births


class Matches(NamedTuple):
    """The bars of one dimension, each as the flat indices of its birth and death pixels."""

    matched_p: Index  # (m, 2)
    matched_g: Index  # (m, 2): row for row, the partners of `matched_p`
    only_p: Index
    only_g: Index


class _Pairs(NamedTuple):
    births: np.ndarray  # the names of cells of some dimension
    deaths: np.ndarray  # those of the next dimension with which they are paired


class Filtration:
    """One image's cells in order, sorted out into births and deaths.

    An edge that joins two components is a death, so no loop is born with it. Only the other edges
    can be walls of a planar image's cavities, or rows in the reduction of a volume. Likewise a
    square that is the birth of a cavity is no death, and only the others are columns there.
    """

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = levels
        self.tables = [cell_levels(levels, dim) for dim in range(levels.ndim + 1)]
        self.components = components(levels.shape, in_order(self.tables[1]))
        walls = self.components.others if levels.ndim == 2 else in_order(self.tables[2])
        self.cavities = cavities(levels.shape, walls[::-1], self.tables[-1].ravel() >= 0)


def filtrations(p: Array, g: Array) -> list[Filtration]:
    """Those of `p`, of `g` and of their minimum, on common levels."""
    levels = np.unique(np.stack([p, g]), return_inverse=True)[1].astype(np.int32)
    levels_p, levels_g = levels.reshape(2, *p.shape)
    return [*map(Filtration, (levels_p, levels_g, np.minimum(levels_p, levels_g)))]


def induced_matching(p: Array, g: Array) -> list[Matches]:
    """The matches between the finite sublevel bars of `p` and `g`, by dimension."""
    three = filtrations(p, g)
    return [match(dim, *three) for dim in range(p.ndim)]


def match(dim: int, p: Filtration, g: Filtration, c: Filtration) -> Matches:
    """The induced matching in one dimension."""
    bars_p, bars_g = bars(dim, p), bars(dim, g)
    in_p = in_g = np.empty(0, np.int32)
    if len(bars_p.births) and len(bars_g.births):
        bars_c = bars(dim, c)
        in_p, in_g = _induced(dim, p, bars_p, c, bars_c), _induced(dim, g, bars_g, c, bars_c)
        both = (in_p >= 0) & (in_g >= 0)
        in_p, in_g = in_p[both], in_g[both]
    return split(pixels(dim, p, bars_p), pixels(dim, g, bars_g), in_p, in_g)


def split(ends_p: Index, ends_g: Index, in_p: np.ndarray, in_g: np.ndarray) -> Matches:
    """The bars of both images, of which the rows `in_p` are matched with the rows `in_g`."""
    only_p, only_g = np.delete(ends_p, in_p, axis=0), np.delete(ends_g, in_g, axis=0)
    return Matches(ends_p[in_p], ends_g[in_g], only_p, only_g)


def _pairs(dim: int, rows: Filtration, columns: Filtration) -> _Pairs:
    """The pivots of the boundary matrix from `dim + 1` to `dim`, ordered by two filtrations.

    With the same one twice these are its persistence pairs, and otherwise those of image
    persistence. Which columns have a pivot does not depend on the order of the rows, nor which rows
    are pivots on that of the columns, so each filtration can leave out its own other cells.
    """
    if dim == 0:
        tree = columns.components
        return _Pairs(elder_rule(tree.roots, rows.tables[0].ravel(), 1), tree.links)
    if dim == rows.levels.ndim - 1:
        tree = rows.cavities
        return _Pairs(tree.links, elder_rule(tree.roots, columns.tables[-1].ravel(), -1))
    squares = columns.cavities.others[::-1].copy()
    return _Pairs(loop_births(rows.levels.shape, rows.components.others, squares), squares)


def bars(dim: int, f: Filtration) -> _Pairs:
    """The persistence pairs of positive length."""
    births, deaths = _pairs(dim, f, f)
    kept = np.flatnonzero(levels_of(f.tables[dim], births) < levels_of(f.tables[dim + 1], deaths))
    return _Pairs(births[kept], deaths[kept])


def _induced(dim: int, f: Filtration, own: _Pairs, c: Filtration, bars_c: _Pairs) -> np.ndarray:
    """For each of `bars_c`, the one of `own` born with the image pair that dies with it, or -1."""
    image = _pairs(dim, f, c)
    births = image.births[positions(bars_c.deaths, image.deaths, f.levels.size)]
    return positions(births, own.births, f.levels.size)


def pixels(dim: int, f: Filtration, own: _Pairs) -> Index:
    """The pixels at which the bars `own` are born and die, `(k, 2)`."""
    births = critical_pixels(f.levels, dim, own.births)
    return np.column_stack([births, critical_pixels(f.levels, dim + 1, own.deaths)])
