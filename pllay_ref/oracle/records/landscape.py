"""`Landscape` and `Silhouette`."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ... import Landscape, Silhouette, Stage, literal
from ..._core.types import Mask
from ..cases.draw import Draw
from ..flattening import largest
from ..judge.hints import Variants, first, then
from ..record import Case, Record, register
from ..ties.branches import Branches, unit_rows
from ..ties.rules import Rule, Tie


def landscape(d: Draw) -> Case:
    """A case of `Landscape`, on which the layers that hold one build theirs."""
    x = d.diagrams(apex=d.has("apex"))
    dims = d.dims(x)
    return Case(Landscape(d.t(x), d.k_max(), dims), x)


def _silhouette(d: Draw) -> Case:
    x = d.diagrams(apex=d.has("apex"))
    return Case(Silhouette(d.t(x), d.setting("power", 1, 2, 0.5), d.dims(x)), x)


def _scaled(stage: Stage) -> Variants:
    text = "is scaled by √2, the sqrt(2) of GUDHI: here the bar (0, 2) peaks at 1"
    yield f"{type(stage).__name__} {text}", then(stage, lambda y: math.sqrt(2) * y)


def _hints(stage: Stage) -> Variants:
    yield from _scaled(stage)
    text = "Landscape drops essential bars: here their tent is the ramp max(0, t - birth)"
    yield text, first(lambda bars: np.where(np.isinf(bars), bars[:, :1], bars), stage)
    yield "the axes of levels and samples are swapped in Landscape", then(stage, lambda y: y.mT)


class _Tents(Rule):
    def forward(self) -> float:
        self.slack = 2 * self.incoming + 2 * self.rounding * (np.abs(self.stage.t) + self.y)
        return largest(self.slack) / 2

    def own(self, dy: Branches, dx: Branches) -> Branches:
        size = dy.extent.reshape(self.y.shape)
        ties = self._ties(size != 0)
        at_zero = (size * (self.y <= self.slack)).reshape(-1, len(self.stage.t)).sum(axis=0)
        diagonal = np.column_stack([self.stage.t, at_zero])[at_zero > 0]
        return replace(dx, diagonal=diagonal).with_groups(self.moves(ties, dy))

    def _ties(self, nonzero: Mask) -> Iterator[Tie]:
        """A level may follow any side of any tent that is at its height, and at height 0, none."""
        stage, x = self.stage, self.x
        levels, nonzero, slack = (
            a.reshape(-1, *stage.shape[1:]) for a in (self.y, nonzero, self.slack)
        )
        for s, (start, stop) in enumerate(x.spans(stage.dims).reshape(-1, 2)):
            births, deaths = x.bars[start:stop].T
            sides = np.stack([stage.t[:, None] - births, deaths - stage.t[:, None]], axis=-1)
            for k in range(stage.k_max):
                near = slack[s, k, :, None, None]
                active = (np.abs(sides - levels[s, k, :, None, None]) <= near) & (
                    sides <= sides[..., ::-1] + near
                )
                flat_too = levels[s, k] <= slack[s, k]
                branches = active.sum(axis=(1, 2)) + flat_too
                for i in np.flatnonzero(nonzero[s, k] & (branches > 1)):
                    ends = 2 * start + np.flatnonzero(active[i])
                    slopes = 2.0 * (ends % 2) - 1
                    if flat_too[i]:
                        slopes = np.append(slopes, 0.0)
                    rows = unit_rows(np.resize(ends, len(slopes)), x.bars.size, slopes)
                    yield Tie(np.array([np.ravel_multi_index((s, k, i), levels.shape)]), rows)


register(
    Record(
        Landscape,
        landscape,
        lambda s, x: [literal.landscape(x.intervals(k), s.t, s.k_max) for k in s.dims],
        ties=_Tents,
        hints=_hints,
        shrinks=("t", "k_max", "dims"),
    ),
    Record(
        Silhouette,
        _silhouette,
        lambda s, x: [literal.silhouette(x.intervals(k), s.t, s.power) for k in s.dims],
        hints=_scaled,
        shrinks=("t", "dims"),
    ),
)
