"""What the bridges share: a stage on NumPy arrays, with parameters that a framework holds."""

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._core.checks import integer
from .._core.types import Array
from .._nested.padded import padded_vjp
from .._nested.tree import has_parts, map_parts, parts
from ..compose import Parallel, Sequential
from ..stage import Gradients, Pullback, Stage, public_name

Candidate: TypeAlias = Callable[[Any], tuple[Any, Pullback]]

COMPLEX = "the input must hold real numbers, not {}: take its absolute value or its real part first"
FIRST_ORDER = (
    "a stage has only a first derivative, in reverse mode: "
    "a Hessian, a gradient penalty or forward mode cannot pass through it"
)


def private_copy(stage: Stage) -> Stage:
    """A checked copy of `stage`, which later changes to the original do not reach."""
    if not isinstance(stage, Stage):
        raise TypeError(f"stage must be a Stage, not {type(stage).__name__}")
    return copy.deepcopy(stage)


def stage_input(stage: Stage, x: Any, others: tuple[Any, ...]) -> Any:
    """The input of `stage`, from the arguments of a call. A tuple is a pair or a ragged batch."""
    while isinstance(stage, Sequential | Parallel) and stage.stages:
        stage = stage.stages[0]
    # A stage of the user's own may take a pair without saying so.
    known = public_name(type(stage)) and not isinstance(stage, Sequential)
    if isinstance(stage.takes, tuple) or not known:
        return (x, *others) if others else x
    if others:
        raise TypeError(
            f"{type(stage).__name__} takes one input, not {1 + len(others)}: "
            "call it on each in turn, or pass a batch as one list"
        )
    return list(x) if isinstance(x, tuple) and has_parts(x) else x


def with_params(stage: Stage, params: Mapping[str, Array]) -> Stage:
    """`stage` with other values of its parameters. The original stays as it is."""
    stage = copy.deepcopy(stage) if params else stage
    for name, value in params.items():
        if value.shape != (live := stage.params[name]).shape:
            raise ValueError(f"parameter {name!r} must have shape {live.shape}, not {value.shape}")
        live[...] = value
    return stage


def host_vjp(
    stage: Stage, x: Any, params: Mapping[str, Array], takes: Any = None
) -> tuple[Any, Pullback]:
    """`padded_vjp` with the given parameters, and with a pullback that lets an overflow through.

    A stage refuses a cotangent that is not finite. Training in float16 relies on one: it scales
    the loss up until a gradient overflows, looks for that in the parameters, and skips the step.
    """
    y, back = padded_vjp(with_params(stage, params), x, takes)

    def pullback(dy: Any) -> Gradients:
        try:  # The stage decides which entries count; those of filling rows do not.
            return back(dy)
        except ValueError:
            if all(np.isfinite(part).all() for part in parts(dy)):
                raise
        return Gradients(map_parts(_nan, x), {name: _nan(a) for name, a in params.items()})

    return y, pullback


def _nan(like: Array) -> Array:
    return np.full(np.shape(like), np.nan)


def bars_table(
    samples: Iterable[Iterable[Any]], dims: int | None, rows: int | None
) -> tuple[list[Any], np.ndarray]:
    """The plan of a padded batch, which each framework carries out with one gather.

    Returns the arrays of bars in order, and a table of shape `(samples, dims, rows)`. Its entries
    are rows of those arrays laid end to end behind one row of filling, which is row 0.
    """
    nested = [list(sample) for sample in samples]
    for i, sample in enumerate(nested):
        for dim, bars in enumerate(sample):
            shape = tuple(getattr(bars, "shape", ()))
            if len(shape) != 2 or shape[1] != 2:
                raise ValueError(
                    f"samples[{i}][{dim}] is a {type(bars).__name__} of shape {shape}: each "
                    "sample must be a list with a (bars, 2) tensor for each dimension"
                )
    arrays = [bars for sample in nested for bars in sample]
    dims = _room(dims, max([1, *map(len, nested)]), "dims")
    rows = _room(rows, max([0, *map(len, arrays)]), "rows")
    counts = np.zeros((len(nested), dims, 1), np.int64)
    for i, sample in enumerate(nested):
        counts[i, : len(sample), 0] = [len(bars) for bars in sample]
    used = np.arange(rows) < counts
    return arrays, used * used.cumsum().reshape(used.shape)


def _room(given: int | None, needed: int, name: str) -> int:
    return needed if given is None else integer(given, name, least=needed)
