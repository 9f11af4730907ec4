"""`WassersteinLoss`."""

import numpy as np

from ... import Diagrams, WassersteinLoss, literal
from ..draw import Draw
from ..record import Case, Record, register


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
    return Case(WassersteinLoss(d.setting("q", 2, 1, 3), d.dims(x)), (x, targets))


def _twin(stage: WassersteinLoss, x: tuple[Diagrams, Diagrams]) -> float:
    pairs = ([side.intervals(k) for side in x] for k in stage.dims or range(x[0].max_dim + 1))
    return sum(literal.wasserstein(a, b, stage.q) ** stage.q for a, b in pairs)


register(Record(WassersteinLoss, _case, _twin, shrinks=("dims",)))
