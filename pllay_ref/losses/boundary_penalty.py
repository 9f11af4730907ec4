"""The topological regularizer of Chen et al. 2019 (arXiv:1806.10714)."""

from typing import Any, NamedTuple

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent
from .._core.ragged import ragged
from .._core.types import Array, Index
from ..graphs import read_edges
from ..persistence.union_find import merge
from ..stage import Gradients, Pullback, Stage


class BoundaryComponents(NamedTuple):
    """The penalised components of `f = 0`: those of `f`, then of `-f`, eldest first."""

    extremum: Index  # the vertex at which the enclosed region is born
    saddle: Index  # the vertex, of the other sign, at which it joins an elder one
    rho: Array  # the robustness: the smaller `|f|` of the two


class BoundaryPenalty(Stage):
    """A classifier's values `f` on a graph's vertices, `(..., n)`, to `sum(rho ** 2)`, `(...)`.

    The sum is over the components of the boundary `f = 0`, but for the most robust one of each
    connected part of the graph. `grid_edges` and `neighbour_edges` make `edges`.
    """

    def __init__(self, edges: Any) -> None:
        self.edges = read_edges(edges)

    def components(self, values: Any) -> BoundaryComponents:
        """The critical vertices and the robustness of each penalised component of one sample."""
        batch = self._read(values)
        if batch.shape:
            raise ValueError(f"values is a batch of shape {batch.shape}: pick a sample first")
        return _components(batch[0], self.edges)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch = self._read(x)
        y, slopes = np.zeros(len(batch)), np.zeros_like(batch.values)
        for i in range(len(batch)):
            f = batch[i]
            extremum, saddle, rho = _components(f, self.edges)
            weak = np.where(abs(f[extremum]) == rho, extremum, saddle)  # of equals, the extremum
            y[i] = np.square(rho).sum()
            np.add.at(slopes, batch.starts[i] + weak, 2 * f[weak])

        def pullback(dy: Any) -> Gradients:
            weights = cotangent(dy, batch.shape).ravel().repeat(np.diff(batch.starts))
            return Gradients(batch.restore(weights * slopes), {})

        return y.reshape(batch.shape), pullback

    def _read(self, x: Any) -> Batch:
        batch, last = Batch.read(x, 1, "values"), self.edges.max(initial=-1)
        batch.refuse_samples(
            batch.shapes[:, 0] <= last,
            f"edges names vertex {last}, so give one value for each vertex, on the last axis",
        )
        return batch


class ClassMargins(Stage):
    """Scores `(..., n, classes)` to `(..., classes, n)`, whose row `k` is `max_{t != k} f_t - f_k`.

    Row `k` is negative where class `k` wins. The penalty of several classes is the sum of the
    `BoundaryPenalty` of these rows.
    """

    @ragged
    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch = Batch.read(x, 2, "scores")
        remedy = "give two classes or more; a single function goes straight to BoundaryPenalty"
        batch.refuse_samples(batch.shapes[:, 1] < 2, remedy)
        scores = batch.values.reshape(np.shape(x) if batch.given else (0, 0, 2))
        classes = np.arange(scores.shape[-1])
        # Of equal scores, the earlier class leads.
        first = scores.argmax(axis=-1, keepdims=True)
        leads = classes == first
        second = np.where(leads, -np.inf, scores).argmax(axis=-1, keepdims=True)
        y = (np.take_along_axis(scores, np.where(leads, second, first), -1) - scores).mT

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, y.shape).mT
            to_first = np.where(leads, 0.0, dy).sum(axis=-1, keepdims=True)
            to_second = np.take_along_axis(dy, first, -1)
            dx = leads * to_first + (classes == second) * to_second - dy
            return Gradients(batch.restore(dx), {})

        return y, pullback


def _components(f: Array, edges: Index) -> BoundaryComponents:
    extremum, saddle = np.concatenate([_pairs_across_zero(g, edges) for g in (f, -f)], axis=1)
    return BoundaryComponents(extremum, saddle, np.minimum(abs(f[extremum]), abs(f[saddle])))


def _pairs_across_zero(f: Array, edges: Index) -> Index:
    """The vertices of the finite H0 pairs born below 0 that die above it, `(2, k)`."""
    order = np.argsort(f, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(f))
    ranked = rank[edges]
    entry = np.maximum(ranked[:, 0], ranked[:, 1])
    sweep = np.argsort(entry)  # edges that enter with one vertex give the same pairs in any order
    ended = merge(ranked[sweep], len(f))
    death = np.full(len(f), -1)
    death[ended[ended >= 0]] = entry[sweep[ended >= 0]]
    across = (death >= 0) & (f[order] < 0) & (f[order[death]] > 0)
    return np.array([order[across], order[death[across]]])
