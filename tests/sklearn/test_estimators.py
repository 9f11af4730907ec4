import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils import estimator_checks

from pllay_ref import (
    DTM,
    Cubical,
    DelayEmbedding,
    Diagrams,
    Grid,
    Landscape,
    PLLay,
    PointDTM,
    Rips,
    Sequential,
    load,
    nn,
    save,
)
from pllay_ref.sklearn import (
    LandscapeTransformer,
    PLLayClassifier,
    PLLayRegressor,
    StageTransformer,
)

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
        transformer.set_params(stage__max_dim=-1).fit([np.eye(3)])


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
    with pytest.raises(TypeError, match="list of samples, not int"):
        StageTransformer(Rips()).fit(3)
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


# A table's row, as points on a line.
SERIES = Sequential(DelayEmbedding(1, 1, channels=False), Rips())
SMALL = {"units": 4, "samples": 10, "epochs": 5}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        StageTransformer(Sequential(SERIES, LANDSCAPE)),
        PLLayClassifier(SERIES, **SMALL),
        PLLayRegressor(SERIES, **SMALL),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_own_checks(estimator):
    results = estimator_checks.check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    pytest.importorskip("pandas")
    estimator_checks.check_dataframe_column_names_consistency("estimator", estimator)
    if hasattr(estimator, "transform"):
        estimator_checks.check_transformer_get_feature_names_out("estimator", estimator)
        estimator_checks.check_transformer_get_feature_names_out_pandas("estimator", estimator)


def test_sparse_matrices_are_samples():
    transformer = StageTransformer(Sequential(Rips(metric="precomputed"), LANDSCAPE))
    matrices = [cdist(cloud, cloud) for cloud in CLOUDS[:2]]
    rows = transformer.fit_transform(list(map(csr_array, matrices)))
    assert rows.any() and (rows == transformer.transform(matrices)).all()


def test_a_mask_passes_and_other_widths_pass_as_a_list():
    transformer = StageTransformer(Cubical(1)).fit(np.array([[0, np.inf, 1]]))
    with pytest.raises(ValueError, match="expecting 3 features"):
        transformer.transform(np.ones((2, 5)))
    assert transformer.transform(list(np.ones((2, 5)))).shape == (2,)


def test_samples_that_are_data_frames_keep_the_order_of_their_columns():
    frames = [pytest.importorskip("pandas").DataFrame(c, columns=["x", "y"]) for c in CLOUDS]
    transformer = StageTransformer(PointDTM(GRID, 0.2)).fit(frames)
    assert (transformer.transform(frames) == transformer.transform(CLOUDS)).all()
    with pytest.raises(ValueError, match=r"X\[0\] has the columns \['y', 'x'\]"):
        transformer.transform([frames[0][["y", "x"]]])


def test_a_classifier_from_ragged_clouds_and_strings_to_a_saved_stage(tmp_path):
    names = np.array(["open", "closed"])[LABELS]
    model = PLLayClassifier(Rips(), random_state=0).fit(CLOUDS[:16], names[:16])
    assert model.predict(CLOUDS[16:]).tolist() == names[16:].tolist()
    probabilities = model.predict_proba(CLOUDS)
    save(model.stage_, tmp_path / "model")
    scores = np.exp(load(tmp_path / "model")(CLOUDS))
    np.testing.assert_allclose(scores / scores.sum(axis=1, keepdims=True), probabilities)
    diagrams = Rips()([1e-6 * cloud for cloud in CLOUDS])
    same = PLLayClassifier(random_state=0).fit(diagrams[:16], names[:16])
    np.testing.assert_allclose(same.predict_proba(diagrams), probabilities, atol=1e-6)


def test_class_weights_go_by_label():
    diagrams, y = Rips()([CLOUDS[0]] * 20), ["rare"] * 4 + ["usual"] * 16
    for class_weight, share in (None, 0.2), ("balanced", 0.5), ({"rare": 16}, 0.8):
        model = PLLayClassifier(
            class_weight=class_weight, batch_size=20, epochs=300, random_state=0
        )
        model.set_params(units=2, samples=5, rate=0.01, weight_decay=0).fit(diagrams, y)
        assert model.predict_proba(diagrams[:1])[0, 0] == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e4, 1e9)])
def test_a_regressor_needs_no_scale_for_its_target(unit, origin):
    radii = np.random.default_rng(1).uniform(1, 3, 60)
    clouds, y = [radius * arc(True, 20) for radius in radii], unit * radii + origin
    model = PLLayRegressor(Rips(), random_state=0).fit(clouds[:45], y[:45])
    assert model.score(clouds[45:], y[45:]) > 0.95
    assert (model.stage_(clouds[:5])[:, 0] == model.predict(clouds[:5])).all()


def test_channels_and_a_topology_that_learns():
    clouds = np.array([[arc(0, 12), arc(label, 12)] for label in LABELS])
    topology = Sequential(nn.Dense(2, 2), Rips())
    topology.params["0.weight"] = np.eye(2)
    model = PLLayClassifier(topology, epochs=10, random_state=0).fit(clouds, LABELS)
    assert model.score(clouds, LABELS) == 1
    assert (topology.params["0.weight"] == np.eye(2)).all()
    assert (model.stage_.params["0.0.weight"] != np.eye(2)).all()


def test_a_search_reaches_the_topologys_settings():
    model = PLLayClassifier(Sequential(PointDTM(GRID, 1), Cubical(2)), epochs=20, random_state=0)
    search = GridSearchCV(model, {"topology__0__m0": [0.1]}, cv=2).fit(CLOUDS, LABELS)
    assert (search.best_score_, search.best_estimator_.stage_[0][0].m0) == (1, 0.1)


@pytest.mark.parametrize(
    ("topology", "y", "message"),
    [
        (None, LABELS, "needs Diagrams"),
        (Rips, LABELS, "must be a Stage"),
        (Rips(), LABELS[:5], "24 samples, and y 5"),
        (Rips(), 0 * LABELS, "one class"),
    ],
)
def test_a_classifier_names_mistakes(topology, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PLLayClassifier(topology).fit(CLOUDS, y)
