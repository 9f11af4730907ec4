"""What the layers' `fit` methods read from training diagrams."""

import math
from typing import Any

import numpy as np

from .._core.checks import homology_dims
from .._core.outliers import FENCE, FEW, all_but_few, inliers
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams, read_diagrams
from .selection import selected

_NEGLIGIBLE = 1e-9  # a bar this much shorter than the range of all bars comes from rounding
# Samples and elements can follow a rare class this far out at little cost to the rest.
WIDE_FENCE = 100.0
FOLLOWERS = 1 / 8  # the share of them that does


def fitted_dims(diagrams: Diagrams, dims: Any) -> tuple[int, ...]:
    """`dims`, checked against `diagrams`; for `None`, every dimension that was computed."""
    dims = homology_dims(range(read_diagrams(diagrams, ()).max_dim + 1) if dims is None else dims)
    read_diagrams(diagrams, dims)
    return dims


def finite_ends(bars: Array) -> Array:
    """`bars`, with an essential bar's birth in the place of its death."""
    return np.where(np.isinf(bars), bars[:, :1], bars)


def inlying_bars(diagrams: Diagrams, among: Mask, fence: float = FENCE) -> Index:
    """The rows `among` the bars, without those of samples whose bars lie far from the bulk's."""
    rows = np.flatnonzero(among)
    if not len(rows):
        return rows
    sample = diagrams.sample[rows]
    low, high = _hulls(sample, *finite_ends(diagrams.bars[rows]).T)
    middle = np.median(low / 2 + high / 2)
    kept = inliers(np.maximum(high / 2 - middle / 2, middle / 2 - low / 2), fence)
    return rows[np.isin(sample, np.unique(sample)[kept])]


def fitted_bars(
    diagrams: Diagrams, dims: tuple[int, ...], kind: str, fence: float = FENCE
) -> Index:
    """The rows of the bars of `kind` in `dims`, without those of outliers. There must be some."""
    rows = inlying_bars(diagrams, selected(diagrams, dims, kind), fence)
    if not len(rows):
        bars = "bars" if kind == "all" else f"{kind} bars"
        raise ValueError(f"diagrams have no {bars} in dimensions {dims}: fit on some that do")
    return rows


def telling_kind(diagrams: Diagrams, dims: tuple[int, ...]) -> str:
    """The kind of bars on which to start a layer: "all", or "finite" if the others say nothing.

    They say nothing if each sample has the same lasting component and no more, as after `Rips`.
    """
    lasting = selected(diagrams, dims, "essential")
    alike = (
        np.array_equal(diagrams.sample[lasting], np.arange(diagrams.size))
        and not diagrams.dim[lasting].any()
        and len(np.unique(diagrams.bars[lasting, 0])) == 1
    )
    return "finite" if alike and selected(diagrams, dims).any() else "all"


def draw_shares(bars: Array) -> Array:
    """How likely a unit is to start on each of `bars`, which are of one dimension.

    Finite bars go by their length. Essential ones are alike, and together get a quarter.
    """
    lengths = np.diff(finite_ends(bars)).ravel()
    essential = np.isinf(bars[:, 1])
    weights = lengths / (lengths.max() or 1.0)
    if essential.any():
        weights[essential] = (weights.sum() or 1.0) / 3 / essential.sum()
    return weights / weights.sum()


def followers(units: int) -> int:
    """How many of `units` start on outliers. A lone unit stays with the bulk."""
    return math.ceil(FOLLOWERS * (units - 1))


def bulk_range(sample: Index, values: Array) -> tuple[float, float]:
    """The range of `values`, one for each bar, without the few samples that reach farthest."""
    lows, highs = _hulls(sample, values, values)
    return -float(all_but_few(-lows)), float(all_but_few(highs))


def extent(values: Array) -> float:
    """A unit of length for `values`: their range, or their size if they are all equal."""
    return float(np.ptp(values) or abs(values.flat[0]) or 1.0)


def samples_among_bars(diagrams: Diagrams, dims: tuple[int, ...], count: int) -> Array:
    """`count` ascending filtration values, which lie thickest where the bars of `dims` are.

    Each diagram spreads a weight evenly from its first birth to its last death, and the values are
    evenly spaced quantiles of the sum. The dimensions weigh the same, so short loops are not lost
    beside long components. Within a dimension, half of the weight is shared equally, which serves
    small diagrams beside large ones, and half by length, which serves a rare long bar.
    Outliers within `WIDE_FENCE` get no more than the share `FOLLOWERS` of it.
    """
    rows = inlying_bars(diagrams, np.isin(diagrams.dim, dims), WIDE_FENCE)
    bars, sample, dim = diagrams.bars[rows], diagrams.sample[rows], diagrams.dim[rows]
    far = ~np.isin(rows, inlying_bars(diagrams, np.isin(diagrams.dim, dims)))
    ends = bars[np.isfinite(bars)]
    if not ends.size or bars.min() == bars.max():
        raise ValueError(f"diagrams span no range in dimensions {dims}: fit on samples with bars")
    origin, unit = ends.min(), extent(ends)
    bars = (bars - origin) / unit
    seen = bars[:, 1] - bars[:, 0] > _NEGLIGIBLE
    seen |= not seen.any()
    few = FEW * len(np.unique(sample))
    knots, steps = [], []  # where the density of the weight changes, and by how much
    for k in np.unique(dim[seen]):
        own = seen & (dim == k)
        births, deaths = bars[own].T
        # An essential bar's ramp is 0 up to its birth, so some values must lie beyond that.
        span = np.ptp(finite_ends(bars[own & ~far])) if (own & ~far).any() else 0
        ramp = (span if span > _NEGLIGIBLE else np.ptp(finite_ends(bars[~far])) or 1) / 4
        low, high = _hulls(sample[own], births, np.where(np.isinf(deaths), births + ramp, deaths))
        high = np.maximum(high, low + _NEGLIGIBLE)
        lengths = high - low
        outlying = np.isin(np.unique(sample[own]), sample[far])
        if outlying.any() and not outlying.all():
            weights = 1 + lengths / lengths[~outlying].mean()
            most = FOLLOWERS / (1 - FOLLOWERS) * weights[~outlying].sum()
            weights[outlying] *= min(1, most / weights[outlying].sum())
        else:
            weights = 1 + lengths / lengths.mean()
        # A dimension in which only a few samples have bars weighs less in proportion.
        weights *= 2 * min(1, len(lengths) / few) / weights.sum()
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
