"""`--evidence` prints, for each claim, how many examples bore on it and how near they came."""

import pytest
from hypothesis import Phase, settings

import tests.profiles
import tests.without_gudhi  # noqa: F401
from property_tests.evidence import ledger

# To catch a planted fault, one failing example is enough, and it need not be small.
settings.register_profile(
    "faults",
    settings.get_profile("quick"),
    phases=[Phase.explicit, Phase.generate, Phase.target],
    report_multiple_bugs=False,
)


def pytest_addoption(parser):
    parser.addoption("--evidence", action="store_true", help="print the evidence for each claim")


@pytest.fixture(autouse=True)
def _fresh_ledger():
    ledger.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if ledger.examples:
        item.user_properties.append(("evidence", (ledger.examples, ledger.live, ledger.ratio)))
    return result


def pytest_terminal_summary(terminalreporter, config):
    if not config.getoption("evidence", default=False):
        return
    rows = [
        (report.nodeid.removeprefix("property_tests/"), *value)
        for report in terminalreporter.stats.get("passed", [])
        for name, value in report.user_properties
        if name == "evidence"
    ]
    terminalreporter.section("evidence")
    terminalreporter.line("examples  non-trivial  largest ratio  test")
    for test, examples, live, ratio in sorted(rows):
        reached = "" if ratio is None else f"{ratio:.9f}"
        terminalreporter.line(f"{examples:8}  {live / examples:11.0%}  {reached:>13}  {test}")
    terminalreporter.line(f"{sum(row[1] for row in rows):8}  in all")
