"""What the layers' `fit` methods read from training diagrams."""

from typing import Any

import numpy as np

from .._core.checks import homology_dims
from .._core.outliers import FENCE, FEW, bulk_reach, inliers
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams, read_diagrams
from .selection import selected

_NEGLIGIBLE = 1e-9  # a bar this much shorter than the range of all bars comes from rounding
# Samples and elements can follow a rare class this far out at little cost to the rest.
WIDE_FENCE = 100.0


def fitted_dims(diagrams: Diagrams, dims: Any) -> tuple[int, ...]:
    """`dims`, checked against `diagrams`; for `None`, every dimension that was computed."""
    dims = homology_dims(range(read_diagrams(diagrams, ()).max_dim + 1) if dims is None else dims)
    read_diagrams(diagrams, dims)
    return dims


def inlying_bars(diagrams: Diagrams, among: Mask, fence: float = FENCE) -> Index:
    """The rows `among` the bars, without those of samples whose bars lie far from all others'."""
    rows = np.flatnonzero(among)
    if not len(rows):
        return rows
    births, deaths = diagrams.bars[rows].T
    sample = diagrams.sample[rows]
    low, high = _hulls(sample, births, np.where(np.isinf(deaths), births, deaths))
    middle = np.median(low / 2 + high / 2)
    kept = inliers(np.maximum(high / 2 - middle / 2, middle / 2 - low / 2), fence)
    return rows[np.isin(sample, np.unique(sample)[kept])]


def fitted_bars(diagrams: Diagrams, dims: tuple[int, ...], kind: str = "finite") -> Index:
    """The rows of the bars of `kind` in `dims`, without those of outliers. There must be some."""
    rows = inlying_bars(diagrams, selected(diagrams, dims, kind))
    if not len(rows):
        raise ValueError(f"diagrams have no {kind} bars in dimensions {dims}: fit on some that do")
    return rows


def refuse_essential(diagrams: Diagrams, dims: tuple[int, ...]) -> None:
    """For a layer that reads only finite bars. Each sample's one lasting component says nothing."""
    lasting = np.isinf(diagrams.bars[:, 1]) & np.isin(diagrams.dim, dims)
    if diagrams.dim[lasting].any() or (np.bincount(diagrams.sample[lasting]) > 1).any():
        raise ValueError(
            "diagrams have essential bars, which this layer cannot see: compute them with "
            'essential="max", which closes such bars, or with "drop", which leaves them out'
        )


def bulk_range(sample: Index, values: Array) -> tuple[float, float]:
    """The range of `values`, one for each bar, without the few samples that reach farthest."""
    lows, highs = _hulls(sample, values, values)
    return -float(bulk_reach(-lows)), float(bulk_reach(highs))


def samples_among_bars(diagrams: Diagrams, dims: tuple[int, ...], count: int) -> Array:
    """`count` ascending filtration values, which lie thickest where the bars of `dims` are.

    Each diagram spreads a weight evenly from its first birth to its last death, and the values are
    evenly spaced quantiles of the sum. The dimensions weigh the same, so short loops are not lost
    beside long components. Within a dimension, half of the weight is shared equally, which serves
    small diagrams beside large ones, and half by length, which serves a rare long bar.
    """
    rows = inlying_bars(diagrams, np.isin(diagrams.dim, dims), WIDE_FENCE)
    bars, sample, dim = diagrams.bars[rows], diagrams.sample[rows], diagrams.dim[rows]
    ends = bars[np.isfinite(bars)]
    if not ends.size or ends.min() == ends.max():
        raise ValueError(
            f"diagrams span no range in dimensions {dims}: fit on samples with finite bars"
        )
    origin, unit = ends.min(), np.ptp(ends)
    bars = (bars - origin) / unit
    seen = bars[:, 1] - bars[:, 0] > _NEGLIGIBLE
    seen |= not seen.any()
    few = FEW * len(np.unique(sample))
    knots, steps = [], []  # where the density of the weight changes, and by how much
    for k in np.unique(dim[seen]):
        own = seen & (dim == k)
        births, deaths = bars[own].T
        # An essential bar's ramp is 0 up to its birth, so some values must lie beyond that.
        extent = np.ptp(bars[own][np.isfinite(bars[own])])
        ramp = (extent if extent > _NEGLIGIBLE else 1) / 4
        low, high = _hulls(sample[own], births, np.where(np.isinf(deaths), births + ramp, deaths))
        high = np.maximum(high, low + _NEGLIGIBLE)
        lengths = high - low
        # A dimension in which only a few samples have bars weighs less in proportion.
        weights = (1 + lengths / lengths.mean()) / max(len(lengths), few)
        knots += [low, high]
        steps += [weights / lengths, -weights / lengths]
    order = np.argsort(np.concatenate(knots))
    places, density = np.concatenate(knots)[order], np.concatenate(steps)[order].cumsum().clip(0)
    weight = np.append(0, np.cumsum(density[:-1] * np.diff(places)))
    return origin + unit * np.interp((np.arange(count) + 0.5) / count, weight / weight[-1], places)


def _hulls(sample: Index, births: Array, deaths: Array) -> tuple[Array, Array]:
    """The first birth and the last death of each sample that has a bar. `sample` ascends."""
    starts = np.flatnonzero(np.diff(sample, prepend=-1))
    return np.minimum.reduceat(births, starts), np.maximum.reduceat(deaths, starts)
