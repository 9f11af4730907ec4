"""The topological regularizer of Chen et al. 2019 (arXiv:1806.10714)."""

from typing import Any, NamedTuple

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent
from .._core.types import Array, Index
from .._nested.ragged import is_ragged, one_at_a_time
from ..graphs import read_edges
from ..persistence.order import ranks
from ..persistence.union_find import merge
from ..stage import Gradients, Pullback, Stage


class BoundaryComponents(NamedTuple):
    """The penalised components of `f = 0`: those of `f`, then of `-f`, eldest first.

    Attributes
    ----------
    extremum : ndarray of shape (k,)
        The vertex at which the enclosed region is born.
    saddle : ndarray of shape (k,)
        The vertex, of the other sign, at which it joins an elder one.
    rho : ndarray of shape (k,)
        The robustness: the smaller `|f|` of the two.

    Examples
    --------
    >>> from pllay_ref import BoundaryPenalty
    >>> BoundaryPenalty([(0, 1), (1, 2)]).components([-9, 5, -2])
    BoundaryComponents(extremum=array([2]), saddle=array([1]), rho=array([2.]))
    """

    extremum: Index
    saddle: Index
    rho: Array


class BoundaryPenalty(Stage):
    r"""A penalty on the stray pieces of a classifier's decision boundary (Chen et al., 2019).

    It takes the classifier's values $f$ on a graph's vertices, `(..., n)`, and gives
    $\sum \rho^2$, `(...)`, over the components of the boundary $f = 0$. So give it signed scores,
    not probabilities; for several classes, put `ClassMargins` first.

    A component is a finite H0 pair of $f$, or of $-f$, whose two values have opposite signs. Its
    robustness $\rho$, the smaller $|f|$ of the two, is the least change of $f$ that removes it. The
    gradient is $2 f$ at that vertex; of equal ones, at the extremum. In each connected part of the
    graph, the most robust component is left alone. All others count, even true ones.

    Parameters
    ----------
    edges : array_like of shape (m, 2)
        Pairs of vertices. `grid_edges` and `neighbour_edges` make them.

    Examples
    --------
    >>> from pllay_ref import BoundaryPenalty
    >>> value, pullback = BoundaryPenalty([(0, 1), (1, 2)]).vjp([-9, 5, -2])
    >>> float(value), pullback(1.0).input.tolist()
    (4.0, [0.0, 0.0, -4.0])
    """

    def __init__(self, edges: Any) -> None:
        self.edges = read_edges(edges)

    def components(self, values: Any) -> BoundaryComponents:
        """The critical vertices and the robustness of each penalised component of one sample.

        Parameters
        ----------
        values : array_like of shape (n,)
            The classifier's value at each vertex.

        Examples
        --------
        >>> from pllay_ref import BoundaryPenalty
        >>> BoundaryPenalty([(0, 1), (1, 2)]).components([-9, 5, -2]).rho
        array([2.])
        """
        return _components(self._read(values).only(), self.edges)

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
    r"""One signed function for each class, from a classifier's scores at `n` points.

    It takes `(..., n, classes)` and gives `(..., classes, n)`. Row $k$ is
    $\max_{t \ne k} f_t - f_k$, which is negative where class $k$ wins. The penalty of several
    classes is the sum of the `BoundaryPenalty` of these rows. A list of samples of different sizes
    gives a list.

    Examples
    --------
    >>> from pllay_ref import ClassMargins
    >>> ClassMargins()([[5, 1, 2], [0, 4, 3]]).tolist()
    [[-3.0, 4.0], [4.0, -1.0], [3.0, 1.0]]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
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
    ranked = ranks(order)[edges]
    entry = np.maximum(ranked[:, 0], ranked[:, 1])
    sweep = np.argsort(entry)  # edges that enter with one vertex give the same pairs in any order
    ended = merge(ranked[sweep], len(f))
    death = np.full(len(f), -1)
    death[ended[ended >= 0]] = entry[sweep[ended >= 0]]
    across = (death >= 0) & (f[order] < 0) & (f[order[death]] > 0)
    return np.array([order[across], order[death[across]]])
