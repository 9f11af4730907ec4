"""The conformance suite: every stage that a backend offers, on generated cases."""

from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

from .._core.checks import integer
from .answers import Candidate
from .backends import dtype_of, load_backend, name_of, offer, shape_of
from .cases import KINDS, draw_cases, read_stages
from .comparison import compare, compare_values
from .record import Case, record_of
from .report import Report
from .results import Failure, Result
from .shrinking import shrink
from .snippets import snippet


def check(
    backend: Any,
    stages: Iterable[str] | None = None,
    cases: int = 40,
    seed: int = 0,
    progress: bool = False,
) -> Result:
    """Judge `backend`, an object or "module:attribute", on `cases` cases of each kind a stage."""
    cases, seed = integer(cases, "cases"), integer(seed, "seed", 0)
    source = backend if isinstance(backend, str) else None
    backend = (
        load_backend(source) if source else backend() if isinstance(backend, type) else backend
    )
    names, dtype = read_stages(stages), dtype_of(backend)  # loading may register records
    result = Result(f"{source or 'the backend'} in {dtype}", {name: {} for name in names})
    offered = [name for name in names if getattr(backend, name, None) is not None]
    for name in tqdm(offered, unit="stage", leave=False, disable=None if progress else True):
        for kind in KINDS:
            for column, case, report in _failures(backend, name, kind, cases, seed, result):
                stage, case, report = _narrow(backend, case, report)
                script = snippet(case, dtype, source or name_of(backend))
                result.failures.append(Failure(name, column, stage, report, script))
    return result


def _judge(backend: Any, case: Case) -> Report | None:
    candidate = offer(backend, case.stage)
    return None if candidate is None else compare(case.stage, candidate, case.x, dtype_of(backend))


def _offered(
    backend: Any, name: str, kind: str, cases: int, seed: int
) -> Iterator[tuple[Case, Candidate]]:
    shape, ragged = shape_of(backend, name), bool(getattr(backend, "ragged", False))
    try:
        for drawn in draw_cases(name, cases, seed, dtype_of(backend), shape, ragged):
            drawn.case.stage(drawn.case.x)
            candidate = offer(backend, drawn.case.stage)
            drawn.declined = candidate is None
            if candidate is not None and drawn.kind == kind:
                yield drawn.case, candidate
    except ValueError as error:
        if shape is None:
            raise
        raise ValueError(f"backend.shapes[{name!r}] is {shape}, but {error}") from error


def _failures(
    backend: Any, name: str, kind: str, cases: int, seed: int, result: Result
) -> list[tuple[str, Case, Report]]:
    """For each column that fails, one case. Those that pass are counted in `result`."""
    found: dict[str, tuple[str, Case, Report]] = {}
    for case, candidate in _offered(backend, name, kind, cases, seed):
        judge = compare_values if "gradients" in found else compare
        report = judge(case.stage, candidate, case.x, dtype_of(backend))
        if not (column := result.record(name, kind, report)):
            continue
        # Several conventions can fit one small case: look for a case that tells them apart.
        if column not in found or 0 < len(report.hints) < len(found[column][2].hints):
            found[column] = column, case, report
        if column != "gradients" and len(found[column][2].hints) < 2:
            break
    return list(found.values())


def _narrow(backend: Any, case: Case, report: Report) -> tuple[str, Case, Report]:
    """The first stage that goes wrong, and a small case that shows it."""
    if not report.findings:
        return type(case.stage).__name__, case, report
    name, case, report = _first_wrong(backend, Case(case.stage, report.findings[0].input), report)

    def fails(other: Case) -> bool:
        found = _judge(backend, other)
        if found is None or not found.findings or found.findings[0].nearby:
            return False
        # A smaller case fits more conventions by chance, so the hints must stay as they are.
        return (found.findings[0].check, found.hints) == (report.findings[0].check, report.hints)

    case = shrink(case, fails, resize=shape_of(backend, type(case.stage).__name__) is None)
    small = _judge(backend, case)
    return name, case, small if small is not None and small.findings else report


def _first_wrong(backend: Any, case: Case, report: Report) -> tuple[str, Case, Report]:
    for name, part in record_of(case.stage).parts(case):
        fixed = shape_of(backend, type(part.stage).__name__)
        if fixed is None and (found := _judge(backend, part)) is not None and found.findings:
            part = Case(part.stage, found.findings[0].input)
            if name != type(part.stage).__name__:  # a beginning of the pipeline
                return name, part, found
            return _first_wrong(backend, part, found)
    return type(case.stage).__name__, case, report
