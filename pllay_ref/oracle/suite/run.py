"""The conformance suite: every stage that a backend offers, on generated cases."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TextIO

from ..._core.checks import integer
from ..cases.coverage import FULL, Recipe, read_stages
from ..precision import is_half
from ..reports.findings import SYMPTOMS, Report, counted
from ..reports.table import Failure, Result
from ..tolerances import ENOUGH
from .backend import dtype_of, load_backend, loader_of, refuse_misspellings
from .failures import failures_of, faults_of
from .known import covering, read_known, still_fails, suggest
from .row import Miss, Row

_HALF = (
    "in {} a lost or scaled gradient shows, but an error of a few percent, a wrong share at a tie "
    "and cancellation may not: check the same code in float32 too"
)


def check(
    backend: Any,
    stages: Iterable[str] | None = None,
    cases: int = FULL,
    seed: int = 0,
    progress: bool | TextIO = False,
    known_failures: Mapping[str, Iterable[str]] | None = None,
) -> Result:
    """Judge each stage that `backend` offers on generated cases, and shrink what fails.

    Parameters
    ----------
    backend
        An object, a class or "module:attribute". It has an attribute for each of its stages, which
        takes the reference stage and returns a candidate or `NotImplemented`. It may declare
        `dtype`, `accuracy`, `shapes`, `ragged` and `known_failures`.
    stages
        The names of the rows to run; by default all of `RECORDS`.
    cases
        The number of generic cases for each stage, and of those with ties. From 40 on, the edge
        cases have every trait with every setting, and each axis is grown; below that they are a
        sample of small ones.
    seed
        Chooses the numbers in the cases.
    progress
        True, or a stream, to have each row of the table printed as it finishes. With True, the
        rows go to the standard error.
    known_failures
        In place of the backend's own: for each stage, a list of entries such as
        "masks essential=drop". A failing case is known if it has all the words of an entry.

    Returns
    -------
    Result

    Examples
    --------
    >>> from pllay_ref import oracle
    >>> class Backend:
    ...     def ReLU(self, stage):
    ...         return lambda x: (x.clip(0), lambda dy: dy * (x > 0))
    >>> oracle.check(Backend, cases=4).require()
    """
    cases, seed = integer(cases, "cases"), integer(seed, "seed", 0)
    source = backend if isinstance(backend, str) else None
    backend = _loaded(backend)
    names, dtype = read_stages(stages), dtype_of(backend)  # loading may register records
    listed = getattr(backend, "known_failures", {}) if known_failures is None else known_failures
    title = source or getattr(backend, "command", "the backend")
    result = Result(f"{title} in {dtype}", {name: {} for name in names})
    result.known_failures = read_known(listed)
    loader = loader_of(backend, source)
    rows = [Row(backend, name, loader) for name in _offered(backend, names)]
    result.accuracy = {row.name: row.accuracy for row in rows if row.accuracy}
    if is_half(dtype):
        result.notes.append(_HALF.format(dtype))
    stream, shown = sys.stderr if progress is True else progress, [row.name for row in rows]
    for row in rows:
        _run(row, cases, seed, result)
        if stream and row.name in result.offered:
            if result.offered == [row.name]:
                print(result.heading(shown), file=stream)
            print(result.line(row.name, shown), file=stream, flush=True)
    return result


def as_test(
    backend: Any,
    stages: Iterable[str] | None = None,
    cases: int = FULL,
    seed: int = 0,
    known_failures: Mapping[str, Iterable[str]] | None = None,
) -> Callable[[str], None]:
    """A pytest test for each stage that `backend` offers, with the stage's name as its ID.

    Bind it to a name that begins with `test_`. A stage for which the backend gives only
    `NotImplemented` is skipped.

    Parameters
    ----------
    backend, stages, cases, seed, known_failures
        As for `check`.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from pllay_ref import oracle
    >>> test_backend = oracle.as_test(SimpleNamespace(Negate=oracle.reference), cases=2)
    >>> test_backend("Negate")
    """
    import pytest

    loaded = _loaded(backend)
    if not (names := _offered(loaded, read_stages(stages))):
        raise ValueError("the backend offers no stage, so there would be no test")
    skipped: set[str] = set()

    def test(stage: str) -> None:
        __tracebackhide__ = True
        named = backend if isinstance(backend, str) else loaded
        result = check(named, [stage], cases, seed, False, known_failures)
        if not result.offered:
            skipped.add(stage)
            if len(skipped) < len(names):  # a backend that has nothing at all must not be green
                pytest.skip(f"the backend offers {stage} with none of its settings")
        result.require()

    return pytest.mark.parametrize("stage", names)(test)


def _loaded(backend: Any) -> Any:
    if isinstance(backend, str):
        backend = load_backend(backend)
    elif isinstance(backend, type):
        backend = backend()
    refuse_misspellings(backend)
    return backend


def _offered(backend: Any, names: list[str]) -> list[str]:
    return [name for name in names if getattr(backend, name, None) is not None]


def _run(row: Row, cases: int, seed: int, result: Result) -> None:
    """Judge one row, and enter its cases, its failures and their entries in `result`."""
    name, known = row.name, result.known_failures.get(row.name, [])
    misses: list[Miss] = []
    tried: dict[str, list[Recipe]] = {entry: [] for entry in known}
    generic: list[bool] = []  # whether each generic case that was judged passed
    unjudged, hung = 0, False
    least = math.ceil(ENOUGH * cases)
    for drawn in row.cases(cases, seed):
        if drawn.source.is_grown and sum(generic) < least:  # it has failed, and these are slow
            break
        report = row.judge_drawn(drawn)
        drawn.declined = bool(report.declined)
        if not report.offered:
            result.skipped.setdefault(name, []).append(drawn.traits)
            continue
        if row.is_out_of_reach(drawn, report):
            unjudged += 1
            continue
        column = result.record(name, drawn.kind, report)
        result.words.setdefault(name, set()).update(drawn.traits)
        if drawn.declined:
            continue
        if drawn.kind == "generic":
            generic.append(report.ok)
        for entry in covering(known, [*drawn.traits, *SYMPTOMS]):
            tried[entry].append(drawn.recipe)
        if column:
            miss = Miss(drawn, report, column)
            entries = covering(known, miss.words)
            misses += [miss._replace(entry=entry) for entry in entries] or [miss]
            if hung := report.check == "timeout" and not entries:
                result.notes.append(f"{name} hung, so its other cases were not run")
                break
    if unjudged:
        result.notes.append(
            f"{name} has {counted(unjudged, 'case')} beyond {row.dtype}: not counted"
        )
    faults = faults_of(row, misses)
    result.failures += failures_of(row, faults, began_well=generic[:1] == [True])
    if hung:
        return
    mended = [
        entry
        for entry in known
        if all(miss.entry != entry for miss in misses)
        and (tried[entry] or cases >= FULL)
        and not still_fails(row, entry, tried[entry])
    ]
    result.mended += [(name, entry) for entry in mended]
    new = [fault for fault in faults if not fault.first.entry]
    if sum(generic) >= least:
        steady = [fault.misses for fault in new if fault.study]
        if entries := suggest(row, steady, known, cases):
            result.suggested[name] = entries
    elif (generic or unjudged or name in result.declined) and not any(
        miss.drawn.kind == "generic" for fault in new for miss in fault.misses
    ):
        why = f"only {counted(sum(generic), 'generic case')} passed, and a pass needs {least}: "
        why += "those that are declined, or known to fail, do not count"
        result.failures.append(Failure(name, "values", name, Report(name, (), (why,)), ""))
