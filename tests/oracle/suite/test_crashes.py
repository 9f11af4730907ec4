"""A backend that ends the process is told the stage and the input."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pllay_ref import oracle

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")

BACKEND = """
import ctypes
from pllay_ref import oracle

class Backend:
    def Negate(self, stage):
        def candidate(x):
            y, pullback = oracle.reference(stage)(x)
            return y, lambda dy: ctypes.string_at(0) if (x == float("inf")).any() else pullback(dy)
        return candidate

def test_backend():
    oracle.check(Backend, cases=40).require()
"""
TERMINATING = """
import os, signal, sys

class Backend:
    def Negate(self, stage):
        os.kill(os.getpid(), signal.SIGTERM)

if __name__ == "__main__":
    sys.stdin.readline()
    os.kill(os.getppid(), signal.SIGTERM)
    sys.stdin.readline()
"""


def run(*arguments, folder, **variables):
    root = str(Path(oracle.__file__).parents[2])
    environment = os.environ | {"TMPDIR": str(folder / "temporary"), "PYTHONPATH": root}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    (folder / "temporary").mkdir(exist_ok=True)
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("way", ["pllay_ref check test_mine:Backend", "pytest test_mine.py"])
def test_a_crash_names_the_stage_and_the_input(way, tmp_path):
    (tmp_path / "test_mine.py").write_text(BACKEND)
    said = run("-m", *way.split(), folder=tmp_path).stderr
    assert "the stage Negate: Negate()" in said and "PLLAY_LAST_CASE=case.py" in said
    assert re.search(r"the input of shape \(\d.*\): .*inf", said)


def test_the_last_case_is_saved_on_request_and_crashes_again(tmp_path):
    (tmp_path / "test_mine.py").write_text(BACKEND)
    said = run("-m", "pytest", "test_mine.py", folder=tmp_path, PLLAY_LAST_CASE="case.py").stderr
    again = run(*re.search(r"repeats: python (.*)", said)[1].split(), folder=tmp_path)
    assert "Segmentation fault" in again.stderr


@pytest.mark.parametrize(
    "backend", [["mine:Backend"], ["--command", f'"{sys.executable}" mine.py']]
)
def test_a_check_that_is_terminated_leaves_no_file(backend, tmp_path):
    (tmp_path / "mine.py").write_text(TERMINATING)
    done = run("-m", "pllay_ref", "check", *backend, "--stages", "Negate", folder=tmp_path)
    assert done.returncode in (-signal.SIGTERM, 128 + signal.SIGINT)
    assert not list((tmp_path / "temporary").iterdir())
