"""The estimators' head: kernel ridge regression, with its penalty chosen by leaving one out."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import brentq
from scipy.special import softmax

from .. import nn
from .._core.limits import require_memory
from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..stage import Stage
from .distinct import Distinct

_PENALTIES = np.logspace(-3, 3, 13)
_JITTER = 1e-8  # keeps the centres' kernel matrix positive definite if some are equal
_SAME = 1 - 2e-6, 1 - 1e-6  # between these values of its Gaussian, a row becomes a centre's repeat
_TEMPERATURES = 1.0, 100.0


def kernel_ridge(
    rows: Array, samples: Distinct, most: int, random: np.random.Generator
) -> tuple[list[Stage], Array]:
    """Stages from `rows` to the targets of `samples`, and each row's left-out prediction.

    At `most` rows are centres (Nyström's method), so time and memory are linear in the rows.
    """
    count, targets, weights = min(most, len(rows)), samples.targets, samples.weights
    size = 24 * count * (len(rows) + 2 * count)
    require_memory(size, f"a head of {count} centres for {len(rows)} samples", "lower centres")
    chosen = np.sort(random.choice(len(rows), count, replace=False))
    gaussians = nn.Gaussians(rows[chosen])
    kernel = nn.predict(gaussians, rows, chunk=512)
    root = cholesky(kernel[chosen] + _JITTER * np.eye(count), lower=True)
    usual, mean = (np.average(a, axis=0, weights=weights) for a in (kernel, targets))
    kernel -= usual

    # In these coordinates the penalty is the squared norm, and the columns are orthogonal.
    basis = solve_triangular(root, kernel.T, lower=True, overwrite_b=True).T
    spectrum, axes = np.linalg.eigh((basis.T * weights) @ basis)
    basis = basis @ axes
    moments, squares = basis.T @ (weights[:, None] * (targets - mean)), basis**2

    def left_out(penalty: float) -> Array:
        """The exact formula, from each sample's leverage on its own prediction."""
        gains = 1 / (spectrum + penalty)
        errors = targets - mean - basis @ (gains[:, None] * moments)
        leverage = weights / samples.parts * (squares @ gains + 1 / weights.sum())
        return targets - errors / np.maximum(1 - leverage, _JITTER)[:, None]

    penalty = min(_PENALTIES, key=lambda p: weights @ np.square(left_out(p) - targets).sum(axis=1))
    slopes = solve_triangular(root.T, axes @ (moments / (spectrum + penalty)[:, None]))
    predicted, bias = left_out(penalty), mean - usual @ slopes
    features: Stage = gaussians
    if (trust := _trust(targets - predicted, samples)[chosen]).any():
        # A centre's repeats, and no other rows, also get the trusted part of its error.
        same = nn.Ranks(np.outer(_SAME, np.ones(count)), np.outer((0, 1), np.ones(count)))
        near = nn.predict(gaussians, rows[chosen], chunk=512)
        errors = targets[chosen] - near @ slopes - bias
        slopes = np.vstack([slopes, (trust / nn.predict(same, near).sum(axis=0))[:, None] * errors])
        features = Sequential(gaussians, Parallel(Flatten(1), same))
    dense = nn.Dense(len(slopes), targets.shape[1], rng=0)
    dense.params["weight"], dense.params["bias"] = slopes, bias
    # Leaving a sample out moves the mean away from it, which would pass for a poor model.
    own = weights / samples.parts
    shift = (own / np.maximum(weights.sum() - own, own))[:, None] * (targets - mean)
    return [features, dense], predicted + shift


def _trust(errors: Array, samples: Distinct) -> Array:
    """The share of each left-out error that is no noise, as in a model with random effects.

    A diagram that recurs, as small graphs do, can have a target that its neighbours do not
    foretell. Only repeats that disagree measure the noise: those that agree may be mere copies.
    """
    excess = np.average(np.square(errors).sum(axis=1) - samples.noise, weights=samples.weights)
    if excess <= 0 or not samples.noise.any():
        return np.zeros(len(errors))
    return excess / (excess + samples.noise)


def temperature(scores: Array, samples: Distinct) -> float:
    """The factor at which the softmax of left-out `scores` has the least cross-entropy.

    The labels are smoothed as by Platt (1999), so that no set of samples makes it certain.
    """
    doubt = 1 / (samples.parts.sum() + 1)
    wanted = (1 - doubt) * np.vecdot(scores, samples.targets) + doubt * scores.mean(axis=1)

    def slope(factor: float) -> float:
        return samples.weights @ (np.vecdot(softmax(factor * scores, axis=1), scores) - wanted)

    low, high = _TEMPERATURES
    if slope(low) >= 0:
        return low
    return high if slope(high) <= 0 else brentq(slope, low, high)
