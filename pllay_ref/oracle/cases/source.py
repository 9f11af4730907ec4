"""The source of one case: its random numbers, its settings and its traits."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ..._core.types import Array
from ..precision import is_half, read_dtype
from .traits import GROWN, SIZES

T = TypeVar("T")

_NEAR = 2.0**-30  # a hundredth of float32's rounding, and 500 times what float64 is allowed
_LARGE = 40  # past a fixed buffer of 32 bars, a block of 32 threads, or the 25 of `torch.cdist`


class Choices:
    """What a record asks, and the numbers and batches that follow from the answers."""

    def __init__(
        self,
        rng: Any = 0,
        traits: Collection[str] = (),
        chosen: Mapping[str, Any] | None = None,
        size: int = 7,
        shape: tuple[int | None, ...] | None = None,
        dtype: Any = np.float64,
    ) -> None:
        self.rng, self.size, self.dtype = np.random.default_rng(rng), size, read_dtype(dtype)
        self._traits, self._chosen = traits, chosen or {}
        self._batch = shape[0] if shape else None
        self.fixed = shape[1:] if shape else None
        self.free = self.fixed is None or None in self.fixed
        self._lengths = itertools.cycle([0, 1, 2])  # axes differ, so that a swap shows
        self._sample = 0  # the number of the sample that `batch` is making
        self._lengthened = False  # whether `length` has had its turn to grow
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

    def grown(self, trait: str, usual: int) -> int:
        """The length of the axis that `trait` of `SIZES` grows, or else `usual`."""
        if self.has(trait):
            return int(self._chosen.get(trait, SIZES[trait].length))
        for other, length in (("aligned", SIZES[trait].aligned), ("paper", SIZES[trait].paper)):
            if length and self.has(other):
                return length
        return usual

    @property
    def is_grown(self) -> bool:
        """Whether a trait grows any axis."""
        return not set(GROWN).isdisjoint(self._traits)

    def count(self, low: int, high: int) -> int:
        """The length of a short axis: from `low` to `high`, but for the trait `many-channels`."""
        return self.grown("many-channels", self._count(low, high))

    def _count(self, low: int, high: int) -> int:
        return low + self.size % (high - low + 1)

    def length(self) -> int:
        """The length of a long axis. The first that is asked for grows with `long-axis`."""
        grows, self._lengthened = self.free and not self._lengthened, True
        return self.grown("long-axis", self.side()) if grows else self.side()

    def side(self) -> int:
        """The length of a long axis that no size grows."""
        size = self.size
        if self.free:
            size = _LARGE if self.has("large") else 1 if self.has("small") else size
        return max(size - next(self._lengths), 1)

    def axes(self, *free: int) -> tuple[int, ...]:
        """The backend's fixed shape of a sample, with `free` where that leaves an axis open."""
        if self.fixed is not None and len(self.fixed) != len(free):
            raise ValueError(f"a sample has {len(free)} axes, after the one batch axis")
        return tuple(n or m for n, m in zip(self.fixed or free, free, strict=True))

    @property
    def tied(self) -> bool:
        """Whether numbers are quarters, which tie, or are within `_NEAR` of them."""
        return self.has("ties") or bool(self._near)

    @property
    def _near(self) -> float:
        return _NEAR if str(self.dtype) == "float64" and self.has("near-ties") else 0.0

    @property
    def distinct(self) -> bool:
        """Whether numbers are in general position."""
        return not (self.tied | self.has("constant"))

    @property
    def scale(self) -> float:
        """The unit of all values and lengths."""
        if str(self.dtype) == "float16":  # its range has no room for the squares of other scales
            return 1.0
        return 2.0 ** (20 * (self.has("huge") - self.has("tiny")))

    @property
    def offset(self) -> float:
        """How far clouds are from the origin: their squares lose most digits, but they do not."""
        if is_half(self.dtype) or not self.has("translated"):
            return 0.0
        return 2.0 ** (20 if self.dtype == np.float64 else 10)

    @property
    def shape(self) -> tuple[int, ...]:
        """The batch axes."""
        n = self._batch or self.grown("big-batch", self._count(1, 3))
        others = {} if self.fixed else {"unbatched": (), "channels": (3, n), "empty": (0,)}
        return next((shape for trait, shape in others.items() if self.has(trait)), (n,))

    def batch(self, sample: Callable[[], Any], ragged: bool = False) -> Any:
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
        numbers = self.rng.random(shape)
        return self.scale * np.asarray(quarters + self._near * numbers if self.tied else numbers)
