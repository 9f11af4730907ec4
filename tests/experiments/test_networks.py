import functools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pllay_ref import Cubical, Grid, Landscape, PointDTM, Sequential, nn
from pllay_ref.cli import main
from pllay_ref.experiments import NAMES, get, mnist, networks, orbit5k
from pllay_ref.experiments.digits import Digits
from pllay_ref.experiments.networks import Samples
from pllay_ref.experiments.pointnet import _Maxima
from pllay_ref.experiments.sources import CloudDTM
from pllay_ref.experiments.sweeps import sweep

SIZES = (6, 1000)
MODULES = {"orbit5k": orbit5k, "mnist": mnist}
EXPERIMENTS = [(name, protocol) for name in MODULES for protocol in ("tuned", "paper")]


def silent(text):
    pass


def rings():
    """Stand-ins for digits: a ring whose radius is the label."""
    labels = np.arange(30) % 3
    radius = np.hypot(*np.mgrid[-13.5:14, -13.5:14])
    ink = np.abs(radius - 4 - 3 * labels[:, None, None]) < 1.5
    return Digits(255 * ink.astype(np.uint8), labels)


@functools.cache
def prepared(name, protocol):
    experiment = get(name, protocol)
    data, noise = (SIZES, 0.0) if name == "orbit5k" else ((rings(), rings()), 0.15)
    return experiment.prepare(data, experiment.models, noise, 0, silent)


def untrained(name, protocol, model):
    network, training = MODULES[name].NETWORKS[protocol][model], prepared(name, protocol).training
    stage = networks.build(network, training, np.random.default_rng(0))
    return stage, networks.inputs(network, training), training.labels


def gradients(model, x, labels):
    scores, pullback = model.vjp(x)
    return pullback(nn.cross_entropy(scores, labels)[1]).params


@pytest.mark.parametrize(
    "name, protocol, model", [(*key, model) for key in EXPERIMENTS for model in get(*key).models]
)
def test_every_parameter_of_every_model_learns(name, protocol, model):
    model, x, labels = untrained(name, protocol, model)
    assert all(gradient.any() for gradient in gradients(model, x, labels).values())
    before = nn.cross_entropy(model(x), labels)[0]
    nn.fit(model, x, labels, validation=None, epochs=3, optimizer=nn.Adam(2e-4))
    assert nn.cross_entropy(model(x), labels)[0] < before


@pytest.mark.parametrize("name, protocol", EXPERIMENTS)
def test_in_cnn_p_the_gradient_flows_through_persistence(name, protocol):
    model, x, labels = untrained(name, protocol, "cnn+p")
    hidden, pixels = model[1], x[0][0].size
    convolutions = [key for key, array in model.params.items() if array.ndim == 4]
    assert len(convolutions) == 2

    hidden.params["weight"][:pixels] = 0  # the feature map now counts only through its PLLay
    assert all(gradients(model, x, labels)[key].any() for key in convolutions)
    hidden.params["weight"][pixels : pixels + 64] = 0  # and now not at all
    assert not any(gradients(model, x, labels)[key].any() for key in convolutions)


def assert_same_gradients(ours, theirs):
    for a, b in zip(ours.params.values(), theirs.params.values(), strict=True):
        assert_allclose(a, b, atol=1e-12)


def test_pointnet_takes_the_maximum_over_all_points():
    random = np.random.default_rng(0)
    first, second = nn.Dense(2, 6, random), nn.Dense(6, 4, random)
    first.params["bias"], second.params["bias"] = random.random(6), random.normal(size=4)
    clouds, dy = random.normal(size=(3, 20, 2)), random.normal(size=(3, 4))
    y, pullback = _Maxima(first, second).vjp(clouds)
    values, back = Sequential(first, nn.ReLU(), second).vjp(clouds)
    assert_allclose(y, values.max(axis=1))
    winners = values.argmax(axis=1)[:, None] == np.arange(20)[:, None]
    assert_same_gradients(pullback(dy), back(winners * dy[:, None]))


def test_the_paper_s_model_is_three_dense_layers_on_unscaled_landscapes():
    model, x, _ = untrained("orbit5k", "paper", "mlp+p")
    clouds, _ = next(orbit5k.draw(SIZES, 0.0, 0))
    diagrams = Cubical(2)(PointDTM(Grid([(0.0125, 0.9875)] * 2, (40, 40)), 0.02)(clouds))
    y = Landscape(np.linspace(0.03, 0.10, 17), 3)(diagrams).reshape(len(clouds), -1)
    w1, b1, w2, b2, w3, b3 = model.params.values()
    assert [w.shape for w in (w1, w2, w3)] == [(102, 64), (64, 32), (32, 5)]
    assert_allclose(model(x), ((y @ w1 + b1).clip(0) @ w2 + b2).clip(0) @ w3 + b3, atol=1e-8)


def test_test_samples_have_no_part_in_training():
    split, train = prepared("orbit5k", "tuned"), get("orbit5k", epochs=3).train
    feature = orbit5k.NETWORKS["tuned"]["mlp+p"].branches[0].feature
    features = {feature: 100 * split.test.features[feature][:2]}
    other = split._replace(test=Samples(features, np.array([4, 4])))
    first, second = (train(s, "mlp+p", 0, silent) for s in (split, other))
    assert first.pop("accuracy") != second.pop("accuracy")
    assert first == second


def test_the_parts_of_orbit5k_are_stratified_and_disjoint():
    clouds, labels = zip(*orbit5k.draw((100, 3), 0.0, 0), strict=True)
    assert [np.bincount(part).tolist() for part in labels] == [[63] * 5, [7] * 5, [30] * 5]
    assert len(np.unique(np.concatenate(clouds), axis=0)) == 500


def test_noise_reaches_every_part_of_mnist():
    parts = [images for images, _ in mnist.draw((rings(), rings()), 0.15, 0)]
    assert list(map(len, parts)) == [27, 3, 30]
    assert all(images[:, :3, :3].any() for images in parts)


def test_a_source_that_models_share_runs_once(monkeypatch):
    call, sizes = CloudDTM.__call__, []
    monkeypatch.setattr(CloudDTM, "__call__", lambda dtm, x: sizes.append(len(x)) or call(dtm, x))
    get("orbit5k").prepare((4, 100), ["mlp+p", "mlp+s", "cnn+p"], 0.0, 0, silent)
    assert sum(sizes) == 20


def test_a_run_does_not_depend_on_the_rest_of_the_sweep():
    small = replace(get("orbit5k"), load=lambda folder: SIZES)
    (alone,) = sweep(small, ["mlp+p"])
    assert small.train(prepared("orbit5k", "tuned"), "mlp+p", 0, silent).items() <= alone.items()


@pytest.mark.parametrize("name", NAMES)
def test_each_name_has_its_experiment(name):
    experiment = get(name)
    assert experiment.name == name
    named = {*experiment.default_models, *(model for model, _ in experiment.published)}
    assert named <= set(experiment.models)


def test_orbit5k_refuses_data_that_it_would_ignore(tmp_path, capsys):
    assert main(["experiment", "orbit5k", "--data", str(tmp_path), "--fresh"]) == 2
    assert "leave out --data" in capsys.readouterr().err
