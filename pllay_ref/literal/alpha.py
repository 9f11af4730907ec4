"""The Čech filtration: a simplex enters with the radius of the smallest ball around its points.

There is no triangulation here, and the balls are found in exact rational arithmetic.
"""

from decimal import Context
from fractions import Fraction
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from .reduction import Diagram, Entry, diagrams, faces
from .simplicial import Simplex, dimension, filled, trimmed


def _circumcentre(points: np.ndarray) -> np.ndarray | None:
    """The point of their affine hull that is equally far from all; None if they are dependent."""
    edges = points[1:] - points[0]
    # The centre is points[0] + x @ edges, where 2 (edges @ edges.T) x = |edges|².
    system = np.column_stack([2 * edges @ edges.T, (edges**2).sum(axis=1)])
    for i in range(len(system)):
        if system[i, i] == 0:
            return None
        row = system[i] / system[i, i]
        system = system - np.outer(system[:, i], row)
        system[i] = row
    return points[0] + system[:, -1] @ edges


def _root(square: Fraction) -> float:
    digits = Context(prec=40)
    return float(digits.sqrt(digits.divide(square.numerator, square.denominator)))


def alpha(points: ArrayLike, max_dim: int = 1, essential: str = "keep") -> list[Diagram]:
    """The diagrams of one cloud `(n, d)`, by radius. Bars are carried by simplices.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.alpha([[0, 0], [6, 0], [3, 4]])[1].intervals.tolist()
    [[3.0, 3.125]]
    """
    exact = np.vectorize(Fraction, otypes=[object])(np.asarray(points, float))
    n, d = exact.shape
    balls = []  # the squared radius, the points that span the ball, and those inside it
    for size in range(1, d + 2):
        for support in combinations(range(n), size):
            if (centre := _circumcentre(exact[list(support)])) is not None:
                squares = ((exact - centre) ** 2).sum(axis=1)
                inside = set(np.flatnonzero(squares <= squares[support[0]]).tolist())
                balls.append((squares[support[0]], support, inside))
    balls.sort(key=lambda ball: ball[0])

    def smallest_ball(simplex: Simplex) -> tuple[float, Simplex]:
        square, support, _ = next(ball for ball in balls if ball[2].issuperset(simplex))
        return _root(square), support

    width = max(max_dim + 2, d + 1)
    entries = {
        simplex: (smallest_ball(simplex)[0], filled(simplex, width))
        for size in range(1, max_dim + 3)
        for simplex in combinations(range(n), size)
    }
    # The filtration ends with the simplex of all points. Its stand-in, (), has no boundary.
    radius, support = smallest_ball(tuple(range(n)))
    last = entries[()] = radius, filled(support, width)

    def rank(entry: Entry) -> tuple:
        return entry[0], entry is last, -entry[1].count(-1), entry[1]

    found = diagrams(
        entries,
        lambda s: dimension(s) if s else max_dim + 1,
        faces,
        max_dim,
        essential,
        width,
        rank,
    )
    return trimmed(found)
