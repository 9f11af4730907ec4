"""`PointDTM`, `DTM` and `WeightDTM`."""

from functools import partial
from typing import Any

import numpy as np

from ... import DTM, PointDTM, WeightDTM, literal
from ..._nested.tree import map_parts
from ..cases.draw import POWERS, Draw
from ..judge.hints import Variants, then
from ..record import Case, Record, changed, register
from ..suite.shrink import shorter_grid
from ._measures import Measuring, MeasuringImage, queries_of


def _point_dtm(d: Draw) -> Case:
    x = d.clouds(orbit=True)
    return Case(PointDTM(d.queries(x), d.m0(d.points), d.setting("r", *POWERS)), x)


def _dtm(d: Draw) -> Case:
    points = d.clouds(orbit=True)
    x = points, map_parts(lambda p: d.masses(p.shape[:-1], 1), points)
    return Case(DTM(d.queries(points), d.m0(), d.setting("r", *POWERS)), x)


def _weight_dtm(d: Draw) -> Case:
    shape = d.image_shape(size="many-weights")
    return Case(WeightDTM(d.grid(shape), d.m0(), d.setting("r", *POWERS)), d.weights(shape))


def _twin(stage: Any, points: Any, weights: Any) -> Any:
    at = queries_of(stage)
    y = literal.dtm(points, weights, getattr(at, "nodes", at), stage.m0, stage.r)
    return y.reshape(at.shape) if hasattr(at, "nodes") else y


def _hints(stage: Any) -> Variants:
    name, at = type(stage).__name__, queries_of(stage)
    yield f"the values of {name} are squared: take the root", then(stage, np.square)
    if stage.r != 2:
        text = f"the values of {name} are to the power r: take the root"
        yield text, then(stage, lambda y: y**stage.r)
    for axis in range(1 - at.ndim, 0) if hasattr(at, "nodes") else ():
        text = f"{name} has swapped axes: array axis i runs along coordinate i"
        yield text, then(stage, lambda y, a=axis: np.swapaxes(y, -at.ndim, a).reshape(y.shape))


_record = partial(Record, ties=Measuring, hints=_hints, shrinks=("at", "m0"))
register(
    _record(PointDTM, _point_dtm, lambda s, x: _twin(s, x, np.ones(len(x)))),
    _record(
        WeightDTM,
        _weight_dtm,
        lambda s, x: _twin(s, s.grid.nodes, x.ravel()),
        ties=MeasuringImage,
        shrinks=("grid", "m0"),
        resized=lambda s, axis, cut: changed(s, grid=shorter_grid(s.grid, axis, len(cut))),
    ),
    _record(DTM, _dtm, lambda s, x: _twin(s, *x)),
)
