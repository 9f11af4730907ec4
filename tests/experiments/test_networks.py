from dataclasses import replace

import numpy as np
import pytest

from pllay_ref import Sequential, check_gradient, nn
from pllay_ref.cli import main
from pllay_ref.experiments import NAMES, get, mnist, networks, orbit5k
from pllay_ref.experiments.digits import Digits
from pllay_ref.experiments.networks import Samples
from pllay_ref.experiments.sweeps import sweep

SIZES = (6, 1000)


def silent(text):
    pass


def rings():
    """Stand-ins for digits: a ring whose radius is the label."""
    labels = np.arange(30) % 3
    radius = np.hypot(*np.mgrid[-13.5:14, -13.5:14])
    ink = np.abs(radius - 4 - 3 * labels[:, None, None]) < 1.5
    return Digits(255 * ink.astype(np.uint8), labels)


@pytest.fixture(scope="module")
def splits():
    return {
        orbit5k: orbit5k.prepare(SIZES, list(orbit5k.NETWORKS), 0.0, 0, silent),
        mnist: mnist.prepare((rings(), rings()), list(mnist.NETWORKS), 0.15, 0, silent),
    }


def untrained(module, name, split):
    network = module.NETWORKS[name]
    model = networks.build(network, split.training, np.random.default_rng(0))
    return model, networks.inputs(network, split.training), split.training.labels


def gradients(model, x, labels):
    scores, pullback = model.vjp(x)
    return pullback(nn.cross_entropy(scores, labels)[1]).params


@pytest.mark.parametrize(
    "module, name", [(module, name) for module in (orbit5k, mnist) for name in module.NETWORKS]
)
def test_every_parameter_of_every_model_learns(splits, module, name):
    model, x, labels = untrained(module, name, splits[module])
    assert all(gradient.any() for gradient in gradients(model, x, labels).values())
    before = nn.cross_entropy(model(x), labels)[0]
    nn.fit(model, x, labels, validation=None, epochs=3, optimizer=nn.Adam(2e-4))
    assert nn.cross_entropy(model(x), labels)[0] < before


@pytest.mark.parametrize("module, pixels", [(orbit5k, 1600), (mnist, 784)])
def test_in_cnn_p_the_gradient_flows_through_persistence(splits, module, pixels):
    model, x, labels = untrained(module, "cnn+p", splits[module])
    joined, hidden = model.stages[:2]
    convolutions = [f"0.0.1.{layer}.weight" for layer in (1, 3)]

    hidden.params["weight"][:pixels] = 0  # the feature map now counts only through its PLLay
    assert all(gradients(model, x, labels)[name].any() for name in convolutions)
    hidden.params["weight"][pixels : pixels + 64] = 0  # and now not at all
    assert not any(gradients(model, x, labels)[name].any() for name in convolutions)

    # The same path on a small image without ties, against finite differences.
    _, *layers, readers = joined.stages[0].stages[1].stages
    image = np.random.default_rng(0).standard_normal((1, 1, 8, 8))
    check_gradient(Sequential(*layers, readers.stages[1]), image)


def test_test_samples_have_no_part_in_training(splits):
    split, network = splits[orbit5k], replace(orbit5k.NETWORKS["mlp+p"], epochs=3)
    features = {"landscapes": 100 * split.test.features["landscapes"][:2]}
    other = split._replace(test=Samples(features, np.array([4, 4])))
    first, second = (networks.train(network, s, 0, silent) for s in (split, other))
    assert first.pop("accuracy") != second.pop("accuracy")
    assert first == second


def test_the_parts_of_orbit5k_are_stratified_and_disjoint():
    split = orbit5k.prepare((100, 3), ["mlp"], 0.0, 0, silent)
    assert [np.bincount(part.labels).tolist() for part in split] == [[63] * 5, [7] * 5, [30] * 5]
    points = np.concatenate([part.features["points"] for part in split])
    assert len(np.unique(points, axis=0)) == 500


def test_noise_reaches_every_part_of_mnist(splits):
    assert [len(part.labels) for part in splits[mnist]] == [27, 3, 30]
    for part in splits[mnist]:
        corners = part.features["images"][..., :3, :3]
        assert corners.any()


def test_a_source_that_models_share_runs_once(monkeypatch):
    dtm, sizes = orbit5k.NETWORKS["mlp+p"].branches[0].feature.source.stages[0], []
    vjp = dtm.vjp
    monkeypatch.setattr(dtm, "vjp", lambda x: sizes.append(len(x)) or vjp(x))
    orbit5k.prepare((4, 100), ["mlp+p", "mlp+s", "cnn+p"], 0.0, 0, silent)
    assert sum(sizes) == 20


def test_a_run_does_not_depend_on_the_rest_of_the_sweep(splits):
    small = replace(orbit5k.EXPERIMENT, load=lambda folder: SIZES)
    (alone,) = sweep(small, ["mlp+p"])
    assert orbit5k.train(splits[orbit5k], "mlp+p", 0, silent).items() <= alone.items()


@pytest.mark.parametrize("name", NAMES)
def test_each_name_has_its_experiment(name):
    experiment = get(name)
    assert experiment.name == name
    named = {*experiment.default_models, *(model for model, _ in experiment.published)}
    assert named <= set(experiment.models)


def test_orbit5k_refuses_data_that_it_would_ignore(tmp_path, capsys):
    assert main(["experiment", "orbit5k", "--data", str(tmp_path), "--fresh"]) == 2
    assert "leave out --data" in capsys.readouterr().err
