"""The learnable parts from which the paper's networks are put together.

Each function takes the training samples' features, and makes a stage that is scaled to suit them.
"""

import numpy as np

from .. import nn
from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay, StructureElements
from ..layers.slay import SLay
from ..persistence.cubical.stage import Cubical
from ..stage import Stage

_MIDDLE = 0.5  # of the range in which the paper samples a feature map's landscapes


def plain(values: Array, random: np.random.Generator) -> Stage:
    """Nothing to learn: the values, standardised."""
    return nn.Standardize.fit(values, pooled=True)


def pllay(
    landscapes: Array, random: np.random.Generator, units: int, pooled: bool, scale: float = 1
) -> Stage:
    """The learnable half of a PLLay, on standardised landscapes."""
    elements = StructureElements(landscapes.shape[1:], units, rng=random, scale=scale)
    elements.params["mu"][...] = 0  # the landscapes' mean, so each unit starts half active
    return Sequential(nn.Standardize.fit(landscapes, pooled), elements, nn.ReLU())


def slay(diagrams: Diagrams, random: np.random.Generator, units: int) -> Stage:
    """Hofer's layer. Its sums over all bars are far from 0, so they are standardised."""
    layer = SLay.fit(diagrams, units, rng=random)
    return Sequential(
        layer, nn.Standardize.fit(nn.predict(layer, diagrams), pooled=True), nn.ReLU()
    )


def convolutions(images: Array, random: np.random.Generator, size: int, k_max: int = 0) -> Stage:
    """Two convolutions, ending in one feature map; with `k_max`, a PLLay on that map as well."""
    first, second = nn.Conv2D(1, 32, size, random), nn.Conv2D(32, 1, size, random)
    # All that is learned passes through one rectified map. From a bias of 0, and uncentred, it is
    # soon driven to 0 everywhere, and no gradient brings it back.
    second.params["bias"][...] = _MIDDLE
    pixels = images[0].size
    readers = [Sequential(Flatten(3), nn.Standardize(np.full(pixels, _MIDDLE), 1))]
    if k_max:
        layer = PLLay(Landscape(np.linspace(0.05, 0.95, 18), k_max), 64, rng=random)
        layer.params["mu"][...] = 0
        readers.append(Sequential(Cubical(2), layer, Flatten(2), nn.ReLU()))
    centred = nn.Standardize(np.full(images.shape[1:], images.mean()), images.std() or 1)
    return Sequential(centred, first, nn.ReLU(), second, nn.ReLU(), Parallel(*readers))
