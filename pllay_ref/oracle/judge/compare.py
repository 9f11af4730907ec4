"""`compare`: a candidate judged at the given input, and at a nearby one without its ties."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.checks import number
from ..._core.limits import LimitError
from ..._core.types import Array, Seed
from ..._nested.tree import map_parts
from ...stage import Stage
from ..cases.traits import CALLS
from ..flattening import flat, largest, moved, per_leaf, random_step, rounded
from ..precision import read_dtype
from ..reports.findings import Report, counted, name_samples
from ..tolerances import FURTHER, NEARBY, NEARBY_INPUTS, clear_of
from .calls import wrapped
from .candidate import Candidate, NotOffered
from .hints import explain
from .trial import PARAMETERS, Trial

_RETREATS = 8  # times that a step which leaves the stage's domain is shortened


def read_accuracy(value: Any, name: str) -> float:
    """The relative error of an approximate algorithm. A larger one would let anything pass."""
    return number(value, name, "[0, 0.5]")


def compare(
    stage: Stage,
    candidate: Candidate,
    x: Any,
    dtype: Any = np.float64,
    rng: Seed = 0,
    accuracy: float = 0.0,
) -> Report:
    """Judge `candidate` against `stage` at `x`, rounded to `dtype`, the candidate's precision.

    Values are compared sample by sample, and gradients under three cotangents. At a tie, every
    convex combination of the branches passes; a nearby input without the tie is judged too. The
    candidate must also be right on strided views, and if a second call comes before the pullback.

    Parameters
    ----------
    stage
        The reference.
    candidate
        `candidate(x)` returns `(y, pullback)`, or `(y, None)` to have only its values judged.
        `pullback(dy)` returns `dx`, or `Gradients` to have the parameters' checked too. All are
        NumPy arrays, with diagrams padded: `(..., dimensions, rows, 2)`. It may raise
        `Unsupported`; any other exception is a finding.
    x
        What `stage` takes. The candidate gets its own copy, and must not write into it. Input
        that `stage` refuses raises.
    dtype
        `np.float64`, `np.float32`, `np.float16`, or "bfloat16", whose numbers come in float32.
    rng
        Seeds the cotangents and the nearby input.
    accuracy
        The relative error that an approximate algorithm promises.

    Returns
    -------
    Report

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn, oracle
    >>> def relu(x):
    ...     return x.clip(0), lambda dy: dy * np.heaviside(x, 0.5)
    >>> oracle.compare(nn.ReLU(), relu, [-1.0, 0.0, 2.0]).require()
    """
    if not isinstance(stage, Stage):
        raise TypeError(f"stage must be the reference Stage, not {type(stage).__name__}")
    if not callable(candidate):
        raise TypeError(f"candidate must be a function from x to (y, pullback), not {candidate!r}")
    accuracy = read_accuracy(accuracy, "accuracy")
    return examine(stage, candidate, x, read_dtype(dtype), rng, accuracy, CALLS)


def examine(
    stage: Stage,
    candidate: Candidate,
    x: Any,
    dtype: Any,
    rng: Seed,
    accuracy: float,
    calls: Sequence[str],
    costly: bool = False,
) -> Report:
    """`compare`, with only some `calls`. A `costly` input is moved only where that is needed."""
    random = np.random.default_rng(rng)
    given = Trial(stage, rounded(x, dtype), dtype, reverse=True, accuracy=accuracy)
    given.run(candidate, random)
    if given.declined or not len(flat(given.x)):  # there is nothing to move
        return summarise([given], alone=True)
    pending = {*range(len(given.inputs)), PARAMETERS}
    if costly and not (pending := {*given.undecided, *given.tied}):
        return summarise([given], alone=True)
    report = summarise(_with_nearby(given, candidate, pending, random))
    if report.findings or given.is_remote:
        return report
    for trait in calls:
        for wrapper, cause in wrapped(trait, candidate, given):
            if (trial := given.again(wrapper)).findings:
                hints = () if trial.findings[0].check == "state" else (cause,)
                return replace(summarise([trial], explained=False), hints=hints)
            if trial.declined and len(calls) == 1:  # the case was drawn for these calls alone
                return summarise([trial])
    return report


def _with_nearby(
    given: Trial, candidate: Candidate, pending: set[int], random: np.random.Generator
) -> list[Trial]:
    """`given`, and trials at nearby inputs until each of the `pending` samples is judged."""
    trials, nearby = [given], _nearby(given, random)
    while pending and not trials[-1].findings and (trial := next(nearby, None)):
        if trial.run(candidate, random, pending).declined:
            continue
        trials.append(trial)
        # Ties that outlast two nearby inputs are part of the input, as are its masks and zeros.
        pending &= set(trial.undecided) | (trial.tied if len(trials) < 3 else set())
    return trials


def _keep_sign(given: Any, near: Any) -> Any:
    """An array with no negative entry may hold distances, which must not become negative."""
    return np.abs(near) if isinstance(given, np.ndarray) and (given >= 0).all() else near


def _nearby(given: Trial, rng: np.random.Generator) -> Iterator[Trial]:
    stage, x, dtype = given.stage, given.x, given.dtype

    def size(leaf: Array) -> float:
        spread = np.ptp(leaf[np.isfinite(leaf)]) if np.isfinite(leaf).any() else 0.0
        least = clear_of(dtype) * largest(leaf)
        return max(NEARBY * (spread or largest(leaf) or 1), least)

    sizes, made = per_leaf(x, flat(x), size), 0
    for _ in range(NEARBY_INPUTS + _RETREATS):
        try:
            near = map_parts(_keep_sign, x, moved(x, random_step(stage, x, sizes, rng)))
            near = rounded(near, dtype)
            trial = Trial(stage, near, dtype, nearby=True, accuracy=given.accuracy)
        except LimitError:
            raise
        except ValueError:  # the step left the stage's domain
            sizes = sizes / 4
            continue
        if trial.depth == given.depth:
            yield trial
        if (made := made + 1) == NEARBY_INPUTS:
            return
        if made > 1:  # a singularity, such as a point on a DTM's node, may reach further than 1%
            sizes = FURTHER * sizes


def summarise(trials: list[Trial], alone: bool = False, explained: bool = True) -> Report:
    """The report on the given input's trial and the nearby ones, unless it stands `alone`."""
    given, last = trials[0], trials[-1]
    count = len(given.inputs)
    title = f"{type(given.stage).__name__} in {given.dtype}, {counted(count, 'sample')}"
    if (refusal := given.declined) is not None:
        offered = not isinstance(refusal, NotOffered)
        return Report(title, declined=str(refusal) or "no reason given", offered=offered)
    if last.findings:
        hints = tuple(explain(last)) if explained else ()
        return Report(title, tuple(last.findings), hints=hints, values_only=given.values_only)

    def name(numbers: Any) -> str:
        samples = [given.inputs[i].index for i in sorted(numbers) if i != PARAMETERS]
        names = [name_samples(samples)] if samples else []
        if PARAMETERS in numbers:
            names.append("the parameters")
        return " and ".join(names)

    def by_reason(undecided: dict[int, str], text: str) -> list[str]:
        return [
            text.format(name([i for i in undecided if undecided[i] == reason]), reason)
            for reason in dict.fromkeys(undecided.values())
        ]

    nearby = trials[1:]
    never = {i: why for i, why in last.undecided.items() if all(i in t.undecided for t in nearby)}
    unjudged = by_reason(never, "{}: {}") if nearby else []
    notes = by_reason(given.undecided, "{} could not be judged in full at the given input: {}")
    if not nearby and not alone:
        notes.append("no nearby input was judged: it was declined, or the stage needs a `tangent`")
        unjudged = by_reason(given.undecided, "{}: {}")
    if any(trial.approximate for trial in trials) and not given.values_only:
        notes.append("where a value is approximate, only the gradient along the input is judged")
    if given.values_only:
        deferred = len(given.undecided)
        return Report(title, (), tuple(unjudged), tuple(notes), deferred=deferred, values_only=True)
    if given.tied:
        notes.append(f"{name(given.tied)} took other branches at ties than the reference, rightly")
    if nearby and last.tied:
        notes.append(f"{name(last.tied)} had ties at each nearby input too")
    if dead := set(range(count)).difference(*(trial.nonzero for trial in trials)):
        notes.append(f"the gradient of {name(dead)} is 0, which says little about the pullback")
    if missing := [key for key in given.stage.params if key not in given.offered]:
        notes.append(f"no gradient was offered, or checked, for the parameters {missing}")
    counts = len(given.tied), len(given.undecided)
    return Report(title, (), tuple(unjudged), tuple(notes), (), tuple(missing), *counts)
