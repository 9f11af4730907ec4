"""Means, norms and distances of landscapes (Bubenik 2015), on the output of `Landscape`."""

from typing import Any

import numpy as np

from .._core.checks import finite_array, homology_dims, number
from .._core.limits import require_memory
from .._core.types import Array
from ..diagrams import Diagrams, read_diagrams
from .landscape import read_samples


def landscape_kinks(diagrams: Diagrams, dims: Any = (0, 1)) -> Array:
    """The ascending `t` at which any landscape of `diagrams` bends.

    Sampled there, with `k_max` at least the number of bars, means, norms and distances are exact.

    There can be as many as pairs of bars. For the distances between samples alone,
    `pairwise_distances` is far quicker. An essential bar has no finite norm, and is refused.

    Parameters
    ----------
    diagrams : Diagrams
        One sample or a batch.
    dims : tuple of int
        The homology dimensions.

    Examples
    --------
    >>> from pllay_ref import Diagrams, landscape_kinks
    >>> landscape_kinks(Diagrams.from_intervals([[(0, 2)], [(1, 5)]])).tolist()
    [0.0, 1.0, 2.0, 3.0, 5.0]
    """
    dims = homology_dims(dims)
    kinks, size = [np.empty(0)], 0
    for start, stop in read_diagrams(diagrams, dims).spans(dims).reshape(-1, 2):
        births, deaths = diagrams.bars[start:stop].T
        if np.isinf(deaths).any():
            raise ValueError(
                "diagrams has an essential bar, whose landscape has no finite norm: close it at a "
                "value top beyond every bar, with "
                "Diagrams.from_padded(np.minimum(diagrams.padded(), top))"
            )
        size += 16 * len(births) ** 2
        require_memory(
            size, f"the kinks of {len(births)} bars", "sample t evenly, or use pairwise_distances"
        )
        # Bar i rises while bar j falls; an apex is the case i = j.
        b, d = births[:, None], deaths[:, None]
        i, j = np.nonzero((births <= b) & (b < deaths) & (deaths <= d))
        kinks += [births, deaths, births[i] / 2 + deaths[j] / 2]
    t = np.unique(np.concatenate(kinks))
    return t if len(t) else np.array([0.0, 1.0])


def landscape_mean(landscapes: Any) -> Array:
    """The mean landscape of a batch, which need not be the landscape of any diagram.

    Parameters
    ----------
    landscapes : array of shape (samples, ..., dims, k_max, len(t))
        The output of a `Landscape`. The mean runs over the first axis.

    Examples
    --------
    >>> from pllay_ref import landscape_mean
    >>> landscape_mean([[[[0, 1, 0]]], [[[0, 0, 1]]]]).tolist()
    [[[0.0, 0.5, 0.5]]]
    """
    levels = _read_landscapes(landscapes, "landscapes")
    if levels.ndim == 3 or not len(levels):
        raise ValueError(f"landscapes has shape {levels.shape}: pass a batch of one sample or more")
    return levels.mean(axis=0)


def landscape_norm(landscapes: Any, t: Any, p: float = 2) -> Array:
    r"""The norm $(\sum_k \int |\lambda_k|^p)^{1/p}$ in each dimension, as `(..., dims)`.

    The integral runs over the range of `t`, with the levels linear between samples.

    Parameters
    ----------
    landscapes : array of shape (..., dims, k_max, len(t))
        The output of a `Landscape`, or a mean of such.
    t : array
        The samples of that `Landscape`.
    p : float
        At least 1. It may be `inf`.

    Examples
    --------
    >>> from pllay_ref import landscape_norm
    >>> landscape_norm([[[0, 1, 0]]], t=[0, 1, 2], p=1).round(6).tolist()
    [1.0]
    """
    levels, t = _read_landscapes(landscapes, "landscapes"), read_samples(t)
    p = number(p, "p", "[1, inf]")
    if levels.shape[-1] != len(t):
        raise ValueError(
            f"the landscapes have {levels.shape[-1]} samples and t has {len(t)}: "
            "pass the t of the Landscape that made them"
        )
    peak = np.abs(levels).max(axis=(-2, -1))
    if p == np.inf:
        return peak
    if not np.ptp(t):
        raise ValueError("t spans no range to integrate over: give two different samples or more")
    require_memory(80 * levels.size, f"norms of shape {levels.shape}", "pass fewer samples")
    order = np.argsort(t)
    levels = levels[..., order] / np.where(peak > 0, peak, 1.0)[..., None, None]
    pieces = _mean_power(levels[..., :-1], levels[..., 1:], p) * np.diff(t[order])
    return peak * pieces.sum(axis=(-2, -1)) ** (1 / p)


def landscape_distance(a: Any, b: Any, t: Any, p: float = 2) -> Array:
    """The `landscape_norm` of `a - b`, as `(..., dims)`.

    Parameters
    ----------
    a, b : array of shape (..., dims, k_max, len(t))
        Their batch axes broadcast, so one mean serves a whole batch.
    t, p
        As for `landscape_norm`.

    Examples
    --------
    >>> from pllay_ref import landscape_distance
    >>> landscape_distance([[[0, 1, 0]]], [[[0, 3, 0]]], t=[0, 1, 2], p=1).round(6).tolist()
    [2.0]
    """
    a, b = _read_landscapes(a, "a"), _read_landscapes(b, "b")
    if a.shape[-3:] != b.shape[-3:]:
        raise ValueError(f"a has shape {a.shape} and b {b.shape}: make both with one Landscape")
    require_memory(96 * np.broadcast(a, b).size, "the distances of a to b", "pass fewer samples")
    return landscape_norm(a - b, t, p)


def _read_landscapes(x: Any, name: str) -> Array:
    levels = finite_array(x, name)
    if levels.ndim < 3 or 0 in levels.shape[-3:]:
        raise ValueError(
            f"{name} has shape {levels.shape}: pass a Landscape's output, (..., dims, k_max, t)"
        )
    return levels


def _mean_power(a: Array, b: Array, p: float) -> Array:
    """The mean of `|x|^p` as `x` goes evenly from `a` to `b`."""
    low, high = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(high > 0, low / high, 1.0)
        # (1 - r^(p + 1)) / (1 - r), without the cancellation on a nearly level piece
        same_sign = np.where(ratio < 1, np.expm1((p + 1) * np.log(ratio)) / (ratio - 1), p + 1)
    crossing = (1 + ratio ** (p + 1)) / (1 + ratio)
    return high**p * np.where((a < 0) == (b < 0), same_sign, crossing) / (p + 1)
