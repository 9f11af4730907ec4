"""One library under the suite, held against the list of its faults in libraries.toml."""

import sys
import textwrap
import warnings
from importlib.metadata import version
from unittest import mock

from pllay_ref import oracle
from pllay_ref.oracle.reports.table import COLUMNS


# The page lists no known failures, and finding them can take longer than the suite itself.
@mock.patch("pllay_ref.oracle.suite.run.suggest", lambda *_: [])
def check(module, served, seed):
    """The suite's result for the backend in `module`."""
    name = f"tests.field.{module}"
    if not served:
        return oracle.check(f"{name}:Backend", seed=seed)
    stages = [row for row in oracle.RECORDS if hasattr(oracle.load_backend(f"{name}:Backend"), row)]
    with oracle.Command(f'"{sys.executable}" -m {name}') as backend:
        return oracle.check(backend, stages, seed=seed)


def _matches(fault, failure):
    findings = failure.report.findings
    same_stage = failure.row == fault["stage"]
    return same_stage and findings and findings[0].check in fault["checks"].split()


def _paragraph(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def _rows(name, result):
    for row in result.offered:
        cells = [result.cell(row, column) for column in COLUMNS]
        cells = [
            "fault" if cell == "FAIL" else cell.removeprefix("ok (").rstrip(")") for cell in cells
        ]
        # An empty batch is declined by `per_sample`, and not by the library.
        reasons = [why for why in result.declined.get(row, ()) if why != "an empty batch"]
        yield f"| {name} | `{row}` | {' | '.join(cells)} | {'; '.join(reasons)} |"
        name = ""


def _example(fault):
    """The fault's code as a session, and whether it shows the fault."""
    *setup, last = fault["code"].splitlines()
    exec("\n".join(setup), scope := {})
    value = eval(last, scope)
    lines = [f">>> {line}" for line in [*setup, f"{last}  # should be {fault['right']}"]]
    return "\n".join(["```pycon", *lines, f"{value}", "```"]), value != fault["right"]


def examine(module, library, seed):
    """A library's rows of the table, its section, and what does not agree with its entry."""
    warnings.simplefilter("ignore")
    result, faults = check(module, library.get("served"), seed), library.get("faults", [])
    name = f"{library['title']} {version(library['distribution'])}"
    section = [f"## {name}", _paragraph(library["conventions"])]
    problems = [
        f"{name}: no listed fault accounts for this:\n{failure}"
        for failure in result.failures
        if not any(_matches(fault, failure) for fault in faults)
    ]
    for fault in faults:
        label = f"{name}: the fault in {fault['stage']} ({fault['checks']} {fault['traits']})"
        cases = [case for f in result.failures if _matches(fault, f) for case in f.cases]
        if not any(set(fault["traits"].split()) <= set(case) for case in cases):
            problems.append(f"{label} was not found by the suite")
        section.append(_paragraph(f"**Fault in `{fault['stage']}`.** {fault['text']}"))
        if "code" in fault:
            session, shows_it = _example(fault)
            section.append(session)
            if not shows_it:
                problems.append(f"{label} does not show in its example")
    if not faults:
        section[-1] = _paragraph(f"{library['conventions']} No fault was found.")
    return list(_rows(name, result)), "\n\n".join(section), problems
