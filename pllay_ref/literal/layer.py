"""Persistence landscapes, Eq. (2), and the layer of Algorithm 1 and Definition 3.1."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def tent(birth: float, death: float, t: float) -> float:
    """The function Lambda_p of the bar p = (birth, death)."""
    return max(0.0, min(t - birth, death - t))


def landscape(bars: ArrayLike, t: ArrayLike, k_max: int) -> Array:
    """`(k_max, len(t))`: row `k - 1` is lambda_k, the k-th largest tent of `bars (n, 2)`."""
    bars, t = np.asarray(bars, float).reshape(-1, 2), np.asarray(t, float)
    levels = np.zeros((k_max, len(t)))
    for i in range(len(t)):
        tents = sorted((tent(birth, death, t[i]) for birth, death in bars), reverse=True)
        for k, height in enumerate(tents[:k_max]):
            levels[k, i] = height
    return levels


def landscape_gradients(bars: ArrayLike, t: ArrayLike, k_max: int) -> Array:
    """The Jacobian of `landscape` in the bars, `(k_max, len(t), n, 2)`.

    Of equal tents the earlier bar is the higher, an apex is rising, and a tent at 0 is flat.
    """
    bars, t = np.asarray(bars, float).reshape(-1, 2), np.asarray(t, float)
    slopes = np.zeros((k_max, len(t), len(bars), 2))
    for i in range(len(t)):
        tents = np.array([tent(birth, death, t[i]) for birth, death in bars])
        for k, p in enumerate(np.argsort(-tents, kind="stable")[:k_max]):
            if tents[p] > 0:
                birth, death = bars[p]
                slopes[k, i, p] = (-1, 0) if t[i] - birth <= death - t[i] else (0, 1)
    return slopes


def weighted_landscape(
    diagrams: Sequence[ArrayLike], t: ArrayLike, omega: Array, scale: float = 1
) -> Array:
    """Steps 1 to 3 of Algorithm 1 for each diagram, joined. `omega` is `(len(diagrams), k_max)`."""
    averages = [
        (weights[:, None] * landscape(bars, t, len(weights))).sum(axis=0)
        for bars, weights in zip(diagrams, omega, strict=True)
    ]
    return scale * np.concatenate(averages)


def affine(x: Array, sigma: Array, mu: Array) -> float:
    """The paper's affine transformation."""
    return float(sigma @ (x - mu))


def logarithmic(x: Array, sigma: float, mu: Array) -> float:
    """The paper's logarithmic transformation."""
    return math.exp(-sigma * math.dist(x, mu))


def pllay(
    diagrams: Sequence[ArrayLike],
    t: ArrayLike,
    params: Mapping[str, Array],
    g: str = "affine",
    scale: float = 1,
) -> Array:
    """One structure element for each unit of `params`, which are named as in `PLLay.params`.

    `diagrams` holds the bars of each homology dimension that the layer reads.
    """
    elements = []
    for unit, (logits, mu) in enumerate(zip(params["logits"], params["mu"], strict=True)):
        omega = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        x = weighted_landscape(diagrams, t, omega, scale)
        if g == "affine":
            elements.append(affine(x, params["sigma"][unit], mu))
        else:
            elements.append(logarithmic(x, math.exp(params["log_sigma"][unit]), mu))
    return np.array(elements)
