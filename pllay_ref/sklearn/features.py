"""What the estimators' head reads: a trained PLLay, and fixed summaries of what it cannot see."""

import numpy as np
from scipy.linalg import orth

from .. import nn
from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..diagrams import Diagrams
from ..grid import Grid
from ..layers.bar_statistics import BarStatistics
from ..layers.fitting import inlying_bars
from ..layers.persistence_image import PersistenceImage
from ..layers.pllay import PLLay
from ..layers.selection import selected
from ..stage import Stage

# These, and the blocks' shares below, were chosen on the tasks of `tests.accuracy.tuning`.
_DISTANCE = 1.5  # the mean squared distance between two samples' features
_LEAST_RELEVANCE = 0.01  # a feature that explains nothing alone may still do so with others
_CHANCE = 10  # among n samples, the luckiest useless feature explains about this over n
_FAINT = 1e-6  # a pixel with less mass holds only the far tails of spots


def ranked_features(
    layer: PLLay, diagrams: Diagrams, targets: Array, weights: Array
) -> tuple[list[Stage], Array]:
    """The stages from `diagrams` to one row of features a sample, and those rows.

    Each feature becomes its rank. Each block of them then gets a fixed share of the variance,
    however wide it is, and each feature counts more the more it explains of `targets`.
    """
    dims, axes = layer.landscape.dims, len(diagrams.shape)
    whole = [_whole(diagrams, dim) for dim in dims if selected(diagrams, (dim,), "all").any()]
    close = [_close_up(diagrams, dim) for dim in dims if selected(diagrams, (dim,)).any()]
    blocks = [  # the share, the resolution, and the branches
        (1, 0.0, [Sequential(layer, Flatten(axes))]),
        (3, 0.0, [Sequential(BarStatistics(dims), Flatten(axes + 1))]),
        (2, _FAINT, [Sequential(image, Flatten(axes + 2)) for image in whole]),
        (1, _FAINT, [Sequential(image, Flatten(axes + 2)) for image in close]),
    ]
    least = _LEAST_RELEVANCE + _CHANCE / len(diagrams)
    branches, fitted, columns, factors = [], [], [], []
    for share, resolution, stages in blocks:
        if stages:
            values = nn.predict(Parallel(*stages), diagrams)
            branches += stages
            fitted.append(nn.Ranks.fit(values, resolution=resolution))
            columns.append(ranks := nn.predict(fitted[-1], values))
            size = np.sqrt(share / (_variances(ranks).sum() or 1))
            factors.append(size * (_relevance(ranks, targets, weights) + least) ** 0.25)
    rows, factor = np.hstack(columns), np.hstack(factors)
    factor *= np.sqrt(_DISTANCE / 2 / (_variances(rows) @ factor**2 or 1))
    rows *= factor
    knots, levels = np.hstack([own.knots for own in fitted]), np.hstack([o.levels for o in fitted])
    return [Parallel(*branches), nn.Ranks(knots, factor * levels)], rows


def _whole(diagrams: Diagrams, dim: int) -> PersistenceImage:
    """An image of all bars, twice as sharp as `PersistenceImage.fit` makes it."""
    image = PersistenceImage.fit(diagrams, (40, 20), (dim,))
    return PersistenceImage(image.grid, image.sigma / 2, image.cap, image.dims, image.reach)


def _close_up(diagrams: Diagrams, dim: int) -> PersistenceImage:
    """An image of where most finite bars lie. In the whole image, they may share a few pixels."""
    births, deaths = diagrams.bars[inlying_bars(diagrams, selected(diagrams, (dim,)))].T
    (low, high), cap = np.quantile(births, [0.05, 0.95]), np.quantile(deaths - births, 0.9)
    cap = max(cap, 1e-9 * max(abs(low), abs(high)))  # most bars may come from rounding
    margin = max(0, cap - (high - low)) / 2
    grid = Grid([(low - margin, high + margin), (0, cap)], (12, 12))
    return PersistenceImage(grid, grid.spacing[1], cap, (dim,))


def _variances(rows: Array) -> Array:
    return (rows - rows[0]).var(axis=0)  # exactly 0 for a constant column


def _relevance(ranks: Array, targets: Array, weights: Array) -> Array:
    """The share of each column's variance that a linear function of `targets` explains."""
    x, y = (
        np.sqrt(weights)[:, None] * (a - np.average(a, axis=0, weights=weights))
        for a in (ranks - ranks[0], targets)
    )
    explained, total = (np.vecdot(a.T, a.T) for a in (orth(y, 1e-9).T @ x, x))
    return np.divide(explained, total, out=np.zeros_like(total), where=total > 0)
