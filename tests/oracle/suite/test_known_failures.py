"""Green must mean something, and a failure is told as it is."""

import itertools
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import oracle
from pllay_ref.cli import main
from pllay_ref.oracle.cases.coverage import Recipe
from pllay_ref.oracle.suite.blame import least_size
from pllay_ref.oracle.suite.row import Row
from tests.oracle.faults import altered


def backend(name, **changes):
    return SimpleNamespace(**{name: lambda stage: altered(stage, **changes)})


def raising(error):
    raise error


@pytest.mark.parametrize(
    ("changes", "entry"),
    [
        ({"y": np.zeros_like}, "values"),
        ({"dx": np.zeros_like}, "gradients"),
        ({"x": lambda x: raising(ImportError("no kernels"))}, "values"),
    ],
)
def test_a_stage_that_is_wrong_everywhere_cannot_be_excused(changes, entry):
    result = oracle.check(backend("Flatten", **changes), cases=4)
    assert not result.suggested and result.inexcusable == ["Flatten"]
    result = oracle.check(
        backend("Flatten", **changes), cases=4, known_failures={"Flatten": [entry]}
    )
    assert not result.ok and "only 0 generic cases passed" in str(result)


def test_a_suggestion_names_the_option_that_fails_even_if_it_is_the_usual_one():
    def make(stage):
        return altered(stage, y=lambda y: y + (stage.delay == 2))

    result = oracle.check(SimpleNamespace(DelayEmbedding=make), cases=8)
    assert result.suggested == {"DelayEmbedding": ["delay=2 values"]}


def two_causes(x):
    """It loses tiny values, and is wrong where by chance the first two are equal."""
    equal = x.size > 1 and x.flat[0] == x.flat[1] != 0
    return x + 1 if equal else x * (np.abs(x).max(initial=0) > 1e-5)


def test_the_suggestions_hold_on_other_seeds():
    wrong = backend("Standardize", x=two_causes)
    known = oracle.check(wrong).updated_known()
    assert {"tiny values", "ties values"} <= set(known["Standardize"])
    for seed in (1, 2):
        oracle.check(wrong, seed=seed, known_failures=known).require()


def test_write_known_turns_the_run_green(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("masked.py").write_text("def Negate(stage): return lambda x: (-x, None)")
    Path("old.json").write_text('{"Negate": ["tiny"]}')
    run = ["check", "masked", "--cases", "8", "--known"]
    assert main([*run, "old.json", "--write-known", "new.json"]) == 1
    entries = json.loads(Path("new.json").read_text())["Negate"]
    assert sorted(entries) == ["all-masked values", "masks values"]
    assert main([*run, "new.json"]) == 0


def test_shrinking_keeps_the_first_exception_and_its_traceback():
    def read(x):
        if x.size < 3:
            raise IndexError("too small")
        raise IndexError("the first")

    failure = oracle.check(backend("Dense", x=read), cases=1).failures[0]
    assert failure.case.x.size >= 3 and "IndexError: the first" in str(failure)
    assert 'in read\n      raise IndexError("the first")' in str(failure)


def test_a_failure_that_does_not_repeat_is_called_so_and_gets_no_entry():
    calls = itertools.count()
    result = oracle.check(backend("Dense", y=lambda y: y + (next(calls) == 10)), cases=8)
    assert "it does not repeat: the same case passed" in str(result) and not result.suggested


class Cached:
    first = None

    def Standardize(self, stage):
        Cached.first = first = Cached.first or stage
        return oracle.reference(first if first.mean.shape == stage.mean.shape else stage)


def test_a_failure_that_needs_earlier_calls_is_called_so(monkeypatch):
    monkeypatch.setattr("pllay_ref.oracle.suite.blame.shrink", lambda case, *_: case)
    (failure, *_) = oracle.check(f"{__name__}:Cached", cases=2).failures
    assert "its script passes in a new process" in failure.unsteady


def test_a_cause_is_given_only_if_it_explains_the_failure():
    def capped(stage):
        return lambda x: (stage(x[..., np.arange(x.shape[-2]) % 32, :]), None)

    result = oracle.check(SimpleNamespace(Height=capped), cases=8)
    assert [failure.traits for failure in result.failures] == [("large", "values")]
    assert "a fixed buffer" in str(result) and "cancellation" not in str(result)
    crashing = backend("Dense", x=lambda x: raising(KeyError()) if x.max(initial=0) > 9 else x)
    (failure,) = oracle.check(crashing, cases=8).failures
    assert failure.traits == ("huge", "values", "exception") and not failure.cause


def test_a_setting_is_not_blamed_because_its_other_options_are_declined():
    def only_uneven(stage):
        if np.allclose(np.diff(stage.t, 2), 0):
            return NotImplemented
        return lambda x: (oracle.reference(stage)(x.clip(-0.2))[0], None)

    result = oracle.check(SimpleNamespace(Landscape=only_uneven), cases=8)
    assert result.suggested == {"Landscape": ["negative values"]}


def test_a_fault_that_only_grows_likelier_with_the_size_is_given_no_limit():
    def slips(x):
        return np.where((x > 0.5) & (x < 0.503), 0, x)

    row = Row(backend("Dense", x=slips), "Dense", None)
    drawn = Recipe(oracle.RECORDS["Dense"], traits=("big-batch",)).draw()
    assert (report := row.judge_drawn(drawn)).findings
    assert least_size(row, drawn, report, "big-batch")[2] == ""


def test_each_row_is_printed_before_the_next_one_runs(capsys):
    printed = []

    def dense(stage):
        printed.append(capsys.readouterr().err)
        return oracle.reference(stage)

    oracle.check(SimpleNamespace(Negate=oracle.reference, Dense=dense), cases=1, progress=True)
    assert "\nNegate      ok (1)" in printed[0]


test_backend = oracle.as_test(SimpleNamespace(Dense=oracle.reference), cases=2)


def test_as_test_has_a_test_for_each_stage_and_none_passes_on_nothing():
    wrong = backend("Dense", y=np.zeros_like)
    wrong.Negate = lambda stage: NotImplemented
    test = oracle.as_test(wrong, cases=1)
    assert sorted(test.pytestmark[0].args[1]) == ["Dense", "Negate"]
    with pytest.raises(AssertionError, match="FAILED: Dense"):
        test("Dense")
    with pytest.raises(pytest.skip.Exception):
        test("Negate")
    with pytest.raises(AssertionError, match="no stage is offered"):
        oracle.as_test(wrong, ["Negate"])("Negate")
    with pytest.raises(ValueError, match="offers no stage"):
        oracle.as_test(object())
