"""The table that `check` and `verify` end with."""

import json
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ..record import Case
from .findings import Report, Verdict, counted

COLUMNS = ("values", "gradients", "ties", "edge cases")
_COLUMNS_OF = {"generic": COLUMNS[:2], "ties": COLUMNS[2:3], "edge": COLUMNS[3:]}


@dataclass(frozen=True)
class Failure:
    """One way in which a backend goes wrong, or a case that could not be judged.

    Attributes
    ----------
    row, column
        Its cell in the table.
    stage
        The first stage in the row's pipeline that goes wrong.
    report
        The `Report` on the smallest input that was found.
    reproduce
        A Python script from `check`; the case's folder from `verify`.
    traits
        The words that set the failing cases apart. Joined by spaces, they are an entry of
        `known_failures`.
    known
        Whether the backend lists it. Such a failure is not shrunk, and does not fail the result.
    case
        The stage and the input of `report`.
    cause
        What usually lies behind a failure with these traits.
    cases
        All the traits and settings of each failing case that it stands for.
    unsteady
        If the failure does not repeat, how that showed.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from pllay_ref import oracle
    >>> backend = SimpleNamespace(Negate=lambda stage: lambda x: (-x, None))
    >>> oracle.check(backend).failures[0].traits
    ('all-masked', 'values')
    """

    row: str
    column: str
    stage: str
    report: Report
    reproduce: str
    traits: tuple[str, ...] = ()
    known: bool = False
    case: Case | None = field(default=None, repr=False, compare=False)
    cause: str = ""
    cases: tuple[tuple[str, ...], ...] = field(default=(), repr=False)
    unsteady: str = ""

    def __str__(self) -> str:
        head = f"--- {self.row}, {self.column}"
        if len(self.traits) > 1:
            head += f" ({' '.join(self.traits)})"
        if self.stage != self.row:
            head += f": the first stage that goes wrong is {self.stage}"
        lines = [head, str(self.report)]
        for label, text in (("likely cause", self.cause), ("it does not repeat", self.unsteady)):
            if text:
                lines.append(_wrapped(f"  {label}: {text}"))
        if self.reproduce:
            lines += ["", self.reproduce]
        return "\n".join(lines) + "\n"


@dataclass(repr=False)
class Result(Verdict):
    """What `check` and `verify` return. Printing it gives the failures and the table.

    It is `ok` if some stage was offered, and the failures are exactly the known ones.

    Attributes
    ----------
    title
        The backend and its precision.
    passed
        By stage and column, the number of cases that were judged right.
    failures
        A list of `Failure`.
    notes
        The limits of a pass.
    declined
        By stage and reason, the number of cases that a candidate declined.
    values_only
        By stage, the number of cases in which a candidate gave no pullback.
    mended
        The known failures that did not occur, as pairs of a stage and an entry.
    known_failures
        The entries with which the backend was judged, by stage.
    suggested
        By stage, the entries that would excuse its other failures. A fault gets none if it does
        not repeat, or if it shows on ordinary input with all settings.
    accuracy
        By stage, the relative error that the backend declares.
    skipped, words
        By stage, the traits and settings of each case for which the backend gave
        `NotImplemented`, and all those of the other cases.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> from pllay_ref import oracle
    >>> result = oracle.check(SimpleNamespace(Negate=oracle.reference), cases=5)
    >>> result.ok, result.offered, result.cell("Negate", "ties")
    (True, ['Negate'], 'ok (5)')
    """

    title: str
    passed: dict[str, dict[str, int]]
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    declined: dict[str, Counter[str]] = field(default_factory=dict)
    values_only: Counter[str] = field(default_factory=Counter)
    mended: list[tuple[str, str]] = field(default_factory=list)
    known_failures: dict[str, list[str]] = field(default_factory=dict)
    suggested: dict[str, list[str]] = field(default_factory=dict)
    accuracy: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    words: dict[str, set[str]] = field(default_factory=dict)

    def record(self, row: str, kind: str, report: Report) -> str | None:
        """Count a case. If it was judged and did not pass, return the column that it fails."""
        if report.declined:
            self.declined.setdefault(row, Counter())[report.declined] += 1
            return None
        columns = list(_COLUMNS_OF[kind])[: 1 if report.values_only else None]
        self.values_only[row] += report.values_only
        failed = None
        if not report.ok:
            failed = columns[0 if report.aspect == "values" else -1]
            columns = columns[: columns.index(failed)]
        for column in columns:
            self.passed[row][column] = self.passed[row].get(column, 0) + 1
        if report.unoffered:
            note = f"{row} leaves out gradients of parameters, so they were not checked"
            if note not in self.notes:
                self.notes.append(note)
        return failed

    def cell(self, row: str, column: str) -> str:
        """As the table shows it: "ok (30)", "known (4)", "values only", "FAIL" or "NOT JUDGED".

        It is "-" if no case got so far.
        """
        failures = [f for f in self.failures if (f.row, f.column) == (row, column)]
        if new := [failure for failure in failures if not failure.known]:
            return "FAIL" if any(failure.report.findings for failure in new) else "NOT JUDGED"
        if column == "gradients" and self.cell(row, "values") == "FAIL":
            return "-"
        counts = {"ok": self.passed[row].get(column), "known": sum(len(f.cases) for f in failures)}
        empty = "values only" if column == "gradients" and self.values_only[row] else "-"
        return ", ".join(f"{word} ({n})" for word, n in counts.items() if n) or empty

    @property
    def offered(self) -> list[str]:
        """The stages that the backend has."""
        failed = {failure.row for failure in self.failures}
        return [row for row, counts in self.passed.items() if counts or row in failed]

    @property
    def ok(self) -> bool:
        return bool(self.offered) and not self.mended and all(f.known for f in self.failures)

    def updated_known(self) -> dict[str, list[str]]:
        """`known_failures`, without the `mended` entries and with the `suggested` ones."""
        kept = {
            row: [entry for entry in own if (row, entry) not in self.mended]
            for row, own in self.known_failures.items()
        }
        for row, own in self.suggested.items():
            kept[row] = [*kept.get(row, []), *own]
        return {row: own for row, own in kept.items() if own}

    @property
    def inexcusable(self) -> list[str]:
        """The rows that `updated_known` would leave red."""

        def is_excused(failure: Failure) -> bool:
            entries = [set(entry.split()) for entry in self.suggested.get(failure.row, [])]
            cases = [{*case, *failure.report.symptoms} for case in failure.cases]
            return bool(cases) and all(any(e <= case for e in entries) for case in cases)

        return list({f.row: None for f in self.failures if not (f.known or is_excused(f))})

    def verdict(self) -> str:
        """The last line of the text."""
        if not self.offered:
            return "FAILED: no stage is offered"
        wrong = [*dict.fromkeys(failure.stage for failure in self.failures if not failure.known)]
        wrong += [f"{row} passes its known failure {entry!r}" for row, entry in self.mended]
        if wrong:
            return f"FAILED: {', '.join(wrong)}"
        known = ", apart from known failures" if self.failures else ""
        return f"passed: {len(self.offered)} of {len(self.passed)} stages offered{known}"

    def as_dict(self) -> dict[str, Any]:
        """The whole result in plain lists and dicts, as `--json` prints it."""
        stages = {
            row: {
                "offered": row in self.offered,
                "cells": {column: self.cell(row, column) for column in COLUMNS},
                "passed": self.passed[row],
                "values_only": self.values_only[row],
                "declined": dict(self.declined.get(row, {})),
                "skipped": len(self.skipped.get(row, [])),
                "accuracy": self.accuracy.get(row, 0.0),
            }
            for row in self.passed
        }
        plain = [
            "row",
            "column",
            "stage",
            "traits",
            "known",
            "cause",
            "unsteady",
            "cases",
            "reproduce",
        ]
        failures = [
            {key: getattr(failure, key) for key in plain}
            | {
                "findings": [
                    {"check": f.check, "message": str(f), "traceback": f.traceback}
                    for f in failure.report.findings
                ],
                "hints": failure.report.hints,
                "unjudged": failure.report.unjudged,
            }
            for failure in self.failures
        ]
        head = {"title": self.title, "ok": self.ok, "verdict": self.verdict(), "stages": stages}
        tail = {"mended": self.mended, "suggested": self.suggested, "notes": self.notes}
        return head | {"failures": failures} | tail

    def _footer(self) -> list[str]:
        lines = [
            f"declined: {row}, {counted(count, 'case')}: {reason}"
            for row in self.offered
            for reason, count in self.declined.get(row, {}).items()
        ]
        lines += [
            f"note: {row} gave no pullback in {self.values_only[row]} cases"
            for row in self.offered
            if self.values_only[row] and self.passed[row].get("gradients")
        ]
        for row in (row for row in self.offered if row in self.skipped):
            words = dict.fromkeys(word for case in self.skipped[row] for word in case)
            lacking = [
                word for word in words if "=" in word and word not in self.words.get(row, ())
            ]
            text = f"skipped: {row}, {counted(len(self.skipped[row]), 'case')} with other settings"
            lines.append(_wrapped(f"{text}: {', '.join(lacking)}" if lacking else text))
        if absent := [row for row in self.passed if row not in self.offered]:
            names = ", ".join(absent)
            lines.append(f"not offered: {names if len(names) < 88 else f'{len(absent)} stages'}")
        if self.suggested:
            listed = json.dumps(self.suggested)
            lines.append(f"to accept these failures, add to known_failures: {listed}")
        return lines + [f"note: {note}" for note in self.notes]

    def _label(self, row: str) -> str:
        return f"{row} ±{100 * self.accuracy[row]:g}%" if row in self.accuracy else row

    def _aligned(self, cells: list[str], rows: list[str]) -> str:
        """A line of the table of `rows`. Its widths are known before any of them has run."""
        widths = [max([10, *(len(self._label(row)) for row in rows)]), *[11] * len(COLUMNS)]
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    def heading(self, rows: list[str]) -> str:
        """The title, and the head of the table of `rows`."""
        return f"{self.title}\n{self._aligned(['stage', *COLUMNS], rows)}"

    def line(self, row: str, rows: list[str]) -> str:
        """The line of one of `rows`."""
        return self._aligned([self._label(row), *(self.cell(row, c) for c in COLUMNS)], rows)

    def details(self) -> str:
        """All that follows the table: the new failures, the limits of a pass, and the verdict."""
        new = [str(failure) for failure in self.failures if not failure.known]
        return "\n".join([*(["", *new] if new else []), *self._footer(), self.verdict()])

    def __str__(self) -> str:
        rows = self.offered
        return "\n".join([self.heading(rows), *(self.line(r, rows) for r in rows), self.details()])

    def __repr__(self) -> str:
        first = [f"; {failure.report!r}" for failure in self.failures if not failure.known][:1]
        return f"<{self.title}: {self.verdict()}{''.join(first)}>"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="    ", break_on_hyphens=False)
