"""The source of one case: its random numbers, its settings and its traits."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .._core.tree import parts
from .._core.types import Array, Mask
from ..diagrams import Diagrams
from ..grid import Grid
from ..stage import Stage

T = TypeVar("T")
S = TypeVar("S", bound=Stage)

ESSENTIAL, POWERS = ("keep", "drop", "max"), (2, 1, 3, 1.5)
_LARGE = 40  # past a fixed buffer of 32 bars, a block of 32 threads, or the 25 of `torch.cdist`


class Draw:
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

    def __init__(
        self,
        rng: Any = 0,
        traits: Collection[str] = (),
        chosen: Mapping[str, Any] | None = None,
        size: int = 7,
        shape: tuple[int | None, ...] | None = None,
        dtype: Any = np.float64,
    ) -> None:
        self.rng, self.size, self.dtype = np.random.default_rng(rng), size, np.dtype(dtype)
        self._traits, self._chosen = traits, chosen or {}
        self._batch, self.fixed = (shape[0], shape[1:]) if shape else (None, None)
        self._lengths = itertools.cycle([0, 1, 2])  # axes differ, so that a swap shows
        self._sample = 0  # the number of the sample that `batch` is making
        self.asked: dict[str, None] = {}  # the traits, in order
        self.options: dict[str, tuple[Any, ...]] = {}

    def has(self, trait: str) -> bool:
        """Whether this case has `trait`, which is any word."""
        self.asked[trait] = None
        return trait in self._traits

    def setting(self, name: str, *options: T) -> T:
        """One of `options`: numbers or words. The first is the usual one, which hides no fault."""
        self.options[name] = options
        return self._chosen[name] if self._chosen.get(name, ...) in options else options[0]

    def pick(self, *options: T) -> T:
        """One of `options`, by chance."""
        return options[self.between(0, len(options) - 1)]

    def between(self, low: int, high: int) -> int:
        """A whole number by chance, which may be `high`. For a shape, use `count`."""
        return int(self.rng.integers(low, high, endpoint=True))

    def count(self, low: int, high: int) -> int:
        """The length of a short axis, the same in all cases of one size."""
        return low + self.size % (high - low + 1)

    def length(self) -> int:
        """The length of a long axis."""
        return max((_LARGE if self.has("large") else self.size) - next(self._lengths), 1)

    def axes(self, *free: int) -> tuple[int, ...]:
        """The backend's fixed shape of a sample, with `free` where that leaves an axis open."""
        if self.fixed is not None and len(self.fixed) != len(free):
            raise ValueError(f"a sample has {len(free)} axes, after the one batch axis")
        return tuple(n or m for n, m in zip(self.fixed or free, free, strict=True))

    @property
    def tied(self) -> bool:
        """Whether numbers are quarters, which tie exactly."""
        return self.has("ties")

    @property
    def distinct(self) -> bool:
        """Whether numbers are in general position."""
        return not (self.tied | self.has("constant"))

    @property
    def scale(self) -> float:
        """The unit of all values and lengths."""
        return 2.0 ** (20 * (self.has("huge") - self.has("tiny")))

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch axes."""
        n = self._batch or self.count(1, 3)
        others = {} if self.fixed else {"unbatched": (), "channels": (3, n), "empty": (0,)}
        return next((shape for trait, shape in others.items() if self.has(trait)), (n,))

    def batch(self, sample: Callable[[], Array], ragged: bool = False) -> Any:
        """A batch of what `sample` makes. In a list, `ragged` ones lose some of axis 0."""
        shape, samples = self.shape, []
        for self._sample in range(max(math.prod(shape), 1)):
            samples.append(sample())
        self._sample = 0
        if self.fixed is None and self.has("ragged"):
            return [s[: max(len(s) - i * ragged, 1)] for i, s in enumerate(samples)]
        return np.array(samples)[: math.prod(shape)].reshape(*shape, *samples[0].shape)

    def values(self, shape: Sequence[int]) -> Array:
        """Numbers between 0 and `scale`, with no batch axes."""
        if self.has("constant"):
            return np.full(shape, self._sample % 2 * self.scale / 2)
        quarters = self.rng.integers(0, self.between(3, 5), shape) / 4
        return self.scale * np.asarray(quarters if self.tied else self.rng.random(shape))

    def arrays(self, *shape: int) -> Any:
        """A batch of `values`."""
        return self.batch(lambda: self.values(self.axes(*shape)))

    def masked(self, values: Array) -> Array:
        """`values`, some of which may be `inf`. In the first sample they leave two parts."""
        if self.has("all-masked") | (not self.has("masks")):
            return values + (np.inf if self.has("all-masked") and not self._sample else 0)
        hidden = self.rng.random(values.shape) < 0.25 * bool(self._sample)
        if not self._sample:
            hidden[max(len(values) - 2, 0)] = True
            hidden[tuple(min(n - 1, 1) for n in values.shape)] = True  # a hole
        return np.where(hidden, np.inf, values)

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
        if not all(self.fixed or [0]) and self.has("thin"):
            shape[self.setting("axis", -1, 0)] = 1
        return self.axes(*shape)

    def images(self, shape: Sequence[int]) -> Any:
        """A batch of images, which may have masks."""
        shift = self.has("negative") * self.scale / 2
        return self.batch(lambda: self.masked(self.values(shape) - shift), ragged=True)

    def _points(self) -> int:
        n = (self.length() + 1) * (1 + self.has("large"))
        return 1 if not (self.fixed or [0])[0] and self.has("thin") else n

    def clouds(self) -> Any:
        """A batch of clouds in the unit cube. It sets `points` and `width`, a sample's shape."""
        width = (self.fixed or [0])[-1] or self.setting("dimension", 2, 1, 3)
        self.points, self.width = self.axes(self._points(), width)
        return self.batch(lambda: self.values((self.points, self.width)), ragged=True)

    def matrices(self) -> Any:
        """A batch of distance matrices, which need not be metric and may lack edges."""
        self.points = self.axes(*[self._points()] * 2)[0]

        def matrix() -> Array:
            upper = np.triu(self.values((self.points,) * 2), 1)
            hidden = self.masked(0 * upper)
            return np.where(np.eye(self.points), 0, upper + upper.T + hidden + hidden.T)

        return self.batch(matrix)

    def threshold(self) -> float:
        """A length that some edges of `clouds` and `matrices` exceed."""
        return self.scale * (self.pick(0.25, 0.5) if self.tied else self.rng.uniform(0.25, 0.8))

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

    def diagrams(self, essential: bool = True) -> Diagrams:
        """A batch of diagrams in dimensions 0 and 1, by default with some essential bars."""
        rows = 1 if self.has("thin") else self.length() * (1 + 7 * self.has("large"))
        dims, rows, _ = self.axes(2, rows, 2)
        bars = np.sort(self.values((*self.shape, dims, rows, 2)))
        share = essential and (0.6 if self.has("essential") else 0.1)
        bars[self.rng.random(bars.shape[:-1]) < share, 1] = np.inf
        bars[self.rng.random(bars.shape[:-1]) < 0.1] = 0
        return Diagrams.from_padded(bars)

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
        return Grid(self.scale * np.array(bounds), shape)

    def queries(self, clouds: Any) -> Any:
        """A grid or some points, among `clouds`."""
        width = parts(clouds)[0].shape[-1]
        if width <= 3 and self.setting("at", "grid", "points") == "grid":
            return self.grid([min(self.length(), 5 - axis) for axis in range(width)], clouds)
        return self.values((self.length(), width))

    def m0(self, points: int | None = None) -> float:
        """A DTM's share of the mass. Of `points` equal weights, it may be a whole number."""
        if self.tied:
            return self.pick(0.25, 0.5, 0.1, 1.0)
        return round(self.rng.uniform(0.05, 0.7), 3)

    def essential(self) -> str:
        """A policy for essential bars."""
        return self.setting("essential", *ESSENTIAL)

    def t(self, diagrams: Diagrams | None = None) -> Array:
        """Rising samples among the bars of `diagrams`, or of the unit interval."""
        count = self.length() + 1
        if self.tied:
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
