"""The table that `check` and `verify` end with."""

from dataclasses import dataclass, field

from .report import Report, Verdict

COLUMNS = ("values", "gradients", "ties", "edge cases")
_COLUMNS_OF = {"generic": COLUMNS[:2], "ties": COLUMNS[2:3], "edge": COLUMNS[3:]}


@dataclass(frozen=True)
class Failure:
    """A case that a backend got wrong, or that could not be judged."""

    row: str  # the stage that was being checked
    column: str
    stage: str  # the first stage in it that goes wrong
    report: Report
    reproduce: str  # a Python script from `check`; the case's folder from `verify`

    def __str__(self) -> str:
        inside = f": the first stage that goes wrong is {self.stage}" * (self.stage != self.row)
        return f"--- {self.row}, {self.column}{inside}\n{self.report}\n\n{self.reproduce}\n"


@dataclass(repr=False)
class Result(Verdict):
    """It is `ok` if some stage was offered, and none failed."""

    title: str
    passed: dict[str, dict[str, int]]  # by stage and column, the number of cases judged right
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, row: str, kind: str, report: Report) -> str | None:
        """Count a case. If it did not pass, return the column that it fails."""
        columns = list(_COLUMNS_OF[kind])
        failed = None
        if not report.ok:
            forward = any(not finding.backward for finding in report.findings)
            failed = columns[0 if forward else -1]
            columns = columns[: columns.index(failed)]
        for column in columns:
            self.passed[row][column] = self.passed[row].get(column, 0) + 1
        if report.unoffered:
            note = f"{row} leaves out gradients of parameters, so they were not checked"
            self.notes += [note] * (note not in self.notes)
        return failed

    def cell(self, row: str, column: str) -> str:
        """As the table shows it: "ok (30)", "FAIL", "NOT JUDGED", or "-" if no case got so far."""
        reports = [f.report for f in self.failures if (f.row, f.column) == (row, column)]
        if reports:
            return "FAIL" if any(report.findings for report in reports) else "NOT JUDGED"
        if column == "gradients" and self.cell(row, "values") == "FAIL":
            return "-"
        return f"ok ({n})" if (n := self.passed[row].get(column)) else "-"

    @property
    def offered(self) -> list[str]:
        failed = {failure.row for failure in self.failures}
        return [row for row, counts in self.passed.items() if counts or row in failed]

    @property
    def ok(self) -> bool:
        return bool(self.offered) and not self.failures

    def verdict(self) -> str:
        if not self.offered:
            return "FAILED: no stage is offered"
        wrong = ", ".join(dict.fromkeys(failure.stage for failure in self.failures))
        return (
            f"FAILED: {wrong}"
            if wrong
            else f"passed: {len(self.offered)} of {len(self.passed)} stages offered"
        )

    def __str__(self) -> str:
        rows = [("stage", *COLUMNS)]
        for row in self.passed:
            cells = [self.cell(row, column) for column in COLUMNS]
            rows.append((row, *(cells if row in self.offered else ["not offered"])))  # type: ignore[arg-type]
        table = [f"{row[0]:19}{''.join(f'{cell:12}' for cell in row[1:])}".rstrip() for row in rows]
        notes = [f"note: {note}" for note in self.notes]
        return "\n".join([*map(str, self.failures), self.title, *table, *notes, self.verdict()])

    def __repr__(self) -> str:
        first = f"; {self.failures[0].report!r}" if self.failures else ""
        return f"<{self.title}: {self.verdict()}{first}>"
