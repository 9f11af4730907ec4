"""Distances and losses."""

from functools import partial

import gudhi.hera
import gudhi.wasserstein
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from pllay_ref import BettiMatching, Cubical, WassersteinLoss, bottleneck, wasserstein
from tests.losses import authors

from .. import inputs, peers
from ..measure import MissingDataError


def distance(a, b):
    return partial(bottleneck, a, b), peers.gudhi_bottleneck(a, b)


def noise(side, q):
    a, b = (diagrams.intervals(1) for diagrams in Cubical(2)(inputs.uniform(2, side, side)))
    # Hera promises only to be within 1%, its default. The tests prove our answer by the dual.
    route = partial(gudhi.hera.wasserstein_distance, a, b, q, np.inf)
    tolerance = 0.01 * wasserstein(a, b, q)
    return partial(wasserstein, a, b, q), peers.Peer("Hera, at 1%", [route], tolerance=tolerance)


def segmentation(*shape):
    """A noisy prediction, and the mask of blobs that it is meant to be."""
    field, error = inputs.gaussian(2, *shape)
    mask = (gaussian_filter(field, 4) > 0).astype(float)
    return expit(4 * gaussian_filter(mask, 1) - 2 + error), mask


def forward_and_backward(stage, x):
    loss, pullback = stage.vjp(x)
    pullback(1.0)
    return loss


def wasserstein_loss(side):
    pair = tuple(Cubical(2)(-image) for image in segmentation(side, side))
    bars = [[diagrams.intervals(dim) for diagrams in pair] for dim in (0, 1)]

    def route():
        return sum(gudhi.wasserstein.wasserstein_distance(a, b, order=2) ** 2 for a, b in bars)

    peer = peers.Peer("GUDHI with POT: forward only", [route], tolerance=1e-9)
    return partial(forward_and_backward, WassersteinLoss(), pair), peer


def betti_matching(*shape):
    witness = authors.betti_matching()
    if witness is None:
        raise MissingDataError("topolosses is not installed")
    p, g = (1 - image for image in segmentation(*shape))  # its fast sort needs a mask of 0 and 1

    def values(result, image, name):
        ends = (getattr(result, f"{name}_{end}_coordinates") for end in ("birth", "death"))
        return np.array([image[*np.concatenate(pixels).T] for pixels in ends])

    def read(result):
        apart = values(result, p, "input1_matched") - values(result, g, "input2_matched")
        others = values(result, p, "input1_unmatched"), values(result, g, "input2_unmatched")
        return 2 * np.square(apart).sum() + np.square(np.diff(np.hstack(others), axis=0)).sum()

    route = partial(witness.compute_matching, p, g)
    peer = peers.Peer("its authors' C++: the matching only", [route], read, 1e-9)
    return partial(forward_and_backward, BettiMatching(len(shape), "low", "drop"), (p, g)), peer


ROWS = {
    "bottleneck, 1,000 bars each": lambda: distance(*inputs.bars(1000)),
    "exact W_1, H1 of two random 128² images, 3,200 bars each": lambda: noise(128, 1),
    "exact W_2, H1 of two random 128² images, 3,200 bars each": lambda: noise(128, 2),
    "exact W_1, H1 of two random 256² images, 13,000 bars each": lambda: noise(256, 1),
    "exact W_2, H1 of two random 256² images, 13,000 bars each": lambda: noise(256, 2),
    "WassersteinLoss, a noisy 384² prediction against a mask": lambda: wasserstein_loss(384),
    "BettiMatching, a noisy 512² prediction against a mask": lambda: betti_matching(512, 512),
    "BettiMatching, a noisy 48³ prediction against a mask": lambda: betti_matching(48, 48, 48),
}
