"""The set of all right gradients at an input with ties, and the test of whether one lies in it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import optimize, sparse

from .._types import Array, Index

Rows: TypeAlias = Any  # a sparse.csr_array with one flat gradient a row

_SOLVER = 1e-6  # the relative accuracy that a linear program is trusted to


@dataclass(frozen=True)
class Branches:
    """`centre`, plus a convex combination of 0 and the rows of each group, give or take `blur`.

    `centre` is the reference's gradient, a group is one tie, and its rows lead to the other
    branches. The set may be larger than the true one, so what lies outside it is wrong.
    """

    centre: Array
    blur: Array
    groups: tuple[Rows, ...] = ()
    # For a cotangent of Diagrams: a bar of no length at `value` may get up to `size` on an end.
    # The value NaN stands for any, with opposite cotangents on the two ends.
    ghosts: Array = field(default_factory=lambda: np.empty((0, 2)))  # rows (value, size)
    doubt: str = ""  # why the set is too large to judge by, if it is
    sure: bool = False  # earlier stages are to spare no probe, as a finding depends on it

    def reach(self) -> tuple[Array, Array]:
        """The least and the greatest value of each entry."""
        low, high = self.centre.copy(), self.centre.copy()
        for group in self.groups:
            for bound, extreme in ((low, np.minimum), (high, np.maximum)):
                step = np.zeros_like(bound)
                extreme.at(step, group.indices, group.data)
                bound += step
        return low, high

    def take(self, columns: Index) -> "Branches":
        """The set's shadow on some of the entries."""
        groups = nonzero(group[:, columns] for group in self.groups)
        return replace(self, centre=self.centre[columns], blur=self.blur[columns], groups=groups)

    def placed(self, start: int, size: int) -> "Branches":
        """The set as a part of a longer vector."""
        margins = (start, size - start - len(self.centre))
        return replace(
            self,
            centre=np.pad(self.centre, margins),
            blur=np.pad(self.blur, margins),
            groups=tuple(shifted(group, start, size) for group in self.groups),
        )

    def miss(self, gradient: Array, tolerance: Array) -> Array:
        """What the best choice of branches leaves of `gradient - centre`, beyond `tolerance`."""
        residual = gradient - self.centre
        left = np.sign(residual) * np.maximum(np.abs(residual) - tolerance, 0)
        if not self.groups or not left.any():
            return left
        moves = sparse.vstack(self.groups, format="csr")
        free = np.unique(moves.indices)
        moves = moves[:, free].T.tocsr()
        # Each entry is measured in its own largest move, as leaves need not share a unit.
        unit = abs(moves).max(axis=1).toarray().ravel()
        target, slack = residual[free] / unit, tolerance[free] / unit
        bound = 2.0 * len(self.groups) + slack  # out of reach; the solver needs finite numbers
        aim, n, m = np.clip(target, -bound, bound), len(free), moves.shape[1]
        owner = np.repeat(np.arange(len(self.groups)), [g.shape[0] for g in self.groups])
        shares = sparse.csr_array((np.ones(m), (owner, np.arange(m))))
        eye = sparse.eye_array(n)
        matrix = sparse.block_array(
            [[sparse.diags_array(1 / unit) @ moves, eye, -eye], [shares, None, None]]
        )
        ones = np.ones(len(self.groups))
        limits = np.append(aim - slack, 0 * ones), np.append(aim + slack, ones)
        cost = np.repeat([0.0, 1.0], [m, 2 * n])
        solved = optimize.milp(cost, constraints=(matrix, *limits), options={"presolve": False})
        if solved.x is None:
            raise RuntimeError(f"the oracle could not solve its linear program: {solved.message}")
        rest = solved.x[m : m + n] - solved.x[m + n :] + target - aim
        left[free] = np.where(np.abs(rest) > _SOLVER, rest * unit, 0)
        return left


def total(terms: list[Branches]) -> Branches:
    """The set of the sums of one member of each term."""
    return Branches(
        np.sum([term.centre for term in terms], axis=0),
        np.sum([term.blur for term in terms], axis=0),
        tuple(group for term in terms for group in term.groups),
        np.concatenate([term.ghosts for term in terms]),
        next((term.doubt for term in terms if term.doubt), ""),
        any(term.sure for term in terms),
    )


def nonzero(groups: Iterable[Any]) -> tuple[Rows, ...]:
    """`groups`, dense or sparse, without the rows and groups that move nothing."""
    kept = []
    for given in groups:
        group = given if isinstance(given, sparse.csr_array) else sparse.csr_array(given)
        group.sum_duplicates()
        group.eliminate_zeros()
        if group.nnz:
            starts = np.unique(group.indptr)
            shape = (len(starts) - 1, group.shape[1])
            kept.append(sparse.csr_array((group.data, group.indices, starts), shape))
    return tuple(kept)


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
