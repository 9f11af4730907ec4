"""The inputs and settings that records build their cases from, each with its traits."""

import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..._core.types import Array, Mask
from ..._nested.tree import parts
from ...diagrams import Diagrams
from ...grid import Grid
from ...persistence.bars import ESSENTIAL
from ...stage import Stage
from . import torsion
from .source import Choices

S = TypeVar("S", bound=Stage)

POWERS = (2, 1, 3, 1.5)


class Draw(Choices):
    """What a record builds a case from.

    A record asks for each choice with `setting`, and about each hard kind of input with `has`. The
    suite notes what was asked, and then draws every trait with every option. The methods that make
    arrays ask about the traits that they know, so a record that uses them gets those for nothing.
    Shapes depend on `size` and the traits alone, so a backend that compiles meets few of them.

    Attributes
    ----------
    rng
        A generator for any other numbers. It must not decide what is asked.
    fixed
        The one shape of a sample that the backend takes, with `None` for any length; or `None`.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> d = oracle.Draw(0, traits=["masks"], chosen={"dimension": 1})
    >>> d.images(d.image_shape()).shape
    (2, 8)
    >>> d.options
    {'dimension': (2, 1, 3)}
    """

    def arrays(self, *shape: int) -> Any:
        """A batch of `values`."""
        return self.batch(lambda: self.values(self.axes(*shape)))

    def masked(self, values: Array) -> Array:
        """`values`, some of which may be `inf`. In the first sample they leave two parts."""
        hidden = np.full(values.shape, self.has("all-masked") and not self._sample)
        if self.has("masks") and self._sample:
            hidden = self.rng.random(values.shape) < 0.25
        elif self.has("masks"):
            hidden[max(len(values) - 2, 0)] = True
            hidden[tuple(min(n - 1, 1) for n in values.shape)] = True  # a hole
        return np.where(hidden, np.inf, values)

    def levels(self, shape: Sequence[int]) -> Array:
        """The values of a filtration, which may be negative or masked."""
        return self.masked(self.values(shape) - self.has("negative") * self.scale / 2)

    def support(self, shape: Sequence[int]) -> Mask:
        """Some of the entries, and at least one."""
        chosen = self.rng.random(shape) < self.pick(0.3, 0.7, 1.0)
        chosen.flat[self.between(0, chosen.size - 1)] = True
        return chosen

    def image_shape(self, *ndims: int) -> tuple[int, ...]:
        """The shape of one image, with any of `ndims` axes: by default 2, 1 or 3."""
        ndim = len(self.fixed) if self.fixed else self.setting("dimension", *ndims or (2, 1, 3))
        shape = [self.length() + 1 for _ in range(ndim)]
        if ndim > 2:
            shape = [n // 4 if n > 16 else (n + 2) // 2 for n in shape]
        if self.free and self.has("thin"):
            shape[self.setting("axis", -1, 0)] = 1
        return self.axes(*shape)

    def images(self, shape: Sequence[int]) -> Any:
        """A batch of images, which may have masks."""
        return self.batch(lambda: self.levels(shape), ragged=True)

    def _points(self) -> int:
        n = self.length() + 1
        if self.free:
            n = 1 if self.has("thin") else n * (1 + self.has("large"))
        return n

    def clouds(self, *widths: int) -> Any:
        """A batch of clouds in a unit cube, of any of `widths` coordinates: by default 2, 1 or 3.

        It sets `points` and `width`, a sample's shape. The first sample has a loop or a void.
        """
        width = (self.fixed or [0])[-1] or self.setting("dimension", *widths or (2, 1, 3))
        n, width = self.points, self.width = self.axes(self._points(), width)

        def cloud() -> Array:
            x = self.values((n, width))
            if width > 1 and self.has("collinear"):
                x = x[:, :1] * np.linspace(1, 0.3, width)
            elif width > 1 and not self._sample and not self.has("constant"):
                x = self.scale * self._sphere(x / self.scale)
            if self.has("repeated"):
                x[-1] = x[0]
            return x + self.offset

        return self.batch(cloud, ragged=True)

    def _sphere(self, x: Array) -> Array:
        """`x`, moved near the sphere that touches the cube's faces, with a point at each."""
        rays = self.rng.normal(size=x.shape)
        rays = np.sign(rays) if self.tied else rays / np.linalg.norm(rays, axis=1, keepdims=True)
        poles = np.kron(np.eye(x.shape[1]), [[1], [-1]])[: len(x)]
        rays[: len(poles)] = poles
        return 0.5 + rays / 2 + (x % 0.25 if self.tied else (x - 0.5) / 25)

    def twisted(self) -> bool:
        """Whether the case has torsion, which no fixed shape leaves room for."""
        return self.fixed is None and self.has("torsion")

    def rims(self) -> Any:
        """A batch of clouds with torsion, for a case that is `twisted`."""
        self.points, self.width = 29, self.setting("dimension", 3)
        return self.batch(lambda: torsion.rim(29) / 2 + self.values((29, 3)) / 200)

    def matrices(self) -> Any:
        """A batch of distance matrices, which need not be metric and may lack edges."""
        self.points = self.axes(*[self._points()] * 2)[0]

        def matrix() -> Array:
            upper = np.triu(self.values((self.points,) * 2), 1)
            hidden = self.masked(0 * upper)
            return np.where(np.eye(self.points), 0, upper + upper.T + hidden + hidden.T)

        return self.batch(matrix)

    def threshold(self) -> float:
        """A length at which the loop of `clouds` is open; with ties, that of some edges."""
        if self.has("disconnected"):
            return self.scale * self.rng.uniform(0.2, 0.3)
        return self.scale * (0.5 if self.tied else self.rng.uniform(0.77, 0.8))

    def masses(self, shape: Sequence[int], ndim: int) -> Array:
        """Weights with some mass in each sample of `ndim` axes."""
        sample = shape[len(shape) - ndim :]
        weights = self.values(shape).reshape(-1, *sample) / self.scale * self.pick(1, 1, 256)
        for row in weights:
            row *= self.support(sample) | (self.distinct and bool(self.between(0, 1)))
            if not row.any():
                row[...] = self.support(sample)
        return weights.reshape(shape)

    def weights(self, shape: Sequence[int]) -> Any:
        """A batch of `masses`."""
        return self.batch(lambda: self.masses(shape, len(shape)))

    def diagrams(self, essential: bool = True, apex: bool = False) -> Diagrams:
        """A batch of diagrams in dimensions 0 and 1, by default with some essential bars.

        With `apex`, the highest tent of each peaks on a sample of `t`.
        """
        rows = self.length() * (1 + 7 * (self.free and self.has("large")))
        dims, rows, _ = self.axes(2, rows, 2)
        bars = np.sort(self.values((*self.shape, dims, rows, 2)))
        share = essential and (0.6 if self.has("essential") else 0.1)
        bars[self.rng.random(bars.shape[:-1]) < share, 1] = np.inf
        bars[self.rng.random(bars.shape[:-1]) < 0.1] = 0
        if self.has("repeated"):
            bars[..., 1::2, :] = bars[..., : rows - 1 : 2, :]
        if apex:
            bars[..., 0, :] = 0, self.scale
        bars -= self.has("negative") * self.scale / 2
        return Diagrams.from_padded(np.zeros_like(bars) if self.has("no-bars") else bars)

    def complex(self, vertices: int | None = None, simplices: int | None = None) -> list[Any]:
        """Vertices, edges and triangles in any order: on `vertices`, or `simplices` in all."""
        n = vertices or (self.length() + 1 if simplices is None else -(-simplices // 2))
        chance = min(0.6, 5 / n)
        edges = {e for e in itertools.combinations(range(n), 2) if self.rng.random() < chance}
        triangles = [
            (a, b, c)
            for a, b in sorted(edges)
            for c in range(b + 1, n)
            if (a, c) in edges and (b, c) in edges and self.between(0, 2)
        ]
        if n >= 6 and self.twisted():
            edges = {e for e in edges if e[0] >= 6} | set(itertools.combinations(range(6), 2))
            triangles = [t for t in triangles if t[0] >= 6] + torsion.PROJECTIVE_PLANE
        listed: list[Any] = [*((v,) for v in range(n)), *sorted(edges), *triangles][:simplices]
        listed += [(n + v,) for v in range((simplices or 0) - len(listed))]
        return [listed[i] for i in self.rng.permutation(len(listed))]

    def grid(self, shape: Sequence[int], clouds: Any = None) -> Grid:
        """A grid about the unit cube, or about `clouds`."""
        steps = [
            self.pick(0.25, 0.25, 0.125) if self.tied else self.rng.uniform(0.6, 1.4) / n
            for n in shape
        ]
        lows = [0.0 if self.tied else self.rng.uniform(-0.1, 0.1) for _ in shape]
        bounds = [(low, low + h * (n - 1)) for low, h, n in zip(lows, steps, shape, strict=True)]
        if clouds is not None and self.offset:  # float32 holds these nodes exactly
            bounds = [(self.offset, self.offset + (n - 1) / 4) for n in shape]
        return Grid(self.scale * np.array(bounds), shape)

    def queries(self, clouds: Any) -> Any:
        """A grid or some points, among `clouds`."""
        at: Any
        if self.width <= 3 and self.setting("at", "grid", "points") == "grid":
            at = self.grid([min(self.length(), 5 - axis) for axis in range(self.width)], clouds)
        else:
            at = self.values((self.length(), self.width)) + self.offset
            at = at.astype(self.dtype).astype(np.float64)
        for cloud in parts(clouds) if self.has("on-query") else []:
            cloud[..., 0, :] = getattr(at, "nodes", at)[0]
        return at

    def m0(self, points: int | None = None) -> float:
        """A DTM's share of the mass. Of `points` equal weights, it may be a whole number."""
        if self.has("all-mass"):
            return 1.0
        if points and self.setting("neighbours", "fractional", "whole") == "whole":
            most = 1 if self.has("one-neighbour") else max(points * 2 // 3, 1)
            return self.between(min(2, most), most) / points
        if self.tied:
            return self.pick(0.1, 0.3) if points else self.pick(0.25, 0.5, 0.1, 1.0)
        return round(self.rng.uniform(0.05, 0.7), 3)

    def essential(self) -> str:
        """A policy for essential bars."""
        return self.setting("essential", *ESSENTIAL)

    def t(self, diagrams: Diagrams | None = None) -> Array:
        """Rising samples among the bars of `diagrams`, or of the unit interval."""
        count = self.length() + 1
        if self.tied or (diagrams is not None and self.has("apex")):
            return self.scale * np.arange(count) / self.pick(4, 8)
        return self.scale * np.linspace(self.rng.uniform(0, 0.3), self.rng.uniform(0.5, 1), count)

    def dims(self, diagrams: Diagrams) -> tuple[int, ...]:
        """Some of the dimensions of `diagrams`, in any order."""
        chosen = self.setting("dims", "0,1", "0", "1", "1,0") if diagrams.max_dim else "0"
        return tuple(map(int, chosen.split(",")))

    def units(self) -> int:
        """A layer's number of outputs."""
        return self.count(1, 4)

    def trained(self, stage: S) -> S:
        """`stage`, with parameters away from their symmetric start."""
        for name, array in stage.params.items():
            array[...] = self.rng.normal(0, 0.5, array.shape).round(2)
            if name == "mu" and self.has("constant"):  # on the kink of the logarithmic map
                array[...] = 0
        return stage
