import numpy as np
import pytest

from pllay_ref import BoundaryPenalty, Gradients, Grid, Stage, check_gradient, nn
from pllay_ref.cli import main
from pllay_ref.experiments import moons
from pllay_ref.experiments.moons.kernel_classifier import KernelClassifier, probability_penalty
from pllay_ref.graphs import grid_edges, neighbour_edges
from pllay_ref.losses.boundary_penalty import ClassMargins


@pytest.mark.parametrize("columns", [1, 3])
def test_the_gradient_of_the_penalty_in_the_scores(columns):
    class Penalty(Stage):
        def vjp(self, x):
            value, gradient = probability_penalty(BoundaryPenalty(grid_edges((6, 6))), x)
            return np.array(value), lambda dy: Gradients(dy * gradient, {})

    scores = np.random.default_rng(0).normal(0, 3, (36, columns))
    assert check_gradient(Penalty(), scores).norms["input"] > 0.01


@pytest.mark.parametrize("loss", [nn.cross_entropy, nn.hinge, nn.quadratic])
@pytest.mark.parametrize(("classes", "graph"), [(2, "grid"), (3, "neighbours")])
def test_spurious_components_vanish_and_the_true_boundary_stays(loss, classes, graph):
    # A sector for each class, with a wrong label in the middle of each.
    grid = Grid([(-6.5, 6.5)] * 2, (14, 14))
    points = grid.nodes + np.random.default_rng(0).normal(0, 0.05, (grid.size, 2))
    middles = 4 * np.exp(2j * np.pi * np.arange(classes) / classes)
    distances = abs(points @ [1, 1j] - middles[:, None])
    truth, labels = distances.argmin(axis=0), distances.argmin(axis=0)
    labels[distances.argmin(axis=1)] = np.roll(np.arange(classes), 1)
    edges = grid_edges(grid.shape) if graph == "grid" else neighbour_edges(points, 6)

    def spurious_and_accuracy(strength):
        classifier = KernelClassifier(points, 0.4, classes)
        classifier.fit(labels, points, edges, strength, loss, steps=100)
        scores = classifier(points)
        functions = scores.T if classes == 2 else ClassMargins()(scores)
        spurious = sum(len(BoundaryPenalty(edges).components(f).rho) for f in functions)
        return spurious, nn.accuracy(scores, truth)

    assert spurious_and_accuracy(0)[0] >= classes
    assert spurious_and_accuracy(100) == (0, 1)


def test_noise_flips_training_labels_only():
    clean, noisy = (moons.prepare(None, (), noise, 0, print) for noise in (0, 0.2))
    assert 0.15 < (clean.labels != noisy.labels).mean() < 0.25
    assert (clean.test_labels == noisy.test_labels).all()


def test_the_command_draws_both_boundaries(tmp_path, capsys, monkeypatch):
    image = pytest.importorskip("matplotlib.image")
    monkeypatch.setattr(moons, "GRID", Grid(moons.GRID.bounds, (24, 15)))
    assert main(["experiment", "moons", "--fresh", "--plot", str(tmp_path / "moons.png")]) == 0
    text = capsys.readouterr().out
    assert "logistic+penalty: 0 spurious" in text
    assert min(text.count("#"), text.count(".")) > 400
    red = (image.imread(tmp_path / "moons.png")[..., :3] == (1, 0, 0)).all(axis=-1)
    plain, penalised = (half.sum() for half in np.array_split(red, 2, axis=1))
    assert plain > penalised > 0
