"""The stages that are made of stages."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from ... import (
    Cubical,
    Diagrams,
    Each,
    Landscape,
    LowerStar,
    Negate,
    Parallel,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    Stage,
    WeightDTM,
)
from ...compose import prefixed, pull_through
from ...persistence.bars import ESSENTIAL
from ..cases.draw import POWERS, Draw
from ..flattening import flat
from ..judge.hints import Variants
from ..record import Case, Record, changed, enclose, record_of, register, run_twin
from ..suite.shrink import without
from ..ties.branches import Branches, total


def _filtration(d: Draw, way: str, choose: Callable[..., Any]) -> tuple[list[Stage], Any]:
    """The stages that lead to diagrams in dimensions 0 and 1, and an input for them."""
    essential = choose("essential", *ESSENTIAL)
    if way == "rips":
        return [Rips(1, metric="euclidean", essential=essential)], d.clouds()
    construction = choose("construction", "T", "V")
    if way == "points":
        x = d.clouds(2, 1, 3, orbit=True)
        most = 4 if d.width > 2 else 40 if d.has("many-levels") else 12
        grid = d.grid(d.query_shape([min(d.side(), most) + 1 for _ in range(d.width)]), x)
        dtm = PointDTM(grid, d.m0(d.points), choose("r", *POWERS))
        return [dtm, Cubical(d.width, 1, construction, essential)], x
    shape = d.image_shape(size="many-weights" if way == "weights" else "many-pixels")
    cubical = Cubical(len(shape), 1, construction, essential)
    if way == "weights":
        return [WeightDTM(d.grid(shape), d.m0(), choose("r", *POWERS)), cubical], d.weights(shape)
    x = d.images(shape)
    return ([cubical], x) if way == "values" else ([Negate(), cubical], Negate()(x))


def _any_filtration(d: Draw) -> tuple[list[Stage], Any]:
    """The stages' own rows cover their settings, so here those are left to chance."""
    cloud = d.fixed is None or (len(d.fixed) == 2 and (d.fixed[1] or 2) <= 3)
    clouds = ["points", "rips"] if cloud else []
    way = d.setting("input", "weights", "values", "superlevel", *clouds)
    return _filtration(d, way, lambda name, *options: d.pick(*options))


def _fused(way: str, d: Draw) -> Case:
    """A filtration, its persistence and its landscapes, for a backend that has only the whole."""
    stages, x = _filtration(d, way, d.setting)
    return Case(Sequential(*stages, _tents(d, stages, x)), x)


def _tents(d: Draw, stages: list[Stage], x: Any) -> Landscape:
    """In a grown case the bars can be far shorter than 1, so there the samples follow them."""
    t = d.t()
    if d.is_grown:
        bars = Sequential(*stages)(x).bars
        if len(middles := bars[bars[:, 1] < np.inf].mean(axis=1)):
            t = 2 * t * np.median(middles)
    return Landscape(t, d.k_max(), (0, 1))


def _layer(d: Draw, tents: Landscape, g: str) -> PLLay:
    return d.trained(PLLay(tents, d.units(), g, 0, d.pick(1, 3.5) / d.scale))


def _sequential(d: Draw) -> Case:
    stages, x = _any_filtration(d)
    return Case(
        Sequential(*stages, _layer(d, _tents(d, stages, x), d.setting("g", "affine", "log"))), x
    )


def _parallel(d: Draw) -> Case:
    stages, x = _any_filtration(d)
    layers = (_layer(d, _tents(d, stages, x), g) for g in ("affine", "log"))
    return Case(Parallel(*(Sequential(*stages, layer) for layer in layers)), x)


def _each(d: Draw) -> Case:
    sizes = [d.length() + 1 for _ in range(d.grown("big-batch", d.count(1, 3)))]
    stages = [LowerStar(d.complex(n), d.essential()) for n in sizes]
    return Case(Each(stages), [d.levels((n,)) for n in sizes])


class Enclosure(NamedTuple):
    """What a `Rule` offers, for several stages together."""

    y: Any
    error: float
    back: Callable[[Branches], tuple[Branches, dict[str, Any]]]


def _in_turn(stage: Sequential, x: Any, dtype: Any, error: float) -> Enclosure:
    rules = []
    for part in stage.stages:
        rules.append(enclose(part, x, dtype, error))
        x, error = rules[-1].y, rules[-1].error
    return Enclosure(x, error, partial(pull_through, [rule.back for rule in rules]))


def _side_by_side(y: Any, x: Any, rules: list[Any], columns: Any, starts: Any) -> Enclosure:
    """Rule `i` gives `columns[i]` of the flat output, from the flat input at `starts[i]`."""
    size = len(flat(x))

    def back(dy: Branches) -> tuple[Branches, dict[str, Any]]:
        found = [rule.back(dy.take(own.ravel())) for rule, own in zip(rules, columns, strict=False)]
        terms = [dx.placed(start, size) for (dx, _), start in zip(found, starts, strict=False)]
        nothing = Branches(np.zeros(size), np.zeros(size))
        return total([nothing, *terms]), prefixed([params for _, params in found])

    return Enclosure(y, max((rule.error for rule in rules), default=0.0), back)


def _joined(stage: Parallel, x: Any, dtype: Any, error: float) -> Enclosure:
    y, rules = stage(x), [enclose(part, x, dtype, error) for part in stage.stages]
    widths = np.cumsum([np.shape(rule.y)[-1] for rule in rules])
    columns = np.split(np.arange(y.size).reshape(y.shape), widths, axis=-1)
    return _side_by_side(y, x, rules, columns, [0] * len(rules))


def _stacked(stage: Each, x: Any, dtype: Any, error: float) -> Enclosure:
    y, rules = stage(x), [enclose(*case, dtype, error) for _, case in _samples(Case(stage, x))]
    ends = np.cumsum([len(flat(rule.y)) for rule in rules], dtype=int)
    starts = np.cumsum([0, *(len(flat(sample)) for sample in x)])
    return _side_by_side(y, x, rules, np.split(np.arange(y.bars.size), ends), starts)


def _hints(stage: Any) -> Variants:
    for i, part in enumerate(stage.stages):
        for text, other in record_of(part).hints(part):
            yield text, type(stage)(*stage.stages[:i], other, *stage.stages[i + 1 :])


def _resized(stage: Sequential, axis: int, cut: list[int]) -> Stage:
    head = [record_of(part).resized(part, axis, cut) for part in stage.stages[:1]]
    return changed(stage, stages=[*head, *stage.stages[1:]])


def _steps(case: Case) -> Iterator[tuple[str, Case]]:
    """Each stage on the reference's input, and the pipeline up to it."""
    stages, x = case.stage.stages, case.x
    for i, part in enumerate(stages):
        yield type(part).__name__, Case(part, x)
        if i + 1 < len(stages):
            yield type(part).__name__, Case(Sequential(*stages[: i + 1]), case.x)
        x = part(x)


def _samples(case: Case) -> list[tuple[str, Case]]:
    return [(type(s).__name__, Case(s, x)) for s, x in zip(case.stage.stages, case.x, strict=True)]


_PIPELINE = Record(
    Sequential,
    _sequential,
    lambda s, x: reduce(lambda y, part: run_twin(part, y), s.stages, x),
    ties=_in_turn,
    hints=_hints,
    shrinks=("stages",),
    resized=_resized,
    parts=_steps,
)
_FUSED = {"Cubical": "values", "Rips": "rips", "PointDTM": "points", "WeightDTM": "weights"}
register(
    *(
        replace(_PIPELINE, name=f"{first}Landscape", case=partial(_fused, way))
        for first, way in _FUSED.items()
    ),
    _PIPELINE,
    Record(
        Parallel,
        _parallel,
        lambda s, x: np.concatenate([run_twin(part, x) for part in s.stages], axis=-1),
        ties=_joined,
        hints=_hints,
        shrinks=("stages",),
        parts=lambda case: [(type(s).__name__, Case(s, case.x)) for s in case.stage.stages],
    ),
    Record(
        Each,
        _each,
        lambda s, x: Diagrams.stack(replace(y, complete=True) for y in map(run_twin, s.stages, x)),
        ties=_stacked,
        resized=lambda s, axis, cut: Each(without(s.stages, cut)) if axis == 0 else s,
        parts=_samples,
    ),
)
