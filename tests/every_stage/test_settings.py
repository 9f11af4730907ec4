"""A setting takes effect, or cannot be changed."""

import copy
import pickle

import numpy as np
import pytest

from pllay_ref import Cubical, Grid, Landscape, PLLay, Rips, Sequential, Stage, nn
from pllay_ref._core.description import (
    Described,
    by_path,
    construct,
    fold,
    label,
    replaced,
    settings,
)
from pllay_ref.oracle import RECORDS
from pllay_ref.oracle.contract import examples


def assert_fixed(value):
    if isinstance(value, Described):
        for name, setting in settings(value).items():
            with pytest.raises(AttributeError):
                setattr(value, name, setting)
            if getattr(value, name) is setting:  # otherwise it is a copy, made for the reader
                assert_fixed(setting)
    elif isinstance(value, np.ndarray):
        assert not value.flags.writeable
    elif isinstance(value, tuple):
        for item in value:
            assert_fixed(item)
    else:
        assert value is None or isinstance(value, int | float | str)


@pytest.mark.parametrize("name", RECORDS)
def test_no_setting_of_a_built_in_stage_can_change(name):
    for stage, _ in examples(RECORDS[name]):
        for same in stage, copy.deepcopy(stage), pickle.loads(pickle.dumps(stage)):
            assert_fixed(same)


def test_the_error_says_what_to_do():
    with pytest.raises(AttributeError, match="build a new Grid with that shape"):
        Grid([(0, 1)], (3,)).shape = (4,)


def test_a_users_own_stage_may_change_its_settings():
    class Times(Stage):
        def __init__(self, factor):
            self.factor = factor

        def vjp(self, x):
            return self.factor * x, None

    stage = Times(2)
    stage.factor = 3
    assert stage(1) == 3


def test_a_model_reads_like_a_short_list():
    model = Sequential(Rips(), PLLay(Landscape(np.linspace(0, 2, 100), 3), 8), nn.Dense(8, 2))
    assert len(model) == 3 and model[-1] is model.stages[2]
    assert model[1:].params["1.bias"] is model.params["2.bias"]
    assert "t=<100 from 0 to 2>" in repr(model) and len(repr(model)) < 300


def test_parameters_read_as_a_dict_from_which_none_can_be_removed():
    assert repr(nn.Dense(1, 1).params).endswith("'bias': array([0.])}")
    with pytest.raises(TypeError, match="cannot be removed"):
        nn.Dense(1, 1).params.pop("bias")


def test_the_walk_reaches_every_setting_before_what_holds_it():
    model = Sequential(Sequential(), PLLay(Landscape([1, 2], 3), 4))
    assert [label(path, ".") for path in by_path(model)] == [
        "0",
        *("1.landscape.t", "1.landscape.k_max", "1.landscape.dims", "1.landscape"),
        *("1.units", "1.g", "1.scale", "1", ""),
    ]
    again = fold(model, lambda _, old, new: construct(type(old), new), lambda _, plain: plain)
    assert repr(again) == repr(model) and again[1] is not model[1]


def test_only_what_holds_a_change_is_built_again():
    rips, layer = Rips(), PLLay(Landscape([1, 2], 3), 4)
    changes = {("stages", i, "landscape", "k_max"): 2 for i in (1, 2)}
    new, again = (replaced(Sequential(rips, layer, layer), changes) for _ in range(2))
    assert new[0] is rips and new[1] is new[2]
    assert (new[1].landscape.k_max, layer.landscape.k_max) == (2, 3)
    np.testing.assert_array_equal(new[1].params["mu"], again[1].params["mu"])


def test_a_setting_that_was_derived_is_derived_again():
    for left in Cubical(2), Cubical(2, None), pickle.loads(pickle.dumps(Cubical(2))):
        assert replaced(left, {("ndim",): 3}).max_dim == 2
    assert replaced(Cubical(2, max_dim=1), {("ndim",): 3}).max_dim == 1
