"""`WassersteinLoss`."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from ... import Diagrams, Stage, WassersteinLoss, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, changed, register
from ..ties.branches import Branches
from ..ties.rules import Probed

_MOST_BARS = 2000  # of both diagrams, for a dense table of costs


def _side(d: Draw) -> Diagrams:
    """Finite bars, and with the trait, one essential bar in each sample and dimension."""
    bars = d.diagrams(essential=False).padded()
    if d.has("essential") and bars.shape[-2]:
        bars[..., -1, 1] = np.inf
    return Diagrams.from_padded(bars)


def _case(d: Draw) -> Case:
    x, targets = _side(d), _side(d)
    if d.has("equal"):
        targets = x
    if d.fixed is None and d.has("one-target"):
        targets = targets[0]
    q, dims = d.setting("q", 2, 1, 3), None if d.has("all-dims") else d.dims(x)
    ground = {"sup": math.inf, "euclidean": 2}[d.setting("ground", "sup", "euclidean")]
    return Case(WassersteinLoss(q, dims, ground), (x, targets))


def _twin(stage: WassersteinLoss, x: tuple[Diagrams, Diagrams]) -> float:
    diagrams, targets = ([side.intervals(k) for k in range(side.max_dim + 1)] for side in x)
    return literal.wasserstein_loss(diagrams, targets, stage.q, stage.dims, stage.ground)


def _hints(stage: WassersteinLoss) -> list[tuple[str, Stage]]:
    norm, ground = ("sup", math.inf) if stage.ground == 2 else ("Euclidean", 2)
    return [(f"WassersteinLoss takes the {norm} norm in the plane", changed(stage, ground=ground))]


class _Matchings(Probed):
    """Where the cost of a pair has a kink, a second optimal matching has branches of its own.

    They may be optimal only on a cusp, which no probe finds, so such a sample is not judged.
    """

    def own(self, dy: Branches, dx: Branches) -> Branches:
        if self.stage.ground == math.inf or self.stage.q == 1:
            x, targets = self.x
            dims = self.stage.dims or tuple(range(min(x.max_dim, targets.max_dim) + 1))
            spans = (d.spans(dims).reshape(*d.shape, len(dims), 2) for d in self.x)
            for a, b in zip(*(s.reshape(-1, 2) for s in np.broadcast_arrays(*spans)), strict=True):
                if self._ambiguous(x.bars[slice(*a)], targets.bars[slice(*b)]):
                    return dx.unbounded("more than one matching is optimal")
        return super().own(dy, dx)

    def _ambiguous(self, a: Array, b: Array) -> bool:
        """Whether a rounding error on the best matching's costs makes another one better."""
        a, b = (bars[bars[:, 1] < np.inf] for bars in (a, b))
        if len(a) + len(b) > _MOST_BARS:
            return False
        # Row i is matched to column j, or to the diagonal by any column past those of `b`.
        costs, q = np.zeros((len(a), len(b) + len(a))), self.stage.q
        alone = [(np.diff(bars) / 2 ** (1 - 1 / self.stage.ground)) ** q for bars in (a, b)]
        apart = np.linalg.norm(a[:, None] - b, self.stage.ground, axis=-1)
        costs[:, : len(b)] = apart**q - alone[0] - alone[1].T
        best = np.minimum(linear_sum_assignment(costs)[1], len(b))
        costs[best[:, None] == np.minimum(np.arange(costs.shape[1]), len(b))] += self.error
        return bool((np.minimum(linear_sum_assignment(costs)[1], len(b)) != best).any())


register(Record(WassersteinLoss, _case, _twin, ties=_Matchings, hints=_hints, shrinks=("dims",)))
