import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import oracle
from pllay_ref._nested.tree import leaves
from pllay_ref.cli import main
from pllay_ref.oracle.cases.coverage import draw_cases
from pllay_ref.oracle.reports.script import snippet
from tests.oracle.backends import Same
from tests.oracle.faults import FAULTS, Planted, altered

ROOT = Path(__file__).parents[3]


def run_snippet(source, backend=None):
    namespace = {"backend": backend}
    try:
        exec(source, namespace)
    except AssertionError as error:
        return namespace, str(error)
    return namespace, None


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught_shrunk_and_reproduced(name):
    stage, _, hint = FAULTS[name]
    result = oracle.check(f"tests.oracle.faults:planted.{name}", [stage], cases=8)
    assert not result.ok and {failure.stage for failure in result.failures} == {stage}
    assert not hint or any(hint in text for text in result.failures[0].report.hints)
    for failure in result.failures:
        namespace, message = run_snippet(failure.reproduce)
        assert failure.report.findings and message == str(failure.report)
        assert sum(leaf.size for leaf in leaves(namespace["x"])) <= 16


@pytest.mark.parametrize(
    "name",
    [
        "integer_k",
        "no_dense_term",
        "whole_gradient_to_each_tied_pixel",
        "gradient_a_thousandth_off",
    ],
)
def test_a_pipeline_names_the_first_stage_that_goes_wrong(name):
    result = oracle.check(Planted(name, np.float32), ["Sequential"], cases=8)
    assert {failure.stage for failure in result.failures} == {FAULTS[name].stage}
    assert f"the first stage that goes wrong is {FAULTS[name].stage}" in str(result)


def test_the_stage_is_found_from_the_beginnings_of_a_pipeline_if_that_is_all_there_is():
    backend = SimpleNamespace(Sequential=Planted("t_for_v").Sequential)
    result = oracle.check(backend, cases=6)
    assert {failure.stage for failure in result.failures} == {"Cubical"}
    assert run_snippet(result.failures[0].reproduce, backend)[1]


def test_a_fault_at_ties_fails_no_generic_case():
    result = oracle.check(Planted("whole_gradient_to_each_tied_pixel"), ["Cubical"], cases=5)
    cells = [result.cell("Cubical", column) for column in ("values", "gradients", "ties")]
    assert cells == ["ok (5)", "ok (5)", "FAIL"]


@pytest.mark.parametrize("name", oracle.RECORDS)
def test_each_kind_of_case_is_valid_and_prints_as_itself(name):
    for drawn in draw_cases(name, 5, ragged=True):
        case = drawn.case
        *setup, _ = snippet(case, np.dtype(float), None).splitlines()
        namespace, _ = run_snippet("\n".join(setup))
        printed, original = namespace["stage"](namespace["x"]), case.stage(case.x)
        assert all(map(np.array_equal, leaves(printed), leaves(original)))


def test_missing_stages_are_not_offered_and_nothing_at_all_fails():
    def only_v(stage):
        return oracle.reference(stage) if stage.construction == "V" else NotImplemented

    result = oracle.check(SimpleNamespace(Cubical=only_v, Rips=lambda _: NotImplemented), cases=3)
    assert (
        result.ok and result.offered == ["Cubical"] and result.cell("Cubical", "ties") == "ok (3)"
    )
    assert f"\nnot offered: {len(oracle.RECORDS) - 1} stages\n" in str(result)
    assert re.search(
        r"skipped: Cubical, \d+ cases with other settings: construction=T", str(result)
    )
    with pytest.raises(AssertionError, match="no stage is offered"):
        oracle.check(object()).require()


@pytest.mark.parametrize("make", [lambda stage: 1 / 0, lambda stage: None])
def test_a_backend_that_cannot_make_a_candidate_fails(make):
    result = oracle.check(SimpleNamespace(Negate=make), cases=1)
    assert result.failures[0].report.findings[0].check == "exception"


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Cubical", (2, 5, 3)),
        ("WeightDTM", (None, 4, 4)),
        ("Rips", (1, 6, 3)),
        ("Landscape", (2, 2, 5, 2)),
        ("LowerStar", (2, 7)),
        ("Simplicial", (1, 9)),
        ("Sequential", (2, 6, 6)),
    ],
)
def test_declared_shapes_and_precision_are_all_that_a_backend_sees(name, shape):
    def strict(stage):
        def check(x):
            assert x.dtype == np.float32 and x.shape == (shape[0] or len(x), *shape[1:])
            return x

        return altered(stage, x=check)

    backend = SimpleNamespace(dtype="float32", shapes={name: shape}, **{name: strict})
    oracle.check(backend, cases=3).require()


@pytest.mark.parametrize(
    "shapes", [{"Cubicle": (1, 2)}, {"Rips": (3,)}, {"Rips": (1, 2, 3, 4)}, (1, 2)]
)
def test_a_wrong_declaration_is_named(shapes):
    with pytest.raises(ValueError, match=r"backend\.shapes"):
        oracle.check(SimpleNamespace(shapes=shapes, Rips=oracle.reference))


class Halved:
    def Negate(self, stage):
        return altered(stage, y=lambda y: y / 2)


def test_a_snippet_finds_a_backend_that_was_passed_as_an_object(tmp_path):
    script = tmp_path / "reproduce.py"
    failure = oracle.check(Halved(), cases=1).failures[0]
    script.write_text(failure.reproduce)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert str(failure.report) in done.stderr


def test_the_command_prints_the_table_and_sets_the_exit_status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_layers.py").write_text(
        "from pllay_ref import oracle\n"
        "class Right:\n"
        "    def Negate(self, stage): return oracle.reference(stage)\n"
        "class Wrong:\n"
        "    def Negate(self, stage): return lambda x: (x, lambda dy: dy)\n"
    )
    assert main(["check", "my_layers:Right", "--cases", "2"]) == 0
    assert "Negate ok (2) ok (2) ok (2) ok (6)" in " ".join(capsys.readouterr().out.split())
    assert main(["check", "my_layers.py:Wrong"]) == 1
    assert "FAILED: Negate" in capsys.readouterr().out
    assert main(["check", "my_layers:oracle"]) == 1
    for arguments in (["my_layers:absent"], ["my_layers:Right", "--stages", "Negation"]):
        assert main(["check", *arguments]) == 2
    assert "choose among" in capsys.readouterr().err


def test_the_oracle_imports_no_extra():
    code = (
        "import sys, pllay_ref.oracle; assert not {'hypothesis', 'torch', 'jax'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


def test_ragged_batches_go_only_to_a_backend_that_declares_them():
    seen = []

    def record(stage):
        return altered(stage, x=lambda x: (seen.append(type(x)), x)[1])

    for ragged in (False, True):
        backend = Same()
        backend.ragged, backend.Cubical = ragged, record
        oracle.check(backend, ["Cubical"], cases=9).require()
        assert (list in seen) == ragged
