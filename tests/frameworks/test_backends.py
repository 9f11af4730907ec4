"""A sample of what `python -m tests.frameworks.witness` runs in full."""

import importlib

import numpy as np
import pytest

from pllay_ref import DTM, Grid, oracle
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
        ("jax", "float64", ["DTM", "Rips"], 1),
        ("jax", "float32", ["Cubical", "PLLay"], 1),
    ],
)
def test_an_independent_backend_passes(framework, dtype, stages, cases):
    oracle.check(load(framework, dtype), stages, cases).require()


@pytest.mark.parametrize(
    ("m0", "r", "points", "weights"),
    [
        (0.1, 3, [0.25, 0.25, 0, 0.25], [0.25, 0, 0.25, 0]),
        (0.2, 2, [-1e-3, 0.26, -1.5e-6], [0, 1, 1]),
    ],
)
def test_cancellation_at_a_point_on_a_node_raises_no_alarm_in_float32(m0, r, points, weights):
    stage = DTM(Grid([(0, 0.375)], (4,)), m0, r)
    x = np.reshape(points, (1, -1, 1)), np.array([weights])
    oracle.compare(stage, oracle.offer(load("torch", "float32"), stage), x, np.float32).require()


@pytest.mark.parametrize("name", ["raw", "dtm"])
@pytest.mark.parametrize(("framework", "dtype"), [("torch", "float64"), ("jax", "float32")])
def test_real_digits_raise_no_false_alarm(data, framework, dtype, name):
    digits = read_idx(data / "mnist" / "t10k-images-idx3-ubyte.gz", 3)[:4] / 255
    alarms, _ = on_digits(load(framework, dtype), pipelines()[name], digits)
    assert not alarms, str(alarms[0])
