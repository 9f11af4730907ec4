"""A kept run is reused just when the user's own code that made it is the same."""

import functools
import importlib
import os
import subprocess
import sys
from pathlib import Path
from random import choice

import pytest
from scipy.stats import norm

import pllay_ref
from pllay_ref.experiments import Experiment, get
from pllay_ref.experiments.fingerprint import fingerprint
from pllay_ref.experiments.sweeps import sweep

FILES = {
    "own_late": "LATE = 0.01",
    "own_helpers": "def helper():\n    return 0.02",
    "own_study": """
import abc, contextlib, dataclasses, enum, functools, logging, os, threading, time, typing
import own_helpers
from pllay_ref.experiments import Experiment

RATE, LOCK, LOG = 0.03, threading.Lock(), logging.getLogger("study")
WORDS = {"a", "b", "c", "d"}

class Kind(enum.Enum):
    FIRST = 0.04

class Base(abc.ABC):
    @property
    def bonus(self):
        return 0.05

@dataclasses.dataclass
class Model(Base):
    width: float = 0.06

class Data(typing.NamedTuple):
    def size(self):
        return 0.07

@functools.cache
def cached(n):
    return cached(n - 1) if n else 0.08

@contextlib.contextmanager
def wrapped():
    yield 0.09

def train(data, model, seed, report, default=0.11):
    from own_late import LATE
    LOG.debug("%s", model in {"x", "y", "z"} | WORDS)
    with LOCK, wrapped() as value:
        parts = [LATE, own_helpers.helper(), Kind.FIRST.value, Model().bonus, Model().width]
        parts += [RATE for _ in "1"] + [data.size(), cached(2), value, default, 0.12]
    return {"accuracy": sum(parts), "when": time.time()}

experiment = Experiment("own", lambda _: Data(), lambda data, *_: data, train, ("m",), ("m",))
""",
}
NUMBERS = [f"0.{n:02}" for n in (*range(1, 10), 11, 12)]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Writes the user's files with one number raised by 1, and loads them."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(number="none", script=False):
        for name, text in FILES.items():
            (tmp_path / f"{name}.py").write_text(text.replace(number, f"1{number[1:]}"))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        if not script:
            return importlib.import_module("own_study").experiment
        exec((tmp_path / "own_study.py").read_text(), scope := {"__name__": "__main__"})
        return scope["experiment"]

    yield load
    for name in FILES:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("script", [False, True])
def test_each_edit_makes_a_new_run_and_no_edit_makes_none(study, tmp_path, script):
    (first,) = sweep(experiment := study(script=script), keep=tmp_path)
    assert sweep(experiment, keep=tmp_path) == [first]
    for number in NUMBERS:
        (run,) = sweep(study(number, script), keep=tmp_path)
        assert run["accuracy"] == pytest.approx(first["accuracy"] + 1), number
    assert sweep(study(script=script), keep=tmp_path) == [first]


def test_a_global_that_is_set_from_outside_counts(study, tmp_path):
    (first,) = sweep(experiment := study(), keep=tmp_path)
    sys.modules["own_helpers"].helper = lambda: 1.02
    assert sweep(experiment, keep=tmp_path)[0]["accuracy"] == pytest.approx(first["accuracy"] + 1)


def test_workers_do_not_run_the_code_from_before_an_edit(study, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    before, after = (
        sweep(study(n), seeds=range(3), keep=tmp_path, jobs=2) for n in ("none", "0.12")
    )
    assert [run["accuracy"] for run in after] == pytest.approx([before[0]["accuracy"] + 1] * 3)


def test_a_script_with_classes_resumes_in_another_process(study, tmp_path):
    study()
    ending = "from pllay_ref.experiments.sweeps import sweep\nprint(sweep(experiment, keep='runs'))"
    outputs = set()
    for seed in "12":  # The second has other lines, other hashes of words, and cached modules.
        (tmp_path / "script.py").write_text("\n" * int(seed) + FILES["own_study"] + ending)
        env = {"PYTHONHASHSEED": seed, "PYTHONPATH": str(Path(pllay_ref.__file__).parents[1])}
        command = [sys.executable, "script.py"]
        outputs.add(subprocess.check_output(command, cwd=tmp_path, env=os.environ | env))
    assert len(outputs) == 1 and b"accuracy" in outputs.pop()


def test_what_cannot_be_compared_is_never_reused(tmp_path):
    scores = (score for score in (0.25, 0.5))
    steps = lambda _: 0, lambda *_: 0, lambda *_: {"accuracy": next(scores)}
    for expected in (0.25, 0.5):
        with pytest.warns(UserWarning, match="not being kept.*generator"):
            (run,) = sweep(Experiment("own", *steps, ("m",), ("m",)), keep=tmp_path)
        assert run["accuracy"] == expected


def test_the_arguments_of_a_partial_that_poses_as_its_function_count():
    steps = [functools.update_wrapper(functools.partial(round, ndigits=n), round) for n in (1, 2)]
    assert fingerprint(steps[0]) != fingerprint(steps[1])


def test_the_state_of_a_global_generator_does_not_count():
    before = fingerprint((norm, choice))
    norm.rvs(), choice("ab")
    assert fingerprint((norm, choice)) == before


def test_a_tensor_counts_by_its_values():
    torch = pytest.importorskip("torch")
    layers = [torch.manual_seed(seed) and torch.nn.Linear(2, 2) for seed in (0, 0, 1)]
    assert fingerprint(layers[0]) == fingerprint(layers[1]) != fingerprint(layers[2])


@pytest.mark.parametrize("name", ["orbit5k", "mnist", "moons"])
def test_the_packages_own_experiments_resume_without_new_workers(name):
    digest, uses_own_modules = fingerprint(get(name))
    assert not uses_own_modules and fingerprint(get(name))[0] == digest
