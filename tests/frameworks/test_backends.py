"""A sample of what `python -m tests.frameworks.witness` runs in full."""

import importlib

import pytest

from pllay_ref import oracle
from pllay_ref.experiments.digits import read_idx

from .witness import on_digits, pipelines


def load(framework, dtype):
    pytest.importorskip(framework)
    return getattr(importlib.import_module(f"{__package__}.{framework}_backend"), dtype)


@pytest.mark.parametrize(
    ("framework", "dtype", "stages", "cases"),
    [
        ("torch", "float64", None, 4),
        ("torch", "float32", None, 4),
        ("jax", "float64", ["WeightDTM", "Rips"], 1),
        ("jax", "float32", ["Cubical", "PLLay"], 1),
    ],
)
def test_an_independent_backend_passes(framework, dtype, stages, cases):
    oracle.check(load(framework, dtype), stages, cases).require()


@pytest.mark.parametrize("name", ["raw", "dtm"])
@pytest.mark.parametrize(("framework", "dtype"), [("torch", "float64"), ("jax", "float32")])
def test_real_digits_raise_no_false_alarm(data, framework, dtype, name):
    digits = read_idx(data / "mnist" / "t10k-images-idx3-ubyte.gz", 3)[:4] / 255
    alarms, _ = on_digits(load(framework, dtype), pipelines()[name], digits)
    assert not alarms, str(alarms[0])
