"""What a candidate returned, read into the reference's structure. Nothing in it is trusted."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..._core.checks import real_array
from ..._core.types import Array
from ..._nested.padded import rows_of
from ..._nested.tree import parts
from ...diagrams import Diagrams
from ...stage import Gradients, Stage

Candidate: TypeAlias = Callable[[Any], tuple[Any, Callable[[Any], Any] | None]]

_ORACLE, _FRAMES = Path(__file__).parents[1], 8


class Fault(Exception):
    """The candidate's answer cannot be compared at all. The arguments are a check and a message."""


class Unsupported(Exception):
    """Raised by a candidate, with a reason, to decline one input.

    Declined cases are counted and listed by reason. They neither fail nor count as passed.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Negate, oracle
    >>> def candidate(x):
    ...     if np.isinf(x).any():
    ...         raise oracle.Unsupported("no masks")
    ...     return -x, lambda dy: -dy
    >>> oracle.compare(Negate(), candidate, [0, np.inf]).declined
    'no masks'
    """


class NotOffered(Unsupported):
    """As `NotImplemented`, for a backend that learns only in the call that it lacks a stage."""


class CannotStart(ValueError):
    """The backend cannot be run at all, which is an error and no verdict on it."""


def call(function: Callable[..., Any], argument: Any, what: str) -> Any:
    """`function(argument)`, whose exception is a finding."""
    try:
        return function(argument)
    except (Fault, Unsupported, CannotStart):
        raise
    except (Exception, SystemExit) as error:
        raise Fault("exception", f"{what} raised {type(error).__name__}: {error}") from error


def watch(given: Any, what: str) -> Callable[[str], None]:
    """A function that raises if the arrays of `given` have changed. It takes whom to blame."""
    before = [array.copy() for array in parts(given)]

    def require_unwritten(who: str) -> None:
        if not all(map(np.array_equal, before, parts(given))):
            raise Fault("state", f"{who} wrote into {what}, which the caller may still need")

    return require_unwritten


def read_pair(result: Any) -> tuple[Any, Any]:
    """The output and the pullback, if any, that a candidate returned."""
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    if not is_pair or not (result[1] is None or callable(result[1])):
        raise Fault("shape", "the candidate must return the pair (y, pullback), or (y, None)")
    return result[0], result[1]


def own_frames(error: BaseException | None) -> str:
    """The last frames of a traceback, without the oracle's own."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    own = [frame for frame in frames if not Path(frame.filename).is_relative_to(_ORACLE)]
    return "".join(traceback.format_list(own[-_FRAMES:])).rstrip()


def _arrays(like: Any, given: Any, what: str) -> list[Array]:
    """The arrays of `given`, one for each part of `like`."""
    if isinstance(like, list | tuple):
        if not (isinstance(given, list | tuple) or np.ndim(given)) or len(given) != len(like):
            raise Fault("shape", f"{what} must be a {type(like).__name__} of {len(like)} arrays")
        return [
            array
            for i, pair in enumerate(zip(like, given, strict=True))
            for array in _arrays(*pair, f"{what}[{i}]")
        ]
    if given is None or isinstance(given, Diagrams):
        remedy = "an array" if given is None else "its .padded() array"
        raise Fault("shape", f"{what} is {given!r}: return {remedy}")
    try:
        return [real_array(given, what)]
    except Exception as error:  # a framework's tensor may refuse conversion in any way
        raise Fault("shape", f"{what} is no array of real numbers: {error}") from error


def _require_shape(array: Array, shape: tuple[int, ...], what: str) -> None:
    if array.shape != shape:
        swapped = array.ndim > 1 and sorted(array.shape) == sorted(shape)
        hint = ": are axes swapped?" if swapped else ""
        raise Fault("shape", f"{what} has shape {array.shape}, not {shape}{hint}")


def _require_finite(array: Array, what: str, masked: Any = False) -> None:
    if (bad := ~np.isfinite(array) & ~np.asarray(masked)).any():
        where = np.argwhere(bad)[0].tolist()
        count = f"; {bad.sum()} entries are not finite" if bad.sum() > 1 else ""
        raise Fault("finite", f"{what} holds {array[tuple(where)]} at {where}{count}")


def read_output(y: Any, given: Any, rounding: float) -> tuple[list[Array], list[Any]]:
    """The candidate's arrays, and the same as parts like those of `y`."""
    arrays = _arrays(y, given, "the output")
    read: list[Any] = []
    for part, array in zip(parts(y), arrays, strict=True):
        if isinstance(part, Diagrams):
            read.append(_diagrams(part, array, rounding))
        else:
            _require_shape(array, np.shape(part), "the output")
            _require_finite(array, "the output", np.isinf(part) & ~np.isnan(array))
            read.append(array)
    return arrays, read


def _diagrams(ours: Diagrams, array: Array, rounding: float) -> Diagrams:
    fits = array.ndim == len(ours.shape) + 3 and array.shape[:-3] == ours.shape
    dims = array.shape[-3] if fits and ours.complete and array.shape[-3] else ours.max_dim + 1
    if not fits or (array.shape[-3], array.shape[-1]) != (dims, 2):
        wanted = ", ".join(map(str, (*ours.shape, dims, "rows", 2)))
        raise Fault("shape", f"the output has shape {array.shape}: padded diagrams are ({wanted})")
    births, deaths = array[..., 0], array[..., 1]
    filling = np.isnan(array).all(axis=-1) | (births == deaths)
    filling |= (
        (births > deaths) & (births - deaths <= rounding * np.abs(deaths)) & (deaths > -np.inf)
    )
    if (bad := ~filling & ~(np.isfinite(births) & (births < deaths))).any():
        where = np.argwhere(bad)[0].tolist()
        birth, death = array[tuple(where)].tolist()
        message = f"the output holds the bar ({birth}, {death}) at {where}"
        if birth > death > -np.inf:
            raise Fault("values", f"{message}: are birth and death swapped?")
        raise Fault("finite", f"{message}: only a death may be inf, and only filling NaN")
    return Diagrams.from_padded(np.where(filling[..., None], 0, array))


def as_gradients(result: Any) -> Gradients:
    """What a pullback returned, with or without the parameters' gradients."""
    return result if isinstance(result, Gradients) else Gradients(result, {})


def read_gradients(
    stage: Stage, x: Any, given: Any, reverse: bool
) -> tuple[Array, dict[str, Array]]:
    """The flat gradient of `x`, and those of the parameters that the candidate offers."""
    if type(given) is tuple and len(given) == 2 and hasattr(given[1], "items"):
        raise Fault("shape", "the pullback returned a plain tuple: return Gradients(dx, params)")
    dx, offered = as_gradients(given)
    flat = []
    for part, array in zip(parts(x), _arrays(x, dx, "the gradient"), strict=True):
        padded = isinstance(part, Diagrams)
        _require_shape(array, np.shape(part.padded() if padded else part), "the gradient")
        _require_finite(array, "the gradient")
        flat.append(rows_of(part, array[..., :: -1 if reverse else 1, :]) if padded else array)
    if not hasattr(offered, "items"):
        raise Fault("shape", f"Gradients.params is {offered!r}: return a dict of arrays")
    params = {}
    for name, value in offered.items():
        what = f"the gradient of {name!r}"
        if name not in stage.params:
            raise Fault("shape", f"{what} belongs to no parameter: they are {list(stage.params)}")
        (params[name],) = _arrays(None, value, what)
        _require_shape(params[name], stage.params[name].shape, what)
        _require_finite(params[name], what)
    return np.concatenate([*flat, []], axis=None), params
