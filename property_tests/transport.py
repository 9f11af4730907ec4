"""The exact Wasserstein distance W_2 between two measures, as a linear program."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse import eye, kron, vstack

LATTICE = 1024


class Measure(NamedTuple):
    """Atoms at multiples of 1 / LATTICE, with whole weights. Its total mass is taken as 1."""

    points: np.ndarray
    weights: np.ndarray


def w2(first, second):
    """In these units the program is in whole numbers, so its optimum is certified exactly."""
    first, second = (Measure(*(a[m.weights > 0] for a in m)) for m in (first, second))
    costs = ((LATTICE * (first.points[:, None] - second.points)) ** 2).sum(axis=-1).ravel()
    n, m = len(first.points), len(second.points)
    if n == m and np.ptp(first.weights) == np.ptp(second.weights) == 0:  # a permutation is optimal
        costs = costs.reshape(n, n)
        return np.sqrt(costs[linear_sum_assignment(costs)].mean()) / LATTICE
    margins = vstack([kron(eye(n), np.ones((1, m))), kron(np.ones((1, n)), eye(m))])
    masses = np.append(first.weights * second.weights.sum(), second.weights * first.weights.sum())
    solution = linprog(costs, A_eq=margins, b_eq=masses, method="highs-ds")
    plan, prices = np.round(solution.x), np.round(solution.eqlin.marginals)
    assert (plan >= 0).all() and (margins @ plan == masses).all(), "the plan is not feasible"
    assert (margins.T @ prices <= costs).all() and prices @ masses == costs @ plan, "nor optimal"
    return np.sqrt(costs @ plan / plan.sum()) / LATTICE
