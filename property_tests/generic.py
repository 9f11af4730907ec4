"""Inputs that meet the hypotheses of Theorem 3.1, with what its formula needs from them.

Each comes from `literal`, so that nothing in the formula depends on the stages.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from pllay_ref import Cubical, Grid, PointDTM, Rips, Sequential, Stage, WeightDTM, literal
from property_tests.inputs import generators
from property_tests.tolerances import MARGIN

GRID = Grid([(0, 1), (0, 0.9)], (4, 5))
EXTENT = 3  # no filtration value is larger, and none changes faster along a direction


class Filtration(NamedTuple):
    stage: Stage  # from X to its diagrams
    x: np.ndarray
    diagrams: list  # the theorem's map xi: each bar with its two cells
    slope: Callable  # from a cell to the derivative in X of f(cell)
    margin: float  # how near X is to a tie, at which xi or f would change its form


def least_gap(values):
    return np.diff(np.sort(values), axis=-1).min()


def ring(rng, n, d):
    """`n` points near a circle, so that there is a loop."""
    angles = 2 * np.pi * (rng.permutation(n) + rng.random(n) / 2) / n
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.zeros((n, d - 2))]) / 2
    return circle + rng.uniform(-0.1, 0.1, circle.shape)


def on_grid(first, x, values, jacobian, margin, construction):
    """The cubical filtration of `values`, which the stage `first` computes from `x`."""
    jacobian = jacobian.reshape(*values.shape, *x.shape)
    return Filtration(
        Sequential(first, Cubical(values.ndim, construction=construction)),
        x,
        literal.cubical(values, construction=construction),
        lambda pixel: jacobian[tuple(pixel)],
        min(margin, least_gap(values.ravel())),
    )


def raw_values(rng, construction, r):
    shape = [(7, 8), (9, 6), (4, 3, 4)][rng.integers(3)]
    n = np.prod(shape)
    x = ((rng.permutation(n) + rng.random(n) / 2) / n).reshape(shape)
    return on_grid(Sequential(), x, x, np.eye(n), np.inf, construction)


def dtm_of_points(rng, construction, r):
    n = rng.integers(6, 12)
    x, m0 = ring(rng, n, 2) + GRID.nodes.mean(axis=0), rng.uniform(0.5, 2.9) / n
    arguments = x, np.ones(n), GRID.nodes, m0, r
    values = literal.dtm(*arguments).reshape(GRID.shape)
    nearest = np.sort(cdist(GRID.nodes, x))[:, : int(m0 * n) + 2]
    margin = min(nearest.min(), least_gap(nearest))
    jacobian = literal.dtm_gradients(*arguments)[0]
    return on_grid(PointDTM(GRID, m0, r), x, values, jacobian, margin, construction)


def dtm_of_weights(rng, construction, r):
    # m0 asks for more mass than any node has, so no value is 0.
    x = rng.uniform(0.6, 2, GRID.shape)
    x[1:-1, 1:-1] /= 3  # a light middle makes a loop
    m0 = rng.uniform(2.2, 5) / x.sum()
    arguments = GRID.nodes, x.ravel(), GRID.nodes, m0, r
    values = literal.dtm(*arguments).reshape(GRID.shape)
    masses = x.ravel()[cdist(GRID.nodes, GRID.nodes).argsort()].cumsum(axis=1)
    margin = np.abs(masses - m0 * x.sum()).min()
    jacobian = literal.dtm_gradients(*arguments)[1]
    return on_grid(WeightDTM(GRID, m0, r), x, values, jacobian, margin, construction)


def rips(rng, construction, r):
    if rng.random() < 0.5:
        x = ring(rng, rng.integers(7, 10), 3)
    else:  # two simplices about one centre: many loops at once, so the elder rule matters
        x = np.eye(7) / 2 + rng.uniform(-0.05, 0.05, (7, 7))
        x[:3, :3] -= 1 / 6
        x[3:, 3:] -= 1 / 8

    def slope(edge):
        (i, j), gradient = edge, np.zeros_like(x)
        if i != j:
            gradient[i] = (x[i] - x[j]) / np.linalg.norm(x[i] - x[j])
            gradient[j] = -gradient[i]
        return gradient

    return Filtration(Rips(), x, literal.rips(x), slope, least_gap(np.append(pdist(x), 0)))


FILTRATIONS = {make.__name__: make for make in (dtm_of_points, dtm_of_weights, raw_values, rips)}


@st.composite
def filtrations(draw, name):
    """Numbers from a continuous law never tie. The few that come within `MARGIN` are redrawn."""
    rng = draw(generators)
    options = draw(st.sampled_from("TV")), draw(st.sampled_from([2, 1, 1.5, 3]))
    while (filtration := FILTRATIONS[name](rng, *options)).margin < MARGIN:
        pass
    return filtration


def longest(bars):
    finite = bars[bars[:, 1] < np.inf]
    return finite[np.argsort(finite[:, 0] - finite[:, 1])[:2]]


def samples_between_kinks(diagrams, rng):
    """A sample on each side of the longest finite bars, and two on the essential bars alone.

    A landscape can bend only at a birth, at a death, or half-way between a birth and a death.
    """
    bars = np.concatenate([diagram.intervals for diagram in diagrams[:2]])
    finite = bars[bars[:, 1] < np.inf]
    halves = np.add.outer(bars[:, 0], finite[:, 1]) / 2
    kinks = np.unique([*bars[:, 0], *finite[:, 1], *halves.flat])
    gaps = ((kinks[:-1] + kinks[1:]) / 2)[np.diff(kinks) > 2 * MARGIN]
    t = [kinks[-1] + 0.05, kinks[-1] + 0.1]
    for birth, death in (bar for diagram in diagrams[:2] for bar in longest(diagram.intervals)):
        for low, high in (birth, (birth + death) / 2), ((birth + death) / 2, death):
            t.extend(rng.permutation(gaps[(low < gaps) & (gaps < high)])[:1])
    return np.array(t)
