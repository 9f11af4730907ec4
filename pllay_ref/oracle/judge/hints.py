"""The other libraries' conventions, tried as explanations of a mismatch."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..._nested.tree import map_parts, parts
from ...compose import Sequential
from ...diagrams import Diagrams
from ...stage import Stage
from ..flattening import distance, flat, largest, moved, rounded
from ..precision import BFLOAT16, eps_of, nearest
from ..record import changed, record_of
from ..tolerances import BETTER, HINT, NOISY, rounding_of
from .trial import Trial

Variants: TypeAlias = Iterator[tuple[str, Stage]]  # a misreading, and what it would compute

# From the finest to the coarsest. TF32 has the 10 bits of float16.
_COARSER = {
    np.float16: "float16 inside, or TF32 in the products of matrices, which PyTorch and JAX may "
    "use for float32 on a GPU: turn it off, or declare float16",
    BFLOAT16: 'bfloat16 inside, as under autocast: turn it off, or declare "bfloat16"',
}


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
        if seen:
            return
    yield from _too_coarse(trial)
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


def _too_coarse(trial: Trial) -> Iterator[str]:
    """The precision that the candidate has, if the error is of the size of its rounding."""
    if trial.findings[0].check == "values" and trial.output is not None:
        share = distance(trial.y, trial.output) / (largest(flat(trial.y)) or np.inf)
    elif trial.gradients is not None:
        ours, theirs = trial.gradients
        share = largest(theirs - ours) / (largest(ours) or np.inf)
    else:
        return
    if str(trial.dtype) == "float64" and 0 < share <= rounding_of(np.float32):
        if trial.gradients is None or _is_noise(trial, np.float32):
            yield (
                "the error is no more than float32's: is there float32 inside, an epsilon, or "
                "cancellation? If the backend works in float32, declare that dtype"
            )
        return
    for dtype, text in _COARSER.items():
        if eps_of(dtype) > eps_of(trial.dtype) and 1 / 16 <= share / eps_of(dtype) <= 1.5:
            if _is_noise(trial, dtype):
                yield f"the error is the rounding noise of {text}"
            return


def _is_noise(trial: Trial, dtype: Any) -> bool:
    """Whether the error changes as the input grows by a rounding. A wrong formula's does not."""
    if trial.is_remote or trial.error is None:
        return False
    for factor in 1 + eps_of(dtype) * np.array([0.7, 1.6]):
        x, source = (
            moved(trial.x, np.nan_to_num(flat(trial.x), posinf=0) * (factor - 1)),
            trial.source,
        )
        try:
            other = Trial(trial.stage, rounded(x, trial.dtype), trial.dtype, reverse=trial.reverse)
        except ValueError:  # a hint is not worth an error
            return False
        if isinstance(source, list):
            source = [nearest(factor * stack, trial.dtype) for stack in source]
        error = other.run(trial.candidate, source).error
        if error is None or error.shape != trial.error.shape:
            continue
        if largest(error - trial.error) > NOISY * largest(trial.error):
            return True
    return False
