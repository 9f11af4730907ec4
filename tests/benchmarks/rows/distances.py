"""Distances and losses."""

from functools import partial
from itertools import combinations

import gudhi.hera
import gudhi.wasserstein
import numpy as np
from persim.landscapes import PersLandscapeExact
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import squareform
from scipy.special import expit

from pllay_ref import (
    Alpha,
    BettiMatching,
    Cubical,
    Diagrams,
    Rips,
    WassersteinLoss,
    bottleneck,
    pairwise_distances,
    wasserstein,
)
from tests.distances.samples import norm_of_corners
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


def small(count):
    a, b = inputs.bars(count)
    route = partial(gudhi.hera.wasserstein_distance, a, b)
    peer = peers.Peer("Hera, at 1%", [route], tolerance=0.01 * wasserstein(a, b))
    return partial(wasserstein, a, b), peer


def components(points):
    """H0 of two clouds, one a little larger: the bars lie on a line, and all must move along it."""
    first, second = inputs.uniform(2, points, 2)
    return distance(*(Alpha()(cloud).intervals(0) for cloud in (first, 1.2 * second)))


def all_pairs(samples, points):
    diagrams = Rips()(inputs.uniform(samples, points, 2))
    bars = [sample.intervals(1) for sample in diagrams]

    def route():
        return [gudhi.hera.wasserstein_distance(a, b) for a, b in combinations(bars, 2)]

    ours = partial(pairwise_distances, diagrams, dims=(1,))
    return ours, peers.Peer("a loop over Hera, at 1%", [route], squareform, 0.01 * ours().max())


def exact_landscapes(count):
    pair = inputs.bars(count)

    def route():
        a, b = (PersLandscapeExact([bars], hom_deg=0) for bars in pair)
        difference = a - b
        return difference, difference.p_norm(2)

    def read(answer):  # its corners are exact, but its norm cancels on nearly level pieces
        return norm_of_corners(answer[0].critical_pairs)

    diagrams = Diagrams.from_padded(pair[:, None])
    ours = partial(pairwise_distances, diagrams[:1], diagrams[1:], "landscape", 2)
    return ours, peers.Peer("persim", [route], read)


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
    "bottleneck, H0 of two clouds of 2,000 points": lambda: components(2000),
    "exact W_1, 10 bars each": lambda: small(10),
    "exact W_1, all pairs of 100 diagrams of about 10 bars": lambda: all_pairs(100, 55),
    "exact L² between landscapes, all levels, 884 bars each": lambda: exact_landscapes(884),
    "exact W_1, H1 of two random 128² images, 3,200 bars each": lambda: noise(128, 1),
    "exact W_2, H1 of two random 128² images, 3,200 bars each": lambda: noise(128, 2),
    "exact W_1, H1 of two random 256² images, 13,000 bars each": lambda: noise(256, 1),
    "exact W_2, H1 of two random 256² images, 13,000 bars each": lambda: noise(256, 2),
    "WassersteinLoss, a noisy 384² prediction against a mask": lambda: wasserstein_loss(384),
    "BettiMatching, a noisy 512² prediction against a mask": lambda: betti_matching(512, 512),
    "BettiMatching, a noisy 48³ prediction against a mask": lambda: betti_matching(48, 48, 48),
}
