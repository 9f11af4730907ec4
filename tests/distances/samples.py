"""Seeded diagrams, and the costs of their pairs written out."""

import math

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

INF = math.inf


def random_bars(n, seed):
    births, lengths = np.random.default_rng(seed).random((2, n))
    return np.column_stack([births, births + lengths])


tied_bars = st.lists(
    st.tuples(st.integers(-3, 3), st.sampled_from([0, 1, 2, 3, 5, 8, INF])), max_size=4
).map(lambda rows: np.array(rows, float).reshape(-1, 2).cumsum(axis=1))
generic_bars = st.builds(random_bars, st.integers(0, 4), st.integers(0, 2**32))
tiny = tied_bars | generic_bars
grounds = st.sampled_from([INF, 2])


KINDS = {
    "unrelated": lambda a, b: (a, b),
    "near": lambda a, b: (a, a + 1e-3 * np.resize(b, a.shape)[:, :1]),
    "shifted": lambda a, b: (a, a + 0.1),
    "long": lambda a, b: (np.add(a, (0, 5)), np.add(np.resize(b, a.shape), (0, 5))),
    "born at 0": lambda a, b: (a * (0, 1), b * (0, 1)),
    "tied": lambda a, b: (np.round(8 * a), np.round(8 * b)),
}


def plain_costs(a, b, q, ground):
    """Of each pair, of each bar of `a` alone, and of each bar of `b` alone."""
    alone = ((np.diff(x).ravel() / (2 if ground == INF else 2**0.5)) ** q for x in (a, b))
    return cdist(a, b, "chebyshev" if ground == INF else "euclidean") ** q, *alone


def by_assignment(a, b, q, ground):
    """The Wasserstein distance, from SciPy's solver on the square matrix with the diagonal."""
    between, alone_a, alone_b = plain_costs(a, b, q, ground)
    square = np.zeros((len(a) + len(b),) * 2)
    square[: len(a), : len(b)] = between
    square[: len(a), len(b) :], square[len(a) :, : len(b)] = alone_a[:, None], alone_b
    return square[linear_sum_assignment(square)].sum() ** (1 / q)


def norm_of_corners(levels):
    """The L² norm of levels that are straight between their corners `(t, height)`."""
    total = 0.0
    for corners in levels:
        t, y = np.array(corners, float).T
        total += np.diff(t) @ (y[:-1] ** 2 + y[:-1] * y[1:] + y[1:] ** 2) / 3
    return math.sqrt(total)
