"""The bars that a layer reads, for layers that add up a function of each bar."""

import numpy as np

from .._core.types import Index, Mask
from ..diagrams import Diagrams


def selected(diagrams: Diagrams, dims: tuple[int, ...], kind: str = "finite") -> Mask:
    """Which bars are in `dims`, have a positive length, and are "finite", "essential" or "all"."""
    births, deaths = diagrams.bars.T
    chosen = (births < deaths) & np.isin(diagrams.dim, dims)
    return chosen if kind == "all" else chosen & (np.isinf(deaths) == (kind == "essential"))


def slots(diagrams: Diagrams, rows: Index, dims: tuple[int, ...]) -> Index:
    """The place in `dims` of the dimension of each of `rows`."""
    return np.equal.outer(diagrams.dim[rows], dims).argmax(axis=1)
