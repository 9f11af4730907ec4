"""What a branch of a network reads: functions of the raw samples that learn nothing.

Equal sources are computed once, however many branches and models read them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.checks import number
from .._core.types import Array
from ..compose import Flatten
from ..diagrams import Diagrams
from ..filtrations.dtm import PointDTM
from ..filtrations.weight_dtm import WeightDTM
from ..grid import Grid
from ..persistence.alpha.stage import Alpha
from ..persistence.cubical.stage import Cubical
from .orbits import histograms


@dataclass(frozen=True)
class Raw:
    """The samples as they are."""

    def __call__(self, x: Any) -> Any:
        return x


@dataclass(frozen=True)
class Coordinates:
    """The coordinates of each cloud's points, in one row."""

    def __call__(self, clouds: Array) -> Array:
        return Flatten(2)(clouds)


@dataclass(frozen=True)
class Pixels:
    """Each image in one row. Ink is near 1 and noise is uniform, so a `power` dims the noise."""

    power: float = 1.0

    def __call__(self, images: Array) -> Array:
        return Flatten(2)(images) ** number(self.power, "power", "(0, inf)")


@dataclass(frozen=True)
class Grey:
    """Each image as the one channel that a convolution reads."""

    def __call__(self, images: Array) -> Array:
        return images[:, None]


@dataclass(frozen=True)
class Histogram:
    """An image of each cloud in the plane, from the counts in cells of the unit square."""

    side: int = 40

    def __call__(self, clouds: Any) -> Array:
        return histograms(clouds, self.side)


@dataclass(frozen=True)
class CloudDTM:
    """The diagrams of Eq. (4) at the centres of the unit cube's cells, `side` along each axis.

    Components of the superlevel sets are the cloud's voids, with those that the border cuts open.
    """

    side: int
    m0: float
    r: float = 2.0
    superlevel: bool = False

    def __call__(self, clouds: Any) -> Diagrams:
        ndim, half = clouds[0].shape[1], 0.5 / self.side
        grid = Grid([(half, 1 - half)] * ndim, (self.side,) * ndim)
        dtm = PointDTM(grid, self.m0, self.r)(clouds)
        if self.superlevel:
            return Cubical(ndim, max_dim=0, construction="V")(-dtm)
        return Cubical(ndim)(dtm)


@dataclass(frozen=True)
class ImageDTM:
    """The diagrams of Eq. (5), with a `power` of the pixels as weights.

    The image's longer side spans [-1, 1].
    """

    m0: float
    r: float = 2.0
    power: float = 1.0

    def __call__(self, images: Array) -> Diagrams:
        shape = images.shape[1:]
        halves = (np.array(shape) - 1) / (max(shape) - 1)
        dtm = WeightDTM(Grid(np.column_stack([-halves, halves]), shape), self.m0, self.r)
        return Cubical(2)(dtm(images ** number(self.power, "power", "(0, inf)")))


@dataclass(frozen=True)
class AlphaComplex:
    """The diagrams of each cloud's alpha complex."""

    def __call__(self, clouds: Any) -> Diagrams:
        return Alpha()(clouds)
