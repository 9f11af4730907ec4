"""A backend that ends the process is told the stage and the input."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from pllay_ref import Negate, oracle
from pllay_ref.oracle.suite.crashes import naming_crashes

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


def run(*arguments, folder):
    root = str(Path(oracle.__file__).parents[2])
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": root}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the crash into an exception")
@pytest.mark.parametrize("way", ["pllay_ref check test_mine:Backend", "pytest test_mine.py"])
def test_a_crash_names_the_stage_and_the_input_and_leaves_a_script(way, tmp_path):
    (tmp_path / "test_mine.py").write_text(BACKEND)
    said = run("-m", *way.split(), folder=tmp_path).stderr
    assert "the stage Negate: Negate()" in said
    assert re.search(r"the input of shape \(\d.*\): .*inf", said)
    (script,) = tmp_path.glob("pllay-crash-*")
    assert f"python {script}" in said
    again = run(script, folder=tmp_path)
    assert "stage = Negate()" in again.stdout and "Segmentation fault" in again.stderr


def test_a_case_that_cannot_be_saved_is_still_judged():
    stage = Negate()
    stage.lock = threading.Lock()
    case = oracle.Case(stage, np.zeros(2))
    assert naming_crashes(lambda: 7, case, np.dtype(float), None, "Negate", 0.0) == 7
