"""The inputs and settings that records build their cases from, each with its traits."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from ..._core.types import Array, Mask
from ..._nested.tree import parts
from ...diagrams import Diagrams
from ...grid import Grid
from ...persistence.bars import ESSENTIAL
from ...stage import Stage
from ..precision import nearest, storage_of
from . import torsion
from .source import Choices

S = TypeVar("S", bound=Stage)

POWERS = (2, 1, 3, 1.5)
# A DTM's `m0` where a size asks for one: more than 128 neighbours; few, so that it has many bars
# and is quick; and that of the paper's digits.
_SHARES = {"many-points": 0.605, "many-levels": 0.002, "many-weights": 1e-4, "paper": 0.0505}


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
        return self.masked(self.values(shape) - self._below)

    @property
    def _below(self) -> float:
        return self.scale / 2 if self.has("negative") else 0.0

    def support(self, shape: Sequence[int]) -> Mask:
        """Some of the entries, and at least one."""
        chosen = self.rng.random(shape) < self.pick(0.3, 0.7, 1.0)
        chosen.flat[self.between(0, chosen.size - 1)] = True
        return chosen

    def image_shape(self, *ndims: int, size: str = "many-pixels") -> tuple[int, ...]:
        """The shape of one image, with any of `ndims` axes: by default 2, 1, 3 and at times 4.

        `size` is the trait that grows it.
        """
        if self.fixed is None and not ndims and self.has("four-axes"):
            return (5, 4, 4, 4)[: self.setting("dimension", 4)]
        ndim = len(self.fixed) if self.fixed else self.setting("dimension", *ndims or (2, 1, 3))
        shape = [self.side() + 1 for _ in range(ndim)]
        if ndim > 2:
            shape = [n // 4 if n > 16 else (n + 2) // 2 for n in shape]
        if self.free:
            shape = self._sides(self.grown(size, 0), shape)
            if ndim == 2 and self.has("paper"):
                shape = [28, 28]
            if self.has("aligned"):
                shape = [32 if ndim < 3 else 8] * ndim
            if ndim > 1 and size == "many-pixels":
                shape[-1] = self.grown("long-side", shape[-1])
            if self.has("thin"):
                shape[self.setting("axis", -1, 0)] = 1
        return self.axes(*shape)

    def _sides(self, count: int, usual: list[int]) -> list[int]:
        """The `usual` shape, or one of `count` entries or a few more. Its sides may be equal."""
        sides = usual
        if count:
            side = round(count ** (1 / len(usual))) + 1
            sides = [side] * (len(usual) - 1) + [-(-count // side ** (len(usual) - 1))]
        if len(sides) > 1 and self.setting("sides", "unequal", "equal") == "equal":
            return [sides[0]] * len(sides)
        return sides

    def images(self, shape: Sequence[int]) -> Any:
        """A batch of images, which may have masks."""
        if len(shape) > 1 and self.free and self.has("checkerboard"):  # it has the most bars
            parity = self.scale * (np.indices(shape).sum(axis=0) % 2)
            return self.batch(lambda: (self.values(shape) + parity) / 2)
        return self.batch(lambda: self.levels(shape), ragged=True)

    def _points(self) -> int:
        n = self.side() + 1
        if self.free:
            n = 1 if self.has("thin") else 2 * n if self.has("large") else n
            if self._chosen.get("max_dim") != 2:  # their tetrahedra would fill a backend's memory
                n = self.grown("many-points", n)
        return n

    def clouds(self, *widths: int, orbit: bool = False) -> Any:
        """A batch of clouds in a unit cube, of any of `widths` coordinates: by default 2, 1 or 3.

        It sets `points` and `width`, a sample's shape. The first sample has a loop or a void. With
        `orbit`, the trait `paper` gives it the 1,000 points of an orbit.
        """
        width = (self.fixed or [0])[-1]
        if not width and not widths:
            width = self.grown("many-coordinates", 0)
        width = width or self.setting("dimension", *widths or (2, 1, 3))
        n = 1000 if orbit and self.free and self.has("paper") else self._points()
        n, width = self.points, self.width = self.axes(n, width)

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
        rows = self.side()
        if self.free:
            rows = self.grown("many-bars", 8 * rows if self.has("large") else rows)
        dims, rows, _ = self.axes(2, rows, 2)
        bars = np.sort(self.values((*self.shape, dims, rows, 2)))
        share = essential and (0.6 if self.has("essential") else 0.1)
        bars[self.rng.random(bars.shape[:-1]) < share, 1] = np.inf
        bars[self.rng.random(bars.shape[:-1]) < (0 if "aligned" in self._traits else 0.1)] = 0
        if self.has("repeated"):
            bars[..., 1::2, :] = bars[..., : rows - 1 : 2, :]
        if apex:
            bars[..., 0, :] = 0, self.scale
        bars -= self._below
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
        """A grid about the unit cube, or about `clouds`.

        Its pixels are oblong or square, or it spans just the cube, or its nodes are whole numbers.
        """
        kind = self.setting("grid", "oblong", "square", "unit", "whole")
        steps = [
            self.pick(0.25, 0.25, 0.125) if self.tied else self.rng.uniform(0.6, 1.4) / n
            for n in shape
        ]
        lows = [0.0 if self.tied else self.rng.uniform(-0.1, 0.1) for _ in shape]
        if kind == "square":  # these are short binary fractions, so the steps are exactly equal
            steps = [float(np.float16(min(steps)))] * len(shape)
            lows = [round(64 * low) / 64 for low in lows]
        bounds = [(low, low + h * (n - 1)) for low, h, n in zip(lows, steps, shape, strict=True)]
        if kind in ("unit", "whole"):
            bounds = [(0, n - 1 if kind == "whole" else min(n - 1, 1)) for n in shape]
        if clouds is not None and self.offset:  # float32 holds these nodes exactly
            bounds = [(self.offset, self.offset + (n - 1) / 4) for n in shape]
        return Grid(self.scale * np.array(bounds), shape)

    def query_shape(self, usual: list[int]) -> list[int]:
        """The shape of a grid of queries, which is `usual` unless a trait grows it."""
        if len(usual) == 2 and self.has("paper"):
            return [40, 40]
        if self.has("aligned"):
            return [8] * len(usual)
        return self._sides(self.grown("many-queries", 0), usual)

    def queries(self, clouds: Any) -> Any:
        """A grid or some points, among `clouds`."""
        at: Any
        if self.width <= 3 and self.setting("at", "grid", "points") == "grid":
            shape = [min(self.side(), 5 - axis) for axis in range(self.width)]
            at = self.grid(self.query_shape(shape), clouds)
        else:
            at = self.values((self.grown("many-queries", self.side()), self.width))
            at = nearest(at + self.offset, self.dtype)
        for cloud in parts(clouds) if self.has("on-query") else []:
            cloud[..., 0, :] = getattr(at, "nodes", at)[0]
        return at

    def m0(self, points: int | None = None) -> float:
        """A DTM's share of the mass. Of `points` equal weights, it may be a whole number."""
        if self.has("all-mass"):
            return 1.0
        whole = points and self.setting("neighbours", "fractional", "whole") == "whole"
        for trait in set(_SHARES).intersection(self._traits):
            share = _SHARES[trait]
            return math.ceil(share * points) / points if points and whole else share
        if points and whole:
            most = 1 if self.has("one-neighbour") else max(points * 2 // 3, 1)
            return self.between(min(2, most), most) / points
        if self.tied:
            return self.pick(0.1, 0.3) if points else self.pick(0.25, 0.5, 0.1, 1.0)
        return round(self.rng.uniform(0.05, 0.7), 3)

    def essential(self) -> str:
        """A policy for essential bars."""
        return self.setting("essential", *ESSENTIAL)

    def t(self, diagrams: Diagrams | None = None) -> Array:
        """Samples among the bars of `diagrams`, or of the unit interval."""
        count = self.grown("long-t", self.side() + 1)
        kind = self.setting("t", "even", "uneven", "unsorted")
        if self.tied or (diagrams is not None and self.has("apex")):
            steps = np.arange(count) if kind == "even" else np.delete(np.arange(count + 1), 1)
            t = steps / self.pick(4, 8)
        else:
            shares = np.linspace(0, 1, count) ** (1 if kind == "even" else 1.5)
            low, high = self.rng.uniform(0, 0.3), self.rng.uniform(0.5, 1)
            t = low + (high - low) * shares
        return self.scale * (np.roll(t[::-1], count // 3) if kind == "unsorted" else t)

    def k_max(self) -> int:
        """A landscape's number of levels."""
        return self.grown("many-levels", self._count(1, 5))

    def dims(self, diagrams: Diagrams) -> tuple[int, ...]:
        """Some of the dimensions of `diagrams`, in any order."""
        chosen = self.setting("dims", "0,1", "0", "1", "1,0") if diagrams.max_dim else "0"
        return tuple(map(int, chosen.split(",")))

    def units(self) -> int:
        """A layer's number of outputs."""
        return self.grown("many-units", self._count(1, 4))

    def trained(self, stage: S) -> S:
        """`stage`, with parameters away from their symmetric start; far away, with `trained`."""
        far = self.has("trained")
        for name, array in stage.params.items():
            array[...] = self.rng.normal(0, 2 if far else 0.5, array.shape).round(2)
            if name == "mu" and self.has("constant"):  # on the kink of the logarithmic map
                array[...] = 0
            if name == "logits" and far:
                # The softmax ignores a shift of a row, but `exp` alone overflows or underflows.
                shift = 750 if storage_of(self.dtype) == np.float64 else 110
                signs = np.resize([1, -1], array.shape[:-1])
                array[...] = array.round() + shift * signs[..., None]
        return stage
