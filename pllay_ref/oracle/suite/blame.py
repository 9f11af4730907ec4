"""From a failing case to the first stage in it that goes wrong, and a small input for that."""

from typing import Any, NamedTuple

from ..cases.coverage import Drawn
from ..judge.compare import compare
from ..record import Case, record_of
from ..reports.findings import Report
from .backend import dtype_of, offer, shape_of
from .shrink import shrink


class Narrowed(NamedTuple):
    blamed: str  # the first stage that goes wrong
    row: str  # the backend's attribute that takes `case`
    case: Case
    report: Report


def judge(backend: Any, row: str, case: Case) -> Report:
    """The report on the backend's candidate for `case`."""
    if (candidate := offer(backend, case.stage, row)) is None:
        return Report(row, declined="not offered", offered=False)
    return compare(case.stage, candidate, case.x, dtype_of(backend))


def narrow(backend: Any, row: str, drawn: Drawn, report: Report) -> Narrowed:
    """A small case that fails as `drawn` did."""
    found = Narrowed(row, row, Case(drawn.case.stage, report.findings[0].input), report)

    def fails(case: Case) -> Narrowed | None:
        other = judge(backend, found.row, case)
        if not other.findings or other.findings[0].nearby:
            return None
        # A smaller case fits more conventions by chance, so the hints must stay as they are.
        same = [(r.findings[0].check, r.hints) for r in (other, found.report)]
        return found._replace(case=case, report=other) if same[0] == same[1] else None

    if shape_of(backend, row) is None:  # cutting a case down can stall, where a new one is smaller
        found = next(filter(None, map(fails, drawn.smaller())), found)
    found = _first_wrong(backend, found)
    resize = shape_of(backend, found.row) is None
    return fails(shrink(found.case, lambda case: fails(case) is not None, resize)) or found


def _first_wrong(backend: Any, whole: Narrowed) -> Narrowed:
    for blamed, part in record_of(whole.case.stage).parts(whole.case):
        row = type(part.stage).__name__
        if shape_of(backend, row) is None and (report := judge(backend, row, part)).findings:
            found = Narrowed(blamed, row, Case(part.stage, report.findings[0].input), report)
            # A beginning of a pipeline goes wrong at its last stage, as the shorter ones passed.
            return _first_wrong(backend, found) if blamed == row else found
    return whole
