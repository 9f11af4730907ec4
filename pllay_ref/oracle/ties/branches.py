"""The set of all right gradients at an input with ties: a bound on Clarke's subdifferential."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from ..._core.types import Array, Index

Rows: TypeAlias = Any  # a sparse.csr_array with one flat gradient a row
Block: TypeAlias = tuple[Rows, Index]  # moves, and the group of each, counted from 0


@dataclass(frozen=True)
class Branches:
    """`centre`, plus a convex combination of 0 and each group's moves, within `tolerance`.

    `centre` is the reference's gradient, a group is one tie, and its moves lead to the other
    branches. The set may be larger than the true one, so what lies outside it is wrong.
    """

    centre: Array
    tolerance: Array
    moves: Rows = None  # as long as there are none
    owner: Index = field(default_factory=lambda: np.empty(0, np.int64))  # each move's group
    # For a cotangent of Diagrams: a bar on the diagonal at `value` may get up to `size` on an end.
    # The value NaN stands for any, with opposite cotangents on the two ends.
    diagonal: Array = field(default_factory=lambda: np.empty((0, 2)))  # rows (value, size)
    undecided: str = ""  # why the set is too large to judge by, if it is
    thorough: bool = False  # earlier stages are to spare no probe, as a finding depends on it

    @cached_property
    def reach(self) -> tuple[Array, Array]:
        """The least and the greatest value of each entry."""
        if self.moves is None:
            return self.centre, self.centre
        size = len(self.centre)
        keys = size * self.owner.repeat(np.diff(self.moves.indptr)) + self.moves.indices
        places, inverse = np.unique(keys, return_inverse=True)
        down, up = np.zeros((2, len(places)))
        np.minimum.at(down, inverse, self.moves.data)
        np.maximum.at(up, inverse, self.moves.data)
        low, high = (self.centre + np.bincount(places % size, step, size) for step in (down, up))
        return low, high

    @property
    def extent(self) -> Array:
        """The greatest magnitude of each entry."""
        low, high = self.reach
        return np.maximum(-low, high)

    def unbounded(self, why: str) -> "Branches":
        """The set of all gradients, by which nothing can be judged."""
        return replace(self, tolerance=np.full(len(self.centre), np.inf), undecided=why)

    def with_moves(self, moves: Any, owner: Index) -> "Branches":
        """The set with other moves, dense or sparse. Those that move nothing are left out."""
        rows = sparse.csr_array(moves, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        used = np.flatnonzero(np.diff(rows.indptr))
        owner = np.unique(owner[used], return_inverse=True)[1]
        return replace(self, moves=rows[used] if len(used) else None, owner=owner)

    def with_groups(self, groups: Iterable[Any]) -> "Branches":
        """The set with more ties, each given by its moves."""
        return self.with_blocks([*map(one_group, groups)])

    def with_blocks(self, blocks: list[Block]) -> "Branches":
        """The set with more ties, many to a block."""
        if not blocks:
            return self
        blocks = blocks if self.moves is None else [(self.moves, self.owner), *blocks]
        firsts = np.cumsum([0, *(len(owner) for _, owner in blocks)])
        owners = [first + owner for first, (_, owner) in zip(firsts, blocks, strict=False)]
        moves = sparse.vstack([rows for rows, _ in blocks], format="csr")
        return self.with_moves(moves, np.concatenate(owners))

    def take(self, columns: Index) -> "Branches":
        """The set's shadow on some of the entries."""
        part = replace(self, centre=self.centre[columns], tolerance=self.tolerance[columns])
        return part if self.moves is None else part.with_moves(self.moves[:, columns], self.owner)

    def placed(self, start: int, size: int) -> "Branches":
        """The set as a part of a longer vector."""
        margins = (start, size - start - len(self.centre))
        return replace(
            self,
            centre=np.pad(self.centre, margins),
            tolerance=np.pad(self.tolerance, margins),
            moves=None if self.moves is None else shifted(self.moves, start, size),
        )


def total(terms: list[Branches]) -> Branches:
    """The set of the sums of one member of each term."""
    return Branches(
        np.sum([term.centre for term in terms], axis=0),
        np.sum([term.tolerance for term in terms], axis=0),
        diagonal=np.concatenate([term.diagonal for term in terms]),
        undecided=next((term.undecided for term in terms if term.undecided), ""),
        thorough=any(term.thorough for term in terms),
    ).with_blocks([(term.moves, term.owner) for term in terms if term.moves is not None])


def one_group(moves: Any) -> Block:
    """Dense or sparse moves that exclude each other."""
    rows = moves if sparse.issparse(moves) else sparse.csr_array(moves)
    return rows, np.zeros(rows.shape[0], np.int64)


def unit_rows(columns: Index, size: int, values: Any = 1.0) -> Rows:
    """Row `i` holds `values[i]` at `columns[i]`."""
    count = len(columns)
    return sparse.csr_array((np.ones(count) * values, columns, np.arange(count + 1)), (count, size))


def shifted(rows: Rows, start: int, size: int) -> Rows:
    """`rows` as a part of rows of length `size`, from `start` on."""
    return sparse.csr_array((rows.data, rows.indices + start, rows.indptr), (rows.shape[0], size))


def less(rows: Rows, row: Array, factor: float) -> Rows:
    """`factor` times the difference between each of `rows` and the one dense `row`."""
    count, (columns,) = rows.shape[0], row.nonzero()
    places = np.repeat(rows.indptr[1:], len(columns))
    data = np.insert(rows.data, places, np.tile(-row[columns], count))
    indices = np.insert(rows.indices, places, np.tile(columns, count))
    starts = rows.indptr + len(columns) * np.arange(count + 1)
    return sparse.csr_array((factor * data, indices, starts), rows.shape)


def both_ways(rows: Rows) -> Rows:
    """`rows` and their negatives."""
    return sparse.vstack([rows, -rows], format="csr")
