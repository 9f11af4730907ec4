"""`WassersteinLoss`."""

import math

import numpy as np

from ... import Diagrams, Stage, WassersteinLoss, literal
from ..draw import Draw
from ..record import Case, Record, changed, register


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
    if stage.ground == 2:
        return [
            ("WassersteinLoss takes the sup norm in the plane", changed(stage, ground=math.inf))
        ]
    return [("WassersteinLoss takes the Euclidean norm in the plane", changed(stage, ground=2))]


register(Record(WassersteinLoss, _case, _twin, hints=_hints, shrinks=("dims",)))
