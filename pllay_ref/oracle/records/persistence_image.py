"""`PersistenceImage`."""

import math
from typing import Any

from ... import PersistenceImage, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..judge.hints import Variants, then
from ..record import Case, Record, changed, register


def _case(d: Draw) -> Case:
    x, grid = d.diagrams(), d.grid((d.count(2, 4), d.count(3, 5)))
    sigma, cap = d.scale * d.pick(0.1, 0.3), d.scale * d.setting("cap", 0.5, 2)
    reach = d.scale * d.setting("reach", math.inf, 0.03)
    return Case(PersistenceImage(grid, sigma, cap, d.dims(x), reach), x)


def _twin(s: PersistenceImage, x: Any) -> list[Array]:
    births, lengths = s.grid.axes
    return [
        literal.persistence_image(x.intervals(k), births, lengths, s.sigma, s.cap, s.reach)
        for k in s.dims
    ]


def _hints(stage: PersistenceImage) -> Variants:
    text = "sigma is taken for a variance, as in persim: here it is the standard deviation"
    yield text, changed(stage, sigma=math.sqrt(stage.sigma))
    text = "the axes of PersistenceImage are swapped: here axis 0 is the birth, and 1 the length"
    yield text, then(stage, lambda y: y.mT)


register(Record(PersistenceImage, _case, _twin, hints=_hints, shrinks=("dims",)))
