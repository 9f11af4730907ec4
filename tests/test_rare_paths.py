"""Refusals and corners that no test of a larger job comes upon."""

import json
import sys
import zipfile

import numpy as np
import pytest

from pllay_ref import (
    Cubical,
    Diagrams,
    Each,
    GradientError,
    Gradients,
    Grid,
    LowerStar,
    Rips,
    Simplicial,
    Stage,
    check_gradient,
    closure,
    experiments,
    literal,
    load,
    nn,
    plot,
    save,
    strategies,
)
from pllay_ref._core.extras import require
from pllay_ref.experiments.sweeps import sweep
from pllay_ref.persistence.simplicial.reduction import reduce_columns
from pllay_ref.resources import allowance

SQUARE = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
RING = LowerStar(closure([(0, 1), (1, 2), (2, 3), (3, 0)]))


class Forgetful(Stage):
    params = nn.Dense(1, 1).params

    def vjp(self, x):
        return np.array(x), lambda dy: Gradients(dy, {})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Grid([], ()), ValueError, "shape is empty"),
        (lambda: Diagrams.from_intervals([]), ValueError, "intervals is empty"),
        (lambda: Rips()(SQUARE).with_bars([[0, 1]]), ValueError, "it must be"),
        (lambda: Rips()(np.repeat([[1e308] * 3, [-1e308] * 3], 30, 0)), ValueError, "overflows"),
        (lambda: check_gradient(Forgetful(), [1.0]), GradientError, "gradients for"),
        (lambda: nn.Dense(1, 1).params.pop("bias"), TypeError, "cannot be removed"),
        (lambda: strategies.parameters(Rips), TypeError, "must be a Stage"),
        (lambda: sweep(experiments.get("moons"), "hinge"), TypeError, "a list of names"),
        (lambda: plot.landscapes(Rips()(SQUARE), 1, [0, 1]), TypeError, "must be a Landscape"),
        (lambda: plot.diagram(Rips()(SQUARE), weights=[1]), ValueError, "one for each"),
        (lambda: plot.cloud([1, 2]), ValueError, "pass one cloud"),
        (lambda: plot.field(SQUARE, "axes"), TypeError, "must be a Grid"),
        (lambda: plot.loops(nn.ReLU(), SQUARE), TypeError, "has no loops"),
        (lambda: plot.loops(RING, [0, 1, 2, 3]), ValueError, "no coordinates"),
        (lambda: plot.loops(RING, [0, 1, 2, 3], points=SQUARE[:3]), ValueError, "one for each"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_image_may_not_outgrow_the_indices():
    with allowance(1, 2**50), pytest.raises(ValueError, match=r"over 2\*\*31 cells"):
        Cubical(2)(np.broadcast_to(0.0, (50_000, 50_000)))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        require("matplotlib", "plot")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "another format"),
        (
            {
                "objects": [
                    {"class": "Grid", "settings": {"bounds": [[0, 1]], "shape": [2]}, "params": {}}
                ]
            },
            "not a stage",
        ),
    ],
)
def test_a_file_of_something_else_does_not_load(tmp_path, change, message):
    save(Rips(), path := tmp_path / "stage")
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("stage.json"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("stage.json", json.dumps(manifest | change))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_numpy_scalars_are_settings(tmp_path):
    save(Rips(np.int64(2), np.array(0.5), essential=np.str_("drop")), tmp_path / "stage")
    assert repr(load(tmp_path / "stage")) == repr(Rips(2, 0.5, essential="drop"))
    assert repr(nn.Dense(1, 1).params).endswith("'bias': array([0.])}")


def test_complexes_of_different_dimensions_keep_their_cells_in_one_batch():
    stages = [Simplicial(closure([(0, 1)])), Simplicial(closure([(0, 1, 2)]))]
    x = [np.array([0.0, 1, 2]), np.arange(7.0)]
    for sample, stage, values in zip(Each(stages)(x), stages, x, strict=True):
        np.testing.assert_equal(sample.critical(0), stage(values).critical(0))


def test_a_pivot_far_below_the_last_one_is_found():
    far = 3 * 2**18  # past whole words at the top of the bit tree
    pivots = reduce_columns(np.array([0, 2]), np.array([2, 3]), np.array([0, far, 0]), far + 1)
    assert pivots.tolist() == [far, 0]


def test_a_structure_element_vanishes_on_the_diagonal():
    assert literal.structure_element(1, 1, mu=[0, 0], sigma=[1, 1], nu=0.1) == 0
