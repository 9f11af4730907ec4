"""The layer of Algorithm 1 and Definition 3.1."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array
from .landscape import landscape


def weighted_levels(landscapes: ArrayLike, omega: Array) -> Array:
    """Step 3 of Algorithm 1: each dimension's weighted average of its levels, joined."""
    return (omega[:, :, None] * np.asarray(landscapes, float)).sum(axis=1).ravel()


def weighted_landscape(
    diagrams: Sequence[ArrayLike], t: ArrayLike, omega: Array, scale: float = 1
) -> Array:
    """Steps 1 to 3 of Algorithm 1 for each diagram, joined. `omega` is `(len(diagrams), k_max)`.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import literal
    >>> literal.weighted_landscape([[(0, 4), (1, 3)]], [2], np.array([[0.5, 0.5]])).tolist()
    [1.5]
    """
    return scale * weighted_levels([landscape(bars, t, omega.shape[1]) for bars in diagrams], omega)


def affine(x: Array, sigma: Array, mu: Array) -> float:
    """The paper's affine transformation."""
    return float(sigma @ (x - mu))


def logarithmic(x: Array, sigma: float, mu: Array) -> float:
    """The paper's logarithmic transformation."""
    return math.exp(-sigma * math.dist(x, mu))


def structure_elements(
    landscapes: ArrayLike, params: Mapping[str, Array], g: str = "affine", scale: float = 1
) -> Array:
    """Steps 3 and 4 of Algorithm 1 for each unit, on `landscapes (dimensions, k_max, samples)`.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import literal
    >>> params = {"logits": np.zeros((1, 1, 2)), "mu": np.zeros((1, 1)), "sigma": np.ones((1, 1))}
    >>> literal.structure_elements([[[2], [1]]], params).tolist()
    [1.5]
    """
    elements = []
    for unit, (logits, mu) in enumerate(zip(params["logits"], params["mu"], strict=True)):
        omega = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        x = scale * weighted_levels(landscapes, omega)
        if g == "affine":
            elements.append(affine(x, params["sigma"][unit], mu))
        else:
            elements.append(logarithmic(x, math.exp(params["log_sigma"][unit]), mu))
    return np.array(elements)


def pllay(
    diagrams: Sequence[ArrayLike],
    t: ArrayLike,
    params: Mapping[str, Array],
    g: str = "affine",
    scale: float = 1,
) -> Array:
    """One structure element for each unit of `params`, which are named as in `PLLay.params`.

    `diagrams` holds the bars of each homology dimension that the layer reads.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import literal
    >>> params = {"logits": np.zeros((1, 1, 2)), "mu": np.zeros((1, 1)), "sigma": np.ones((1, 1))}
    >>> literal.pllay([[(0, 4), (1, 3)]], [2], params).tolist()
    [1.5]
    """
    k_max = params["logits"].shape[-1]
    return structure_elements([landscape(bars, t, k_max) for bars in diagrams], params, g, scale)
