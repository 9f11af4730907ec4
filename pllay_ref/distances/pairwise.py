"""The matrix of distances between the samples of two batches."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.checks import choice, homology_dims, number
from .._core.limits import require_memory, setting_aside
from .._core.switches import Switch
from .._core.threads import checkpoint, map_chunks
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from . import landscapes, problems
from .ground import q_norms, read_ground

# A thread takes on so many pairs of samples at a time, and of those, so many bars.
_PAIRS_AT_ONCE = Switch(2**11, low=1, high=2**40)
_BARS_AT_ONCE = Switch(2**14, low=1, high=2**40)


def pairwise_distances(
    a: Diagrams,
    b: Diagrams | None = None,
    metric: str = "wasserstein",
    q: float = 1,
    ground: float = math.inf,
    dims: Any = None,
) -> Array:
    r"""The distance from each sample of `a` to each of `b`, in each dimension, on all threads.

    Parameters
    ----------
    a, b : Diagrams
        Batches with one axis. Without `b`, the samples of `a` are compared with each other. The
        result is then exactly symmetric, and its diagonal is 0.
    metric : {"wasserstein", "bottleneck", "landscape"}
        The first two are `wasserstein` and `bottleneck`. The last is the exact distance
        $(\sum_k \int |\lambda_k - \lambda'_k|^q)^{1/q}$ between the landscapes, over all levels.
    q : float
        The exponent, at least 1. It may be `inf`. `"bottleneck"` does not use it.
    ground : {inf, 2}
        The norm in the plane, as for `wasserstein`. `"landscape"` does not use it.
    dims : tuple of int, optional
        The homology dimensions. By default these are all that were computed.

    Returns
    -------
    ndarray of shape (len(a), len(b), len(dims))
        A distance is `inf` where the numbers of essential bars differ. For `"landscape"` with a
        finite `q`, their births must agree too, as they do in H0 of `Rips`. To avoid that, close
        them at a value `top` beyond every bar:
        `Diagrams.from_padded(np.minimum(diagrams.padded(), top))`.

    Examples
    --------
    >>> from pllay_ref import Cubical, pairwise_distances
    >>> diagrams = Cubical(1)([[0, 5, 1], [0, 6, 1], [0, 0, 0]])
    >>> pairwise_distances(diagrams)[..., 0].tolist()
    [[0.0, 1.0, 2.0], [1.0, 0.0, 2.5], [2.0, 2.5, 0.0]]
    >>> pairwise_distances(diagrams[:2], diagrams[2:], "landscape").tolist()
    [[[4.0]], [[6.25]]]
    """
    metric = choice(metric, "metric", ("wasserstein", "bottleneck", "landscape"))
    q, ground = number(q, "q", "[1, inf]"), read_ground(ground)
    q = math.inf if metric == "bottleneck" else q
    symmetric = b is None
    a, b = _read_batch(a, "a"), _read_batch(a if b is None else b, "b")
    dims = tuple(range(max(a.max_dim, b.max_dim) + 1)) if dims is None else homology_dims(dims)
    spans_a, spans_b = (
        read_diagrams(a, dims, "a").spans(dims),
        read_diagrams(b, dims, "b").spans(dims),
    )
    n, m = np.diff(spans_a)[..., 0], np.diff(spans_b)[..., 0]  # (samples, dims): how many bars
    if metric == "landscape":
        table, bytes_a_bar, seconds = (
            landscapes.tents,
            landscapes.BYTES_A_BAR,
            landscapes.seconds_to_compare,
        )
    else:
        table, bytes_a_bar, seconds = _bars, problems.bytes_a_bar(q), problems.seconds_to_match
    held = 8 * len(a) * len(b) * len(dims) + 64 * (len(a.bars) + len(b.bars))
    running = bytes_a_bar * (n.max(initial=0) + m.max(initial=0))
    work = f"comparing {len(a)} with {len(b)} samples"
    require_memory(held + running, work, "pass fewer at a time, or drop the shortest bars")
    bars_a = table(a)
    bars_b = bars_a if symmetric else table(b)
    result = np.zeros((len(a), len(b), len(dims)))

    def distances(spans: Index) -> Array:
        if metric == "landscape":
            return landscapes.landscape_distances(bars_a, bars_b, spans, q)
        return q_norms(*problems.match(bars_a, bars_b, spans, q, ground)[1:], q)

    # The pairs are numbered row by row. A symmetric matrix needs only those below its diagonal.
    widths = np.arange(len(a)) if symmetric else np.full(len(a), len(b))
    ends = widths.cumsum()

    def task(start: int, stop: int) -> None:
        for first in range(start, stop, _PAIRS_AT_ONCE.value):
            pairs = np.arange(first, min(first + _PAIRS_AT_ONCE.value, stop))
            i = ends.searchsorted(pairs, side="right")
            j = pairs - (ends[i] - widths[i])
            spans = np.concatenate([spans_a[i], spans_b[j]], axis=-1).reshape(-1, 4)
            found = np.concatenate([distances(part) for part in _parts(spans)])
            result[i, j] = found.reshape(len(pairs), len(dims))
            if symmetric:
                result[j, i] = result[i, j]

    bars, pairs = n.sum() * len(b) + m.sum() * len(a), n.sum(axis=0, dtype=float) @ m.sum(axis=0)
    estimate = seconds(result.size, bars, pairs) / (2 if symmetric else 1)
    with setting_aside(held):
        map_chunks(task, int(widths.sum()), estimate, running)
    return result


def _read_batch(x: Any, name: str) -> Diagrams:
    diagrams = read_diagrams(x, (), name)
    if len(diagrams.shape) != 1:
        remedy = f"pick one channel, as {name}[:, 0]" if diagrams.shape else f"pass {name}[None]"
        raise ValueError(f"{name} has batch shape {diagrams.shape}, and needs one axis: {remedy}")
    return diagrams


def _bars(diagrams: Diagrams) -> Array:
    return problems.table(diagrams)[0]


def _parts(spans: Index) -> Iterator[Index]:
    """Runs of `spans` that hold few bars, beside those of their first problem."""
    sizes = spans[:, 1] - spans[:, 0] + spans[:, 3] - spans[:, 2]
    cuts = np.diff(sizes.cumsum() // _BARS_AT_ONCE.value).nonzero()[0] + 1
    for part in np.split(spans, cuts):
        checkpoint()
        yield part
