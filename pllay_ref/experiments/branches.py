"""The branches from which the paper's networks are put together.

A branch holds settings alone. It names the feature that it reads, and `build` makes its stage from
that feature of the training samples.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import nn
from .._core.checks import choice
from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..diagrams import Diagrams
from ..layers.landscape import Landscape
from ..layers.perslay import PersLay
from ..layers.pllay import StructureElements
from ..layers.slay import SLay
from ..persistence.cubical.stage import Cubical
from ..stage import Stage

_MIDDLE = 0.5  # of the range in which the paper samples a feature map's landscapes


@dataclass(frozen=True)
class Levels:
    """The first `k_max` landscapes, at `samples` points from `t_min` to `t_max`."""

    t_min: float
    t_max: float
    samples: int
    k_max: int
    dims: tuple[int, ...] = (0, 1)

    def __post_init__(self) -> None:
        if self.t_min >= self.t_max:
            raise ValueError(f"t_min is {self.t_min} and t_max {self.t_max}: t_min must be lower")

    def stage(self) -> Landscape:
        return Landscape(np.linspace(self.t_min, self.t_max, self.samples), self.k_max, self.dims)


@dataclass(frozen=True)
class FittedLevels:
    """The first `k_max` landscapes, at the `samples` points that `Landscape.fit` chooses."""

    samples: int
    k_max: int


class Feature(NamedTuple):
    """The output of `source`, or its landscapes. It is computed once, before any training."""

    source: Callable[[Any], Any]
    levels: Levels | None = None


@dataclass(frozen=True)
class Branch(ABC):
    """One input of a network. `source` is a hashable function of a batch of raw samples."""

    source: Callable[[Any], Any]

    @property
    def feature(self) -> Feature:
        return Feature(self.source)

    @abstractmethod
    def build(self, training: Any, random: np.random.Generator) -> Stage:
        """The untrained stage, from the feature to `(samples, outputs)`."""


@dataclass(frozen=True)
class Plain(Branch):
    """Nothing to learn: the values, which are standardised if `scaled`."""

    scaled: bool = True

    def build(self, training: Array, random: np.random.Generator) -> Stage:
        return nn.Standardize.fit(training, pooled=True) if self.scaled else Sequential()


@dataclass(frozen=True)
class Elements:
    """What a PLLay learns, and the ReLU after it.

    `g` is a map of Algorithm 1, "affine" or "log", or else "dense": the layer of the authors'
    scripts, which is a dense layer over all levels and has no `omega`. If `centred`, the affine
    map's `mu` starts at 0, and not at random in [0, 1]; each unit then starts half active.
    """

    units: int
    g: str = "affine"
    centred: bool = True

    def __post_init__(self) -> None:
        choice(self.g, "g", ("affine", "log", "dense"))

    def build(self, shape: tuple[int, ...], random: np.random.Generator, scale: float = 1) -> Stage:
        if self.g == "dense":
            dense = nn.Dense(math.prod(shape), self.units, random)
            return Sequential(Flatten(3), dense, nn.ReLU())
        elements = StructureElements(shape, self.units, self.g, random, scale)
        if self.centred and self.g == "affine":
            elements.params["mu"][...] = 0
        return Sequential(elements, nn.ReLU())


@dataclass(frozen=True)
class Landscapes(Branch):
    """A PLLay on the source's diagrams.

    If `scaled`, the landscapes are standardised, all by one spread if `pooled`, and the elements of
    Algorithm 1 see them times `scale`.
    """

    levels: Levels | FittedLevels
    elements: Elements
    scaled: bool = True
    pooled: bool = True
    scale: float = 1.0

    @property
    def feature(self) -> Feature:
        return Feature(self.source, self.levels if isinstance(self.levels, Levels) else None)

    def build(self, training: Any, random: np.random.Generator) -> Stage:
        before: list[Stage] = []
        if isinstance(self.levels, FittedLevels):
            before.append(Landscape.fit(training, self.levels.k_max, self.levels.samples))
            training = nn.predict(before[0], training)
        if self.scaled:
            before.append(nn.Standardize.fit(training, self.pooled))
        layer = self.elements.build(training.shape[1:], random, self.scale)
        return Sequential(*before, layer)


@dataclass(frozen=True)
class Signatures(Branch):
    """Hofer's SLay on the source's diagrams.

    If `scaled`, it is fitted to the training bars, and its sums, which are far from 0, are
    standardised. Otherwise it starts as in the authors' scripts.
    """

    units: int
    nu: float = 0.1
    scaled: bool = True

    def build(self, training: Diagrams, random: np.random.Generator) -> Stage:
        if self.scaled:
            layer = SLay.fit(training, self.units, self.nu, rng=random, bars="finite")
            sums = nn.predict(layer, training)
            return Sequential(layer, nn.Standardize.fit(sums, pooled=True), nn.ReLU())
        layer = SLay(self.units, self.nu, rng=random)
        layer.params["mu"] = random.uniform((0, -1), 1, layer.params["mu"].shape)
        layer.params["sigma"][...] = 1
        return Sequential(layer, nn.ReLU())


@dataclass(frozen=True)
class PooledBars(Branch):
    """`PersLay` on the source's diagrams, by default as its authors have it for ORBIT5K."""

    units: int = 25
    phi: str = "linear"
    pool: str = "top"
    k: int = 5

    def build(self, training: Diagrams, random: np.random.Generator) -> Stage:
        return PersLay.fit(
            training, self.units, random, reach=math.inf, phi=self.phi, pool=self.pool, k=self.k
        )


@dataclass(frozen=True)
class Convolutions(Branch):
    """Two convolutions with ReLUs that end in one feature map, and perhaps a PLLay on that map.

    All that is learned passes through the one rectified map. From a bias of 0, on uncentred images,
    it can be driven to 0 everywhere, and no gradient brings it back. If `scaled`, both are centred.
    """

    size: int
    filters: int = 32
    scaled: bool = True
    pllay: tuple[Levels, Elements] | None = None

    def build(self, training: Array, random: np.random.Generator) -> Stage:
        first = nn.Conv2D(1, self.filters, self.size, random)
        second = nn.Conv2D(self.filters, 1, self.size, random)
        before: list[Stage] = []
        readers: list[Stage] = [Flatten(3)]
        if self.scaled:
            second.params["bias"][...] = _MIDDLE
            ones = np.ones(training.shape[1:])
            before = [nn.Standardize(training.mean() * ones, training.std() or 1.0)]
            readers = [Sequential(nn.Standardize(_MIDDLE * ones, 1), Flatten(3))]
        if self.pllay:
            landscape = self.pllay[0].stage()
            layer = self.pllay[1].build(landscape.shape, random)
            readers.append(Sequential(Cubical(2), landscape, layer, Flatten(2)))
        return Sequential(*before, first, nn.ReLU(), second, nn.ReLU(), Parallel(*readers))
