"""Faults that small, tidy cases would not show."""

from types import SimpleNamespace

import numpy as np
import pytest

from pllay_ref import Negate, oracle


def on_altered_input(alter):
    return lambda stage: lambda x: oracle.reference(stage)(alter(x.copy()))


def first_32_rows(x):
    x[..., 32:, :] = x[..., :1, :]
    return x


def until_the_first_filling(x):
    x[np.cumprod(x[..., 0] < x[..., 1], axis=-1) == 0] = 0
    return x


def room_for_32_bars(stage):
    def candidate(x):
        y, pullback = oracle.reference(stage)(x)
        y[..., 32:, :] = 0
        return y, pullback

    return candidate


@pytest.mark.parametrize(
    ("name", "fault", "column"),
    [
        ("PointDTM", on_altered_input(first_32_rows), "edge cases"),
        ("Landscape", on_altered_input(first_32_rows), "edge cases"),
        ("Cubical", room_for_32_bars, "edge cases"),
        ("Rips", room_for_32_bars, "edge cases"),
        ("Landscape", on_altered_input(until_the_first_filling), "values"),
    ],
)
def test_the_suite_finds(name, fault, column):
    assert oracle.check(SimpleNamespace(**{name: fault}), [name], 4).cell(name, column) == "FAIL"


def test_vectors_do_not_pass_on_edge_cases_alone(tmp_path):
    for name in oracle.write_vectors(tmp_path, ["Cubical"], cases=1):
        answer = (tmp_path / name / "expected").rename(tmp_path / name / "answer")
        if "generic" in name:
            (answer / "not-offered").touch()
    result = oracle.verify(tmp_path)
    assert not result.ok
    assert "no generic case was answered" in str(result)


def test_a_plain_tuple_of_gradients_is_named():
    report = oracle.compare(Negate(), lambda x: (-x, lambda dy: (-dy, {})), np.arange(3.0))
    assert "return Gradients(dx, params)" in str(report)
