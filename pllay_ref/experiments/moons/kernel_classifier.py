"""The kernel classifier of Chen et al. 2019, trained on their objective (3.1)."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ... import nn
from ..._core.checks import finite_array, integer, number
from ..._core.limits import require_memory
from ..._core.types import Array
from ...compose import Sequential
from ...losses.boundary_penalty import BoundaryPenalty, ClassMargins
from ...nn.losses import Loss

RATE = 0.1
NUDGE = 0.05  # the most that a weight moves in a step on the penalty alone


class KernelClassifier:
    """Scores that mix the weights of `points` by a Gaussian kernel of standard deviation `width`.

    The kernel is normalised. A plain one fades to 0 away from the points, where a component of any
    size then has a saddle at 0, and no robustness.
    Two classes have one column of scores, which is positive for class 1.
    """

    def __init__(self, points: Any, width: float, classes: int = 2) -> None:
        self.points = finite_array(points, "points")
        self.width = number(width, "width", "(0, inf)")
        columns = 1 if integer(classes, "classes", least=2) == 2 else classes
        self.weights = np.zeros((len(self.points), columns))

    def __call__(self, x: Any) -> Array:
        return self._features(x) @ self.weights

    def _features(self, x: Any) -> Array:
        x = finite_array(x, "x")
        require_memory(24 * len(x) * len(self.points), "the kernel matrix", "use fewer points")
        return softmax(-cdist(x / self.width, self.points / self.width, "sqeuclidean") / 2, axis=1)

    def fit(
        self,
        labels: Any,
        vertices: Any,
        edges: Any,
        strength: float,
        loss: Loss = nn.cross_entropy,
        steps: int = 400,
    ) -> None:
        """Descend on the summed loss of the points, plus `strength` times the penalty on a graph.

        The graph has `edges` between `vertices`, which are points in the same space.
        """
        strength = number(strength, "strength", "[0, inf)") / len(self.points)
        at_points, at_vertices = self._features(self.points), self._features(vertices)
        penalty = BoundaryPenalty(edges)

        def penalty_gradient() -> Array:
            d_scores = probability_penalty(penalty, at_vertices @ self.weights)[1]
            weak = d_scores.any(axis=1)  # one vertex a component
            return at_vertices[weak].T @ d_scores[weak]

        step = nn.Adam(RATE).start({"weights": self.weights})
        for done in range(integer(steps, "steps")):
            gradient = at_points.T @ loss(at_points @ self.weights, labels)[1]
            if strength:
                gradient += strength * penalty_gradient()
            step({"weights": gradient}, 1 - done / steps)
        # rho^2 is flat at 0, so a component that the data pulls on only grows faint. Short steps
        # on the penalty alone carry it across.
        for _ in range(steps if strength else 0):
            if not (gradient := penalty_gradient()).any():
                break
            self.weights -= NUDGE * gradient / np.abs(gradient).max()


def probability_penalty(penalty: BoundaryPenalty, scores: Array) -> tuple[float, Array]:
    """The penalty of the probabilities of `scores (n, columns)`, and its gradient in those."""
    if scores.shape[1] == 1:
        f = np.tanh(scores[:, 0] / 2) / 2  # the probability of class 1, minus one half
        value, pullback = penalty.vjp(f)
        return float(value), (pullback(1.0).input * (0.25 - f**2))[:, None]
    p = softmax(scores, axis=1)
    values, pullback = Sequential(ClassMargins(), penalty).vjp(p)
    dp = pullback(np.ones_like(values)).input
    return float(values.sum()), p * (dp - (p * dp).sum(axis=1, keepdims=True))
