"""Pictures. Each function draws on `ax`, or on a new figure, and returns the axes.

An image is drawn with its rows running down. With a `grid`, axis 0 runs along x and axis 1 up y.
This module needs the `plot` extra.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._core.checks import finite_array, integer, real_array
from ._core.extras import require
from ._core.types import Array, Index
from .diagrams import Diagrams, read_diagrams
from .grid import Grid
from .layers.landscape import Landscape
from .layers.pllay import PLLay, StructureElements

_EVENTS = (("birth", "o", "-"), ("death", "X", "--"))
_MANY = 5000  # more marks than this are drawn as pixels, so that a PDF or SVG stays small


def diagram(diagrams: Diagrams, *, ax: Any = None) -> Any:
    """One sample's bars as points. Essential bars lie on a dotted line marked ∞."""
    low, high, infinity = _range(_one(diagrams))
    ax = _axes(ax)
    ax.plot([low, infinity], [low, infinity], color="0.6", linewidth=1)
    for dim in np.unique(diagrams.dim):
        births, deaths = diagrams.intervals(dim).T
        style = {"color": f"C{dim}", "marker": "o^sD"[dim % 4], "rasterized": len(births) > _MANY}
        ax.scatter(births, np.minimum(deaths, infinity), 18, alpha=0.7, label=f"$H_{dim}$", **style)
    if np.isinf(diagrams.bars).any():
        ax.axhline(infinity, color="0.4", linestyle=":", linewidth=1)
        ax.text(0.5, infinity, "∞", va="top", transform=ax.get_yaxis_transform())
    limits = (low - 0.05 * (high - low), infinity + 0.05 * (high - low))
    ax.set(xlim=limits, ylim=limits, xlabel="birth", ylabel="death", aspect="equal")
    return _legend(ax, loc="lower right")


def barcode(diagrams: Diagrams, top: int = 50, *, ax: Any = None) -> Any:
    """The `top` longest bars of each dimension, by birth. An essential bar ends in an arrow."""
    infinity, top = _range(_one(diagrams))[2], integer(top, "top")
    ax, drawn = _axes(ax), 0
    for dim in np.unique(diagrams.dim):
        bars = diagrams.intervals(dim)
        births, deaths = bars[np.sort(longest(bars, top))].T
        rows, essential = drawn + np.arange(len(births)), np.isinf(deaths)
        label = f"$H_{dim}$" + f", {top} of {len(bars)}" * (len(bars) > top)
        ax.hlines(rows, births, np.minimum(deaths, infinity), color=f"C{dim}", label=label)
        ax.plot(np.full(essential.sum(), infinity), rows[essential], ">", color=f"C{dim}")
        drawn += len(rows)
    ax.set(xlabel="filtration value", yticks=[], ylim=(1.03 * drawn, -1 - 0.03 * drawn))
    return _legend(ax, loc="best")


def landscapes(
    diagrams: Diagrams, dim: int = 1, landscape: Landscape | None = None, *, ax: Any = None
) -> Any:
    """One sample's landscapes in dimension `dim`: as `landscape` samples them, or five in full."""
    bars = _one(diagrams).intervals(dim)
    if landscape is None:
        ends = bars[longest(bars, 20)].ravel()
        kinks = np.add.outer(ends / 2, ends / 2)  # feet, apexes and crossings of the largest tents
        t, k_max = np.append(np.linspace(*_range(diagrams)[:2], 500), kinks[np.isfinite(kinks)]), 5
    elif isinstance(landscape, Landscape):
        t, k_max = landscape.t, landscape.k_max
    else:
        raise TypeError(f"landscape must be a Landscape, not {type(landscape).__name__}")
    sampled = Landscape(np.unique(t), k_max, (dim,))
    ax = _axes(ax)
    for k, level in enumerate(sampled(diagrams)[0], 1):
        if k == 1 or level.any():
            ax.plot(sampled.t, level, label=rf"$\lambda_{{{k}}}$", zorder=2 + 1 / k)
    ax.set(xlabel="$t$", ylabel=f"landscapes of $H_{dim}$")
    return _legend(ax, loc="best")


def cloud(points: Any, *, ax: Any = None) -> Any:
    """The first two coordinates of one cloud."""
    places, ax = _cloud(points), _axes(ax)
    _scatter(ax, places, "0.4")
    return ax


def field(
    values: Any,
    grid: Grid | None = None,
    points: Any = None,
    *,
    colours: str = "viridis",
    ax: Any = None,
) -> Any:
    """A function on pixels or on the nodes of `grid`, such as a DTM, with `points` over it."""
    image = _image(values, grid)
    places = None if points is None else _cloud(points)
    ax = _axes(ax)
    _show(ax, image, grid, colours, bar=True)
    if places is not None:
        _scatter(ax, places, "white")
    return ax


def critical_cells(
    diagrams: Diagrams, image: Any, grid: Grid | None = None, top: int = 3, *, ax: Any = None
) -> Any:
    """Where the `top` longest bars a dimension are born and die, on the input of `Cubical`."""
    values = _image(image, grid)
    cells = _cells(diagrams)
    if cells.shape[1] != values.ndim or (cells >= values.shape).any():
        raise ValueError(
            f"image has shape {values.shape}: pass the input that gave these diagrams, "
            "or use critical_simplices for points"
        )
    ax = _axes(ax)
    _show(ax, values, grid, "gray")
    return _mark(ax, diagrams, top, lambda cell: _place(cell, values, grid))


def critical_simplices(diagrams: Diagrams, points: Any, top: int = 3, *, ax: Any = None) -> Any:
    """As `critical_cells`, for the edges and triangles of `Rips` or `Alpha` among `points`."""
    places = _cloud(points)
    if (_cells(diagrams) >= len(places)).any():
        raise ValueError(f"points has {len(places)} rows: pass the cloud that gave these diagrams")
    return _mark(cloud(places, ax=ax), diagrams, top, lambda c: places[np.unique(c[c >= 0])])


def gradient(image: Any, grad: Any, grid: Grid | None = None, *, ax: Any = None) -> Any:
    """The gradient with respect to an image, over it: red where positive, blue where negative."""
    values, slopes = _image(image, grid), finite_array(grad, "grad")
    if slopes.shape != values.shape or values.ndim != 2:
        raise ValueError(f"image is {values.shape} and grad {slopes.shape}: pass one 2-D shape")
    ax, peak = _axes(ax), np.abs(slopes).max() or 1.0
    _show(ax, values, grid, "gray")
    # A dense gradient must not hide the image, nor a sparse one vanish in a large image.
    order = np.argsort(np.abs(slopes), axis=None)[-_MANY:]
    order = order[slopes.flat[order] != 0]
    places = _place(np.column_stack(np.unravel_index(order, slopes.shape)), values, grid)
    size = 50 * np.abs(slopes.flat[order]) / peak + (8 if len(order) < 200 else 0)
    marks = ax.scatter(*places.T, size, slopes.flat[order], cmap="coolwarm", vmin=-peak, vmax=peak)
    _colorbar(ax, marks, "gradient")
    return ax


def point_gradient(points: Any, grad: Any, *, ax: Any = None) -> Any:
    """The gradient at each point, as an arrow; the longest spans a sixth of the cloud."""
    cloud, slopes = _cloud(points), _cloud(grad, "grad")
    if np.shape(points) != np.shape(grad):
        raise ValueError(f"points is {np.shape(points)} and grad {np.shape(grad)}: they must agree")
    ax = _axes(ax)
    _scatter(ax, cloud, "0.5")
    if (moved := slopes.any(axis=1)).any():
        width = np.ptp(cloud, axis=0).max() or 1.0
        tails, arrows = cloud[moved], slopes[moved] / np.hypot(*slopes.T).max() * width / 6
        ax.quiver(
            *tails.T, *arrows.T, color="C3", angles="xy", scale_units="xy", scale=1, width=0.006
        )
        ax.update_datalim(tails + arrows)
        ax.autoscale_view()
    return ax


def omega(layer: StructureElements, *, ax: Any = None) -> Any:
    """The learned weights of the levels: a row for each unit, and a block for each dimension."""
    if not isinstance(layer, StructureElements):
        raise TypeError(
            f"layer must be a PLLay or StructureElements, not {type(layer).__name__}: "
            "pick it out of a network's .stages"
        )
    weights = layer.omega
    units, blocks, k_max = weights.shape
    ax = _axes(ax)
    shown = ax.imshow(weights.reshape(units, -1), aspect="auto", interpolation="nearest")
    _colorbar(ax, shown, r"$\omega$")
    levels = range(0, k_max, -(-k_max * blocks // 12))
    ax.set_xticks(
        [block * k_max + k for block in range(blocks) for k in levels],
        [str(k + 1) for k in levels] * blocks,
    )
    for block in range(blocks):
        name = (
            f"$H_{layer.landscape.dims[block]}$" if isinstance(layer, PLLay) else f"dims[{block}]"
        )
        ax.text(
            (block + 0.5) / blocks, 1.01, name, ha="center", va="bottom", transform=ax.transAxes
        )
        if block:
            ax.axvline(block * k_max - 0.5, color="white", linewidth=2)
    ax.set(xlabel="level $k$", ylabel="unit")
    ax.yaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    return ax


def longest(bars: Array, top: int) -> Index:
    """The rows of the `top` longest `bars`, longest first; of equals, the earlier row."""
    return np.argsort(bars[:, 0] - bars[:, 1], kind="stable")[:top]


def _axes(ax: Any) -> Any:
    return (
        require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1] if ax is None else ax
    )


def _one(diagrams: Any) -> Diagrams:
    if read_diagrams(diagrams, ()).shape:
        raise ValueError(f"diagrams is a batch of shape {diagrams.shape}: pick a sample, as d[0]")
    return diagrams


def _range(diagrams: Diagrams) -> tuple[float, float, float]:
    """The least and the greatest finite end, set apart if they agree; and where to draw ∞."""
    ends = diagrams.bars[np.isfinite(diagrams.bars)]
    low, high = (ends.min(), ends.max()) if ends.size else (0.0, 1.0)
    high = high if high > low else low + (abs(low) or 1.0)
    return low, high, high + 0.1 * (high - low)


def _cloud(points: Any, name: str = "points") -> Array:
    """The first two coordinates; points on a line get a second one of 0."""
    cloud = finite_array(points, name)
    if cloud.ndim != 2 or not cloud.size:
        raise ValueError(f"{name} has shape {cloud.shape}: pass one cloud, (n, d)")
    return np.pad(cloud, ((0, 0), (0, 1)))[:, :2]


def _image(values: Any, grid: Grid | None) -> Array:
    image = real_array(values, "the image")
    if grid is not None and not isinstance(grid, Grid):
        raise TypeError(f"grid must be a Grid, not {type(grid).__name__}: pass axes as ax=")
    if image.ndim not in (1, 2) or not image.size or (grid and image.shape != grid.shape):
        raise ValueError(
            f"the image has shape {image.shape}: pass one sample with 1 or 2 axes"
            + (f", of the grid's shape {grid.shape}" if grid else "")
        )
    return image


def _place(cells: Index, image: Array, grid: Grid | None) -> np.ndarray:
    """Where `_show` draws the pixels `cells`, as rows of x and y."""
    cells = np.atleast_2d(cells)
    places = np.array(grid.bounds)[:, 0] + cells * grid.spacing if grid else cells[:, ::-1]
    return places if image.ndim == 2 else np.column_stack([places, image[cells[:, 0]]])


def _show(ax: Any, image: Array, grid: Grid | None, colours: str, bar: bool = False) -> None:
    if image.ndim == 1:
        ax.plot(*_place(np.arange(len(image))[:, None], image, grid).T, color="0.4")
        return
    if grid:
        halves = np.array([step / 2 or 0.5 for step in grid.spacing])
        extent = (grid.bounds + halves[:, None] * (-1, 1)).ravel()
        shown = ax.imshow(image.T, colours, origin="lower", extent=extent)
    else:
        shown = ax.imshow(image, colours, origin="upper")
    shown.set_cmap(shown.get_cmap().with_extremes(bad="lavenderblush"))  # a mask is not white
    if bar:
        _colorbar(ax, shown, "")


def _scatter(ax: Any, cloud: Array, colour: str) -> None:
    size = np.clip(2000 / len(cloud), 1, 16)
    ax.scatter(*cloud.T, size, colour, linewidths=0, rasterized=len(cloud) > _MANY)
    if not ax.images:
        ax.set_aspect("equal", adjustable="datalim")


def _cells(diagrams: Diagrams) -> Index:
    _one(diagrams).critical(0)  # refuses diagrams that have no cells
    return np.concatenate(np.swapaxes(np.asarray(diagrams.cells), 0, 1))


def _mark(ax: Any, diagrams: Diagrams, top: int, corners: Callable[[Index], Array]) -> Any:
    """Births as dots and deaths as crosses, numbered from the longest bar."""
    halo = [require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="white")]
    for dim in np.unique(diagrams.dim):
        rows, colour = longest(diagrams.intervals(dim), integer(top, "top")), f"C{dim}"
        for cells, (event, marker, dashes) in zip(diagrams.critical(dim), _EVENTS, strict=True):
            label = f"$H_{dim}$ {event}"
            for rank, cell in enumerate(cells[rows], 1):
                if cell[0] < 0:
                    continue
                outline = corners(cell)
                centre = outline.mean(axis=0)
                closed = np.vstack([outline, outline[:1]]) if len(outline) > 2 else outline
                ax.plot(*closed.T, dashes, color=colour, linewidth=2)
                ax.plot(*centre, marker, color=colour, mec="white", ms=9, zorder=4, label=label)
                style = {"textcoords": "offset points", "color": colour, "path_effects": halo}
                ax.annotate(str(rank), centre, (5, 5), zorder=5, **style)
                label = ""
    return _legend(ax, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2, frameon=False)


def _colorbar(ax: Any, shown: Any, label: str) -> None:
    ax.figure.colorbar(shown, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=label)


def _legend(ax: Any, **placement: Any) -> Any:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", **placement)
    return ax
