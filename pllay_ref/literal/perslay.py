"""PersLay, after Carrière et al. 2020: pool{w(p) phi(p)} over the bars p."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array
from .landscape import tent


def transformed(points: Array, params: Mapping[str, Array], phi: str, sigma: float) -> Array:
    """`phi` of each of one diagram's `points (n, 2)`, as `(n, units)`."""
    if phi == "tent":
        return np.array([[tent(b, d, t) for t in params["t"]] for b, d in points])
    if phi == "gaussian":
        distances = [[math.dist((b, d - b), c) for c in params["centres"]] for b, d in points]
        return np.exp(-np.square(distances) / (2 * sigma**2))
    hidden = points @ params["first"]
    return hidden @ params["second"] + params["bias"] - hidden.max(axis=0) @ params["gamma"]


def drawn_in(end: float, reach: float) -> float:
    """A scaled birth or death, brought within `reach` of [0, 1]."""
    if end == math.inf:
        return 1 + reach
    if end > 1:
        return 1 + (end - 1) / (1 + (end - 1) / reach)
    return end / (1 - end / reach) if end < 0 else end


def perslay(
    diagrams: Sequence[ArrayLike],
    params: Mapping[str, Array],
    box: ArrayLike,
    phi: str = "linear",
    pool: str = "top",
    k: int = 5,
    sigma: float = 0.1,
    reach: float = math.inf,
) -> Array:
    """The features of one sample. The arguments are named as in `PersLay` and its `params`.

    `diagrams` holds the bars of each homology dimension that the layer reads.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import literal
    >>> params = {"weights": np.ones((1, 1, 1)), "t": np.array([[0.25]])}
    >>> literal.perslay([[(0, 0.5), (0, 1)]], params, [[(0, 1), (0, 1)]], "tent", "sum").tolist()
    [0.5]
    """
    ranks = k if pool == "top" else 1
    units = params[{"linear": "bias", "tent": "t", "gaussian": "centres"}[phi]].shape[1]
    features = np.zeros((len(diagrams), units, ranks))
    for slot, diagram in enumerate(diagrams):
        own = {name: array[slot] for name, array in params.items()}
        low, high = np.asarray(box, float)[slot].T
        bars = [(b, d) for b, d in np.asarray(diagram, float).reshape(-1, 2) if b < d]
        finite = [(b, d) for b, d in bars if d < math.inf]
        essential = [(b, d) for b, d in bars if d == math.inf and reach < math.inf]
        for group in filter(None, [finite, essential]):
            points = np.vectorize(drawn_in)((np.array(group) - low) / (high - low), reach)
            cells = len(own["weights"])
            places = np.floor(cells * points).clip(0, cells - 1).astype(int)
            weights = np.array([own["weights"][i, j] for i, j in places])
            values = weights[:, None] * transformed(points, own, phi, sigma)
            for unit, column in enumerate(values.T):
                kept = [sum(column)] if pool == "sum" else sorted(column, reverse=True)[:ranks]
                features[slot, unit, : len(kept)] += kept
    return features.ravel()
