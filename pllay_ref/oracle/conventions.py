"""The other libraries' conventions, tried as explanations of a mismatch."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.tree import parts
from ..compose import Parallel, Sequential
from ..diagrams import Diagrams
from ..filtrations.dtm import DTM, PointDTM
from ..filtrations.negate import Negate
from ..filtrations.weight_dtm import WeightDTM
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay
from ..layers.silhouette import Silhouette
from ..persistence.alpha.stage import Alpha
from ..persistence.cubical.stage import Cubical
from ..persistence.rips.stage import Rips
from ..stage import Pullback, Stage
from .trees import distance, flat, largest, map_parts
from .trial import Trial


class _Then(Stage):
    """A function of the values alone, to put before or after a stage."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, x: Any) -> Any:
        f = self.function
        return map_parts(lambda p: p.with_bars(f(p.bars)) if isinstance(p, Diagrams) else f(p), x)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        raise NotImplementedError("only values are compared with a convention")


def _with(stage: Any, **changes: Any) -> Stage:
    other = copy.copy(stage)
    vars(other).update(changes)
    return other


def _variants(stage: Any) -> Iterator[tuple[str, Stage]]:
    """Each known way to misread `stage`, with what it would compute."""

    def then(function: Callable[[Any], Any]) -> Stage:
        return Sequential(stage, _Then(function))

    name = type(stage).__name__
    if isinstance(stage, PLLay):
        yield from _variants(Sequential(*filter(None, stage.split())))
    if isinstance(stage, Sequential | Parallel):
        for i, part in enumerate(stage.stages):
            for text, other in _variants(part):
                yield text, type(stage)(*stage.stages[:i], other, *stage.stages[i + 1 :])
    if isinstance(stage, Landscape | Silhouette):
        text = f"{name} is scaled by √2, the sqrt(2) of GUDHI: here the bar (0, 2) peaks at 1"
        yield text, then(lambda y: math.sqrt(2) * y)
    if isinstance(stage, Landscape):
        text = "Landscape drops essential bars: here their tent is the ramp max(0, t - birth)"
        finite = _Then(lambda bars: np.where(np.isinf(bars), bars[:, :1], bars))
        yield text, Sequential(finite, stage)
        yield "the axes of levels and samples are swapped in Landscape", then(lambda y: y.mT)
    if isinstance(stage, DTM | PointDTM | WeightDTM | Rips | Alpha):
        yield f"the values of {name} are squared: take the root", then(np.square)
    if isinstance(stage, DTM | PointDTM | WeightDTM):
        yield f"the values of {name} are to the power r: take the root", then(lambda y: y**stage.r)
        axes = getattr(stage.grid if isinstance(stage, WeightDTM) else stage.at, "shape", ())
        if not isinstance(getattr(stage, "at", None), np.ndarray) and len(axes) > 1:
            text = f"{name} has swapped axes: array axis i runs along coordinate i"
            lead = -len(axes)
            yield text, then(lambda y: np.swapaxes(y, lead, lead + 1).reshape(y.shape))
            if len(axes) > 2:
                yield text, then(lambda y: np.swapaxes(y, lead, -1).reshape(y.shape))
    if isinstance(stage, Rips | Alpha):
        yield f"{name} has radii for diameters", then(lambda bars: bars / 2)
        yield f"{name} has diameters for radii", then(lambda bars: bars * 2)
    if isinstance(stage, Cubical):
        letter = "V" if stage.construction == "T" else "T"
        text = f"Cubical uses the {letter} construction, not {stage.construction}"
        yield text, _with(stage, construction=letter)
        yield "Cubical takes superlevel sets: that is Negate first", Sequential(Negate(), stage)
        text = "Cubical has swapped axes: the pixels are read in Fortran order, not C order"
        for reorder in (_from_fortran, _to_fortran):
            yield text, Sequential(_Then(lambda x, f=reorder: f(x, stage.ndim)), stage)  # type: ignore[misc]
    policies = {"keep": "keeps", "drop": "drops", "max": "closes, at the largest value,"}
    for policy, verb in policies.items():
        if getattr(stage, "essential", policy) != policy:
            text = f"{name} {verb} essential bars, though essential={stage.essential!r}"
            yield text, _with(stage, essential=policy)


def _from_fortran(x: Any, ndim: int) -> Any:
    return np.moveaxis(x, range(-ndim, 0), range(-1, -ndim - 1, -1)).reshape(x.shape)


def _to_fortran(x: Any, ndim: int) -> Any:
    turned = x.reshape(*x.shape[:-ndim], *x.shape[-ndim:][::-1])
    return np.moveaxis(turned, range(-ndim, 0), range(-1, -ndim - 1, -1))


def explain(trial: Trial) -> Iterator[str]:
    """The conventions under which a failed trial's candidate would have been right."""
    near = 30 * trial.rounding
    if trial.findings[0].check == "values" and trial.output is not None:
        seen = set()
        for text, variant in _variants(trial.stage):
            try:
                with np.errstate(all="ignore"):
                    y = variant(trial.x)
            except ValueError:  # this misreading gives no valid result here
                continue
            if [np.shape(p) for p in parts(y)] != [np.shape(p) for p in parts(trial.output)]:
                continue
            gap = distance(y, trial.output)
            better = gap <= min(near * largest(flat(y)), 0.01 * distance(trial.y, trial.output))
            if better and (key := text.split(" are ")[0]) not in seen:
                seen.add(key)
                yield text
    if trial.gradients is not None and trial.gradients[0].any():
        ours, theirs = trial.gradients
        factor = theirs.flat[np.abs(ours).argmax()] / ours.flat[np.abs(ours).argmax()]
        fits = largest(theirs - factor * ours) <= near * largest(theirs)
        if not theirs.any():
            yield "the gradient is 0: is the output cut off from the input?"
        elif fits and abs(factor - 1) > near and np.count_nonzero(ours) > 1:
            yield f"the gradient is {factor:.6g} times the reference's"
        for reorder in (_from_fortran, _to_fortran) if ours.ndim > 1 else ():
            turned = reorder(ours, ours.ndim)
            if largest(theirs - turned) <= near * largest(ours) < largest(ours - turned):
                yield "the gradient has swapped axes: it is in Fortran order, not C order"
                break
