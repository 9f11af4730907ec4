"""Data frames keep each sample's features in that sample's row."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from pllay_ref import Cubical, Diagrams, Landscape, PersistenceImage, Rips, Sequential
from pllay_ref.sklearn import LandscapeTransformer, PersistenceImageTransformer, StageTransformer

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.random((12, 8)), RNG.permutation(12), list("abcdefgh"))
LANDSCAPE = Landscape([0.3, 0.5, 0.7], 2, dims=(0,))
ENDS = {
    "landscape": lambda: [LandscapeTransformer(2, 5)],
    "image": lambda: [PersistenceImageTransformer((3, 2))],
    "stage": lambda: [StageTransformer(LANDSCAPE)],
    "two steps": lambda: [StageTransformer(Sequential()), LandscapeTransformer(2, 5)],
}


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("join", ["columns", "union", "column of series"])
@pytest.mark.parametrize("index", [TABLE.index, TABLE.index % 5 + 100], ids=["shuffled", "repeats"])
def test_pandas_output_has_the_rows_of_the_plain_output(end, join, index):
    frame, topology = (
        TABLE.set_axis(index),
        make_pipeline(StageTransformer(Cubical(1)), *ENDS[end]()),
    )
    if join == "union":
        model = make_union(topology, StandardScaler())
    elif join == "columns":
        model = make_column_transformer((topology, list("abcdef")), remainder=StandardScaler())
    else:
        frame = frame.assign(series=list(frame.to_numpy()))
        model = make_column_transformer((topology, "series"), remainder=StandardScaler())
    expected = model.fit_transform(frame)
    rows = model.set_output(transform="pandas").fit_transform(frame)
    np.testing.assert_array_equal(rows, expected)
    np.testing.assert_array_equal(model.transform(frame[::-2]), expected[::-2])
    assert rows.index.equals(index)


def test_the_index_survives_a_cache_a_choice_of_samples_and_global_settings(tmp_path):
    steps = StageTransformer(Cubical(1)), LandscapeTransformer(2, 5)
    with config_context(transform_output="pandas"):
        diagrams = pickle.loads(pickle.dumps(steps[0].transform(TABLE)))  # needs no fit
        assert isinstance(diagrams, Diagrams) and isinstance(diagrams[3], Diagrams)
        assert steps[1].fit_transform(diagrams[[5, 2]]).index.equals(TABLE.index[[5, 2]])
        for _ in range(2):
            rows = clone(make_pipeline(*steps, memory=str(tmp_path))).fit_transform(TABLE)
            assert rows.index.equals(TABLE.index)


def test_a_function_of_the_users_own_gets_diagrams():
    counts = FunctionTransformer(lambda diagrams: np.bincount(diagrams.sample)[:, None])
    model = make_pipeline(StageTransformer(Cubical(1)), counts)
    np.testing.assert_array_equal(model.fit_transform(TABLE), model.fit_transform(TABLE.values))


def test_the_choice_of_output_outlasts_a_stage_that_gives_diagrams():
    transformer = StageTransformer(Cubical(1)).fit(TABLE).set_output(transform="pandas")
    transformer.set_params(stage=Sequential(Cubical(1), LANDSCAPE))
    assert transformer.fit_transform(TABLE).index.equals(TABLE.index)


@pytest.mark.parametrize("item", [np.array, list, pd.Series])
@pytest.mark.parametrize(
    "holder", [pd.Series, lambda xs: pd.Series(xs).to_frame(), lambda xs: pd.Series(xs).to_numpy()]
)
def test_a_column_of_series_of_equal_length_is_no_table(holder, item):
    stage = Sequential(Cubical(1), LANDSCAPE)
    transformer = StageTransformer(stage).fit(holder([item(row) for row in TABLE.values]))
    for series in (list(TABLE.values[:, :5]), [TABLE.values[0], TABLE.values[1, :4]]):
        rows = transformer.transform(holder([item(one) for one in series]))
        np.testing.assert_array_equal(rows, stage(series).reshape(len(series), -1))


def test_persistence_images_are_fitted_to_the_training_diagrams():
    training, other = Rips()(RNG.random((2, 4, 9, 2)))
    transformer = PersistenceImageTransformer((4, 3), dims=(0,)).fit(training)
    expected = PersistenceImage.fit(training, (4, 3), (0,))(other).reshape(4, 12)
    assert expected.any() and (transformer.transform(other) == expected).all()
    assert transformer.get_feature_names_out()[-1] == "persistenceimagetransformer11"
