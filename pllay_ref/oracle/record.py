"""All that the oracle knows of a stage, in one record."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.description import construct, settings
from .._core.limits import LimitError
from ..diagrams import Diagrams
from ..stage import Stage
from .cases.draw import Draw
from .ties.rules import Probed, Unknown


class Case(NamedTuple):
    """A `stage`, and an input `x` for it.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> stage, x = oracle.RECORDS["Rips"].case(oracle.Draw(0))
    >>> x.shape
    (2, 8, 2)
    """

    stage: Any
    x: Any


@dataclass(frozen=True)
class Record:
    """How to test one kind of stage. Only `stage` and `case` are required.

    Parameters
    ----------
    stage
        The class.
    case
        From a `Draw` to a `Case`: an instance and a valid input.
    twin
        From an instance and one sample to its output, by the plain definition. For diagrams, that
        is a list with the bars of each dimension.
    name
        Its row in the suite, and the attribute that a backend has for it; by default the class's.
    ties
        A subclass of `Rule` that knows the stage's kinks. The default finds them by probing.
    hints
        From an instance to pairs of a sentence and a stage: each known way to misread it, and what
        that would compute.
    shrinks
        The names of the settings that may be made smaller or rounder in a failing case.
    resized
        From an instance, an axis of the input and the places that were cut from it, to the instance
        that takes the smaller input. An array's axes are negative, and a list's is 0.
    parts
        From a case to those of the stages inside it, each with the name of the stage to blame.

    Examples
    --------
    >>> from pllay_ref import Negate, oracle
    >>> record = oracle.Record(
    ...     Negate, lambda d: oracle.Case(Negate(), d.arrays(4)), lambda stage, x: -x
    ... )
    >>> oracle.check_stage(record)
    """

    stage: type[Stage]
    case: Callable[[Draw], Case]
    twin: Callable[[Any, Any], Any] | None = None
    _: KW_ONLY
    name: str = ""
    ties: Callable[[Any, Any, Any, float], Any] = Probed
    hints: Callable[[Any], Iterable[tuple[str, Stage]]] = lambda stage: ()
    shrinks: tuple[str, ...] = ()
    resized: Callable[[Any, int, list[int]], Stage] = lambda stage, axis, cut: stage
    parts: Callable[[Case], Iterable[tuple[str, Case]]] = lambda case: ()

    def __post_init__(self) -> None:
        if not (isinstance(self.stage, type) and issubclass(self.stage, Stage)):
            raise TypeError(f"stage must be a subclass of Stage, not {self.stage!r}")
        object.__setattr__(self, "name", self.name or self.stage.__name__)


RECORDS: dict[str, Record] = {}


def register(*records: Record) -> None:
    """Give each of `records` a row in the suite, and let `compare` use its ties and hints.

    A record replaces an earlier one of its name, unless that is for a class of another module.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> oracle.register(oracle.RECORDS["Negate"])
    """
    for record in records:
        if (taken := RECORDS.get(record.name, record).stage).__module__ != record.stage.__module__:
            raise ValueError(f"the name {record.name!r} is that of {taken}: pass another name")
        RECORDS[record.name] = record


def record_of(stage: Stage) -> Record:
    """The record of exactly this class, since a subclass may differ; failing that, a plain one."""
    own = [record for record in RECORDS.values() if record.stage is type(stage)]
    own.sort(key=lambda record: record.name != record.stage.__name__)
    return own[0] if own else Record(type(stage), lambda d: Case(stage, None))


def enclose(stage: Stage, x: Any, dtype: Any, error: float = 0.0) -> Any:
    """What a right backend may return within `error` of `x`: see `Rule.error` and `Rule.back`."""
    try:
        return (record_of(stage).ties if error < np.inf else Unknown)(stage, x, dtype, error)
    except LimitError:
        raise
    except ValueError:  # the probes left the stage's domain: it has no `tangent` for that
        return Unknown(stage, x, dtype, error)


def run_twin(stage: Stage, x: Any, record: Record | None = None) -> Any:
    """The twin's output for one sample, in the form that `stage` gives."""
    twin = (record or record_of(stage)).twin
    assert twin is not None
    y = twin(stage, x)
    if stage.gives is not Diagrams:
        return np.asarray(y, float)
    if isinstance(y, Diagrams):
        return y
    return Diagrams.from_intervals(getattr(bars, "intervals", bars) for bars in y)


def changed(stage: Stage, **changes: Any) -> Stage:
    """`stage` with other settings, and as many of its parameters' values as still fit."""
    other = construct(type(stage), settings(stage) | changes)
    for name in set(other.params) & set(stage.params):
        other.params[name] = np.resize(stage.params[name], other.params[name].shape)
    return other
