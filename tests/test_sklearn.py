import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler

from pllay_ref import DTM, Cubical, Diagrams, Grid, Landscape, PLLay, PointDTM, Rips, Sequential
from pllay_ref.sklearn import LandscapeTransformer, StageTransformer

random = np.random.default_rng(0)
LABELS = np.arange(24) % 2
LANDSCAPE = Landscape(np.linspace(0, 2, 12), 2)
GRID = Grid([(-1.2, 1.2)] * 2, (12, 12))


def arc(closed, n):
    angles = np.linspace(0, (2 if closed else 1) * np.pi, n, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.03, (n, 2))


CLOUDS = [arc(label, random.integers(15, 25)) for label in LABELS]


def objects(items):
    array = np.empty(len(items), dtype=object)
    array[:] = items
    return array


@pytest.mark.parametrize("holder", [list, tuple, objects, lambda xs: [x.tolist() for x in xs]])
def test_ragged_clouds_give_one_row_each_whatever_holds_them(holder):
    stage = Sequential(Rips(), LANDSCAPE)
    rows = StageTransformer(stage).fit_transform(holder(CLOUDS))
    assert rows.any() and (rows == stage(CLOUDS).reshape(24, 48)).all()


def test_dense_batches_keep_their_channels_in_the_row():
    images, stage = random.random((3, 2, 5, 5)), Sequential(Cubical(2), LANDSCAPE)
    transformer = StageTransformer(stage)
    assert (transformer.transform(images) == stage(images).reshape(3, 96)).all()
    assert transformer.transform(images[:0]).shape == (0, 96)


def test_a_pair_is_given_sample_by_sample():
    weights, stage = [random.random(len(cloud)) for cloud in CLOUDS], DTM(GRID, 0.2)
    rows = StageTransformer(stage).transform(list(zip(CLOUDS, weights, strict=True)))
    assert (rows == stage((CLOUDS, weights)).reshape(24, 144)).all()


def test_grid_search_reaches_the_settings_of_nested_stages():
    stage = Sequential(PointDTM(GRID, m0=1), Cubical(2), Landscape(LANDSCAPE.t, 1, dims=(1,)))
    steps = [("topology", StageTransformer(stage)), ("model", LogisticRegression(C=100))]
    grid = {"topology__stage__0__m0": [1, 0.1], "topology__stage__2__k_max": [2]}
    search = GridSearchCV(Pipeline(steps), grid, cv=3, error_score="raise").fit(CLOUDS, LABELS)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]  # m0 = 1 sees no loop
    best = search.best_estimator_["topology"].stage
    assert (best.stages[0].m0, best.stages[2].k_max) == (0.1, 2)


def test_set_params_leaves_the_given_stage_alone():
    rips = Rips()
    transformer = StageTransformer(Cubical(2)).set_params(stage__max_dim=0, stage=rips)
    assert (transformer.stage.max_dim, rips.max_dim) == (0, 1)
    assert transformer.get_params()["stage__metric"] == "euclidean"
    with pytest.raises(ValueError, match=r"Invalid parameter 'stage__m0'.*stage__threshold"):
        transformer.set_params(stage__m0=0.1)
    with pytest.raises(ValueError, match="max_dim"):
        transformer.set_params(stage__max_dim=-1)


def test_a_fitted_pipeline_clones_pickles_and_prints():
    features = make_union(
        make_pipeline(StageTransformer(Rips()), LandscapeTransformer(k_max=2, samples=20)),
        StageTransformer(PointDTM(GRID, 0.1)),
    )
    model = make_pipeline(features, MaxAbsScaler(), LogisticRegression()).fit(CLOUDS, LABELS)
    scores = model.decision_function(CLOUDS)
    assert ((scores > 0) == LABELS).all()
    for twin in (clone(model).fit(CLOUDS, LABELS), pickle.loads(pickle.dumps(model))):
        assert (twin.decision_function(CLOUDS) == scores).all()
    assert "Rips(" in repr(model) and "StageTransformer" in model._repr_html_()


def test_the_range_comes_from_the_training_diagrams_alone():
    training, other = Rips()(CLOUDS), Rips()([10 * cloud for cloud in CLOUDS])
    with pytest.raises(NotFittedError):
        LandscapeTransformer().transform(training)
    rows = LandscapeTransformer().fit(training).transform(other)
    assert (rows == Landscape.fit(training)(other).reshape(24, 1000)).all()


@pytest.mark.parametrize("holder", [Diagrams.stack, list])
def test_diagrams_computed_once_can_be_cross_validated(holder):
    model = make_pipeline(LandscapeTransformer(), LogisticRegression())
    assert cross_val_score(model, holder(Rips()(CLOUDS)), LABELS, cv=3).tolist() == [1, 1, 1]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r"learnable parameters.*nn\.fit"):
        StageTransformer(Sequential(Rips(), PLLay(LANDSCAPE, 2))).fit(CLOUDS)
    with pytest.raises(TypeError, match="instance of Stage"):
        StageTransformer(Rips).fit(CLOUDS)
    with pytest.raises(ValueError, match=r"X has 5 samples.*keep their axes"):
        StageTransformer(Cubical(2)).transform(np.ones((5, 16)))
    with pytest.raises(TypeError, match="persistence stage"):
        LandscapeTransformer().fit(CLOUDS)


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_set_output_holds_the_same_rows_under_their_names(container):
    if container == "pandas":
        pytest.importorskip("pandas")
    for last in (LandscapeTransformer(2, 12), StageTransformer(LANDSCAPE)):
        with pytest.raises(NotFittedError):
            last.get_feature_names_out()
        model = make_pipeline(StageTransformer(Rips()), last)
        expected = clone(model).fit_transform(CLOUDS)
        rows = model.set_output(transform=container).fit_transform(CLOUDS)
        assert expected.any() and (np.asarray(rows) == expected).all()
        names = [f"{type(last).__name__.lower()}{i}" for i in range(48)]
        assert model[1:].get_feature_names_out().tolist() == names
        assert container == "default" or rows.columns.tolist() == names
        assert isinstance(model.set_output(transform="default").transform(CLOUDS), np.ndarray)
