"""One fault at a time, in a copy of the project."""

import functools
import os
import shutil
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).parents[2]
PATIENCE = 1800  # seconds for one run of the tests; a faulty kernel may never return


class Fault(NamedTuple):
    file: str
    old: str
    new: str
    suspect: str

    def planted_in(self, source):
        if (matches := source.count(self.old)) != 1:
            raise ValueError(f"{self.file} has {matches} of {self.old!r}: update catalogue.toml")
        return source.replace(self.old, self.new)


_CATALOGUE = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))
FAULTS = {name: Fault(**entry) for name, entry in _CATALOGUE.items()}


def copy_project(folder):
    """The copy keeps Numba's caches and the files' times, so only faulty kernels compile."""
    for package in ("pllay_ref", "property_tests", "tests"):
        shutil.copytree(ROOT / package, folder / package)
    shutil.copy2(ROOT / "pyproject.toml", folder)


@contextmanager
def planted(fault, folder):
    path = folder / "pllay_ref" / fault.file
    sound = path.rename(path.with_suffix(".sound"))
    try:
        path.write_text(fault.planted_in(sound.read_text(encoding="utf-8")), encoding="utf-8")
        yield
    finally:
        sound.replace(path)


def first_failure(folder, *arguments):
    """The first test of the copy whose assertion fails, or `None` if all pass.

    A crash, a hang, another exception or a lack of examples refutes no claim, so it raises.
    """
    report = folder / "report.xml"
    report.unlink(missing_ok=True)
    # `-m` puts the copy first on the path. Bytecode could outlive a fault planted within a second.
    command = [sys.executable, "-B", "-m", "pytest", "-xq", "--tb=short", f"--junitxml={report}"]
    command += ["--hypothesis-profile=faults", "--ignore=property_tests/faults", *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    run = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    if run.returncode == 0:
        return None
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        for failure in case.iter("failure"):
            message = failure.get("message")
            if message.startswith(("assert", "AssertionError")) and "vacuous" not in message:
                return f"{case.get('classname').split('.')[-1]}.py::{case.get('name')}"
    raise RuntimeError(f"pytest stopped, but refuted no claim:\n{run.stdout}{run.stderr}")


@functools.cache
def require_passing(folder, *arguments):
    if failure := first_failure(folder, *arguments):
        raise RuntimeError(f"{failure} fails with no fault planted: fix that first")


def catcher(fault, folder):
    """The test that catches `fault`, or `None` if it survives them all."""
    suspect = f"property_tests/test_{fault.suspect}.py"
    for arguments in [suspect], ["property_tests"]:
        require_passing(folder, *arguments)
        with planted(fault, folder):
            if test := first_failure(folder, *arguments):
                return test
    return None
