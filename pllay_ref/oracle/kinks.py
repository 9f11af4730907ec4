"""The branches of the stages whose kinks are known exactly: persistence, landscapes, the DTM."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist

from .._core.batch import Batch
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams
from ..filtrations.dtm import DTM
from ..filtrations.weight_dtm import WeightDTM
from ..grid import Grid
from .branches import Rows, both_ways, less, shifted, unit_rows
from .trees import largest


class Tie(NamedTuple):
    """The derivative of each of `outputs` may be any convex combination of `rows`.

    With `columns`, that holds for those entries of the input, and the others are left as they are.
    """

    outputs: Index
    rows: Rows
    columns: slice = slice(None)


@dataclass(frozen=True)
class Cells:
    """The values among which one sample's bars select. Those within `slack` are tied."""

    values: Array
    slack: float
    start: int  # of the sample in the flat input
    size: int  # of the flat input
    vertices: bool = False  # the last value is the 0 at which a Rips complex's vertices enter
    points: Array | None = None  # if the other values are this cloud's distances

    def rows(self, cells: Index) -> Rows:
        """The gradients of `cells`."""
        if self.points is None:
            entry = cells < len(self.values) - self.vertices
            return unit_rows(self.start + cells * entry, self.size, entry)
        d = self.points.shape[1]
        i, j = (side[cells] for side in self._edges)
        short = self.values[cells] <= self.slack
        units = (self.points[i] - self.points[j])[~short] / self.values[cells[~short], None]
        # An edge of no length may point anywhere: these corners enclose the unit ball.
        corners = math.sqrt(d) * np.vstack([np.eye(d), -np.eye(d)])
        units = np.vstack([units, np.tile(corners, (short.sum(), 1))])
        i, j = (np.append(side[~short], side[short].repeat(2 * d)) for side in (i, j))
        columns = (np.column_stack([i, j])[..., None] * d + np.arange(d)).ravel()
        data = np.stack([units, -units], axis=1).ravel()
        table = (np.arange(len(units)).repeat(2 * d), self.start + columns)
        return sparse.csr_array((data, table), (len(units), self.size))

    @cached_property
    def _sorted(self) -> tuple[Index, Array]:
        order = np.argsort(self.values, kind="stable")[: np.isfinite(self.values).sum()]
        return order, self.values[order]

    @cached_property
    def _edges(self) -> list[Index]:
        assert self.points is not None
        return [np.append(side, 0) for side in np.triu_indices(len(self.points), 1)]

    def near(self, value: float) -> Index:
        """The cells that are tied with `value`."""
        order, values = self._sorted
        low, high = value - self.slack, value + self.slack
        return order[values.searchsorted(low) : values.searchsorted(high, side="right")]

    def ghost_groups(self, ghosts: Array) -> Iterator[Rows]:
        """What bars of no length can add. The reference drops them; rounding may open them."""
        for value, size in ghosts[~np.isnan(ghosts[:, 0])]:
            if (rows := self.rows(self.near(value))).shape[0] > 1:
                yield size * both_ways(rows)
        if size := ghosts[np.isnan(ghosts[:, 0]), 1].sum():
            order, values = self._sorted
            for members in np.split(order, np.flatnonzero(np.diff(values) > self.slack) + 1):
                if len(members) > 1:
                    rows = self.rows(members)
                    yield both_ways(less(rows, rows[[0]].toarray()[0], size * len(members)))


def cloud_cells(x: Any, error: float, rounding: float) -> list[Cells]:
    """The edges of each cloud."""
    batch, found = Batch.read(x, 2, "points"), []
    for i in range(len(batch)):
        unit = largest(batch[i]) or 1.0
        lengths = np.append(pdist(batch[i] / unit) * unit, 0.0)
        slack = 4 * error * math.sqrt(batch[i].shape[1]) + rounding * (lengths.max() + unit / 32)
        found.append(Cells(lengths, slack, batch.starts[i], len(batch.values), True, batch[i]))
    return found


def entry_cells(x: Any, ndim: int, slack: float, vertices: bool = False) -> list[Cells]:
    """The entries of each sample."""
    batch = Batch.read(x, ndim, "x", allow_inf=True)
    starts, size = batch.starts, len(batch.values)
    values = (np.append(batch[i], [0.0] * vertices) for i in range(len(batch)))
    return [Cells(own, slack, starts[i], size, vertices) for i, own in enumerate(values)]


def on_threshold(cells: Cells, threshold: float, exact: bool) -> bool:
    """Whether rounding decides if an edge enters. It cannot where all the arithmetic is `exact`."""
    near = cells.values[cells.near(threshold)] if threshold < np.inf else np.empty(0)
    if exact and cells.points is not None:  # sums of squares of small integers
        steps = np.ldexp(cells.points, 8 - math.frexp(largest(cells.points))[1])
        side = np.ldexp(threshold, 8 - math.frexp(largest(cells.points))[1])
        exact = bool((steps == steps.round()).all() and side == np.round(side))
        exact &= bool((np.abs(near - threshold) <= 8 * np.spacing(threshold)).all())
    return bool(near.size) and not exact


def bar_ties(samples: list[Cells], y: Diagrams, live: Mask) -> Iterator[Tie]:
    """A birth or a death may come from any cell of its value."""
    ends, sample = y.bars.ravel(), y.sample.repeat(2)
    for i, cells in enumerate(samples):
        outputs = np.flatnonzero(live & (sample == i) & (ends < np.inf))
        outputs = outputs[np.argsort(ends[outputs], kind="stable")]
        values, starts = np.unique(ends[outputs], return_index=True)
        for value, equal in zip(values, np.split(outputs, starts[1:]), strict=False):
            if len(near := cells.near(value)) > 1:
                yield Tie(equal, cells.rows(near))


def tent_ties(stage: Any, x: Diagrams, y: Array, live: Mask, slack: Array) -> Iterator[Tie]:
    """A level may follow any side of any tent that is at its height, and at height 0, none."""
    size, shape = x.bars.size, (-1, *stage.shape[1:])
    levels, live, slack = y.reshape(shape), live.reshape(shape), slack.reshape(shape)
    for s, (first, last) in enumerate(x.spans(stage.dims).reshape(-1, 2)):
        births, deaths = x.bars[first:last].T
        sides = np.stack([stage.t[:, None] - births, deaths - stage.t[:, None]], axis=-1)
        for k in range(stage.k_max):
            near = slack[s, k, :, None, None]
            active = (np.abs(sides - levels[s, k, :, None, None]) <= near) & (
                sides <= sides[..., ::-1] + near
            )
            flat_too = levels[s, k] <= slack[s, k]
            for i in np.flatnonzero(live[s, k] & (active.sum(axis=(1, 2)) + flat_too > 1)):
                ends = 2 * first + np.flatnonzero(active[i])
                slopes = np.append(2.0 * (ends % 2) - 1, [0.0] * int(flat_too[i]))
                rows = unit_rows(np.resize(ends, len(slopes)), size, slopes)
                yield Tie(np.array([np.ravel_multi_index((s, k, i), levels.shape)]), rows)


class Measures:
    """A DTM's input as one measure a sample, and the ties of Eq. (3)."""

    def __init__(self, stage: Any, x: Any, error: float, rounding: float) -> None:
        self._stage, self._error, self._rounding = stage, error, rounding
        at = stage.grid if isinstance(stage, WeightDTM) else stage.at
        self.queries = at.nodes if isinstance(at, Grid) else at
        self._points = self._weights = None
        if isinstance(stage, WeightDTM):
            self._weights = Batch.read(x, at.ndim, "weights")
        elif isinstance(stage, DTM):
            self._points, self._weights = Batch.read(x[0], 2, "x"), Batch.read(x[1], 1, "x")
        else:
            self._points = Batch.read(x, 2, "points")
        self._first = 0 if self._points is None else len(self._points.values)  # weight
        self._size = self._first + (0 if self._weights is None else len(self._weights.values))
        self.singular = False  # set by `ties`: rounding decides between a slope of 0 and a huge one
        self.blur = np.zeros(self._size)  # set by `ties`: the rounding of terms that may cancel

    def ties(self, y: Array, weight: Array) -> Iterator[Tie]:
        """`weight` is the size of each output's cotangent."""
        for output in np.flatnonzero(weight):
            sample, query = divmod(int(output), len(self.queries))
            for rows, columns in self._at(sample, self.queries[query], y[output], weight[output]):
                yield Tie(np.array([output]), rows, columns)

    def _at(self, i: int, query: Array, d: float, weight: float) -> Iterator[tuple[Rows, slice]]:
        m0, r = self._stage.m0, self._stage.r
        points = self.queries if self._points is None else self._points[i]
        w = np.ones(len(points)) if self._weights is None else self._weights[i].ravel()
        offsets, mass = points - query, m0 * w.sum()
        unit = max(largest(points), largest(query)) or 1.0
        distances = unit * np.linalg.norm(offsets / unit, axis=1)
        slack = 4 * self._rounding * unit + (0 if self._points is None else 4 * self._error)
        order = np.argsort(distances, kind="stable")
        order = order[w[order] > 0]
        cumulative = np.cumsum(w[order])
        loose = 4 * self._rounding * mass + (0 if self._weights is None else self._error * len(w))
        k = np.searchsorted(cumulative, [mass - loose, mass + loose]).clip(max=len(order) - 1)
        nearest, farthest = distances[order[k]]
        if self._points is not None:
            taken = np.zeros(len(w))
            taken[order] = np.diff(np.minimum(cumulative, mass), prepend=0) / mass
            last = (w > 0) & (np.abs(distances - nearest) <= slack)
            more = (w[last].sum() / mass > taken[last].sum() + loose / mass) and last.sum() > 1
            on_query = (w > 0) & (distances <= slack) & (r == 1 or d <= slack)
            if more or on_query.any():
                rows = _point_rows(offsets, distances, taken, last & more, on_query, d, r)
                yield shifted(rows, self._points.starts[i], self._size), slice(self._first)
        if self._weights is None:
            return
        if m0 == 1:  # a weight counts wherever it is, even one that is 0 now
            nearest = farthest = distances.max()
        start = self._first + self._weights.starts[i]
        terms = slack if d <= slack else self._rounding * farthest / 8
        # Automatic differentiation sums over all the points, the farthest too, and divides by a
        # power of d. That is 0 on a grid's own node, but a point may miss a rounded node.
        if d > slack or self._points is not None:
            least = max(d, self._rounding ** (4 / 3) * unit / 4)
            terms += self._rounding * least * (distances.max() / least) ** r / (64 * r)
        self.blur[start : start + len(w)] += weight * terms / mass
        if d <= slack or (d / farthest) ** r <= 4 * loose / mass:
            self.singular |= bool(farthest > slack and r > 1)
            if r > 1 or farthest <= slack:
                return
        factor = farthest / (r * mass) * ((farthest / d) ** (r - 1) if r > 1 else 1)
        if farthest - nearest > slack or d <= slack:  # the mass ends between two points
            radii = np.unique(distances[(nearest <= distances) & (distances <= farthest)])
            powers, radii = (distances / farthest) ** r, (radii[:, None] / farthest) ** r
            rows = factor * (np.minimum(powers - radii, 0) + m0 * (radii - (d / farthest) ** r))
            yield shifted(sparse.csr_array(rows), start, self._size), slice(self._first, None)


def _point_rows(
    offsets: Array, distances: Array, taken: Array, last: Mask, on_query: Mask, d: float, r: float
) -> Rows:
    """Any of the `last` points may take their common share; one `on_query` may pull any way."""
    n, dim = offsets.shape
    far = ~on_query & (distances > 0) & (d > 0) & ((taken > 0) | last)
    slopes = np.zeros((n, dim))
    slopes[far] = offsets[far] / distances[far, None] * (distances[far, None] / (d or 1)) ** (r - 1)
    fixed = np.where(last, 0, taken)[:, None] * slopes
    rows = np.repeat(fixed[None], max(last.sum(), 1), axis=0)
    rows[np.arange(last.sum()), last] += taken[last].sum() * slopes[last]
    rows = rows.reshape(-1, n * dim)
    # Together the points on the query have slopes of length at most 1 each: corners enclose that.
    entries = np.flatnonzero(on_query.repeat(dim))
    reach = math.sqrt(dim) * on_query.sum() ** (1 - 1 / r) if len(entries) else 0.0
    corners = both_ways(unit_rows(entries, n * dim, reach)).toarray()
    return sparse.csr_array((rows[:, None] + corners).reshape(-1, n * dim) if reach else rows)
