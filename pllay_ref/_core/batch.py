"""The boundary: any batch, dense or ragged, becomes one private float64 vector."""

import math
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .checks import as_real
from .limits import require_memory
from .threads import map_chunks, worth_sharing
from .types import Array, Index, Mask


def is_list_batch(x: Any) -> bool:
    """A list of arrays, tensors or data frames is a batch; nested lists of numbers are not."""
    return isinstance(x, list) and (not x or any(map(_is_array, x)))


def is_sequence_batch(x: Any, ndim: int = 1) -> bool:
    """A list batch, or a tuple of whole samples of `ndim` axes, such as `Tensor.split` gives."""
    if isinstance(x, tuple):
        return bool(x) and all(getattr(item, "ndim", 0) >= max(ndim, 1) for item in x)
    return is_list_batch(x)


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) or getattr(x, "ndim", 0) > 0


def sample_name(flat: int, shape: tuple[int, ...]) -> str:
    """How a message refers to one sample of a batch of `shape`."""
    index = tuple(int(i) for i in np.unravel_index(flat, shape))
    return "the sample" if not index else f"sample {index[0] if len(index) == 1 else index}"


@dataclass(slots=True)
class Batch:
    """Samples laid end to end: sample `i` is `values[starts[i]:starts[i + 1]]`, in C order."""

    name: str
    values: Array
    starts: Index
    shapes: Index  # (samples, axes of one sample)
    shape: tuple[int, ...]  # the batch axes
    given: tuple[int, ...] | list[tuple[int, ...]]  # the shape of the array, or of each in a list
    container: type = list  # what held the arrays, if there were several

    @classmethod
    def read(cls, x: Any, ndim: int, name: str, allow_inf: bool = False) -> "Batch":
        """Copy `x`, whose samples have `ndim` axes. `allow_inf` lets `+inf` through."""
        listed = is_sequence_batch(x, ndim)
        arrays = [as_real(item, name) for item in (x if listed else [x])]
        given = [array.shape for array in arrays]
        leading = {_batch_axes(array, ndim, name, listed) for array in arrays}
        if len(leading) > 1:
            raise ValueError(
                f"the arrays in {name} have different batch axes, {sorted(leading)}: "
                f"only their last {ndim} axes may differ"
            )
        each = leading.pop() if arrays else ()
        count, tails = math.prod(each), [shape[len(each) :] for shape in given]
        sizes = [*map(math.prod, tails)]
        entries = count * (sum(sizes) + len(arrays) * (ndim + 2))
        require_memory(8 * entries, f"a copy of {name}", "pass fewer or smaller samples")
        values, valid = _copy(arrays, allow_inf)
        shapes = np.array(tails, np.int64).reshape(len(arrays), ndim).repeat(count, axis=0)
        if listed:
            starts = np.append(0, shapes.prod(axis=1).cumsum())
            container = tuple if isinstance(x, tuple) else list
            batch = cls(name, values, starts, shapes, (len(arrays), *each), given, container)
        else:
            batch = cls(name, values, np.arange(count + 1) * sizes[0], shapes, each, given[0])
        if not valid:
            remedy = "use finite values, or +inf for none"
            remedy = remedy if allow_inf else "remove it, or give it a finite value"
            batch.refuse_entries(~_allowed(values, allow_inf), remedy)
        return batch

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, i: int) -> Array:
        return self.values[self.starts[i] : self.starts[i + 1]].reshape(self.shapes[i])

    def only(self) -> Array:
        """The one sample of what must not be a batch."""
        if self.shape:
            raise ValueError(f"{self.name} is a batch of shape {self.shape}: pick a sample first")
        return self[0]

    def stacked(self, shape: tuple[int, ...]) -> Array:
        """All samples as `(samples, *shape)`; one of another shape is refused."""
        self.refuse_samples((self.shapes != shape).any(axis=1), f"it must have shape {shape}")
        return self.values.reshape(len(self), *shape)

    def restore(self, flat: Array) -> Any:
        """A vector that matches `values`, in the structure in which the input was given."""
        if isinstance(self.given, tuple):
            return flat.reshape(self.given)
        parts = np.split(flat.ravel(), np.cumsum([math.prod(s) for s in self.given], dtype=int))
        return self.container(map(np.reshape, parts[:-1], self.given))

    def refuse(self, sample: int, problem: str) -> NoReturn:
        """Raise a `ValueError` that names the argument and the sample."""
        raise ValueError(f"{self.name}: {sample_name(sample, self.shape)} {problem}")

    def refuse_samples(self, bad: Mask, remedy: str) -> None:
        """Refuse the first sample, if any, whose shape is `bad`."""
        if bad.any():
            sample = int(bad.argmax())
            self.refuse(sample, f"has shape {tuple(self.shapes[sample].tolist())}: {remedy}")

    def refuse_empty(self, remedy: str) -> None:
        """Refuse the first sample, if any, that has no entry."""
        if np.count_nonzero(self.shapes) < self.shapes.size:
            self.refuse_samples((self.shapes == 0).any(axis=1), remedy)

    def refuse_entries(self, bad: Mask, remedy: str) -> None:
        """Refuse the first entry of `values`, if any, that is `bad`."""
        if bad.any():
            entry = int(bad.argmax())
            sample = int(np.searchsorted(self.starts, entry, side="right")) - 1
            where = np.unravel_index(entry - self.starts[sample], self.shapes[sample].tolist())
            self.refuse(sample, f"holds {self.values[entry]} at {[*map(int, where)]}: {remedy}")


def read_clouds(x: Any, dimension: int | None = None) -> Batch:
    """Point clouds `(..., n, d)`, none of them empty, with `d == dimension` if that is given."""
    clouds = Batch.read(x, 2, "points")
    clouds.refuse_empty("an empty cloud needs a point")
    if dimension is not None:
        clouds.refuse_samples(
            clouds.shapes[:, 1] != dimension, f"each row must be a point of {dimension} coordinates"
        )
    return clouds


def _allowed(values: Array, allow_inf: bool) -> Mask:
    return values > -np.inf if allow_inf else np.isfinite(values)


def _copy(arrays: list[np.ndarray], allow_inf: bool) -> tuple[Array, bool]:
    """All entries as one new vector, and whether all are allowed."""
    seconds = 1.5e-9 * arrays[0].size if len(arrays) == 1 else 0.0
    if not (worth_sharing(2, seconds) and arrays[0].flags.c_contiguous):
        values = np.concatenate(arrays or [np.empty(0)], axis=None, dtype=np.float64)
        return values, np.count_nonzero(_allowed(values, allow_inf)) == len(values)
    # For cheap samples this copy is a tenth of the work, so the threads share it too.
    source, values = arrays[0].reshape(-1), np.empty(arrays[0].size)

    def part(start: int, stop: int) -> bool:
        values[start:stop] = source[start:stop]
        return bool(_allowed(values[start:stop], allow_inf).all())

    return values, all(map_chunks(part, len(values), seconds))


def _batch_axes(array: np.ndarray, ndim: int, name: str, listed: bool) -> tuple[int, ...]:
    if array.ndim < ndim:
        hint = "; a list of arrays is a batch, so join the rows of one sample with np.array"
        raise ValueError(
            f"{name} has a sample of shape {array.shape}: a sample needs {ndim} axes"
            + (hint if listed else "")
        )
    return array.shape[: array.ndim - ndim]
