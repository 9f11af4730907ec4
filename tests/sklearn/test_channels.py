import numpy as np
import pandas as pd
import pytest

from pllay_ref import Cubical, ImageHeight, Negate, Rips, Sequential
from pllay_ref.sklearn import PLLayClassifier, PLLayRegressor, StageTransformer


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


@pytest.mark.parametrize("kind", [PLLayClassifier, PLLayRegressor, StageTransformer])
@pytest.mark.parametrize(
    ("topology", "shape"),
    [
        (Cubical(2), (24, 24, 3)),
        (Sequential(Negate(), Cubical(2)), (24, 24, 1)),
        (Sequential(ImageHeight(2), Cubical(2)), (24, 24, 3)),
        (Cubical(1), (50, 3)),
    ],
)
def test_channels_on_the_last_axis_are_refused_and_the_remedy_works(kind, topology, shape):
    X, y = np.random.default_rng(0).random((4, *shape)) > 0.3, [0, 1, 0, 1]
    for samples in X, [X[0, 1:], *X[1:]]:
        with pytest.raises(ValueError, match="channel axis first") as caught:
            kind(topology).fit(samples, y)
        remedy = str(caught.value).split("first, with ")[1].split(". If")[0]
        kind(topology).fit(eval(remedy, {"np": np, "X": samples}), y)


def test_channels_that_training_did_not_have_are_refused():
    X = np.random.default_rng(0).random((4, 3, 6, 6))
    for fitted, given in (X[:, 0], X), (X, X[:, :2]):
        with pytest.raises(ValueError, match="channels"):
            PLLayClassifier(Cubical(2), epochs=1).fit(fitted, [0, 1, 0, 1]).predict(given)


def test_diagrams_are_told_that_they_need_no_topology():
    diagrams, y = Cubical(1)(np.random.default_rng(0).random((4, 9))), [0, 1, 0, 1]
    with pytest.raises(TypeError, match="leave out the topology"):
        PLLayClassifier(Cubical(1)).fit(diagrams, y)
    assert PLLayClassifier(epochs=1).fit(diagrams, y).predict(diagrams).shape == (4,)
