"""The conformance suite: every stage that a backend offers, on generated cases."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tqdm import tqdm

from ..._core.checks import integer
from ..._core.limits import LimitError
from ..cases.coverage import CAUSES, FULL, Drawn, draw_cases, read_stages, words_of
from ..judge.hints import GUESSES
from ..record import RECORDS
from ..reports.findings import Report
from ..reports.script import snippet
from ..reports.table import Failure, Result
from ..tolerances import ENOUGH
from .backend import dtype_of, load_backend, loader_of, refuse_misspellings, shape_of
from .blame import Narrowed, judge, narrow

_SHRUNK = 6  # failures of one stage that get a small input and a script


def check(
    backend: Any,
    stages: Iterable[str] | None = None,
    cases: int = FULL,
    seed: int = 0,
    progress: bool = False,
    known_failures: Mapping[str, Iterable[str]] | None = None,
) -> Result:
    """Judge each stage that `backend` offers on generated cases, and shrink what fails.

    Parameters
    ----------
    backend
        An object, a class or "module:attribute". It has an attribute for each of its stages, which
        takes the reference stage and returns a candidate or `NotImplemented`. It may declare
        `dtype`, `shapes`, `ragged` and `known_failures`.
    stages
        The names of the rows to run; by default all of `RECORDS`.
    cases
        The number of generic cases for each stage, and of those with ties. From 40 on, the edge
        cases have every trait with every setting; below that they are a sample.
    seed
        Chooses the numbers in the cases.
    progress
        Whether to show a progress bar, if the standard error is a terminal.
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
    backend = (
        load_backend(source) if source else backend() if isinstance(backend, type) else backend
    )
    names, dtype = read_stages(stages), dtype_of(backend)  # loading may register records
    refuse_misspellings(backend)
    listed = getattr(backend, "known_failures", {}) if known_failures is None else known_failures
    known = _read_known(listed)
    title = source or getattr(backend, "command", "the backend")
    result = Result(f"{title} in {dtype}", {name: {} for name in names})
    offered = [name for name in names if getattr(backend, name, None) is not None]
    for name in tqdm(offered, unit="stage", leave=False, disable=None if progress else True):
        misses = _run(backend, name, cases, seed, known.get(name, []), result)
        for number, (traits, group) in enumerate(_groups(misses)):
            result.failures.append(_failure(backend, source, name, traits, group, number))
    return result


class _Miss(NamedTuple):
    """A case that did not pass."""

    drawn: Drawn
    report: Report
    column: str
    entry: str | None  # the known failure that it matches

    @property
    def check(self) -> str:
        return self.report.findings[0].check if self.report.findings else "not judged"

    @property
    def traits(self) -> tuple[str, ...]:
        return *self.drawn.unusual, self.report.aspect

    def explains(self, other: "_Miss") -> bool:
        """Whether `other` may show the same fault. It does not if a convention fits only this."""
        mine, its = (
            {h for h in m.report.hints if not h.startswith(GUESSES)} for m in (self, other)
        )
        alike = self.check == other.check and (not mine or bool(mine & its))
        return alike and set(self.traits) <= set(other.traits)


def _read_known(listed: Any) -> dict[str, list[str]]:
    if not isinstance(listed, Mapping) or not all(
        isinstance(own, list | tuple | set) and all(isinstance(e, str) and e.split() for e in own)
        for own in listed.values()
    ):
        raise ValueError(f'known_failures is {listed!r}: write it as {{"Rips": ["translated"]}}')
    for row in read_stages(listed) if listed else []:
        words = [*words_of(RECORDS[row]), "values", "gradients"]
        if strange := set(" ".join(listed[row]).split()) - set(words):
            raise ValueError(
                f"known_failures[{row!r}] has {sorted(strange)}: choose among {', '.join(words)}"
            )
    return {row: list(own) for row, own in listed.items()}


def _drawn(backend: Any, name: str, cases: int, seed: int) -> Iterator[Drawn]:
    shape, ragged = shape_of(backend, name), bool(getattr(backend, "ragged", False))
    try:
        for drawn in draw_cases(name, cases, seed, dtype_of(backend), shape, ragged):
            if shape is not None:
                drawn.case.stage(drawn.case.x)
            yield drawn
    except ValueError as error:
        if shape is None or isinstance(error, LimitError):
            raise
        raise ValueError(f"backend.shapes[{name!r}] is {shape}, but {error}") from error


def _run(
    backend: Any, name: str, cases: int, seed: int, known: list[str], result: Result
) -> list[_Miss]:
    """Judge one row, and count its cases in `result`."""
    misses: list[_Miss] = []
    tried, generic, unjudged = set(), 0, 0
    for drawn in _drawn(backend, name, cases, seed):
        report = judge(backend, name, drawn.case)
        drawn.declined = bool(report.declined)
        if not report.offered:
            continue
        if drawn.kind == "edge" and report.unjudged:  # the input is past the precision's reach
            unjudged += 1
            continue
        column = result.record(name, drawn.kind, report)
        if drawn.declined:
            continue
        generic += drawn.kind == "generic"
        tried |= {e for e in known if set(e.split()) <= {*drawn.traits, "values", "gradients"}}
        if column:
            entries = [e for e in known if set(e.split()) <= {*drawn.traits, report.aspect}]
            misses += [_Miss(drawn, report, column, entry) for entry in entries or [None]]  # type: ignore[list-item]
            if misses[-1].check == "timeout" and not entries:
                result.notes.append(f"{name} hung, so its other cases were not run")
                return misses
    met = {miss.entry for miss in misses}
    result.mended += [(name, e) for e in known if e not in met and (e in tried or cases >= FULL)]
    if unjudged:
        result.notes.append(
            f"{unjudged} edge cases of {name} could not be judged, and do not count"
        )
    if generic < (least := math.ceil(ENOUGH * cases)) and (generic or name in result.declined):
        why = f"only {generic} generic cases were not declined, and a pass needs {least}"
        result.failures.append(Failure(name, "values", name, Report(name, (), (why,)), ""))
    return misses


def _groups(misses: list[_Miss]) -> list[tuple[tuple[str, ...], list[_Miss]]]:
    """The failing cases by what sets them apart, so that one fault is told once in each column.

    A case is like an earlier one that fails in the same way, and has no trait that this one lacks.
    """
    firsts: list[_Miss] = []
    groups: dict[tuple[Any, ...], tuple[tuple[str, ...], list[_Miss]]] = {}
    for miss in sorted(misses, key=lambda miss: (bool(miss.entry), len(miss.drawn.unusual))):
        if miss.entry:
            key, traits = miss.entry, tuple(miss.entry.split())
        else:
            firsts.append(miss)
            first = next(first for first in firsts if first.explains(miss))
            if first is not miss:
                firsts.pop()
            key, traits = str(id(first)), first.traits
        groups.setdefault((key, miss.column), (traits, []))[1].append(miss)
    return list(groups.values())


def _failure(
    backend: Any, source: str | None, row: str, traits: tuple[str, ...], group: list[_Miss], n: int
) -> Failure:
    """Failure number `n` of its row."""
    # Several conventions can fit one case: take one that tells them apart.
    miss = min(group, key=lambda miss: len(miss.report.hints) or math.inf)
    found, script = Narrowed(row, row, miss.drawn.case, miss.report), ""
    if n < _SHRUNK and not miss.entry:
        if miss.check not in ("timeout", "not judged"):
            found = narrow(backend, row, miss.drawn, miss.report)
        script = snippet(found.case, dtype_of(backend), loader_of(backend, source), found.row)
    seen = {trait for member in group for trait in member.drawn.unusual}
    causes = [text for trait, text in CAUSES.items() if trait in seen]
    cause = "; or ".join(causes) if set(traits) & set(CAUSES) else ""
    cases = tuple(member.drawn.traits for member in group)
    known = miss.entry is not None
    return Failure(
        row,
        miss.column,
        found.blamed,
        found.report,
        script,
        traits,
        known,
        found.case,
        cause,
        cases,
    )
