"""`Cubical`, and `Negate`, which turns it to superlevel sets."""

from functools import partial

import numpy as np

from ... import Cubical, Negate, Sequential, literal
from ..cases import torsion
from ..cases.draw import Draw
from ..judge.hints import FORTRAN_ORDERS, Variants, essential_policies, first
from ..record import Case, Record, changed, register
from ..ties.cells import Selecting
from ..ties.rules import Rearranging


def _cubical(d: Draw) -> Case:
    twisted = d.twisted()
    shape = torsion.volume().shape if twisted else d.image_shape()
    if twisted:
        d.setting("dimension", 3)
    max_dim = None if d.setting("max_dim", "all", "fewer") == "all" else max(len(shape) - 2, 0)
    stage = Cubical(len(shape), max_dim, d.setting("construction", "T", "V"), d.essential())
    if twisted:
        return Case(stage, d.batch(lambda: torsion.volume() + d.values(shape) / 8))
    return Case(stage, d.images(shape))


def _hints(stage: Cubical) -> Variants:
    letter = "V" if stage.construction == "T" else "T"
    text = f"Cubical uses the {letter} construction, not {stage.construction}"
    yield text, changed(stage, construction=letter)
    yield "Cubical takes superlevel sets: that is Negate first", Sequential(Negate(), stage)
    for reorder in FORTRAN_ORDERS:
        text = "Cubical has swapped axes: the pixels are read in Fortran order, not C order"
        yield text, first(partial(reorder, ndim=stage.ndim), stage)
    yield from essential_policies(stage)


register(
    Record(
        Negate,
        lambda d: Case(Negate(), d.images(d.image_shape())),
        lambda s, x: np.where(x < np.inf, -x, x),
        ties=Rearranging,
    ),
    Record(
        Cubical,
        _cubical,
        lambda s, x: literal.cubical(x, s.max_dim, s.construction, s.essential),
        ties=Selecting,
        hints=_hints,
        shrinks=("max_dim",),
    ),
)
