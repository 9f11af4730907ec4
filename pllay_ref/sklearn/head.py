"""The estimators' head: kernel ridge regression, with its penalty chosen by leaving one out."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import brentq
from scipy.special import softmax

from .. import nn
from .._core.limits import require_memory
from .._core.types import Array
from ..stage import Stage
from .distinct import Distinct

_PENALTIES = np.logspace(-3, 3, 13)
_JITTER = 1e-8  # keeps the centres' kernel matrix positive definite if some are equal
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
    dense = nn.Dense(count, targets.shape[1], rng=0)
    dense.params["weight"], dense.params["bias"] = slopes, mean - usual @ slopes
    # Leaving a sample out moves the mean away from it, which would pass for a poor model.
    own = weights / samples.parts
    shift = (own / np.maximum(weights.sum() - own, own))[:, None] * (targets - mean)
    return [gaussians, dense], left_out(penalty) + shift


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
