"""`Rips` and `Alpha`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from ... import Alpha, Rips, Stage, literal
from ..._core.batch import Batch
from ..._core.types import Array
from ..._nested.tree import leaves
from ..cases.draw import Draw
from ..flattening import flat, largest
from ..judge.hints import Variants, essential_policies, then
from ..precision import nearest
from ..record import Case, Record, register
from ..ties.branches import Branches
from ..ties.cells import Cells, Selecting, entry_cells
from ..tolerances import COORDINATES


def _points(d: Draw) -> Any:
    return d.rims() if d.twisted() else d.clouds()


def _rips(d: Draw) -> Case:
    max_dim, threshold = d.setting("max_dim", 1, 0, 2), math.inf
    if d.setting("threshold", "inf", "finite") == "finite":
        threshold = d.threshold()
    square = d.fixed is None or d.fixed[0] == d.fixed[-1]
    metrics = ["euclidean", "precomputed"] if square else ["euclidean"]
    metric = d.setting("metric", *metrics)
    if metric == "euclidean":
        x = d.clouds(12) if d.fixed is None and d.has("wide") else _points(d)
        if threshold < math.inf and d.fixed is None and d.has("hollow"):
            x = x[..., : 2 * d.width, :]  # a square or an octahedron, with nothing to fill it
    elif d.twisted():
        x = d.rims()
        x = np.linalg.norm(x[..., None, :] - x[..., None, :, :], axis=-1)
    else:
        x = d.matrices()
    return Case(Rips(max_dim, threshold, metric, d.essential()), x)


def _hints(stage: Stage) -> Variants:
    name = type(stage).__name__
    yield f"the values of {name} are squared: take the root", then(stage, np.square)
    yield f"{name} has radii for diameters", then(stage, lambda bars: bars / 2)
    yield f"{name} has diameters for radii", then(stage, lambda bars: bars * 2)
    yield from essential_policies(stage)


class _Edges(Selecting):
    """Births and deaths are lengths of edges."""

    def forward(self) -> float:
        threshold, error = self.stage.threshold, self.incoming
        if self.stage.metric == "precomputed":  # it is symmetric to rounding only
            error += self.rounding * largest(flat(self.x))
            self.cells = entry_cells(self.x, 2, 2 * error, vertices=True)
        else:
            batch = Batch.read(self.x, 2, "points")
            self.cells = [self._edges(batch, i) for i in range(len(batch))]
        exact = not self.incoming and nearest(threshold, self.dtype).item() == threshold
        if any(_on_threshold(cells, threshold, exact) for cells in self.cells):
            return np.inf
        return max((cells.slack for cells in self.cells), default=0.0)

    def _edges(self, batch: Batch, i: int) -> Cells:
        unit = largest(batch[i]) or 1.0
        lengths = np.append(pdist(batch[i] / unit) * unit, 0.0)
        slack = 4 * self._moved(batch[i]) + self.rounding * lengths.max()
        return Cells(lengths, slack, batch.starts[i], len(batch.values), True, batch[i])

    def _moved(self, points: Array) -> float:
        """How far rounding may have moved any of `points`."""
        coordinate = self.incoming + COORDINATES * self.rounding * (largest(points) or 1.0)
        return coordinate * math.sqrt(points.shape[-1])

    def own(self, dy: Branches, dx: Branches) -> Branches:
        if self.stage.metric == "euclidean":
            # An edge turns by the error of its ends over its length.
            lengths = np.where(self.y.bars > self.error, self.y.bars, np.inf).ravel()
            error = self.error if self.incoming else 2 * max(map(self._moved, leaves(self.x)))
            turn = (dy.extent * error / lengths).max(initial=0.0)
            dx = replace(dx, tolerance=dx.tolerance + 2 * turn * (dx.centre != 0))
        return super().own(dy, dx)


def _on_threshold(cells: Cells, threshold: float, exact: bool) -> bool:
    """Whether rounding decides if an edge enters. It cannot where all the arithmetic is `exact`."""
    near = cells.values[cells.near(threshold)] if threshold < np.inf else np.empty(0)
    if exact and cells.points is not None:  # sums of squares of small integers
        steps = np.ldexp(cells.points, 8 - math.frexp(largest(cells.points))[1])
        side = np.ldexp(threshold, 8 - math.frexp(largest(cells.points))[1])
        exact = bool((steps == steps.round()).all() and side == np.round(side))
        exact &= bool((np.abs(near - threshold) <= 8 * np.spacing(threshold)).all())
    return bool(near.size) and not exact


register(
    Record(
        Rips,
        _rips,
        lambda s, x: literal.rips(x, s.max_dim, s.threshold, s.metric, s.essential),
        ties=_Edges,
        hints=_hints,
        shrinks=("max_dim", "threshold"),
    ),
    Record(
        Alpha,
        lambda d: Case(Alpha(d.setting("max_dim", 1, 0, 2), d.essential()), _points(d)),
        lambda s, x: literal.alpha(x, s.max_dim, s.essential),
        hints=_hints,
        shrinks=("max_dim",),
    ),
)
