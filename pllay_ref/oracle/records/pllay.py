"""`PLLay`, its learnable half `StructureElements`, and `SLay`."""

from collections.abc import Iterator
from typing import Any

from ... import PLLay, Sequential, SLay, StructureElements, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, enclose, record_of, register
from ..ties.branches import Branches
from ..ties.rules import Probed
from .landscape import landscape
from .pipelines import Enclosure


def _elements(d: Draw) -> Case:
    shape = d.axes(d.count(1, 2), d.k_max(), d.length())
    g = d.setting("g", "affine", "log")
    return Case(d.trained(StructureElements(shape, d.units(), g, 0, 2 / d.scale)), d.arrays(*shape))


def _pllay(d: Draw) -> Case:
    tents, x = landscape(d)
    layer = PLLay(tents, d.units(), d.setting("g", "affine", "log"), 0, 3.5 / d.scale)
    return Case(d.trained(layer), x)


def _slay(d: Draw) -> Case:
    x, bars = d.diagrams(), d.setting("bars", "finite", "essential")
    nu, essential = d.pick(0.1, 0.25), d.setting("essential", 0, 0.5)
    return Case(SLay(d.units(), nu, d.dims(x), d.rng, bars, 1 / d.scale, essential), x)


def _bars(x: Any, dims: tuple[int, ...]) -> list[Array]:
    return [x.intervals(k) for k in dims]


def _pllay_twin(s: PLLay, x: Any) -> Array:
    return literal.pllay(_bars(x, s.landscape.dims), s.landscape.t, s.params, s.g, s.scale)


def _halves(stage: PLLay) -> Sequential:
    return Sequential(*(half for half in stage.split() if half is not None))


def _ties(stage: PLLay, x: Any, dtype: Any, error: float) -> Enclosure:
    halves = enclose(_halves(stage), x, dtype, error)

    def back(dy: Branches) -> tuple[Branches, dict[str, Branches]]:
        dx, params = halves.back(dy)
        return dx, {name.removeprefix("1."): value for name, value in params.items()}

    return Enclosure(halves.y, halves.error, back)


def _parts(case: Case) -> Iterator[tuple[str, Case]]:
    tents, elements = _halves(case.stage).stages
    yield "Landscape", Case(tents, case.x)
    yield "StructureElements", Case(elements, tents(case.x))


class _Elements(Probed):
    hidden_kinks = False  # the one kink, at x = mu, shows to every probe


register(
    Record(
        StructureElements,
        _elements,
        lambda s, x: literal.structure_elements(x, s.params, s.g, s.scale),
        ties=_Elements,
        shrinks=("units",),
    ),
    Record(
        PLLay,
        _pllay,
        _pllay_twin,
        ties=_ties,
        hints=lambda s: record_of(Sequential()).hints(_halves(s)),
        shrinks=("landscape", "units"),
        parts=_parts,
    ),
    Record(
        SLay,
        _slay,
        lambda s, x: literal.slay(_bars(x, s.dims), s.params, s.nu, s.bars, s.scale, s.essential),
        shrinks=("units", "dims"),
    ),
)
