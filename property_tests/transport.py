"""The exact Wasserstein distance W_2 between two measures, as a linear program."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog

LATTICE = 1024


class Measure(NamedTuple):
    """Atoms at multiples of 1 / LATTICE, with whole weights. Its total mass is taken as 1."""

    points: np.ndarray
    weights: np.ndarray


def w2(first, second):
    """In these units the program is in whole numbers, so its optimum is certified exactly."""
    costs = ((LATTICE * (first.points[:, None] - second.points)) ** 2).sum(axis=-1).ravel()
    n, m = len(first.points), len(second.points)
    margins = np.vstack([np.repeat(np.eye(n), m, axis=1), np.tile(np.eye(m), n)])
    masses = np.append(first.weights * second.weights.sum(), second.weights * first.weights.sum())
    solution = linprog(costs, A_eq=margins, b_eq=masses, method="highs-ds")
    plan, prices = np.round(solution.x), np.round(solution.eqlin.marginals)
    assert (plan >= 0).all() and (margins @ plan == masses).all(), "the plan is not feasible"
    assert (prices @ margins <= costs).all() and prices @ masses == costs @ plan, "nor optimal"
    return np.sqrt(costs @ plan / plan.sum()) / LATTICE
