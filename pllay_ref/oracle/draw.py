"""The random arrays and settings of which the suite's cases are made."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._core.types import Array, Mask
from ..diagrams import Diagrams
from ..grid import Grid
from ..stage import Stage

T = TypeVar("T")
S = TypeVar("S", bound=Stage)

# Edge cases take these in turn. The last four change the batch, so a fixed shape rules them out.
_EDGES = ("masked", "tiny", "constant", "thin", "huge", "single", "channels", "empty", "ragged")
LARGE = 40  # a case of this size is past a fixed buffer of bars, or one block of 32 threads


class Draw:
    """One case's source. Where it is `tied`, its numbers are eighths, which tie exactly."""

    def __init__(
        self,
        rng: np.random.Generator,
        kind: str,
        number: int,
        size: int,
        shape: tuple[int | None, ...] | None,
        ragged: bool,
    ) -> None:
        edges = _EDGES[:5] if shape else _EDGES if ragged else _EDGES[:-1]
        self.rng, self.kind, self.size = rng, kind, size
        self.edge = edges[number % len(edges)] if kind == "edge" else ""
        self.large = size == LARGE
        if self.large:
            self.edge, self.kind = "", "generic"
        self.scale = {"tiny": 2.0**-20, "huge": 2.0**20}.get(self.edge, 1.0)
        self.fixed = shape[1:] if shape else None  # the shape of one sample
        count = (shape[0] if shape else None) or self.between(1, 3)
        self.shape = {"single": (), "channels": (2, count), "empty": (0,)}.get(self.edge, (count,))
        self.tied = kind == "ties" or (self.kind == "edge" and bool(self.between(0, 1)))
        self.points, self.width = self.between(1, 2) + self.length(), self.pick(2, 2, 2, 1, 3)
        self.points *= 1 + self.large
        if self.edge == "thin":
            self.points = self.between(1, 2)
        if self.fixed and len(self.fixed) == 2:
            self.points, self.width = self.axes(self.points, self.width)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def pick(self, *options: T) -> T:
        return options[self.between(0, len(options) - 1)]

    def length(self) -> int:
        return self.between(33 if self.large else (self.size + 1) // 2, self.size)

    def axes(self, *free: int) -> tuple[int, ...]:
        """The fixed shape of a sample, with `free` where that leaves an axis open."""
        if self.fixed is not None and len(self.fixed) != len(free):
            raise ValueError(f"a sample has {len(free)} axes, after the one batch axis")
        return tuple(n or m for n, m in zip(self.fixed or free, free, strict=True))

    def image_shape(self) -> tuple[int, ...]:
        ndim = len(self.fixed) if self.fixed else 2 if self.large else self.pick(2, 2, 2, 2, 1, 3)
        shape = [min(self.length() + 1, 4 if ndim > 2 else 99) for _ in range(ndim)]
        if self.edge == "thin":
            shape[self.between(0, ndim - 1)] = 1
        return self.axes(*shape)

    def values(self, shape: Sequence[int]) -> Array:
        """Numbers between 0 and `scale`."""
        if self.edge == "constant":
            return np.full(shape, self.pick(0.0, 0.5))
        quarters = self.rng.integers(0, self.between(2, 5), shape) / 4
        return self.scale * np.asarray(quarters if self.tied else self.rng.random(shape))

    def masked(self, values: Array) -> Array:
        share = self.pick(0.2, 0.2, 0.5, 1.0) * (self.edge == "masked")
        return np.where(self.rng.random(values.shape) < share, np.inf, values)

    def support(self, shape: Sequence[int]) -> Mask:
        """Some of the entries, and at least one."""
        chosen = self.rng.random(shape) < self.pick(0.3, 0.7, 1.0)
        chosen.flat[self.between(0, chosen.size - 1)] = True
        return chosen

    def batch(self, sample: Callable[[], Array], ragged: bool = False) -> Any:
        """A batch of samples. In a list, `ragged` ones lose some of their first axis."""
        samples = [sample() for _ in range(max(math.prod(self.shape), 1))]
        if self.edge == "ragged":
            return [s[: self.between(1, len(s))] if ragged else s for s in samples]
        return np.array(samples)[: math.prod(self.shape)].reshape(*self.shape, *samples[0].shape)

    def images(self, shape: Sequence[int]) -> Any:
        shift = self.pick(0.0, 0.0, 0.5) * self.scale  # some values below 0
        return self.batch(lambda: self.masked(self.values(shape) - shift), ragged=True)

    def clouds(self) -> Any:
        self.axes(self.points, self.width)
        return self.batch(lambda: self.values((self.points, self.width)), ragged=True)

    def matrices(self) -> Any:
        def matrix() -> Array:
            upper = np.triu(self.masked(self.values((self.points,) * 2)), 1)
            return upper + upper.T

        return self.batch(matrix)

    def masses(self, shape: Sequence[int], ndim: int) -> Array:
        """Weights with some mass in each sample of `ndim` axes."""
        sample = shape[len(shape) - ndim :]
        weights = self.values(shape).reshape(-1, *sample) / self.scale * self.pick(1, 1, 256)
        for row in weights:
            row *= self.support(sample) | (self.kind == "generic" and bool(self.between(0, 1)))
            if not row.any():
                row[...] = self.support(sample)
        return weights.reshape(shape)

    def weights(self, shape: Sequence[int]) -> Any:
        return self.batch(lambda: self.masses(shape, len(shape)))

    def diagrams(self) -> Diagrams:
        dims, rows, _ = self.axes(
            self.between(1, 2),
            1 if self.edge == "thin" else self.length() * (1 + 7 * self.large),
            2,
        )
        bars = np.sort(self.values((*self.shape, dims, rows, 2)))
        share = 0.6 if self.edge == "masked" else 0.1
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

    def grid(self, shape: Sequence[int]) -> Grid:
        steps = [
            self.pick(0.25, 0.25, 0.125) if self.tied else self.rng.uniform(0.6, 1.4) / n
            for n in shape
        ]
        lows = [0.0 if self.tied else self.rng.uniform(-0.1, 0.1) for _ in shape]
        bounds = [(low, low + h * (n - 1)) for low, h, n in zip(lows, steps, shape, strict=True)]
        return Grid(self.scale * np.array(bounds), shape)

    def queries(self, width: int) -> Any:
        if width <= 3 and self.between(0, 2):
            return self.grid([min(self.length(), 5) + self.between(0, 1) for _ in range(width)])
        return self.values((self.length(), width))

    def m0(self) -> float:
        return (
            self.pick(0.25, 0.5, 0.1, 1.0) if self.tied else round(self.rng.uniform(0.05, 0.7), 3)
        )

    def r(self) -> float:
        return self.pick(2, 2, 2, 1, 3, 1.5)

    def essential(self) -> str:
        return self.pick("keep", "keep", "drop", "max")

    def t(self) -> Array:
        count = self.length() + 1
        if self.tied:
            return self.scale * np.arange(count) / self.pick(4, 8)
        return self.scale * np.linspace(self.rng.uniform(0, 0.3), self.rng.uniform(0.5, 1), count)

    def dims(self, computed: int) -> tuple[int, ...]:
        return self.pick((0, 1), (0, 1), (0, 1), (0,), (1,), (1, 0)) if computed > 1 else (0,)

    def units(self) -> int:
        return self.between(1, min(self.size, 3))

    def trained(self, stage: S) -> S:
        """`stage`, with parameters away from their symmetric start, or with `mu` on a kink."""
        for name, array in stage.params.items():
            array[...] = self.rng.normal(0, 0.5, array.shape).round(2)
            if name == "mu" and self.edge == "constant":
                array[...] = 0
        return stage
