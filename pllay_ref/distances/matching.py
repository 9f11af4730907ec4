"""The distances, and the matchings that attain them."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import number
from .._core.intervals import read_bars
from .._core.limits import require_memory
from .._core.threads import interruptibly
from .._core.types import Array, Index
from ..diagrams import Diagrams
from .ground import q_norms, read_ground, whole
from .problems import bytes_a_bar, essential_last, match, seconds_to_match


class Matching(NamedTuple):
    """An optimal matching between two diagrams. Each row of either is in exactly one pair.

    Attributes
    ----------
    distance : float
        The distance that the matching attains.
    pairs : ndarray of shape (m, 2)
        A row of `a` and a row of `b`, where -1 is the diagonal. The rows of `a` come first, in
        order, and then the rows of `b` that go to the diagonal.
    costs : ndarray of shape (m,)
        How far apart each pair is, in the ground metric.

    Examples
    --------
    >>> from pllay_ref import wasserstein_matching
    >>> wasserstein_matching([[0, 4]], [[0, 5]])
    Matching(distance=1.0, pairs=array([[0, 0]]), costs=array([1.]))
    """

    distance: float
    pairs: Index
    costs: Array


def bottleneck(a: Any, b: Any) -> float:
    r"""The bottleneck distance $d_B$ of Definition 2.2: the largest cost in the best matching.

    A matching pairs some bars of `a` with bars of `b`, and sends the rest to the diagonal. A pair
    costs $\max(|b - b'|, |d - d'|)$, and a bar on its own $(d - b) / 2$. The result is exact, and
    memory is linear. Time is close to linear for diagrams that nearly agree or lie on a line, as in
    H0 of `Rips`, and about $n^{1.5}$ for dense ones that do not.

    Parameters
    ----------
    a, b : array_like of shape (n, 2) and (m, 2)
        Births and deaths in one dimension, such as `diagrams.intervals(1)`. `[]` is no bars.

    Returns
    -------
    float
        The distance. It is `inf` if the numbers of essential bars differ.

    Examples
    --------
    >>> from pllay_ref import bottleneck
    >>> bottleneck([[0, 4], [1, 2]], [[0, 5]])
    1.0
    """
    return wasserstein(a, b, math.inf)


def wasserstein(a: Any, b: Any, q: float = 1, ground: float = math.inf) -> float:
    r"""The Wasserstein distance $W_q$: the least $q$-norm of the costs of a matching.

    $$W_q = \min_\gamma \Big(\sum_p \|p - \gamma(p)\|^q\Big)^{1/q},$$

    where $\gamma$ pairs some bars of `a` with bars of `b`, and sends the rest to the diagonal. The
    result is exact up to rounding, for every `q` and at every scale, and memory is linear. Time
    grows a little more slowly than $n^2$ for scattered bars. It is longest where one diagram is far
    from the other. Equal bars, as a mask has, are cheap. For `q` of 1 or 2, so are bars that are
    all born together, as in H0 of `Rips`.

    Parameters
    ----------
    a, b : array_like of shape (n, 2) and (m, 2)
        Births and deaths in one dimension, such as `diagrams.intervals(1)`. `[]` is no bars.
    q : float
        The exponent, at least 1. `inf` gives the bottleneck distance.
    ground : {inf, 2}
        The norm in the plane. Under `inf`, the paper's, a bar is $(d - b) / 2$ from the diagonal.
        Under the Euclidean norm 2, which persim uses, it is $(d - b) / \sqrt{2}$ from it.

    Returns
    -------
    float
        The distance. It is `inf` if the numbers of essential bars differ.

    Examples
    --------
    >>> from pllay_ref import wasserstein
    >>> wasserstein([[0, 4], [1, 2]], [[0, 5]])
    1.5
    >>> wasserstein([[0, 20]], [[3, 24]], ground=2)
    5.0
    """
    return _solve(a, b, q, ground)[0]


def bottleneck_matching(a: Any, b: Any) -> Matching:
    """A `Matching` that attains `bottleneck(a, b)`. Only its costliest pair is as cheap as can be.

    Parameters
    ----------
    a, b : array_like of shape (n, 2) and (m, 2)
        As for `bottleneck`.

    Examples
    --------
    >>> from pllay_ref import bottleneck_matching
    >>> bottleneck_matching([[0, 4], [1, 2]], [[0, 5]]).pairs.tolist()
    [[0, 0], [1, -1]]
    """
    return wasserstein_matching(a, b, math.inf)


def wasserstein_matching(a: Any, b: Any, q: float = 1, ground: float = math.inf) -> Matching:
    """A `Matching` that attains `wasserstein(a, b, q, ground)`.

    Essential bars are paired in order of birth. Any left over go to the diagonal, at cost `inf`.
    Where several matchings are optimal, the same input always gives the same one.

    Parameters
    ----------
    a, b, q, ground
        As for `wasserstein`.

    Examples
    --------
    >>> from pllay_ref import wasserstein_matching
    >>> distance, pairs, costs = wasserstein_matching([[0, 4], [1, 2]], [[0, 5]])
    >>> distance, pairs.tolist(), costs.tolist()
    (1.5, [[0, 0], [1, -1]], [1.0, 0.5])
    """
    distance, pairs, costs, rows_a, rows_b = _solve(a, b, q, ground)
    # Row -1 is the diagonal. On the side of `a` it sorts last, until it gets its name back.
    ours, theirs = np.append(rows_a, len(rows_a))[pairs[:, 0]], np.append(rows_b, -1)[pairs[:, 1]]
    order = np.lexsort((theirs, ours))
    ours[len(rows_a) :] = -1
    return Matching(distance, np.column_stack([ours, theirs])[order], costs[order])


def _solve(a: Any, b: Any, q: float, ground: float) -> tuple[float, Index, Array, Index, Index]:
    """The distance, pairs and costs in `essential_last` order; and that order of `a` and of `b`."""
    q, ground = number(q, "q", "[1, inf]"), read_ground(ground)
    a, b = _read(a, "a"), _read(b, "b")
    size = bytes_a_bar(q) * (len(a) + len(b))
    require_memory(size, f"matching {len(a)} and {len(b)} bars", "drop the shortest bars")
    rows_a, rows_b = essential_last(a), essential_last(b)
    work = partial(match, a.take(rows_a, 0), b.take(rows_b, 0), whole(a, b), q, ground)
    pairs, costs, ends = interruptibly(work, seconds_to_match(1, len(a) + len(b), len(a) * len(b)))
    return q_norms(costs, ends, q).item(), pairs, costs, rows_a, rows_b


def _read(bars: Any, name: str) -> Array:
    if isinstance(bars, Diagrams):
        raise TypeError(
            f"{name} must be one dimension's bars: pass {name}.intervals(dim), or compare batches "
            "with pairwise_distances"
        )
    return read_bars(bars, name)
