"""The input layer of Hofer et al. 2017, Definition 3."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def structure_element(birth: float, death: float, mu: Array, sigma: Array, nu: float) -> float:
    """`s_{mu, sigma, nu}` at a finite bar, in axes turned so that the diagonal is `x1 = 0`.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> round(literal.structure_element(-1, 1, mu=[0, 0], sigma=[1, 1], nu=0.1), 4)
    0.1353
    """
    x0, x1 = (birth + death) / math.sqrt(2), (death - birth) / math.sqrt(2)
    if x1 == 0:
        return 0.0
    if x1 < nu:
        x1 = nu * math.log(x1 / nu) + nu
    return math.exp(-(sigma[0] ** 2) * (x0 - mu[0]) ** 2 - sigma[1] ** 2 * (x1 - mu[1]) ** 2)


def slay(
    diagrams: Sequence[ArrayLike],
    params: Mapping[str, Array],
    nu: float = 0.1,
    bars: str = "finite",
    scale: float = 1,
    essential: float = 0,
) -> Array:
    """Each unit's sum over the bars. `params` are named as in `SLay.params`.

    `diagrams` holds the bars of each homology dimension that the layer reads.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import literal
    >>> params = {"mu": np.zeros((1, 1, 2)), "sigma": np.ones((1, 1, 2))}
    >>> literal.slay([[(-1, 1), (-1, 1)]], params).round(4).tolist()
    [0.2707]
    """
    y = np.zeros(len(params["mu"]))
    for unit in range(len(y)):
        for k, diagram in enumerate(diagrams):
            mu, sigma = params["mu"][unit, k], params["sigma"][unit, k]
            for birth, death in scale * np.asarray(diagram, float).reshape(-1, 2):
                if bars == "finite" and death < math.inf:
                    y[unit] += structure_element(birth, death, mu, sigma, nu)
                if bars == "finite" and death == math.inf:
                    x0 = math.sqrt(2) * birth
                    y[unit] += essential * math.exp(-(sigma[0] ** 2) * (x0 - mu[0]) ** 2)
                if bars == "essential" and death == math.inf:
                    y[unit] += math.exp(-(sigma[0] ** 2) * (birth - mu[0]) ** 2)
    return y
