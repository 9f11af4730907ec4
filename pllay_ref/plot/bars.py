"""Pictures of one sample's bars."""

from typing import Any

import numpy as np

from .._core.checks import finite_array, integer
from .._core.types import Array
from ..diagrams import Diagrams, longest, one_sample
from ..layers.landscape import Landscape
from .canvas import MANY, legend, new_axes, relative_weights

_DIAGONAL, _INFINITY = "diagonal", ("line for infinity", "sign for infinity")
_NAMED = 8  # the levels that a legend lists


def diagram(
    diagrams: Diagrams, *, weights: Any = None, label: str | None = None, ax: Any = None
) -> Any:
    """One sample's bars as points. Essential bars lie on a dotted line marked ∞.

    A further diagram on the same axes gets colours of its own, and open marks that hide nothing.
    The frame and the line for ∞ then move to hold them all.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    weights : array_like, optional
        A number for each row of `.bars`, such as `bar_influence` gives. It sets the mark's area.
    label : str, optional
        The diagram's name in the legend.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.diagram(Rips()(square))
    """
    sizes = np.full(len(one_sample(diagrams).bars), 18.0)
    if weights is not None:
        sizes = 4 + 200 * np.abs(relative_weights(weights, diagrams))
    ax = new_axes(ax)
    # Matplotlib's artists hold what later calls need, so clearing the axes forgets it.
    turn = sum(line.get_gid() == _DIAGONAL for line in ax.lines)
    ax.plot([], [], color="0.6", linewidth=1, gid=_DIAGONAL, zorder=0.5)
    unused = 1 + max((marks.pllay_colour for marks in _marks(ax)), default=-1)
    name = _suffix(f"diagram {turn + 1}" if turn and label is None else label)
    for dim in np.unique(diagrams.dim):
        bars, size, colour = diagrams.intervals(dim), sizes[diagrams.dim == dim], unused + dim
        style = {"marker": "o^sD"[dim % 4], "rasterized": len(bars) > MANY, "alpha": 0.7}
        if turn:
            style |= {"s": size + 40 * turn, "facecolors": "none", "edgecolors": f"C{colour}"}
            style["zorder"] = 1 - turn / 100  # a crowd of them stays beneath the earlier diagrams
        else:
            style |= {"s": size, "color": f"C{colour}"}
        marks = ax.scatter(bars[:, 0], bars[:, 0], label=f"$H_{dim}${name}", **style)
        marks.pllay_bars, marks.pllay_colour = bars, colour
    _frame(ax)
    return legend(ax, loc="lower right")


def _marks(ax: Any) -> list[Any]:
    """The points of the diagrams on `ax`, one collection for each diagram and dimension."""
    return [marks for marks in ax.collections if hasattr(marks, "pllay_bars")]


def _frame(ax: Any) -> None:
    """Fit the limits, the diagonal and the line for ∞ to all diagrams, and put their points."""
    bars = np.concatenate([np.empty((0, 2)), *(marks.pllay_bars for marks in _marks(ax))])
    low, high, infinity = _range(bars)
    for marks in _marks(ax):
        marks.set_offsets(np.minimum(marks.pllay_bars, infinity))
    for artist in [*ax.lines, *ax.texts]:
        if artist.get_gid() == _DIAGONAL:
            artist.set_data([low, infinity], [low, infinity])
        elif artist.get_gid() in _INFINITY:
            artist.remove()
    if np.isinf(bars).any():
        ax.axhline(infinity, color="0.4", linestyle=":", linewidth=1, gid=_INFINITY[0])
        ax.text(0.5, infinity, "∞", va="top", transform=ax.get_yaxis_transform(), gid=_INFINITY[1])
    limits = (low - 0.05 * (high - low), infinity + 0.05 * (high - low))
    ax.set(xlim=limits, ylim=limits, xlabel="birth", ylabel="death", aspect="equal")


def _suffix(label: str | None) -> str:
    """What follows a symbol in the legend. A dollar sign would start a formula."""
    return "" if label is None else ", " + str(label).replace("$", r"\$")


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
        label = f"$H_{dim}$, {top} of {len(bars)}" if len(bars) > top else f"$H_{dim}$"
        ax.hlines(rows, births, np.minimum(deaths, infinity), color=f"C{dim}", label=label)
        ax.plot(np.full(essential.sum(), infinity), rows[essential], ">", color=f"C{dim}")
        drawn += len(rows)
    ax.set(xlabel="filtration value", yticks=[], ylim=(1.03 * drawn, -1 - 0.03 * drawn))
    return legend(ax)


def landscapes(
    diagrams: Any,
    dim: int = 1,
    landscape: Landscape | None = None,
    *,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """One sample's landscapes, or a mean. An essential bar's ramp may run out of the frame.

    Parameters
    ----------
    diagrams : Diagrams or array_like
        One sample. Or the levels `(dims, k_max, len(t))` that `landscape` gave, or their
        `landscape_mean`.
    dim : int
        The homology dimension.
    landscape : Landscape, optional
        Show what this stage samples. By default, five levels of `Diagrams` are drawn in full.
    label : str, optional
        The landscape's name in the legend.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.landscapes(Rips()(square), dim=1)
    """
    if not isinstance(landscape, Landscape | None):
        raise TypeError(f"landscape must be a Landscape, not {type(landscape).__name__}")
    if isinstance(diagrams, Diagrams):
        t, levels = _sampled(diagrams, dim, landscape)
        ramps = np.isinf(diagrams.intervals(dim)).sum()
    else:
        (t, levels), ramps = _given(diagrams, dim, landscape), 0
    ax = new_axes(ax)
    for k, level in enumerate(levels, 1):
        if k == 1 or level.any():
            name = rf"$\lambda_{{{k}}}${_suffix(label)}" if k <= _NAMED else None
            ax.plot(t, level, label=name, zorder=2 + 1 / k)
    # An essential bar's ramp rises for ever. It leaves the frame, so that the tents can be seen.
    tents = levels[ramps:]
    if ramps and tents.any() and levels.max() > 1.5 * tents.max():
        ax.set_ylim(-0.07 * tents.max(), 1.5 * tents.max())
    ax.set(xlabel="$t$", ylabel=f"landscapes of $H_{dim}$")
    return legend(ax, loc="best")


def _sampled(diagrams: Diagrams, dim: int, landscape: Landscape | None) -> tuple[Array, Array]:
    """Ascending samples `t`, and one sample's levels there."""
    bars = diagrams.intervals(dim)
    if landscape is None:
        ends = bars[longest(bars, 20)].ravel()
        span = _range(bars if np.isfinite(bars[:, 1]).any() else diagrams.bars)
        kinks = np.add.outer(ends / 2, ends / 2)  # feet, apexes and crossings of the largest tents
        t, k_max = np.append(np.linspace(*span[:2], 500), kinks[np.isfinite(kinks)]), 5
    else:
        t, k_max = landscape.t, landscape.k_max
    sampled = Landscape(np.unique(t), k_max, (dim,))
    return sampled.t, sampled(diagrams)[0]


def _given(x: Any, dim: int, landscape: Landscape | None) -> tuple[Array, Array]:
    """As `_sampled`, for levels that `landscape` has computed."""
    if landscape is None:
        raise TypeError(
            f"diagrams must be Diagrams, not {type(x).__name__}: to draw a mean landscape, also "
            "pass the Landscape that made it, as landscape="
        )
    levels = finite_array(x, "the landscape")
    if levels.shape != (shape := (len(landscape.dims), landscape.k_max, len(landscape.t))):
        raise ValueError(
            f"the landscape has shape {levels.shape}, and this Landscape gives {shape}: pass one "
            "sample of its output, or their landscape_mean"
        )
    if integer(dim, "dim", least=0) not in landscape.dims:
        raise ValueError(f"dim must be one of the Landscape's dims {landscape.dims}, not {dim}")
    order = np.argsort(landscape.t)
    return landscape.t[order], levels[landscape.dims.index(dim)][:, order]


def _range(bars: Array) -> tuple[float, float, float]:
    """The least and the greatest finite end, set apart if they agree; and where to draw ∞."""
    ends = bars[np.isfinite(bars)]
    low, high = (ends.min(), ends.max()) if ends.size else (0.0, 1.0)
    high = high if high > low else low + (abs(low) or 1.0)
    return low, high, high + 0.1 * (high - low)
