"""The ties of the DTM, Eq. (3): which point is the last neighbour, and where the mass ends."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ... import DTM, WeightDTM
from ..._core.batch import Batch
from ..._core.types import Array, Mask
from ..flattening import largest, per_leaf
from ..precision import eps_of
from ..record import changed
from ..ties.branches import Branches, Rows, both_ways, shifted, unit_rows
from ..ties.probes import Probes
from ..ties.rules import Rule, Tie
from ..tolerances import COARSEST, FAR_TERMS, NEAR_TERMS

_MOST_PAIRS = 2 * 10**7  # of an output and a pixel, for which the ties are listed: a second or two
_STEP = 2.0**-23  # of a difference quotient in m0
_SINGULAR = "is about to leave 0, where its slope in the weights is unbounded"


def queries_of(stage: Any) -> Any:
    """Where a DTM is evaluated: a `Grid`, or points."""
    return stage.grid if isinstance(stage, WeightDTM) else stage.at


class Measuring(Rule):
    """A DTM. It has no `_points` if they are the queries, and no `_weights` if all are 1."""

    def forward(self) -> float:
        at, on_grid = queries_of(self.stage), isinstance(self.stage, WeightDTM)
        alone = (None, self.x) if on_grid else (self.x, None)
        points, weights = self.x if isinstance(self.stage, DTM) else alone
        self._points = None if points is None else Batch.read(points, 2, "x")
        ndim = at.ndim if on_grid else 1
        self._weights = None if weights is None else Batch.read(weights, ndim, "x")
        self.queries = getattr(at, "nodes", at)
        self._first = 0 if self._points is None else len(self._points.values)  # weight
        self._size = self._first + (0 if self._weights is None else len(self._weights.values))
        self.probes = Probes(self.stage, self.x, self.y, self.incoming, self.rounding)
        self.nodes = eps_of(self.dtype) * largest(self.queries)  # they are rounded too
        return self.probes.change + self.rounding * largest(self.y) + 4 * self.nodes

    def own(self, dy: Branches, dx: Branches) -> Branches:
        self.singular = False  # set by `_at`: rounding decides between a slope of 0 and a huge one
        self.cancelled = np.zeros(self._size)  # set by `_at`: the rounding of terms that may cancel
        dx = dx.with_groups(self.moves(self._ties(dy.extent), dy))
        if self.singular:
            return dx.unbounded(f"{self.name} {_SINGULAR}")
        return replace(dx, tolerance=dx.tolerance + self._drift(dy, dx) + self.cancelled)

    def _drift(self, dy: Branches, dx: Branches) -> Array:
        """The gradient's smooth change, as the input and the nodes are rounded."""
        turn = 4 * self.stage.r * self.nodes / (largest(self.y) or np.inf)
        return self.probes.tolerance(dy.centre) + turn * per_leaf(self.like, dx.centre)

    def _ties(self, weight: Array) -> Iterator[Tie]:
        """`weight` is the size of each output's cotangent."""
        for output in np.flatnonzero(weight):
            sample, query = divmod(int(output), len(self.queries))
            at = self.queries[query]
            for rows, columns in self._at(sample, at, self.y.flat[output], weight[output]):
                yield Tie(np.array([output]), rows, columns)

    def _at(self, i: int, query: Array, d: float, weight: float) -> Iterator[tuple[Rows, slice]]:
        m0, r = self.stage.m0, self.stage.r
        points = self.queries if self._points is None else self._points[i]
        w = np.ones(len(points)) if self._weights is None else self._weights[i].ravel()
        offsets, mass = points - query, m0 * w.sum()
        unit = max(largest(points), largest(query)) or 1.0
        distances = unit * np.linalg.norm(offsets / unit, axis=1)
        slack = 4 * self.rounding * unit + (0 if self._points is None else 4 * self.incoming)
        order = np.argsort(distances, kind="stable")
        order = order[w[order] > 0]
        cumulative = np.cumsum(w[order])
        loose = 4 * self.rounding * mass + (0 if self._weights is None else self.incoming * len(w))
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
        terms = slack if d <= slack else NEAR_TERMS * self.rounding * farthest
        # Automatic differentiation sums over all the points, the farthest too, and divides by a
        # power of d. That is 0 on a grid's own node, but a point may miss a rounded node.
        if d > slack or self._points is not None:
            least = max(d, eps_of(self.dtype) * unit / 4)
            terms += FAR_TERMS * self.rounding * least * (distances.max() / least) ** r / r
        self.cancelled[start : start + len(w)] += weight * terms / mass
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


class MeasuringImage(Measuring):
    """A `WeightDTM`. Listing its ties takes all pairs of pixels, so a large one only bounds them.

    A little less mass and a little more take every tie to its two sides. As a radius grows, the
    slopes in the weights within it fall, and through the total mass all slopes rise alike. So under
    the cotangent's magnitude, and without that common rise, no two jumps cancel.
    """

    def own(self, dy: Branches, dx: Branches) -> Branches:
        m0, r, size = self.stage.m0, self.stage.r, len(self.queries)
        weight = dy.extent.reshape(self.y.shape)
        if np.count_nonzero(weight) * size <= _MOST_PAIRS:
            return super().own(dy, dx)
        total = np.reshape(self.x, (-1, size)).sum(axis=1).min()
        loose = 4 * self.rounding + self.incoming * size / (m0 * total)
        if loose > COARSEST or m0 * (1 + loose) * (1 + _STEP) > 1:
            return dx.unbounded(f"{self.name} has too many ties")
        (inner, below), (outer, above) = (self._side(step, weight) for step in (-loose, loose))
        if r > 1 and weight[(inner == 0) & (outer > 0)].any():
            return dx.unbounded(f"{self.name} {_SINGULAR}")
        slopes = weight / (r * total) * np.where(self.y > 0, self.y, 1) ** (1 - r)
        rise = float(np.vdot(slopes, np.abs(outer - inner)))
        falls, noise = np.abs(rise + below - above), rise + 4 * loose * largest(below)
        entries = np.flatnonzero(falls > noise)
        rows = both_ways(unit_rows(entries, len(falls), falls[entries]))
        dx = dx.with_blocks([(rows, np.tile(np.arange(len(entries)), 2))])
        # Automatic differentiation takes the slope in the mass from a sum out to the farthest node.
        farthest = math.hypot(*np.ptp(self.queries, axis=0))
        cancelled = self.rounding * farthest**r * np.linalg.norm(slopes[self.y > 0])
        return replace(dx, tolerance=dx.tolerance + self._drift(dy, dx) + 2 * noise + cancelled)

    def _side(self, step: float, weight: Array) -> tuple[Array, Array]:
        """`R^r`, which is the slope of `m0 * d^r` in `m0`, and a gradient, at another mass."""
        m0, r = self.stage.m0 * (1 + step), self.stage.r
        y, pullback = changed(self.stage, m0=m0).vjp(self.x)
        beyond = math.copysign(_STEP, step)
        further = changed(self.stage, m0=m0 * (1 + beyond))(self.x)
        return ((1 + beyond) * further**r - y**r) / beyond, pullback(weight).input.ravel()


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
