"""`PersLay`."""

from typing import Any

import numpy as np

from ... import PersLay, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, register
from ..ties.branches import Branches
from ..ties.rules import Probed


def _case(d: Draw) -> Case:
    x = d.diagrams()
    dims = d.dims(x)
    phi, pool = (
        d.setting("phi", "linear", "tent", "gaussian"),
        d.setting("pool", "top", "max", "sum"),
    )
    # The output jumps at the border of a cell, so no border is at a quarter, where bars tie. Some
    # bars lie outside the box.
    box = d.scale * np.tile([(0.07, 0.9), (-0.03, 1.07)], (len(dims), 1, 1))
    reach = d.setting("reach", np.inf, 0.7)
    layer = PersLay(d.units(), phi, pool, d.count(2, 3), 3, 0.4, dims, 0, box, reach)
    return Case(d.trained(layer), x)


def _twin(s: PersLay, x: Any) -> Array:
    bars = [x.intervals(k) for k in s.dims]
    return literal.perslay(bars, s.params, s.box, s.phi, s.pool, s.k, s.sigma, s.reach)


class _Pools(Probed):
    """Of two equal bars, each unit may pool either. No probe shows all the ways to choose."""

    def own(self, dy: Branches, dx: Branches) -> Branches:
        rows = np.column_stack([self.x.sample, self.x.dim, self.x.bars])
        if self.stage.pool != "sum" and len(np.unique(rows, axis=0)) < len(rows):
            return dx.unbounded("each unit of PersLay may pool either of two equal bars")
        return super().own(dy, dx)


register(Record(PersLay, _case, _twin, ties=_Pools, shrinks=("units", "k")))
