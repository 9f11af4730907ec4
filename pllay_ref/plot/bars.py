"""Pictures of one sample's bars."""

from typing import Any

import numpy as np

from .._core.checks import integer
from .._core.types import Array
from ..diagrams import Diagrams, longest, one_sample
from ..layers.landscape import Landscape
from .canvas import MANY, legend, new_axes, relative_weights


def diagram(diagrams: Diagrams, *, weights: Any = None, ax: Any = None) -> Any:
    """One sample's bars as points. Essential bars lie on a dotted line marked ∞.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    weights : array_like, optional
        A number for each row of `.bars`, such as `bar_influence` gives. It sets the mark's area.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.diagram(Rips()(square))
    """
    low, high, infinity = _range(one_sample(diagrams).bars)
    sizes = np.full(len(diagrams.bars), 18.0)
    if weights is not None:
        sizes = 4 + 200 * np.abs(relative_weights(weights, diagrams))
    ax = new_axes(ax)
    ax.plot([low, infinity], [low, infinity], color="0.6", linewidth=1)
    for dim in np.unique(diagrams.dim):
        births, deaths = diagrams.intervals(dim).T
        style = {"color": f"C{dim}", "marker": "o^sD"[dim % 4], "rasterized": len(births) > MANY}
        heights, size = np.minimum(deaths, infinity), sizes[diagrams.dim == dim]
        ax.scatter(births, heights, size, alpha=0.7, label=f"$H_{dim}$", **style)
    if np.isinf(diagrams.bars).any():
        ax.axhline(infinity, color="0.4", linestyle=":", linewidth=1)
        ax.text(0.5, infinity, "∞", va="top", transform=ax.get_yaxis_transform())
    limits = (low - 0.05 * (high - low), infinity + 0.05 * (high - low))
    ax.set(xlim=limits, ylim=limits, xlabel="birth", ylabel="death", aspect="equal")
    return legend(ax, loc="lower right")


def barcode(diagrams: Diagrams, top: int = 50, *, ax: Any = None) -> Any:
    """One sample's bars as lines, in order of birth. An essential bar ends in an arrow.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    top : int
        How many of the longest bars of each dimension to show.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.barcode(Rips()(square))
    """
    infinity, top = _range(one_sample(diagrams).bars)[2], integer(top, "top")
    ax, drawn = new_axes(ax), 0
    for dim in np.unique(diagrams.dim):
        bars = diagrams.intervals(dim)
        births, deaths = bars[np.sort(longest(bars, top))].T
        rows, essential = drawn + np.arange(len(births)), np.isinf(deaths)
        label = f"$H_{dim}$" + f", {top} of {len(bars)}" * (len(bars) > top)
        ax.hlines(rows, births, np.minimum(deaths, infinity), color=f"C{dim}", label=label)
        ax.plot(np.full(essential.sum(), infinity), rows[essential], ">", color=f"C{dim}")
        drawn += len(rows)
    ax.set(xlabel="filtration value", yticks=[], ylim=(1.03 * drawn, -1 - 0.03 * drawn))
    return legend(ax)


def landscapes(
    diagrams: Diagrams, dim: int = 1, landscape: Landscape | None = None, *, ax: Any = None
) -> Any:
    """One sample's landscapes. An essential bar's ramp may run out of the frame.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    dim : int
        The homology dimension.
    landscape : Landscape, optional
        Show what this stage samples. By default, five levels are drawn in full.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.landscapes(Rips()(square), dim=1)
    """
    bars = one_sample(diagrams).intervals(dim)
    if landscape is None:
        ends = bars[longest(bars, 20)].ravel()
        span = _range(bars if np.isfinite(bars[:, 1]).any() else diagrams.bars)
        kinks = np.add.outer(ends / 2, ends / 2)  # feet, apexes and crossings of the largest tents
        t, k_max = np.append(np.linspace(*span[:2], 500), kinks[np.isfinite(kinks)]), 5
    elif isinstance(landscape, Landscape):
        t, k_max = landscape.t, landscape.k_max
    else:
        raise TypeError(f"landscape must be a Landscape, not {type(landscape).__name__}")
    sampled = Landscape(np.unique(t), k_max, (dim,))
    ax = new_axes(ax)
    levels = sampled(diagrams)[0]
    for k, level in enumerate(levels, 1):
        if k == 1 or level.any():
            ax.plot(sampled.t, level, label=rf"$\lambda_{{{k}}}$", zorder=2 + 1 / k)
    # An essential bar's ramp rises for ever. It leaves the frame, so that the tents can be seen.
    tents = levels[np.isinf(bars[:, 1]).sum() :]
    if np.isinf(bars).any() and tents.any() and levels.max() > 1.5 * tents.max():
        ax.set_ylim(-0.07 * tents.max(), 1.5 * tents.max())
    ax.set(xlabel="$t$", ylabel=f"landscapes of $H_{dim}$")
    return legend(ax, loc="best")


def _range(bars: Array) -> tuple[float, float, float]:
    """The least and the greatest finite end, set apart if they agree; and where to draw ∞."""
    ends = bars[np.isfinite(bars)]
    low, high = (ends.min(), ends.max()) if ends.size else (0.0, 1.0)
    high = high if high > low else low + (abs(low) or 1.0)
    return low, high, high + 0.1 * (high - low)
