"""What the estimators' model sees, and what does not disturb it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import Cubical, Diagrams, PLLay, Rips, Sequential, check_gradient, load, nn, save
from pllay_ref.sklearn import PLLayClassifier, PLLayRegressor
from pllay_ref.sklearn.distinct import Distinct
from pllay_ref.sklearn.head import kernel_ridge

Y = np.arange(80) % 2
SERIES = np.random.default_rng(0).normal(size=(80, 12)).cumsum(axis=1) * (1 + 3 * Y[:, None])
QUICK = {"units": 4, "samples": 10, "epochs": 3, "random_state": 0}


def held_out(intervals, **settings):
    diagrams = Diagrams.stack(map(Diagrams.from_intervals, intervals))
    model = PLLayClassifier(random_state=0, **settings).fit(diagrams[:50], Y[:50])
    return model.score(diagrams[50:], Y[50:])


def test_short_bars_beneath_long_ones_are_seen():
    random = np.random.default_rng(0)

    def bars(label):
        long = np.column_stack([random.uniform(0, 1, 8), random.uniform(9, 10, 8)])
        return [[*long, *(random.uniform(4, 6, (10, 1)) + np.array([0, 0.1 + 0.1 * label]))]]

    assert held_out(map(bars, Y)) == 1


@pytest.mark.parametrize(
    "cycles", [lambda y: [1] * (20 + y), lambda y: [1] * 10 + [2 + y]], ids=["number", "birth"]
)
def test_a_graphs_cycles_are_seen_with_no_finite_bar(cycles):
    assert held_out([[(1, np.inf)], [(b, np.inf) for b in cycles(y)]] for y in Y) == 1


def test_a_quarter_of_wild_clouds_does_no_harm():
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, (80, 40)) * (0.5 + 0.5 * Y[:, None])
    clouds = np.dstack([np.cos(angles), np.sin(angles)])
    clouds[:12, 0, 0] = -999
    model = PLLayClassifier(Rips(), random_state=0).fit(clouds[:48], Y[:48])
    assert model.score(clouds[48:], Y[48:]) == 1


@pytest.mark.parametrize("x", [SERIES, SERIES.reshape(80, 2, 6)], ids=["plain", "channels"])
def test_the_stage_rests_on_a_trained_pllay_and_has_a_gradient_and_a_file(x, tmp_path):
    stage, other = (
        PLLayClassifier(Cubical(1), **QUICK | {"epochs": epochs}).fit(x[:60], Y[:60]).stage_
        for epochs in (3, 1)
    )
    layer = stage[-4][0][0]
    assert isinstance(layer, PLLay)
    assert (layer.params["sigma"] != other[-4][0][0].params["sigma"]).any()
    grads = stage.vjp(x[60])[1]([1, 0])
    assert grads.input.any() and grads.params[f"{len(stage) - 4}.0.0.sigma"].any()
    check_gradient(stage, x[60])
    save(stage, tmp_path / "model")
    assert (load(tmp_path / "model")(x) == stage(x)).all()


def test_the_head_keeps_no_more_than_its_centres():
    model = PLLayClassifier(Cubical(1), centres=15, **QUICK).fit(SERIES[:60], Y[:60])
    assert len(model.stage_[-2].centres) == 15 and model.score(SERIES[60:], Y[60:]) >= 0.9


def test_the_left_out_predictions_are_those_of_fits_without_a_copy(monkeypatch):
    monkeypatch.setattr("pllay_ref.sklearn.head._PENALTIES", [0.3])
    random = np.random.default_rng(0)
    rows, targets, copies = random.random((6, 2)), random.random((6, 1)), np.array([1.0, 2, 3] * 2)

    def fitted(weights):
        samples = Distinct(np.arange(6), targets, weights, copies, np.zeros(6))
        return kernel_ridge(rows, samples, 6, random)

    for i, weights in enumerate(copies - np.eye(6)):
        moved = (copies @ targets) / 12 - (weights @ targets) / 11
        assert_allclose(fitted(copies)[1][i], Sequential(*fitted(weights)[0])(rows[i]) + moved)


def test_random_labels_give_no_confidence_and_no_worse_than_the_mean():
    random = np.random.default_rng(0)
    x, y = Cubical(1)(random.normal(size=(400, 30))), random.normal(size=400)
    classifier = PLLayClassifier(random_state=0).fit(x[:200], y[:200] > 0)
    assert classifier.predict_proba(x[200:]).max(axis=1).mean() < 0.6
    assert PLLayRegressor(random_state=0).fit(x[:200], y[:200]).score(x[200:], y[200:]) > -0.1


def test_whole_weights_and_copies_do_not_pass_noise_for_signal():
    random = np.random.default_rng(0)
    x, y = Cubical(1)(random.normal(size=(400, 30))), random.normal(size=400)
    weights = random.integers(2, 9, 200)
    rows = np.arange(200).repeat(weights)
    for given in (x[:200], y[:200], weights), (x[rows], y[rows]):
        assert PLLayRegressor(**QUICK).fit(*given).score(x[200:], y[200:]) > -0.1


def test_a_rare_repeated_diagram_is_learned():
    x, y = [[0, 5, 0]] * 90 + [[0, 1, 2]] * 5, [0] * 90 + [1] * 5
    assert PLLayClassifier(Cubical(1), random_state=0).fit(x, y).score(x, y) == 1


def recurring(own_effect):
    """200 diagrams six times each, with targets that no neighbour foretells, and noise of 0.5."""
    random = np.random.default_rng(0)
    x, effects = random.normal(size=(200, 8)), own_effect * random.normal(size=200)
    y = effects.repeat(6) + random.normal(0, 0.5, 1200)
    return x, effects, PLLayRegressor(Cubical(1), **QUICK).fit(x.repeat(6, axis=0), y)


def test_a_recurring_diagram_gets_its_own_target_and_a_new_one_does_not(tmp_path):
    x, effects, model = recurring(1)
    assert model.score(x, effects) > 0.9
    assert model.score(x.astype(np.float32), effects) > 0.9
    assert model.predict(np.random.default_rng(1).normal(size=(200, 8))).std() < 0.3
    assert isinstance(model.stage_[-4][0][0], PLLay)
    y, pullback = model.stage_.vjp(x[0])
    assert pullback(np.ones_like(y)).input.any()
    check_gradient(model.stage_, x[0])
    save(model.stage_, tmp_path / "model")
    assert (load(tmp_path / "model")(x) == model.stage_(x)).all()


def test_the_noise_among_repeats_is_not_learned():
    x, _, model = recurring(0)
    assert model.predict(x).std() < 0.5 / np.sqrt(6) / 3  # a third of the noise in their means


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6 * np.pi])
def test_sample_weights_settle_a_conflict_in_any_unit(unit):
    x, weights = np.tile(SERIES[:20], (2, 1)), unit * np.repeat([0.9, 0.1], 20)
    y = np.concatenate([Y[:20], 1 - Y[:20]])
    for own, expected in (weights, y[:20]), (weights[::-1], y[20:]):
        classifier = PLLayClassifier(Cubical(1), **QUICK).fit(x, y, sample_weight=own)
        regressor = PLLayRegressor(Cubical(1), **QUICK).fit(x, y, sample_weight=own)
        assert classifier.score(x[:20], expected) >= 0.9
        assert np.mean(regressor.predict(x[:20]).round() == expected) >= 0.9


@pytest.mark.parametrize("kind", [PLLayClassifier, PLLayRegressor])
def test_a_sample_of_no_weight_leaves_no_trace(kind):
    x, weights = SERIES.copy(), np.repeat([7, 0], 40)
    x[40:] *= 1e3
    weighed = kind(Cubical(1), **QUICK).fit(x, Y, weights).stage_
    assert (weighed(x) == kind(Cubical(1), **QUICK).fit(x[:40], Y[:40]).stage_(x)).all()


@pytest.mark.parametrize("weights", [-np.ones(80), np.zeros(80), np.ones(3), np.full(80, np.nan)])
def test_bad_sample_weights_are_named(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        PLLayRegressor(Cubical(1)).fit(SERIES, Y, weights)


def test_the_training_loop_takes_sample_weights_too():
    model, x, y = nn.Dense(1, 1, rng=0), np.zeros((2, 1)), [0, 10]
    settings = {"loss": nn.squared_error, "optimizer": nn.SGD(0.1, 0), "validation": None}
    nn.fit(model, x, y, sample_weight=[3, 1], **settings)
    assert_allclose(model([0]), 2.5)
