"""What the oracle says at the edge of what it can judge, and on rare kinds of answer."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import (
    Alpha,
    Cubical,
    Diagrams,
    Gradients,
    Grid,
    Landscape,
    Negate,
    Sequential,
    Silhouette,
    Stage,
    WassersteinLoss,
    nn,
    oracle,
)
from pllay_ref._nested.padded import pad
from pllay_ref.oracle import contract
from pllay_ref.oracle.judge import trial
from pllay_ref.oracle.record import changed
from pllay_ref.oracle.records import wasserstein_loss
from pllay_ref.oracle.ties import membership, rules
from tests.oracle.backends import Shaken

PLATEAU = np.array([[0.0, 0, 0, 2, 1, 1, 1, 3]])
TENTS = Sequential(Cubical(1), Landscape([0.5, 1.5], 2, (0,)))  # 1.5 is an apex


def doubled(stage):
    def candidate(x):
        y, pullback = oracle.reference(stage)(x)
        return y, lambda dy: pullback(2 * dy)

    return candidate


@pytest.mark.parametrize("name", ["BettiMatching", "DTMRips", "PersistenceImage"])
def test_each_known_misreading_is_named(name):
    record, named, known = oracle.RECORDS[name], set(), set()
    for stage, x in contract.examples(record, size=5):
        if name == "PersistenceImage":  # on any other grid, swapped axes show in the shape
            stage = changed(stage, grid=Grid([(0, 1)] * 2, (3, 3)))
        for text, variant in record.hints(stage):
            known.add(text)
            answer = pad(variant(x))
            named.update(oracle.compare(stage, lambda _, y=answer: (y, None), x).hints)
    assert known and known <= named


def test_a_layer_without_a_rule_may_open_bars_on_a_plateau():
    stage = Sequential(Cubical(1), Silhouette([0.5, 1.25], dims=(0,)))
    assert oracle.compare(stage, Shaken().candidate(stage), PLATEAU).tied
    assert oracle.compare(stage, doubled(stage), PLATEAU).findings


def test_a_stage_without_a_rule_may_gain_bars_by_rounding():
    repeated = np.array([[[0.0, 0], [0, 0], [1, 1], [1, 0.25]]])
    stage = Sequential(Alpha(), Landscape([0, 0.25], 3))
    report = oracle.compare(stage, doubled(stage), repeated)
    assert report.findings and report.findings[0].nearby


@pytest.mark.parametrize(
    ("module", "limit", "reason"),
    [(membership, "_MOST_MOVES", "it has too many ties"), (rules, "_MOST_WORK", "too many ties")],
)
def test_too_many_ties_are_left_to_the_nearby_input(monkeypatch, module, limit, reason):
    monkeypatch.setattr(module, limit, 0)
    report = oracle.compare(TENTS, Shaken().candidate(TENTS), PLATEAU)
    assert report.ok and report.deferred == 1 and reason in report.notes[0]
    assert oracle.compare(TENTS, doubled(TENTS), PLATEAU).findings


def test_large_diagrams_are_judged_without_a_table_of_costs(monkeypatch):
    monkeypatch.setattr(wasserstein_loss, "_MOST_BARS", 0)
    x, stage = tuple(Diagrams.from_intervals([[(0, d)]]) for d in (4, 5)), WassersteinLoss()
    assert oracle.compare(stage, doubled(stage), x).findings[0].check == "gradient"


class Sign(Stage):
    def vjp(self, x):
        return np.sign(x), lambda dy: Gradients(0 * dy, {})


class Root(Stage):
    def vjp(self, x):
        return np.sqrt(x), lambda dy: Gradients(dy / 2 / np.sqrt(x + 1e-300), {})


class Probability(Stage):
    def vjp(self, x):
        if (np.abs(x) > 1).any():
            raise ValueError("x must lie in [-1, 1]")
        return x**2, lambda dy: Gradients(2 * x * dy, {})


@pytest.mark.parametrize("stage", [Sign(), Root()])
def test_a_jump_or_the_end_of_a_domain_is_left_to_the_nearby_input(stage):
    def candidate(x):
        y, pullback = oracle.reference(stage)(x)
        return y + 0.5 * (x == 0), pullback

    report = oracle.compare(stage, candidate, np.array([0.0, 1.0]))
    assert report.ok and "jump" in report.notes[0]


def test_a_nearby_input_stays_in_the_domain():
    x, seen = np.tile([-0.999, 0.999], 5), []
    candidate = oracle.reference(Probability())
    oracle.compare(Probability(), lambda x: seen.append(x) or candidate(x), x).require()
    assert len(seen) > 1 and np.abs(seen).max() <= 1


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (lambda dy: dy[:1], "must be a list of 2 arrays"),
        (lambda dy: Gradients(dy, None), "return a dict of arrays"),
    ],
)
def test_a_gradient_of_another_structure_is_a_finding(gradient, message):
    report = oracle.compare(Negate(), lambda x: ([-a for a in x], gradient), [np.ones(2)] * 2)
    assert message in str(report)


def test_a_report_sums_up_many_findings_and_says_what_was_declined():
    def decline(x):
        raise oracle.Unsupported("no time")

    many = oracle.compare(Negate(), lambda x: (x, None), np.ones((trial._ENOUGH, 2)))
    assert "and 16 more findings, in samples 4, 5" in str(many)
    assert str(oracle.compare(Negate(), decline, [1.0])).endswith("DECLINED (no time)")


def test_missing_gradients_of_parameters_are_noted():
    def dense(stage):
        def candidate(x):
            y, pullback = oracle.reference(stage)(x)
            return y, lambda dy: pullback(dy).input

        return candidate

    result = oracle.check(SimpleNamespace(Dense=dense), cases=2)
    assert result.ok and "leaves out gradients of parameters" in result.notes[0]


@pytest.mark.parametrize("name", ["Each", "Simplicial"])
def test_lists_and_complexes_shrink(name):
    def shifted(stage):
        return lambda x: (oracle.reference(stage)(x)[0] + 1, None)

    case = oracle.check(SimpleNamespace(**{name: shifted}), cases=1).failures[0].case
    assert len(case.x) == 1 and np.size(case.x) <= 2


@pytest.mark.parametrize("place", ["wrong_layers.py", "layers_of_mine/backend.py"])
def test_a_backend_is_found_by_its_file_and_found_again_by_a_script(tmp_path, monkeypatch, place):
    (tmp_path / "layers_of_mine").mkdir()
    (tmp_path / "layers_of_mine" / "__init__.py").touch()
    (tmp_path / place).write_text("def Negate(stage): return lambda x: (x, None)")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    backend = oracle.load_backend(str(tmp_path / place))
    assert backend.__name__ == place.removesuffix(".py").replace("/", ".")
    with pytest.raises(AssertionError, match="WRONG"):
        exec(oracle.check(backend, cases=1).failures[0].reproduce, {})


def test_a_chain_needs_every_stage():
    assert oracle.chain(SimpleNamespace(Cubical=oracle.reference), TENTS) is NotImplemented


def test_vectors_that_cannot_be_judged_count_only_if_they_are_generic(tmp_path, monkeypatch):
    for name in oracle.write_vectors(tmp_path, ["Negate"], cases=1):
        shutil.copytree(tmp_path / name / "expected", tmp_path / name / "answer")
        path = tmp_path / name / "answer" / "gradient.npy"
        np.save(path, 2 * np.load(path))
    monkeypatch.setattr(rules, "_MOST_WORK", -1)
    result = oracle.verify(tmp_path)
    assert not result.ok and result.cell("Negate", "gradients") == "NOT JUDGED"
    assert "not judged in full, so not counted: Negate-ties-000" in result.notes[0]
    np.save(tmp_path / "Negate-generic-000" / "cotangents.npy", np.ones(3))
    with pytest.raises(ValueError, match="does not fit the output"):
        oracle.verify(tmp_path)


def test_bad_arguments():
    with pytest.raises(ValueError, match=r"np\.float64, np\.float32"):
        oracle.compare(Negate(), oracle.reference(Negate()), [1.0], "single precision")
    with pytest.raises(TypeError, match="subclass of Stage"):
        oracle.Record(nn.ReLU(), lambda d: None)
