import json
from dataclasses import replace

import pytest

from pllay_ref.cli import main
from pllay_ref.experiments import get
from pllay_ref.experiments.sweeps import sweep


def networks(experiment):
    return experiment.train.args[0]


def test_a_setting_changes_in_every_branch_that_has_it():
    experiment = get("mnist", "paper", m0=0.1, k_max=4, g="log", rate=1)
    cnn, *pllays = networks(experiment)["cnn+p"].branches
    assert [(b.source.m0, b.levels.k_max, b.elements.g) for b in pllays] == [(0.1, 4, "log")] * 2
    assert (cnn.pllay[0].k_max, cnn.pllay[1].g) == (4, "log")
    assert networks(experiment)["cnn"].branches[0].pllay is None
    assert {network.training.rate for network in networks(experiment).values()} == {1}
    assert networks(get("mnist", "paper"))["mlp+p"].branches[1].source.m0 == 0.05


def test_each_setting_reaches_the_run_and_is_kept_apart(tmp_path):
    def loss(**settings):
        experiment = get("orbit5k", "paper", **{"epochs": 2, **settings})
        (run,) = sweep(replace(experiment, load=lambda _: (4, 300)), ["mlp+p"], keep=tmp_path)
        return run["validation_loss"]

    changes = [{"m0": 0.01}, {"k_max": 1}, {"g": "affine"}, {"g": "log"}, {"rate": 0.1}]
    changes += [{"epochs": 1}, {"scaled": True}, {}]
    assert len({loss(**change) for change in changes}) == len(changes)


def test_the_command_sets_the_other_experiments_too(capsys):
    def accuracy(*options):
        assert main(["experiment", "moons", "--models=hinge", "--json", "--fresh", *options]) == 0
        return json.loads(capsys.readouterr().out)[0]["accuracy"]

    assert accuracy("--set", "width = 2e-2") < accuracy() == accuracy("--set", "width=0.15")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("orbit5k --set mo=0.1", "no setting 'mo': it has anneal, batch_size"),
        ("orbit5k --models mlp --set m0=0.1", "with mlp has no setting 'm0'"),
        ("orbit5k --set filters=8", "with mlp, mlp+p has no setting 'filters'"),
        ("orbit5k --set epochs=2.5", "epochs must be a whole number"),
        ("orbit5k --set epochs=0", "epochs must be at least 1"),
        ("orbit5k --set m0=0,1", "m0 must be a real number"),
        ("orbit5k --set rate=nan", "rate must lie in"),
        ("orbit5k --set rate=-1", "rate must lie in"),
        ("orbit5k --set g=linear", "'affine', 'log', 'dense'"),
        ("orbit5k --set scaled=1", "true or false"),
        ("orbit5k --set t_min=1", "t_min must be lower"),
        ("moons --protocol paper", "the protocol of moons must be one of 'tuned'"),
    ],
)
def test_bad_settings_are_named(arguments, message, capsys):
    assert main(["experiment", *arguments.split(), "--fresh"]) == 2
    assert message in capsys.readouterr().err
