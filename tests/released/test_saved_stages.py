"""`stages.pllay` holds one of each stage as version 0.1.0 saved it, in format version 1.

`stages.npz` has an input for each, `N.x0` and maybe `N.x1`, and that version's output, `N.y`.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import load
from pllay_ref._nested.padded import padded_vjp

HERE = Path(__file__).parent


@pytest.mark.parametrize("position", range(29))
def test_a_saved_stage_gives_what_it_gave(position):
    stage = load(HERE / "stages.pllay")[position]
    with np.load(HERE / "stages.npz") as stored:
        inputs = [stored[name] for name in stored if name.startswith(f"{position}.x")]
        expected = stored[f"{position}.y"]
    x = tuple(inputs) if isinstance(stage.takes, tuple) else inputs if inputs[1:] else inputs[0]
    assert expected.any()
    assert_allclose(padded_vjp(stage, x)[0], expected, rtol=1e-12, atol=1e-15)
