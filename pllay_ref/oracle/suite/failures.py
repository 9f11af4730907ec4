"""From the cases of a row that did not pass to its failures: each fault once, with its cause."""

import math
import os
import subprocess
import sys
from dataclasses import dataclass, field

from ..cases.traits import SIZES
from ..record import Case
from ..reports.script import redrawing, snippet
from ..reports.table import Failure
from ..tolerances import REPEATS
from .blame import Narrowed, first_wrong, least_size, narrow
from .causes import likely_cause
from .known import Study
from .row import Miss, Row

_SHRUNK = 6  # failures of one stage that get a small input and a script
_FRESH_SECONDS = 120  # for a script in a new process


@dataclass
class Fault:
    """Cases that fail alike, and the words that they share. `study` is how those were found."""

    words: tuple[str, ...]
    first: Miss
    study: Study | None = None
    unsteady: str = ""
    misses: list[Miss] = field(default_factory=list)

    def explains(self, miss: Miss) -> bool:
        """Whether `miss` may show this fault. It does not if a convention fits only this."""
        if self.first.entry or miss.entry:
            return self.first.entry == miss.entry
        mine, its = self.first.report, miss.report
        fits = not mine.conventions or bool(mine.conventions & its.conventions)
        return fits and mine.kind == its.kind and set(self.words) <= miss.words


def faults_of(row: Row, misses: list[Miss]) -> list[Fault]:
    """The failing cases by what sets them apart, so that one fault does not hide another."""
    faults: list[Fault] = []
    for miss in sorted(misses, key=lambda miss: (bool(miss.entry), len(miss.drawn.unusual))):
        if not (fault := next((fault for fault in faults if fault.explains(miss)), None)):
            faults.append(fault := _new_fault(row, miss))
        fault.misses.append(miss)
    return faults


def _new_fault(row: Row, miss: Miss) -> Fault:
    if miss.entry:
        return Fault(tuple(miss.entry.split()), miss)
    if miss.report.check == "timeout":  # each further case could take as long
        return Fault((*miss.drawn.unusual, *miss.report.symptoms), miss)
    repeats = 1 if miss.drawn.source.is_grown else REPEATS
    if any(row.judge_drawn(miss.drawn).ok for _ in range(repeats)):
        text = "the same case passed when it was run again: a race, memory that was never set, "
        return Fault(miss.report.symptoms, miss, None, text + "or state left by earlier calls")
    study = Study(row, miss)
    return Fault(study.words, miss, study)


def failures_of(row: Row, faults: list[Fault], began_well: bool) -> list[Failure]:
    """A `Failure` for each fault and column. `began_well` says that the row's first case passed."""
    failures: list[Failure] = []
    for fault in faults:
        for column in dict.fromkeys(miss.column for miss in fault.misses):
            misses = [miss for miss in fault.misses if miss.column == column]
            # Several conventions can fit one case: take a small one that tells them apart.
            miss = min(
                misses,
                key=lambda m: (m.drawn.source.is_grown, len(m.report.conventions) or math.inf),
            )
            found, script, cause = _shown(row, fault, miss, len(failures) < _SHRUNK)
            unsteady = fault.unsteady
            suspect = began_well and not failures and fault.study and len(fault.words) == 1
            if suspect and miss.report.findings and row.loader and _passes_afresh(script):
                unsteady = "its script passes in a new process: earlier calls left state behind, "
                unsteady += "such as a cache whose key lacks a setting"
            failures.append(
                Failure(
                    row.name,
                    column,
                    found.blamed,
                    found.report,
                    script,
                    fault.words,
                    miss.entry is not None,
                    found.case,
                    cause,
                    tuple(member.drawn.traits for member in misses),
                    unsteady,
                )
            )
    return failures


def _shown(row: Row, fault: Fault, miss: Miss, in_full: bool) -> tuple[Narrowed, str, str]:
    """The case to show, its script and its cause."""
    drawn, report = miss.drawn, miss.report
    cause = likely_cause(fault.study, report) if fault.study else ""
    found = Narrowed(row.name, row, drawn.case, report)
    if miss.entry or not in_full:
        return found, "", cause
    shrinks = fault.study is not None and bool(report.findings)
    if drawn.source.is_grown:
        for size in [word for word in fault.words if word in SIZES] if shrinks else []:
            drawn, report, limit = least_size(row, drawn, report, size)
            cause = limit if fault.study and fault.study.often else ""
        found = Narrowed(row.name, row, Case(*drawn.case), report)
        blamed = first_wrong(found, drawn.recipe.traits).blamed if shrinks else row.name
        script = redrawing(drawn.recipe, row.loader, row.accuracy)
        return found._replace(blamed=blamed), script, cause
    if shrinks:
        found = narrow(row, drawn, report)
    script = snippet(found.case, row.dtype, row.loader, found.row.name, found.row.accuracy)
    return found, script, cause


def _passes_afresh(script: str) -> bool:
    """Whether `script` passes in a process in which the backend has not been called yet."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(
            [sys.executable, "-"],
            input=script.encode(),
            capture_output=True,
            env=environment,
            timeout=_FRESH_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0
