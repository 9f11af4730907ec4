"""What every stage promises, whatever it computes. The stages are found from their records."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pllay_ref
from pllay_ref import Diagrams, Gradients, Parallel, Sequential, Stage, nn, oracle
from pllay_ref._nested.tree import leaves
from pllay_ref.oracle import RECORDS, Case, Record
from pllay_ref.oracle.contract import CONTRACT, examples


def test_every_exported_stage_has_a_record_with_a_twin():
    exported = {getattr(module, name) for module in (pllay_ref, nn) for name in module.__all__}
    stages = {kind for kind in exported if inspect.isclass(kind) and issubclass(kind, Stage)}
    recorded = {record.stage for record in RECORDS.values() if record.twin}
    assert stages - recorded == {Stage}, "add a module to pllay_ref/oracle/records"


@pytest.mark.parametrize("promise", CONTRACT)
@pytest.mark.parametrize("name", RECORDS)
def test_a_stage_keeps_its_promise(name, promise):
    promise(RECORDS[name])


@pytest.mark.parametrize("name", RECORDS)
def test_the_cases_have_gradients_to_check(name):
    def slope(stage, x):
        y, pullback = stage.vjp(x)
        return any(
            map(np.any, leaves(pullback(np.random.default_rng(0).random(leaves(y)[0].shape)).input))
        )

    # The input of ImageHeight only says which pixels belong to the object.
    assert any(slope(*case) for case in examples(RECORDS[name])) == (name != "ImageHeight")


@pytest.mark.parametrize(
    "name", [name for name in RECORDS if RECORDS[name].stage.takes is Diagrams]
)
def test_a_list_of_diagrams_is_pointed_to_stack(name):
    stage, x = next(examples(RECORDS[name]))
    with pytest.raises(TypeError, match=r"Diagrams\.stack"):
        stage(list(x))


class Square(Stage):
    def __init__(self, fault=""):
        self.fault = fault

    def vjp(self, x):
        kept = x if self.fault == "alias" else np.array(x)
        y = np.square(kept) + (self.fault == "leak") * np.size(x) * 1e-3
        slope = 2.001 if self.fault == "slope" else 2
        return y, lambda dy: Gradients(slope * kept * dy, {})


@pytest.mark.parametrize(
    ("fault", "twin", "promise"),
    [
        ("", lambda s, x: x, "it equals its twin"),
        ("slope", None, "finite differences"),
        ("alias", None, "deaf to later writes"),
        ("leak", None, "leading axes are batch axes"),
        ("", None, "a list is a batch"),
    ],
)
def test_a_users_stage_is_told_which_promise_it_breaks(fault, twin, promise):
    with pytest.raises(AssertionError, match=promise):
        oracle.check_stage(Record(Square, lambda d: Case(Square(fault), d.arrays(3)), twin))


def test_a_record_cannot_take_the_name_of_another_stage():
    with pytest.raises(ValueError, match="pass another name"):
        oracle.register(Record(Square, None, name="Rips"))


def test_writes_to_parameters_are_never_ignored():
    model, x = Parallel(Sequential(nn.ReLU(), nn.Dense(2, 3, rng=0))), np.ones(2)
    assert list(model.params) == ["0.1.weight", "0.1.bias"]
    before = model(x)
    model.params["0.1.weight"] = 2 * model.params["0.1.weight"]
    model.params["0.1.weight"][...] *= 2
    assert_allclose(model(x), 4 * before)
    with pytest.raises(ValueError, match="shape"):
        model.params["0.1.bias"] = 0
    with pytest.raises(KeyError, match="no parameter"):
        model.params["bias"] = 0
    with pytest.raises(AttributeError):
        model.params = {}
