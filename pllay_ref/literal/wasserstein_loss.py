"""The Wasserstein distance as a loss."""

import math
from collections.abc import Sequence

from numpy.typing import ArrayLike

from .distances import wasserstein


def wasserstein_loss(
    diagrams: Sequence[ArrayLike],
    targets: Sequence[ArrayLike],
    q: float = 2,
    dims: Sequence[int] | None = None,
    ground: float = math.inf,
) -> float:
    """The sum of `W_q^q` over `dims`, by default all. Each side has its bars by dimension.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.wasserstein_loss([[[0, 4]], [[1, 2]]], [[[0, 5]], []])
    1.25
    """
    dims = range(len(diagrams)) if dims is None else dims
    return sum(wasserstein(diagrams[k], targets[k], q, ground) ** q for k in dims)
