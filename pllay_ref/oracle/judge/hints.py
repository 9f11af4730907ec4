"""The other libraries' conventions, tried as explanations of a mismatch."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..._nested.tree import map_parts, parts
from ...compose import Sequential
from ...diagrams import Diagrams
from ...stage import Stage
from ..flattening import distance, flat, largest
from ..record import changed, record_of
from ..tolerances import BETTER, HINT, rounding_of
from .trial import Trial

Variants: TypeAlias = Iterator[tuple[str, Stage]]  # a misreading, and what it would compute

# The hints that begin so describe an error, which varies from case to case, and name no convention.
GUESSES = ("the error is", "the gradient is")


class _Then(Stage):
    """A function of the values alone, to put before or after a stage."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def vjp(self, x: Any) -> tuple[Any, Any]:
        f = self.function
        y = map_parts(lambda p: p.with_bars(f(p.bars)) if isinstance(p, Diagrams) else f(p), x)
        return y, None


def then(stage: Stage, function: Callable[..., Any]) -> Stage:
    """`stage`, then `function` of its values or bars."""
    return Sequential(stage, _Then(function))


def first(function: Callable[..., Any], stage: Stage) -> Stage:
    """`function` of the values or bars, then `stage`."""
    return Sequential(_Then(function), stage)


def essential_policies(stage: Any) -> Variants:
    """`stage` under the other policies for essential bars."""
    policies = {"keep": "keeps", "drop": "drops", "max": "closes, at the largest value,"}
    for policy in sorted(set(policies) - {stage.essential}):
        text = f"{policies[policy]} essential bars, though essential={stage.essential!r}"
        yield f"{type(stage).__name__} {text}", changed(stage, essential=policy)


def _from_fortran(x: Any, ndim: int) -> Any:
    return np.moveaxis(x, range(-ndim, 0), range(-1, -ndim - 1, -1)).reshape(x.shape)


def _to_fortran(x: Any, ndim: int) -> Any:
    turned = x.reshape(*x.shape[:-ndim], *x.shape[-ndim:][::-1])
    return np.moveaxis(turned, range(-ndim, 0), range(-1, -ndim - 1, -1))


FORTRAN_ORDERS = _from_fortran, _to_fortran


def explain(trial: Trial) -> Iterator[str]:
    """The conventions under which a failed trial's candidate would have been right."""
    near = HINT * trial.rounding
    if trial.findings[0].check == "values" and trial.output is not None:
        seen: set[str] = set()
        for text, variant in record_of(trial.stage).hints(trial.stage):
            try:
                with np.errstate(all="ignore"):
                    y = variant(trial.x)
            except ValueError:  # this misreading gives no valid result here
                continue
            if [np.shape(p) for p in parts(y)] != [np.shape(p) for p in parts(trial.output)]:
                continue
            gap = distance(y, trial.output)
            allowed = min(near * largest(flat(y)), BETTER * distance(trial.y, trial.output))
            if gap <= allowed and text not in seen:
                seen.add(text)
                yield text
        single = rounding_of(np.float32) * largest(flat(trial.y))
        if trial.dtype == np.float64 and not seen and distance(trial.y, trial.output) <= single:
            yield (
                "the error is no more than float32's: is there float32 inside, an epsilon, or "
                "cancellation? If the backend works in float32, declare that dtype"
            )
    if trial.gradients is not None and trial.gradients[0].any():
        ours, theirs = trial.gradients
        factor = theirs.flat[np.abs(ours).argmax()] / ours.flat[np.abs(ours).argmax()]
        fits = largest(theirs - factor * ours) <= near * largest(theirs)
        if not theirs.any():
            yield "the gradient is 0: is the output cut off from the input?"
        elif fits and abs(factor - 1) > near and np.count_nonzero(ours) > 1:
            sign, off = "+" if factor > 1 else "-", abs(factor - 1)
            told = f"1 {sign} {off:.1g}" if off < 1e-4 else f"{factor:.6g}"
            yield f"the gradient is {told} times the reference's"
        for reorder in FORTRAN_ORDERS if ours.ndim > 1 else ():
            turned = reorder(ours, ours.ndim)
            if largest(theirs - turned) <= near * largest(ours) < largest(ours - turned):
                yield "the gradient has swapped axes: it is in Fortran order, not C order"
                break
