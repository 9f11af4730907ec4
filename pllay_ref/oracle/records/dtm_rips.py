"""`DTMRips`."""

import math

from scipy.spatial.distance import pdist

from ... import DTMRips, literal
from ..._core.batch import Batch
from ..cases.draw import Draw
from ..flattening import largest
from ..judge.hints import Variants, essential_policies, then
from ..record import Case, Record, register
from ..ties.branches import Branches
from ..ties.rules import Probed


def _case(d: Draw) -> Case:
    max_dim, threshold = d.setting("max_dim", 1, 0, 2), math.inf
    if d.setting("threshold", "inf", "finite") == "finite":
        threshold = 2.1 * d.threshold()  # an edge's value is well over its length
    x = d.clouds()
    m0, r = d.m0(d.points), d.setting("r", 2, 1, 3)
    return Case(DTMRips(m0, max_dim, r, threshold, d.essential(), "euclidean"), x)


def _hints(stage: DTMRips) -> Variants:
    halved = then(stage, lambda bars: bars / 2)
    yield "DTMRips has radii, as Anai et al. have: GUDHI's values and ours are twice those", halved
    yield from essential_policies(stage)


class _Ties(Probed):
    """The distance between two equal points has a whole ball of gradients, too many to probe."""

    def own(self, dy: Branches, dx: Branches) -> Branches:
        clouds = Batch.read(self.x, 2, "points")
        for i in range(len(clouds) if self.stage.metric == "euclidean" else 0):
            unit = largest(clouds[i]) or 1.0
            slack = 4 * (self.incoming / unit + self.rounding)
            if (pdist(clouds[i] / unit, "chebyshev") <= slack).any():
                return dx.unbounded("the gradient of DTMRips has no direction at repeated points")
        return super().own(dy, dx)


register(
    Record(
        DTMRips,
        _case,
        lambda s, x: literal.dtm_rips(x, s.m0, s.max_dim, s.r, s.threshold, s.essential, s.metric),
        ties=_Ties,
        hints=_hints,
        shrinks=("max_dim", "threshold", "m0", "r"),
    )
)
