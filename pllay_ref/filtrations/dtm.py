"""The distance to measure of point clouds: Eq. (3), and Eq. (4) for equal weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.batch import Batch, read_clouds
from .._core.checks import cotangent, finite_array, frozen, number, pair
from .._core.limits import LimitError, require_memory
from .._core.threads import checkpoint, interruptibly, map_chunks
from .._core.types import Array
from .._nested.tree import leaves, rebuild
from ..grid import Grid
from ..stage import Gradients, Pullback, Stage
from .dtm_kernels import visit_queries
from .dtm_search import tree_order, workspace


def read_weights(x: Any, ndim: int) -> tuple[Batch, Array]:
    """Weights with some mass in each sample, and each sample's largest weight."""
    weights = Batch.read(x, ndim, "weights")
    weights.refuse_empty("a measure needs a weight")
    weights.refuse_entries(weights.values < 0, "weights cannot be negative, so clip or shift them")
    peaks = np.maximum.reduceat(weights.values, weights.starts[:-1])
    if not peaks.all():
        weights.refuse(int(peaks.argmin()), "has no mass: at least one weight must be positive")
    return weights, peaks


def weights_tangent(weights: Any, direction: Any) -> Any:
    """`direction`, damped where a step would make a weight negative."""
    pairs = zip(leaves(weights), leaves(direction), strict=True)
    return rebuild(
        direction, [v * np.minimum(4 * w / (w.max(initial=0) or 1), 1) for w, v in pairs]
    )


def require_neighbours(queries: int, points: int, m0: float, most: float) -> None:
    """Refuse a sample that would take the better part of an hour."""
    if (visits := queries * points * m0) > most:
        raise LimitError(
            f"a DTM of {points} points at {queries} nodes visits about {visits:.2g} neighbours, "
            f"over the limit of {most:.0g}: use fewer nodes or points, or a lower m0"
        )


def refuse_overflow(array: Array, what: str) -> Array:
    """`array`, unless its true values lie beyond float64."""
    if not np.isfinite(array).all():
        raise ValueError(f"{what} overflows float64: rescale the input, or lower r")
    return array


class _CloudDTM(Stage):
    def __init__(self, at: Any, m0: float, r: float = 2) -> None:
        self.m0 = number(m0, "m0", "(0, 1]")
        self.r = number(r, "r", "[1, inf)")
        self.at = at if isinstance(at, Grid) else frozen(finite_array(at, "at"))
        if isinstance(at, Grid):
            require_memory(
                8 * at.size * (4 * at.ndim + 8), f"a DTM on {at.shape} nodes", "use fewer nodes"
            )
        elif self.at.ndim != 2 or not self.at.size:
            raise ValueError(f"at has shape {self.at.shape}: pass a Grid, or points as (q, d)")
        queries = self.at.nodes if isinstance(self.at, Grid) else self.at
        self._shape = at.shape if isinstance(at, Grid) else (len(queries),)
        self._order = interruptibly(lambda: tree_order(queries), seconds=2e-6 * len(queries))
        self._queries = queries[self._order]
        self._peak = float(np.abs(queries).max())

    def _vjp(
        self, clouds: Batch, weights: list[Array] | None
    ) -> tuple[Array, Callable[[Any], tuple[Array, Array]]]:
        """The values, and a map to the flat gradients of points and weights."""
        queries, order, m0, r = self._queries, self._order, self.m0, self.r
        shape, (q, d) = (*clouds.shape, *self._shape), queries.shape
        largest = int(clouds.shapes[:, 0].max(initial=0))
        scratch = 8 * largest * (d + math.log2(q) + 8)
        require_memory(
            32 * len(clouds) * q + scratch, f"a DTM of shape {shape}", "use fewer nodes or samples"
        )
        require_neighbours(q, largest, m0, most=1e12)
        ones = np.ones(largest)
        masses = weights or [ones[:n] for n in clouds.shapes[:, 0]]
        y, values, reach = (np.empty((len(clouds), q)) for _ in range(3))
        points = len(clouds.values) // d
        seconds = 2e-8 * (points * (m0 * q + 8) + 8 * q * len(clouds))
        at_worst = 1e-9 * points * q * d  # in many dimensions the tree prunes nothing
        settings = queries, self._peak, m0, r

        def visit(i: int, *arrays: np.ndarray) -> None:
            visit_queries(clouds[i], masses[i], *settings, values[i], reach[i], *arrays)
            checkpoint()

        def forward(start: int, stop: int) -> None:
            no_gradients, room = (ones[:0], queries[:0], ones[:0]), workspace(largest, queries)
            for i in range(start, stop):
                visit(i, *no_gradients, *room)
            y[start:stop, order] = values[start:stop]

        interruptibly(lambda: map_chunks(forward, len(clouds), seconds, scratch), at_worst)

        def backward(dy: Any) -> tuple[Array, Array]:
            rows = cotangent(dy, shape).reshape(len(clouds), q)
            d_points, d_weights = np.zeros((points, d)), np.zeros(points if weights else 0)

            def chunk(start: int, stop: int) -> None:
                room = workspace(largest, queries)
                for i in range(start, stop):
                    own = slice(clouds.starts[i] // d, clouds.starts[i + 1] // d)
                    visit(i, rows[i, order], d_points[own], d_weights[own], *room)

            interruptibly(lambda: map_chunks(chunk, len(clouds), seconds / 4, scratch), at_worst)
            return refuse_overflow(d_points.ravel(), "the gradient"), d_weights

        return refuse_overflow(y, "the DTM").reshape(shape), backward


class PointDTM(_CloudDTM):
    r"""The distance to measure (DTM) of point clouds `(..., n, d)`: Eq. (4) of the paper.

    At a place $x$ it is a mean distance to the nearest $k = m_0 n$ points, so it is low where the
    cloud is dense, and a few outliers hardly change it:

    $$d(x) = \Big(\frac{1}{k} \sum_{Y_i \in N_k(x)} \|Y_i - x\|^r\Big)^{1/r}$$

    If $k$ is not whole, the last neighbour counts by the remainder.

    Parameters
    ----------
    at : Grid or array_like
        Where to evaluate. A `Grid` gives the output `(..., *grid.shape)`, and `(q, d)` points
        give `(..., q)`.
    m0 : float
        The share of the mass, in (0, 1], over which distances are averaged. More of it ignores
        more outliers, and blurs small holes.
    r : float
        The power of the mean, at least 1.

    Examples
    --------
    >>> from pllay_ref import PointDTM
    >>> PointDTM(at=[[0]], m0=0.5, r=1)([[1], [3], [5], [100]]).tolist()
    [2.0]
    """

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        clouds = read_clouds(x, self._queries.shape[1])
        y, backward = self._vjp(clouds, None)
        return y, lambda dy: Gradients(clouds.restore(backward(dy)[0]), {})


class DTM(_CloudDTM):
    r"""The distance to measure of weighted points: Eq. (3) of the paper.

    The input is the tuple of points `(..., n, d)` and non-negative weights `(..., n)`, and both get
    a gradient. Weight is collected from the nearest point outward until there is
    $M = m_0 \sum_i w_i$ of it. If point $i$ gives $w'_i$, then

    $$d(x) = \Big(\frac{1}{M} \sum_i w'_i \|Y_i - x\|^r\Big)^{1/r}$$

    Parameters
    ----------
    at : Grid or array_like
        Where to evaluate. A `Grid` gives the output `(..., *grid.shape)`, and `(q, d)` points
        give `(..., q)`.
    m0 : float
        The share of the mass, in (0, 1], over which distances are averaged. More of it ignores
        more outliers, and blurs small holes.
    r : float
        The power of the mean, at least 1.

    Examples
    --------
    >>> from pllay_ref import DTM
    >>> DTM(at=[[0]], m0=1, r=1)(([[1], [5]], [3, 1])).tolist()
    [2.0]
    """

    takes = (np.ndarray, np.ndarray)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        points, masses = pair(x, "points, weights")
        clouds = read_clouds(points, self._queries.shape[1])
        weights, peaks = read_weights(masses, 1)
        if weights.shape != clouds.shape:
            raise ValueError(
                f"weights have batch shape {weights.shape}, and points {clouds.shape}: "
                "give one weight for each point of each sample"
            )
        sizes = clouds.shapes[:, 0]
        weights.refuse_samples(weights.shapes[:, 0] != sizes, "give one weight for each point")
        # The DTM ignores the scale of the weights. Powers of two bring it to 1, and are exact.
        shifts = -np.frexp(peaks)[1]
        y, backward = self._vjp(clouds, [np.ldexp(weights[i], s) for i, s in enumerate(shifts)])

        def pullback(dy: Any) -> Gradients:
            d_points, d_weights = backward(dy)
            with np.errstate(over="ignore"):
                d_weights = refuse_overflow(
                    np.ldexp(d_weights, shifts.repeat(sizes)), "the gradient"
                )
            return Gradients((clouds.restore(d_points), weights.restore(d_weights)), {})

        return y, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        return direction[0], weights_tangent(x[1], direction[1])
