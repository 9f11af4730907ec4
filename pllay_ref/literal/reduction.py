"""Persistent homology over Z/2, by the textbook reduction of the boundary matrix.

The algorithm is that of Edelsbrunner, Letscher and Zomorodian (2002).
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._types import Array

Cell = TypeVar("Cell", bound=Hashable)

# One entry of the input: its value, and its place (a pixel's coordinates, an edge's ends).
# Sorting entries ranks them by value, then in C order.
Entry: TypeAlias = tuple[float, tuple[int, ...]]


class Diagram(NamedTuple):
    """The bars of one dimension, sorted, and the places of their births and deaths; -1 for none.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.cubical([0, 5, 1])[0].births.tolist()
    [[0], [2]]
    """

    intervals: Array
    births: NDArray[np.int64]
    deaths: NDArray[np.int64]


def faces(simplex: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The boundary of a simplex: leave out each vertex in turn.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.faces((0, 1, 2))
    [(0, 1), (0, 2), (1, 2)]
    """
    return list(combinations(simplex, len(simplex) - 1)) if len(simplex) > 1 else []


def persistence_pairs(
    cells: Sequence[Cell], boundary: Callable[[Cell], Iterable[Cell]]
) -> list[tuple[Cell, Cell | None]]:
    """Each cell that creates a class, with the cell that destroys it, or `None`.

    `cells` is a filtration: every cell comes after its boundary.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.persistence_pairs([(0,), (1,), (0, 1)], literal.faces)
    [((0,), None), ((1,), (0, 1))]
    """
    position = {cell: j for j, cell in enumerate(cells)}
    columns = [{position[face] for face in boundary(cell)} for cell in cells]
    column_with_low: dict[int, int] = {}
    for j, column in enumerate(columns):
        while column and max(column) in column_with_low:
            column ^= columns[column_with_low[max(column)]]
        if column:
            column_with_low[max(column)] = j
    return [
        (cells[i], cells[column_with_low[i]] if i in column_with_low else None)
        for i, column in enumerate(columns)
        if not column
    ]


def diagrams(
    entries: dict[Cell, Entry],
    dimension: Callable[[Cell], int],
    boundary: Callable[[Cell], Iterable[Cell]],
    max_dim: int,
    essential: str,
    width: int,
    rank: Callable[[Entry], tuple] = tuple,
) -> list[Diagram]:
    """The diagrams of a complex in which each cell enters with its entry of the input.

    `essential` is "keep", "drop", or "max" to close the essential bars at the last entry. `width`
    is the length of a place, and `rank` the key by which entries are sorted.
    """
    cells = sorted(entries, key=lambda cell: (rank(entries[cell]), dimension(cell)))
    never = (math.inf, (-1,) * width)
    end = {"keep": never, "drop": None, "max": entries[cells[-1]] if cells else None}[essential]
    bars: list[list[tuple]] = [[] for _ in range(max_dim + 1)]
    for creator, destroyer in persistence_pairs(cells, boundary):
        birth, death = entries[creator], end if destroyer is None else entries[destroyer]
        if dimension(creator) <= max_dim and death is not None and birth[0] < death[0]:
            bars[dimension(creator)].append(((birth[0], death[0]), birth[1], death[1]))
    return [
        Diagram(
            np.array([bar[0] for bar in rows], float).reshape(-1, 2),
            np.array([bar[1] for bar in rows], np.int64).reshape(-1, width),
            np.array([bar[2] for bar in rows], np.int64).reshape(-1, width),
        )
        for rows in map(sorted, bars)
    ]
