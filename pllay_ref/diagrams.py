"""The persistence diagrams of a whole batch, as one flat table."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from ._core.checks import cotangent, frozen, integer
from ._core.intervals import read_bars
from ._core.padding import read_padded, spread, used_rows
from ._core.types import Array, Index


@dataclass(frozen=True, eq=False, repr=False)
class Diagrams:
    """The persistence diagrams of a whole batch, as one read-only table of bars.

    A bar `(birth, death)` is a component (dimension 0), a loop (1) or a void (2) that appears at
    the value `birth` and is gone at `death`. An essential bar never dies: its death is `inf`. Rows
    are sorted by sample, dimension, birth, death, then critical cells. `d[index]`, `len(d)` and
    iteration run over the batch, as in NumPy.

    Persistence stages, `from_intervals`, `from_padded`, `stack`, `concatenate` and `load` make
    these. The constructor trusts its arguments.

    Attributes
    ----------
    bars : ndarray
        `(n, 2)` births and deaths. A gradient for `Diagrams` is an array of this shape.
    sample, dim : ndarray
        `(n,)`: each row's flat batch index, and its homology dimension.
    shape : tuple
        The batch axes. One sample has the shape `()`.
    max_dim : int
        The highest dimension that was computed.

    Examples
    --------
    >>> from pllay_ref import Cubical
    >>> diagrams = Cubical(ndim=1)([[0, 5, 1], [2, 2, 2]])
    >>> diagrams
    <Diagrams of shape (2,): bars 3 in H0>
    >>> diagrams[0].intervals(0).tolist()
    [[0.0, inf], [1.0, 5.0]]
    """

    bars: Array  # (n, 2)
    sample: Index  # (n,): the flat batch index
    dim: Index  # (n,)
    shape: tuple[int, ...]
    max_dim: int  # the highest dimension that was computed
    cells: Index | None = None  # (n, 2, width): what carries the birth and the death, or -1
    simplicial: bool = False  # a bar of dimension k has cells of k + 1 and k + 2 vertices
    complete: bool = False  # dimensions above `max_dim` are known to be empty

    def __post_init__(self) -> None:
        for column in (self.bars, self.sample, self.dim, self.cells):
            if column is not None:
                frozen(column)

    def __reduce__(self) -> tuple[Any, ...]:
        return Diagrams, tuple(vars(self).values())  # through the constructor: read-only again

    @classmethod
    def from_intervals(cls, intervals: Iterable[Any]) -> "Diagrams":
        """One sample, from another library's output.

        Parameters
        ----------
        intervals : list of array_like
            `[h0, h1, ...]`, with `(k, 2)` bars for each dimension. A death that is the largest
            float64 or float32, as cripser writes it, is read as `inf`.

        Examples
        --------
        >>> from pllay_ref import Diagrams
        >>> Diagrams.from_intervals([[(0, 1), (0, 3)], []])
        <Diagrams of shape (): bars 2 in H0, 0 in H1>
        """
        parts = [read_bars(bars, f"intervals[{dim}]") for dim, bars in enumerate(intervals)]
        if not parts:
            raise ValueError("intervals is empty: give an array for each dimension, such as [[]]")
        bars = np.concatenate(parts)
        dim = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        order = np.lexsort((bars[:, 1], bars[:, 0], dim))
        order = order[bars[order, 0] < bars[order, 1]]
        return cls(bars[order], np.zeros_like(order), dim[order], (), len(parts) - 1)

    @classmethod
    def from_padded(cls, array: Any) -> "Diagrams":
        """A batch, from the padded form: the inverse of `padded`.

        Parameters
        ----------
        array : array_like
            `(..., dimensions, rows, 2)`, with rows in any order. Rows of length zero, or all NaN,
            are filling.

        Examples
        --------
        >>> from pllay_ref import Diagrams
        >>> Diagrams.from_padded([[[2, 3], [0, 0], [0, 1]]]).bars.tolist()
        [[0.0, 1.0], [2.0, 3.0]]
        """
        return cls(*read_padded(array)[0])

    @classmethod
    def stack(cls, diagrams: Iterable["Diagrams"]) -> "Diagrams":
        """A batch with a new first axis. Critical cells stay if all parts have one kind of them.

        Parameters
        ----------
        diagrams : iterable of Diagrams
            Samples, or batches of one shape.

        Examples
        --------
        >>> from pllay_ref import Diagrams
        >>> Diagrams.stack([Diagrams.from_intervals([[(0, 1)]])] * 3).shape
        (3,)
        """
        parts = [read_diagrams(part, ()) for part in diagrams]
        _require_alike(parts, [part.shape for part in parts], "diagrams", "have one shape")
        return _joined(parts, (len(parts), *parts[0].shape) if parts else (0,))

    @classmethod
    def concatenate(cls, batches: Iterable["Diagrams"]) -> "Diagrams":
        """Batches joined along their first axis. Critical cells stay as they do in `stack`.

        Parameters
        ----------
        batches : iterable of Diagrams
            Batches whose other axes agree, such as the chunks of a data set.

        Examples
        --------
        >>> from pllay_ref import Cubical, Diagrams
        >>> Diagrams.concatenate([Cubical(1)([[0, 5, 1]]), Cubical(1)([[0, 1], [2, 2]])])
        <Diagrams of shape (3,): bars 4 in H0>
        """
        parts = [read_diagrams(part, (), "each of batches") for part in batches]
        if not all(part.shape for part in parts):
            raise ValueError("batches holds a single sample: join samples with Diagrams.stack")
        rests = [part.shape[1:] for part in parts]
        _require_alike(parts, rests, "batches", "agree but for the first axis")
        return _joined(parts, (sum(map(len, parts)), *rests[0]) if parts else (0,))

    @property
    def size(self) -> int:
        """The number of samples."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("one sample's Diagrams has no len(): count its bars with len(d.bars)")
        return self.shape[0]

    def __iter__(self) -> Iterator["Diagrams"]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> "Diagrams":
        # Indexing broadcast coordinates costs what is picked, not what the batch holds.
        picked = np.broadcast_to(0, self.shape)[index]
        for axis, coordinate in enumerate(np.indices(self.shape, sparse=True)):
            picked = picked * self.shape[axis] + np.broadcast_to(coordinate, self.shape)[index]
        samples = np.ravel(picked)
        first = np.searchsorted(self.sample, samples)
        counts = np.searchsorted(self.sample, samples, side="right") - first
        rows = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
        return replace(
            self,
            bars=self.bars[rows],
            sample=np.repeat(np.arange(len(samples)), counts),
            dim=self.dim[rows],
            shape=np.shape(picked),
            cells=None if self.cells is None else self.cells[rows],
        )

    def with_bars(self, bars: Any) -> "Diagrams":
        """The same rows with other values, for a step along a gradient.

        Rows keep their places, so that gradients still line up, even if that leaves them unsorted.

        Parameters
        ----------
        bars : array_like
            Shaped like `.bars`.

        Examples
        --------
        >>> from pllay_ref import Diagrams
        >>> Diagrams.from_intervals([[(0, 1)]]).with_bars([[0, 2]]).bars.tolist()
        [[0.0, 2.0]]
        """
        moved = read_bars(bars, "bars")
        if moved.shape != self.bars.shape:
            raise ValueError(f"bars has shape {moved.shape}: it must be {self.bars.shape}")
        return replace(self, bars=moved)

    def spans(self, dims: tuple[int, ...]) -> Index:
        """The first row and the end of each sample's bars in each of `dims`: `(size, dims, 2)`."""
        stride = max((self.max_dim, *dims)) + 1
        keys = (np.arange(self.size)[:, None] * stride + dims)[..., None] + (0, 1)
        return np.searchsorted(self.sample * stride + self.dim, keys)

    def _rows(self, dim: int) -> slice:
        read_diagrams(one_sample(self), (integer(dim, "dim", least=0),))
        return slice(*np.searchsorted(self.dim, [dim, dim + 1]))

    def intervals(self, dim: int) -> Array:
        """One sample's `(k, 2)` bars of one dimension, sorted by birth, then death.

        Parameters
        ----------
        dim : int
            The homology dimension.

        Examples
        --------
        >>> from pllay_ref import Cubical
        >>> Cubical(2)([[1, 1, 1], [1, 4, 1], [1, 1, 1]]).intervals(1).tolist()
        [[1.0, 4.0]]
        """
        return self.bars[self._rows(dim)].copy()

    def critical(self, dim: int) -> tuple[Index, Index]:
        """`(births, deaths)`: the cells whose values are the ends of `intervals(dim)`, row by row.

        A cell is a pixel's coordinates, a Rips edge `(i, j)` with `(i, i)` for a vertex, or a
        simplex. The death of an essential bar is -1.

        Parameters
        ----------
        dim : int
            The homology dimension.

        Examples
        --------
        >>> from pllay_ref import Cubical
        >>> births, deaths = Cubical(1)([0, 5, 1]).critical(0)
        >>> births.tolist(), deaths.tolist()
        ([[0], [2]], [[-1], [1]])
        """
        rows = self._rows(dim)
        if self.cells is None:
            raise ValueError("these diagrams have no critical cells: use a persistence stage's own")
        births, deaths = self.cells[rows, 0], self.cells[rows, 1]
        if self.simplicial:
            births, deaths = _fit(births, dim + 1), _fit(deaths, dim + 2)
        return births.copy(), deaths.copy()

    def slots(self) -> tuple[Index, Index, Index]:
        """Each row's place in `padded()` with its batch axes flattened: sample, dimension, row."""
        group = self.sample * (self.max_dim + 1) + self.dim
        return self.sample, self.dim, np.arange(len(group)) - np.searchsorted(group, group)

    def padded(self) -> Array:
        """One array `(..., dimensions, rows, 2)`, filled up with the bar (0, 0).

        Examples
        --------
        >>> from pllay_ref import Diagrams
        >>> Diagrams.from_intervals([[(1, 2)], []]).padded().tolist()
        [[[1.0, 2.0]], [[0.0, 0.0]]]
        """
        used = used_rows(bar_counts(self))
        return spread(self.bars, used.reshape(-1), (*used.shape, 2))

    def __repr__(self) -> str:
        counts = np.bincount(self.dim, minlength=self.max_dim + 1)
        listing = ", ".join(f"{count} in H{dim}" for dim, count in enumerate(counts))
        return f"<Diagrams of shape {self.shape}: bars {listing}>"


def _fit(cells: Index, width: int) -> Index:
    """`cells` with a last axis of at least `width`, and no further column that is all filling."""
    used = (cells >= 0).any(axis=tuple(range(cells.ndim - 1))).sum()
    fitted = np.full((*cells.shape[:-1], max(width, used)), -1)
    fitted[..., :used] = cells[..., :used]
    return fitted


def _require_alike(parts: list[Diagrams], shapes: list[Any], name: str, rule: str) -> None:
    max_dim = max((part.max_dim for part in parts), default=0)
    for i, part in enumerate(parts):
        if shapes[i] != shapes[0] or (part.max_dim < max_dim and not part.complete):
            raise ValueError(
                f"{name}[{i}] has batch shape {part.shape} and dimensions up to {part.max_dim}, "
                f"and {name}[0] has {parts[0].shape}: all must {rule}, with dimensions up to "
                f"{max_dim}"
            )


def _joined(parts: list[Diagrams], shape: tuple[int, ...]) -> Diagrams:
    """The samples of `parts`, one after another, as a batch of that `shape`."""
    if not parts:
        none = np.empty(0, dtype=np.int64)
        return Diagrams(np.empty((0, 2)), none, none, shape, 0, complete=True)
    filled = [
        part for part in parts if part.size
    ] or parts  # an empty batch has no say in the cells
    firsts = accumulate((part.size for part in parts[:-1]), initial=0)
    return Diagrams(
        np.concatenate([part.bars for part in parts]),
        np.concatenate([part.sample + first for part, first in zip(parts, firsts, strict=True)]),
        np.concatenate([part.dim for part in parts]),
        shape,
        max(part.max_dim for part in parts),
        _joined_cells(filled),
        filled[0].simplicial,
        all(part.complete for part in parts),
    )


def _joined_cells(parts: list[Diagrams]) -> Index | None:
    cells = [part.cells for part in parts if part.cells is not None]
    if len(cells) < len(parts) or len({part.simplicial for part in parts}) > 1:
        return None
    widths = {table.shape[-1] for table in cells}
    if len(widths) == 1:
        return np.concatenate(cells)
    return np.concatenate([_fit(c, max(widths)) for c in cells]) if parts[0].simplicial else None


def read_diagrams(x: Any, dims: tuple[int, ...], name: str = "diagrams") -> Diagrams:
    """`x`, which must be `Diagrams` in which all of `dims` were computed."""
    if not isinstance(x, Diagrams):
        raise TypeError(
            f"{name} must be Diagrams, not {type(x).__name__}: use a persistence stage such as "
            "Cubical or Rips, Diagrams.from_intervals, or Diagrams.stack for a list"
        )
    if max(dims, default=0) > x.max_dim and not x.complete:
        raise ValueError(
            f"dimension {max(dims)} of {name} was not computed, only those up to {x.max_dim}: "
            "raise the persistence stage's max_dim, or leave it out of dims"
        )
    return x


def one_sample(x: Any) -> Diagrams:
    """`x`, which must be the `Diagrams` of one sample."""
    if read_diagrams(x, ()).shape:
        raise ValueError(f"diagrams is a batch of shape {x.shape}: pick a sample first, as d[0]")
    return x


def bar_counts(diagrams: Diagrams) -> Index:
    """How many bars each sample has in each dimension, `(..., dimensions)`."""
    dims = tuple(range(diagrams.max_dim + 1))
    return np.diff(diagrams.spans(dims)).reshape(*diagrams.shape, len(dims))


def longest(bars: Array, top: int | None = None) -> Index:
    """The rows of the `top` longest `bars`, longest first; of equals, the earlier row."""
    return np.argsort(bars[:, 0] - bars[:, 1], kind="stable")[:top]


def bars_cotangent(dy: Any, diagrams: Diagrams) -> Array:
    """A checked cotangent of `diagrams.bars`. An essential bar's death always gets 0."""
    return cotangent(dy, diagrams.bars.shape, np.isinf(diagrams.bars))
