import math

import numpy as np
import pytest

from pllay_ref import Gradients, Stage, check_gradient, nn

LOSSES = [nn.cross_entropy, nn.hinge, nn.quadratic]


class LossStage(Stage):
    def __init__(self, loss, labels):
        self.loss, self.labels = loss, labels

    def vjp(self, x):
        value, gradient = self.loss(x, self.labels)
        return np.array(value), lambda dy: Gradients(dy * gradient, {})


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("columns", [1, 2, 4])
def test_gradients(loss, columns):
    scores = np.random.default_rng(0).standard_normal((6, columns))
    labels = np.arange(6) % max(columns, 2)
    assert loss(scores, labels)[1].any()
    check_gradient(LossStage(loss, labels), scores)


@pytest.mark.parametrize(
    "loss, scores, labels, expected",
    [
        (nn.cross_entropy, [[0, math.log(3)]] * 2, [0, 1], math.log(16 / 3) / 2),
        (nn.cross_entropy, [[math.log(3)]] * 2, [0, 1], math.log(16 / 3) / 2),
        (nn.cross_entropy, [[1e4, -1e4]], [1], 2e4),
        (nn.hinge, [[2, 0.5, -3]], [0], 1.5),
        (nn.hinge, [[0.25], [0.25]], [False, True], 1),
        (nn.quadratic, [[2, 0.5, -3]], [0], 1 + 2.25 + 4),
    ],
)
def test_values(loss, scores, labels, expected):
    assert loss(scores, labels)[0] == pytest.approx(expected)


def test_accuracy():
    assert nn.accuracy([[1, 2], [2, 1], [0, 0], [0, 1]], [1, 0, 0, 0]) == 0.75
    assert nn.accuracy([[0.1], [-0.1]], [1, 1]) == 0.5


@pytest.mark.parametrize("loss", [*LOSSES, nn.accuracy])
@pytest.mark.parametrize("labels", [[0, -1], [0, 3], [0, 0.5], [0, np.nan], [0], np.eye(2, 3)])
def test_labels_that_name_no_class_are_refused(loss, labels):
    with pytest.raises(ValueError, match="labels"):
        loss(np.zeros((2, 3)), labels)
