"""PLLay as it stands in for SLay in Hofer's networks, where every level of a landscape matters."""

import numpy as np

from .. import nn
from ..compose import Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.pllay import StructureElements

_LEAST_SPREAD = 0.01  # for filtration values of order 1: a rare level is not blown up


def spread_over_levels(elements: StructureElements) -> StructureElements:
    """`elements`, with each unit's `omega` around a level of its own, spaced evenly in `log k`.

    With the usual uniform start, every unit sees the same mean of the levels. `mu` starts at 0.
    """
    log_k = np.log(np.arange(1, elements.shape[1] + 1))
    centres = np.linspace(0, log_k[-1], elements.units)[:, None, None]
    elements.params["logits"][...] = -8 * np.square(log_k - centres)
    elements.params["mu"][...] = 0
    return elements


def levelwise_pllay(
    landscape: Landscape, diagrams: Diagrams, units: int, rng: np.random.Generator
) -> Sequential:
    """The two halves of a PLLay, with each level standardised on `diagrams` between them.

    Otherwise the first level drowns the others.
    """
    levels = landscape(diagrams).reshape(-1, *landscape.shape)
    spread = np.sqrt(levels.var(axis=0).mean(axis=-1, keepdims=True)) + _LEAST_SPREAD
    standardize = nn.Standardize(levels.mean(axis=0), np.broadcast_to(spread, landscape.shape))
    elements = spread_over_levels(StructureElements(landscape.shape, units, rng=rng))
    return Sequential(landscape, standardize, elements, nn.ReLU())
