"""Backends with no gradients, with inputs that they decline, and with failures that they know."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import Cubical, Diagrams, Landscape, Negate, Sequential, oracle
from pllay_ref.cli import main
from pllay_ref.oracle.judge.candidate import Fault, NotOffered
from tests.oracle.faults import FAULTS, altered


def negate(forward=lambda x: np.where(x < np.inf, -x, x), **declared):
    return SimpleNamespace(Negate=lambda stage: lambda x: (forward(x), None), **declared)


def test_values_alone_are_judged_and_the_table_says_so():
    result = oracle.check(negate(), cases=4)
    assert result.ok and result.cell("Negate", "gradients") == "values only"
    assert result.cell("Negate", "values") == result.cell("Negate", "ties") == "ok (4)"
    assert oracle.check(negate(lambda x: -1.001 * x), cases=1).cell("Negate", "values") == "FAIL"


def test_a_chain_or_fixed_rows_with_no_pullback_has_none():
    def forward(stage):
        return lambda x: (oracle.reference(stage)(x)[0], None)

    backend = SimpleNamespace(Cubical=oracle.reference, Landscape=forward)
    backend.shapes = {"Landscape": (1, 2, 9, 2)}
    stage = Sequential(Cubical(2), Landscape([0.5], 1))
    report = oracle.compare(stage, oracle.chain(backend, stage), np.eye(3)[None])
    assert report.ok and report.values_only


def declining(test, error=oracle.Unsupported):
    def forward(x):
        if test(x):
            raise error("not that")
        return np.where(x < np.inf, -x, x)

    return negate(forward)


def test_declined_cases_are_listed_and_never_count_as_passed():
    whole = oracle.check(negate()).passed["Negate"]["edge cases"]
    result = oracle.check(declining(lambda x: np.isinf(x).any()))
    assert result.ok and result.passed["Negate"]["edge cases"] == whole - 12
    assert "declined: Negate, 18 cases: not that" in str(result)
    assert not oracle.compare(Negate(), declining(np.size).Negate(None), [1.0]).ok


def test_a_stage_passes_only_on_enough_judged_cases():
    calls = iter(range(10**6))
    for test in (lambda x: True, lambda x: next(calls) > 6):
        result = oracle.check(declining(test))
        assert not result.ok and result.cell("Negate", "values") == "NOT JUDGED"
        assert "a pass needs 10" in str(result)
    assert oracle.check(declining(lambda x: True, NotOffered)).offered == []


def test_a_declined_nearby_input_leaves_the_verdict_to_the_given_one():
    candidate = declining(lambda x: (x % 1).any()).Negate(None)
    report = oracle.compare(Negate(), candidate, [1.0, 2.0])
    assert report.ok and "no nearby input was judged" in str(report)


def test_a_library_with_whole_numbers_of_neighbours_passes_on_all_its_cases():
    def whole(stage):
        def candidate(x):
            if abs((k := stage.m0 * x.shape[-2]) - round(k)) > 1e-9:
                raise oracle.Unsupported("m0 * n must be whole")
            return stage(x), None

        return candidate

    result = oracle.check(SimpleNamespace(PointDTM=whole), cases=20)
    assert result.ok and result.cell("PointDTM", "values") == "ok (20)"


def two_faults(x):
    return np.where(
        np.abs(x).max(initial=0) < 1e-5, 0, -x
    )  # it negates masks, and loses tiny input


def test_one_failure_does_not_hide_another_in_its_column():
    result = oracle.check(negate(two_faults), cases=8)
    found = {failure.traits[0] for failure in result.failures if failure.column == "edge cases"}
    assert found == {"masks", "all-masked", "tiny"}


def test_known_failures_stay_green_until_one_appears_or_goes_away():
    text = str(oracle.check(negate(two_faults), cases=8))
    known = json.loads(text.partition("add to known_failures:")[2].splitlines()[0])
    result = oracle.check(negate(two_faults, known_failures=known), cases=8)
    assert result.ok and "known (" in result.cell("Negate", "edge cases")
    assert "apart from known failures" in result.verdict()
    fewer = {"Negate": [entry for entry in known["Negate"] if "tiny" not in entry]}
    result = oracle.check(negate(two_faults), cases=8, known_failures=fewer)
    assert not result.ok and [f.traits for f in result.failures if not f.known] == [
        ("tiny", "values")
    ]
    result = oracle.check(negate(known_failures={"Negate": ["tiny"]}), cases=8)
    assert not result.ok and "Negate passes its known failure 'tiny'" in result.verdict()


def test_a_known_failure_of_gradients_does_not_excuse_values():
    backend = negate(two_faults, known_failures={"Negate": ["gradients"]})
    assert oracle.check(backend, cases=8).cell("Negate", "edge cases") == "FAIL"


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"Negate": ["mask"]}, "choose among aligned, all-masked"),
        ({"Negation": ["masks"]}, "choose among"),
        ({"Negate": "masks"}, "write it as"),
        ({"Negate": [""]}, "write it as"),
    ],
)
def test_a_wrong_known_failure_is_named(known, message):
    with pytest.raises(ValueError, match=message):
        oracle.check(negate(known_failures=known))


def test_a_hang_is_met_once():
    calls = []

    def hang(x):
        calls.append(x)
        raise Fault("timeout", "no answer")

    assert not oracle.check(negate(hang)).ok and len(calls) == 1


@pytest.mark.parametrize("name", ["Landscapes", "PointDtm", "Cubicle"])
def test_a_misspelt_stage_is_an_error(name):
    with pytest.raises(ValueError, match=f"{name}, which is no stage"):
        oracle.check(negate(**{name: oracle.reference}))
    oracle.check(negate(**{name.lower(): oracle.reference}), cases=1).require()


class Noisy:
    def Negate(self, stage):
        print("a word from the backend")
        return lambda x: (-x, None)


def test_json_holds_the_whole_result(tmp_path, capsys):
    (known := tmp_path / "known.json").write_text('{"Negate": ["masks"]}', encoding="utf-8-sig")
    backend = "tests.oracle.suite.test_partial_backends:Noisy"
    assert main(["check", backend, "--cases", "8", "--json", "--known", str(known)]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["stages"]["Negate"]["cells"]["gradients"] == "values only"
    failures = [(f["traits"], f["known"]) for f in found["failures"]]
    assert failures == [(["all-masked", "values"], False), (["masks"], True)] and not found["ok"]


def test_a_fused_row_is_blamed_and_reproduced_under_its_name():
    backend = SimpleNamespace(CubicalLandscape=FAULTS["scaled_by_root_2"].make)
    failure = oracle.check(backend, cases=1).failures[0]
    assert failure.stage == "CubicalLandscape" and "√2" in failure.report.hints[0]
    with pytest.raises(AssertionError, match="√2"):
        exec(failure.reproduce, {"backend": backend})


def test_messages_have_the_digits_that_differ():
    image, almost = np.array([0.0, 1.0, 0.5, 0.75, 0.25]), lambda a: a * (1 + 1e-9)
    text = " ".join(str(oracle.compare(Cubical(1), altered(Cubical(1), y=almost), image)).split())
    assert "has (0.25000000025, 1.000000001)" in text and "lacks (0.25, 1)" in text
    report = oracle.compare(Cubical(1), altered(Cubical(1), dx=almost), image)
    assert report.hints == ("the gradient is 1 + 1e-09 times the reference's",)
    stage, x = Landscape([1.0], 1, (0,)), Diagrams.from_intervals([[[0, 2]]])
    (finding,) = oracle.compare(stage, altered(stage, dx=lambda dx: 0 * dx), x).findings
    assert "the birth of the H0 bar (0.0, 2.0) is" in finding.message
    assert "is 0, not 0" not in finding.message
