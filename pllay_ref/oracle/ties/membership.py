"""Whether a gradient lies in a set of branches: a linear program."""

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph

from ..._core.types import Array, Index, Mask
from ..tolerances import SOLVER
from .branches import Branches, Rows

_MOST_MOVES, _MOST_TERMS = 4000, 400_000  # a few seconds of its work
_LOT = 500  # moves of small independent ties that are solved together


def excess(right: Branches, gradient: Array, tolerance: Array) -> Array | None:
    """What the best choice of branches leaves of `gradient - centre`, beyond `tolerance`.

    It is `None` if the answer depends on a program that is too large.
    """
    residual = gradient - right.centre
    left = np.sign(residual) * np.maximum(np.abs(residual) - tolerance, 0)
    moves, owner = right.moves, right.owner
    if moves is None or not left.any():
        return left
    left[moves.indices] = 0
    if left.any():  # it is wrong where there is no tie
        return left
    head = _heads(moves, owner, np.sign(residual))
    kept = np.flatnonzero(abs(moves) @ (head != np.arange(len(head))) == 0)
    moves, owner = moves[kept], owner[kept]
    target = np.bincount(head, residual, len(head))
    slack = np.sqrt(np.bincount(head, minlength=len(head))) * tolerance
    skipped = False
    for rows in _programs(moves, owner, np.abs(target) > slack):
        part = moves[rows]
        if len(rows) > _MOST_MOVES or part.nnz > _MOST_TERMS:
            skipped = True
            continue
        free, groups = np.unique(part.indices), np.unique(owner[rows], return_inverse=True)[1]
        left[free] = _solve(part[:, free].T.tocsr(), groups, target[free], slack[free])
    return None if skipped and not left.any() else left


def _programs(moves: Rows, owner: Index, off: Mask) -> list[Index]:
    """The moves that can reach the entries that are `off`, in lots that share no entry or group."""
    size = moves.shape[1]
    ends = size + np.repeat(owner, np.diff(moves.indptr)), moves.indices
    graph = sparse.coo_array((np.ones(moves.nnz), ends), (size + owner.max() + 1,) * 2)
    component = csgraph.connected_components(graph, directed=False)[1]
    labels = component[size + owner]
    rows = np.flatnonzero(np.isin(labels, component[:size][off]))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    lot = np.searchsorted(labels[rows], labels[rows]) // _LOT
    return np.split(rows, np.flatnonzero(np.diff(lot)) + 1) if len(rows) else []


def _heads(moves: Rows, owner: Index, signs: Array) -> Index:
    """For each entry, one that stands for all those that the moves treat alike.

    The pixels of a plateau can share a gradient in any way, so only the totals of their positive
    and of their negative parts matter. Such an entry has rows of its own, and the rest of those
    rows is the same as for its fellows, which a random projection tells.
    """
    count, size = moves.shape
    row = np.repeat(np.arange(count), np.diff(moves.indptr))
    pairs, repeats = np.unique(owner[row] * size + moves.indices, return_counts=True)
    common = np.zeros(size, dtype=bool)
    common[pairs[repeats > 2] % size] = True
    own = ~common[moves.indices]
    common[moves.indices[np.bincount(row, own)[row] > 1]] = True
    own = ~common[moves.indices]
    rng = np.random.default_rng(0)
    rest = moves @ (common * rng.uniform(1, 2, size))
    facts = np.column_stack([owner[row[own]], moves.data[own], rest[row[own]]])
    kinds = np.unique(facts, axis=0, return_inverse=True)[1].ravel()
    marks = rng.integers(1, 2**36, len(facts))[kinds]
    signature = np.bincount(moves.indices[own], marks, size)
    private, head = np.flatnonzero(signature), np.arange(size)
    keys = 4 * signature[private] + signs[private]
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    head[private] = private[first[inverse]]
    return head


def _solve(moves: Rows, owner: Index, target: Array, slack: Array) -> Array:
    """The least `|target - moves @ shares|` beyond `slack`, where a group shares at most 1."""
    # Each entry is measured in its own largest move, as leaves need not share a unit.
    unit = abs(moves).max(axis=1).toarray().ravel()
    (n, m), groups = moves.shape, owner.max() + 1
    target, slack = target / unit, slack / unit
    aim = np.clip(target, -2 * groups - slack, 2 * groups + slack)  # the rest is out of reach
    shares, eye = sparse.csr_array((np.ones(m), (owner, np.arange(m)))), sparse.eye_array(n)
    matrix = sparse.block_array([[moves / unit[:, None], eye, -eye], [shares, None, None]])
    limits = np.append(aim - slack, np.zeros(groups)), np.append(aim + slack, np.ones(groups))
    cost = np.repeat([0.0, 1.0], [m, 2 * n])
    solved = optimize.milp(cost, constraints=(matrix, *limits), options={"presolve": False})
    if solved.x is None:
        raise RuntimeError(f"the oracle could not solve its linear program: {solved.message}")
    rest = solved.x[m : m + n] - solved.x[m + n :] + target - aim
    return np.where(np.abs(rest) > SOLVER, rest * unit, 0)
