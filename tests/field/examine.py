"""One library under the suite, held against the list of its faults."""

import textwrap
import warnings
from importlib.metadata import version

from pllay_ref import oracle
from pllay_ref.oracle.reports.table import COLUMNS


def _matches(fault, failure):
    findings = failure.report.findings
    return failure.row == fault.stage and findings and findings[0].check in fault.checks.split()


def _run(code):
    """The lines of `code`, and the value of the last."""
    *setup, last = lines = textwrap.dedent(code).strip().splitlines()
    exec("\n".join(setup), scope := {})
    return lines, eval(last, scope)


def _paragraph(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def _rows(name, result):
    for row in result.offered:
        cells = [result.cell(row, column) for column in COLUMNS]
        cells = [
            "fault" if cell == "FAIL" else cell.removeprefix("ok (").rstrip(")") for cell in cells
        ]
        declined = "; ".join(result.declined.get(row, ())).replace("*", "×")
        yield f"| {name} | `{row}` | {' | '.join(cells)} | {declined} |"
        name = ""


def examine(library, seed):
    """A library's rows of the table, its section, and what does not agree with `LIBRARIES`."""
    warnings.simplefilter("ignore")
    result = oracle.check(f"tests.field.{library.module}:Backend", seed=seed)
    name = f"{library.title} {version(library.distribution)}"
    section = [f"## {name}", _paragraph(f"**Conventions.** {library.conventions}")]
    problems = [
        f"{name}: no listed fault accounts for this:\n{failure}"
        for failure in result.failures
        if not any(_matches(fault, failure) for fault in library.faults)
    ]
    for fault in library.faults:
        cases = [case for f in result.failures if _matches(fault, f) for case in f.cases]
        if not any(set(fault.traits.split()) <= set(case) for case in cases):
            problems.append(f"{name}: the suite did not find {fault[:3]}")
        section.append(_paragraph(f"**Fault in `{fault.stage}`.** {fault.text}"))
        if fault.code:
            lines, value = _run(fault.code)
            if value == fault.right:
                problems.append(f"{name}: the example of {fault[:3]} gives the right value")
            lines[-1] += f"  # should be {fault.right}"
            section.append("\n".join(["```pycon", *(f">>> {x}" for x in lines), f"{value}", "```"]))
    if not library.faults:
        section.append("No fault was found.")
    return list(_rows(name, result)), "\n\n".join(section), problems
