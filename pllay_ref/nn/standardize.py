"""Standardisation of features, with statistics that are taken once from training data."""

import math
from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent, finite_array, frozen
from .._core.outliers import FENCE, FEW, all_but_few, bulk_reach, inlying_rows
from .._core.types import Array, Index, Mask
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Pullback, Stage

_ROUNDING = 1e-12  # differences this far below a feature's size are taken for rounding
_HEAVY_TAIL = 20  # the bulk's reach over its median distance: 3 if normal, 7 if log-normal
_APART = 4  # a wild minority outnumbers the values just inside the fence by this factor


class Standardize(Stage):
    """`(x - mean) / spread` on the last axes.

    The statistics are settings: they are saved with the stage, and training does not change them.
    It is linear, so a wild value stays large. `Ranks` bounds such values.

    Parameters
    ----------
    mean : array
        One value for each feature. Its shape is that of a sample.
    spread : array or float
        A positive value for each feature, or one for all.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.Standardize([1, 10], [1, 5])([2, 0]).tolist()
    [1.0, -2.0]
    """

    def __init__(self, mean: Any, spread: Any) -> None:
        self.mean = frozen(finite_array(mean, "mean"))
        self.spread = frozen(finite_array(spread, "spread"))
        if not self.mean.ndim or self.spread.shape not in (self.mean.shape, ()):
            raise ValueError(
                f"mean has shape {self.mean.shape} and spread {self.spread.shape}: give a mean "
                "for each feature, and a spread for each or one for all"
            )
        if not (self.spread > 0).all():
            raise ValueError("spread must be positive: take it from the data with Standardize.fit")

    @classmethod
    def fit(cls, x: Any, pooled: bool = False) -> "Standardize":
        """The mean and the standard deviation of training features, without their outliers.

        Each feature's spread comes from its own values, so features may have different units. A
        feature that has one value in more than 95% of the samples gets a wider spread, so that its
        rare other values come out at about 4.5. One that varies in a single sample, or in none, has
        no scale of its own. It takes the pooled spread, so that a new value is not blown up.

        Parameters
        ----------
        x : array of shape (samples, ...)
            The training features.
        pooled : bool
            Give all features one spread, so that they keep their relative sizes. That suits
            features in one unit: pixels, landscapes, or the outputs of a layer that will learn.

        Examples
        --------
        >>> from pllay_ref import nn
        >>> x = [[0, 100], [2, 300]]
        >>> nn.Standardize.fit(x)(x).round(6).tolist()
        [[-1.0, -1.0], [1.0, 1.0]]
        """
        if is_ragged(x):
            raise ValueError("x has samples of different sizes: fit on np.concatenate(x), its rows")
        features = finite_array(x, "x")
        if features.ndim < 2 or not features.size:
            raise ValueError(f"x has shape {features.shape}: it must be (samples, features, ...)")
        shape, rows = features.shape[1:], features.reshape(len(features), -1)
        if pooled:
            mean, shared = _pooled(rows)
            return cls(mean.reshape(shape), shared)
        mean, spread = _separate(rows)
        return cls(mean.reshape(shape), spread.reshape(shape))

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch, spread = Batch.read(x, self.mean.ndim, "x"), self.spread
        shape = (*batch.shape, *self.mean.shape)
        y = (batch.stacked(self.mean.shape) - self.mean) / spread
        return y.reshape(shape), lambda dy: Gradients(
            batch.restore(cotangent(dy, shape) / spread), {}
        )


def _pooled(rows: Array) -> tuple[Array, float]:
    """Each column's mean, and the root of the mean variance; for constant data, its size."""
    rows = inlying_rows(rows)
    peak = np.abs(rows).max() or 1.0
    rows /= peak  # squares neither overflow nor underflow
    shared = math.sqrt(rows.var(axis=0).mean())
    return peak * rows.mean(axis=0), peak * (shared if shared > _ROUNDING else 1.0)


def _separate(rows: Array) -> tuple[Array, Array]:
    """Each column's mean and spread."""
    varying, kept = _varying_and_inlying(rows)
    peak = np.abs(rows).max(axis=0, where=kept, initial=np.finfo(float).tiny)
    scaled = np.divide(rows, peak, where=kept, out=np.zeros_like(rows))
    mean, spread = peak * scaled.mean(axis=0, where=kept), peak * scaled.std(axis=0, where=kept)
    del scaled  # the features may fill much of the memory
    few = FEW * len(rows)
    spread *= np.sqrt(np.maximum(few / np.maximum(varying, 1), 1))
    if (scaleless := varying <= min(1, few)).any():
        spread[scaleless] = np.maximum(spread[scaleless], _pooled(rows)[1])
    return mean, spread


def _varying_and_inlying(rows: Array) -> tuple[Index, Mask]:
    """How many entries of each column differ from its median, and which are not outliers.

    Far values are the nature of a column that spans orders of magnitude, such as the output of a
    Gaussian, and of a table in which many samples have one. Left out, they would be blown up.
    """
    middle = np.median(rows, axis=0)
    distances = np.abs(rows - middle)
    distances[distances <= _ROUNDING * np.abs(middle)] = 0
    varying, most = np.count_nonzero(distances, axis=0), all_but_few(distances)
    reach = np.where(_spans_magnitudes(rows) | _is_activation(rows), most, _reach(distances))
    near = np.count_nonzero((distances > 0) & (distances < reach / _HEAVY_TAIL), axis=0)
    fenced = (reach > 0) & (2 * near <= varying)
    with np.errstate(over="ignore"):
        farthest = (distances / np.where(fenced, most, np.inf)).max(axis=1)
        distances /= np.where(fenced, reach, np.inf)
    return varying, distances <= FENCE * max(1.0, float(_reach(farthest)))


def _reach(distances: Array) -> Array:
    """`bulk_reach` where more than a few are outliers, and they stand apart from the others.

    A merely skewed feature has many values just inside the fence too, and keeps its tail.
    """
    bulk, most = bulk_reach(distances), all_but_few(distances)
    beyond = np.count_nonzero(distances / FENCE > bulk, axis=0)
    inside = np.count_nonzero(distances > bulk, axis=0) - beyond
    return np.where((most / FENCE > bulk) & (_APART * inside < beyond), bulk, most)


def _is_activation(rows: Array) -> Mask:
    """Which columns are never negative, and never larger than is usual in some other column.

    Such is a unit that only one class excites. That class is a minority, but it is not wild.
    """
    usual = np.median(np.abs(rows), axis=0).max()
    return (rows.min(axis=0) >= 0) & (rows.max(axis=0) / FENCE <= usual)


def _spans_magnitudes(rows: Array) -> Mask:
    """In which columns even the smaller half of the values other than 0 has no common size."""
    sizes = np.sort(np.abs(rows), axis=0)
    zeros = np.count_nonzero(sizes == 0, axis=0)
    ranks = zeros + (len(rows) - zeros) // np.array([[10], [2]])
    small, middle = np.take_along_axis(sizes, ranks.clip(max=len(rows) - 1), axis=0)
    return small < middle / _HEAVY_TAIL
