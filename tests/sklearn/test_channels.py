import numpy as np
import pandas as pd
import pytest

from pllay_ref import Cubical, Rips
from pllay_ref.sklearn import PLLayClassifier


@pytest.mark.parametrize("unit", [1, 10, 1e4])
def test_one_channels_unit_does_not_hide_another(unit):
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    X = rng.normal(size=(120, 2, 20)) * [[unit], [0.1]]
    X[:, 1, 10] += 3 * y
    model = PLLayClassifier(Cubical(1), epochs=20, random_state=0).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) >= 0.95


def test_a_column_that_training_did_not_have_is_refused():
    clouds = [
        pd.DataFrame(c, columns=["x", "y"]) for c in np.random.default_rng(0).random((4, 6, 2))
    ]
    model = PLLayClassifier(Rips(), epochs=1, random_state=0).fit(clouds, [0, 1, 0, 1])
    with pytest.raises(ValueError, match="just these"):
        model.predict([clouds[0].reset_index()])
