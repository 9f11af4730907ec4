"""What every stage promises, whatever it computes, checked on the cases of its record."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle
import numpy as np
from numpy.testing import assert_array_equal, assert_raises

from .._core.description import construct, settings
from .._nested.tree import leaves, map_parts, parts
from ..diagrams import Diagrams
from ..gradient_check import check_gradient
from .cases.draw import Draw
from .flattening import as_gradient, distance, flat, largest, moved, pieces
from .record import Case, Record, run_twin
from .ties.probes import joined
from .tolerances import SAME, rounding_of

_SMALL = 4  # a size at which a twin may try every matching


def examples(record: Record, *traits: str, size: int = 7) -> Iterator[Case]:
    """Cases with the usual settings, then with each other option, if the record knows `traits`."""
    record.case(usual := Draw(0, traits, size=size))
    others = [{name: o} for name, options in usual.options.items() for o in options[1:]]
    for number, chosen in enumerate([{}, *others]):
        case = record.case(d := Draw(number, traits, chosen, size))
        if set(traits) <= set(d.asked):
            yield case


def _ones(y: Any) -> Any:
    return as_gradient(y, np.ones(len(flat(y))))


def _require_close(y: Any, expected: Any, tolerance: float, what: str) -> None:
    shapes = [[np.shape(part) for part in parts(z)] for z in (y, expected)]
    assert shapes[0] == shapes[1], f"{what} has the shapes {shapes[1]}, and the stage {shapes[0]}"
    assert (gap := distance(y, expected)) <= tolerance, f"{what} differs by {gap:.2g}"


def it_says_what_it_takes_and_gives(record: Record) -> None:
    for stage, x in examples(record):
        for said, value in ((stage.takes, x), (stage.gives, stage(x))):
            found = map_parts(lambda p: Diagrams if isinstance(p, Diagrams) else np.ndarray, value)
            assert said == (found[0] if isinstance(found, list) else found), f"it is {found}"


def it_equals_its_twin(record: Record) -> None:
    if record.twin is None:
        return
    alone = ["unbatched"] if any(examples(record, "unbatched")) else []
    for traits in [(), ("ties",), ("masks",)]:
        for stage, x in examples(record, *traits, *alone, size=_SMALL):
            y = stage(x)
            tolerance = rounding_of(float) * max(largest(flat(y)), largest(flat(x)))
            _require_close(y, run_twin(stage, x, record), tolerance, f"the twin of {stage}")


def its_gradient_matches_finite_differences(record: Record) -> None:
    for stage, x in examples(record, size=_SMALL + 1):
        check_gradient(stage, x)


def its_pullback_is_deaf_to_later_writes(record: Record) -> None:
    stage, x = next(examples(record))
    before = flat(x)
    y, pullback = stage.vjp(x)
    first = pullback(dy := _ones(y))
    expected = joined(stage, first)
    assert list(first.params) == list(stage.params), "the pullback must name every parameter"
    assert_array_equal(flat(dy), 1, "the pullback wrote into its cotangent")
    assert_array_equal(flat(x), before, "the stage wrote into its input")
    for array in [*parts(x), *parts(y), *stage.params.values(), *parts(first.input)]:
        if isinstance(array, np.ndarray):
            array[...] = 0.5
    assert_array_equal(joined(stage, pullback(dy)), expected, "the pullback must keep copies")


def it_is_rebuilt_from_its_settings_and_parameters(record: Record) -> None:
    for stage, x in examples(record):
        wanted = set(inspect.signature(type(stage)).parameters) - {"rng"}
        assert wanted <= set(settings(stage)), "keep each argument in an attribute of its name"
        other = construct(type(stage), settings(stage))
        other.params.update(stage.params)
        assert_array_equal(flat(other(x)), flat(stage(x)))


def it_pickles_and_keeps_nothing_from_a_call(record: Record) -> None:
    stage, x = next(examples(record))
    stage(moved(x, flat(x)))  # it may build a table of its settings, once
    stored = cloudpickle.dumps(stage)
    y = stage(x)
    assert cloudpickle.dumps(stage) == stored, "a call changed the stage"
    assert_array_equal(flat(cloudpickle.loads(stored)(x)), flat(y))


def leading_axes_are_batch_axes(record: Record) -> None:
    for stage, x in examples(record, "channels"):
        sample, output = (pieces(z, 2)[-1].value for z in (x, stage(x)))
        _require_close(output, stage(sample), SAME * largest(flat(output)), "a sample alone")


def an_empty_batch_is_ordinary(record: Record) -> None:
    for stage, x in examples(record, "empty"):
        y, pullback = stage.vjp(x)
        grads = pullback(_ones(y))
        assert y.shape[0] == 0 and not joined(stage, grads).any()
        assert [a.shape for a in leaves(grads.input)] == [a.shape for a in leaves(x)]


def a_list_is_a_batch_and_so_is_its_gradient(record: Record) -> None:
    for stage, x in itertools.islice(examples(record, "channels"), 1):
        if not any(isinstance(part, Diagrams) for part in parts(x)):
            (y, pullback), (z, back) = stage.vjp(x), stage.vjp(listed := map_parts(list, x))
            assert_array_equal(flat(z), flat(y))
            assert len(parts(back(_ones(z)).input)) == len(parts(listed))
            found, expected = joined(stage, back(_ones(z))), joined(stage, pullback(_ones(y)))
            _require_close(found, expected, SAME * largest(expected), "an array's gradient")


def a_bad_cotangent_is_refused(record: Record) -> None:
    stage, x = next(examples(record))
    y, pullback = stage.vjp(x)
    for dy in (_ones(y)[1:], _ones(y)[None], 1.0, np.nan * _ones(y)):
        assert_raises(ValueError, pullback, dy)


CONTRACT: list[Callable[[Record], None]] = [
    it_says_what_it_takes_and_gives,
    it_equals_its_twin,
    its_gradient_matches_finite_differences,
    its_pullback_is_deaf_to_later_writes,
    it_is_rebuilt_from_its_settings_and_parameters,
    it_pickles_and_keeps_nothing_from_a_call,
    leading_axes_are_batch_axes,
    an_empty_batch_is_ordinary,
    a_list_is_a_batch_and_so_is_its_gradient,
    a_bad_cotangent_is_refused,
]


def check_stage(record: Record) -> None:
    """Hold a stage to all that the package's own stages promise, or raise an `AssertionError`.

    It must equal its twin and its finite differences, treat leading axes and lists as batches,
    keep copies for its pullback, refuse a bad cotangent, and be rebuilt from its settings.

    Parameters
    ----------
    record
        The stage's `Record`. It need not be registered.

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> oracle.check_stage(oracle.RECORDS["Dense"])
    """
    for promise in CONTRACT:
        try:
            promise(record)
        except Exception as error:
            broken = promise.__name__.replace("_", " ")
            raise AssertionError(
                f"{record.name} breaks the promise that {broken}: {error}"
            ) from error
