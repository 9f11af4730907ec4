"""Pictures of the data, and of where its bars come from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.checks import integer
from .._core.extras import require
from .._core.types import Array, Index
from ..diagrams import Diagrams, longest, one_sample
from ..grid import Grid
from ..persistence.cubical.stage import Cubical
from .canvas import (
    in_the_plane,
    legend,
    new_axes,
    pixel_places,
    read_image,
    relative_weights,
    show_image,
    show_points,
)

_EVENTS = (("birth", "o", "-"), ("death", "X", "--"))


def cloud(points: Any, *, ax: Any = None) -> Any:
    """The points of one cloud.

    Parameters
    ----------
    points : array_like
        One cloud, `(n, d)`.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import plot
    >>> ax = plot.cloud([[0, 0], [1, 2]])
    """
    places, ax = in_the_plane(points), new_axes(ax)
    show_points(ax, places, "0.4")
    return ax


def field(
    values: Any,
    grid: Grid | None = None,
    points: Any = None,
    *,
    colours: str = "viridis",
    ax: Any = None,
) -> Any:
    """An image, a signal or a DTM, with points over it. Masked pixels are pale pink.

    Parameters
    ----------
    values : array_like
        One sample of one or two axes.
    grid : Grid, optional
        Where the pixels lie.
    points : array_like
        One cloud, `(n, d)`.
    colours : str
        A Matplotlib colour map.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import plot
    >>> ax = plot.field([[0, 1], [2, 3]])
    """
    image = read_image(values, grid)
    places = None if points is None else in_the_plane(points)
    ax = new_axes(ax)
    show_image(ax, image, grid, colours, bar=True)
    if places is not None:
        show_points(ax, places, "white")
    return ax


def critical_cells(
    diagrams: Diagrams, image: Any, grid: Grid | None = None, top: int = 3, *, ax: Any = None
) -> Any:
    """The pixels where bars are born (dots) and die (crosses), numbered from the longest bar.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    image : array_like
        The input of `Cubical` that gave them.
    grid : Grid, optional
        Where the pixels lie.
    top : int
        How many of the longest bars of each dimension to show.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Cubical, plot
    >>> ring = [[1, 1, 1], [1, 4, 1], [0, 1, 1]]
    >>> ax = plot.critical_cells(Cubical(2)(ring), ring)
    """
    values = read_image(image, grid)
    cells = _cells(diagrams)
    if cells.shape[1] != values.ndim or (cells >= values.shape).any():
        raise ValueError(
            f"image has shape {values.shape}: pass the input that gave these diagrams, "
            "or use critical_simplices for points"
        )
    ax = new_axes(ax)
    show_image(ax, values, grid, "gray")
    return _mark(ax, diagrams, top, lambda cell: pixel_places(cell, values, grid))


def critical_simplices(diagrams: Diagrams, points: Any, top: int = 3, *, ax: Any = None) -> Any:
    """As `critical_cells`, for the edges and triangles of `Rips` or `Alpha`.

    Parameters
    ----------
    diagrams : Diagrams
        One sample.
    points : array_like
        One cloud, `(n, d)`.
    top : int
        How many of the longest bars of each dimension to show.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.critical_simplices(Rips()(square), square)
    """
    places = in_the_plane(points)
    if (_cells(diagrams) >= len(places)).any():
        raise ValueError(f"points has {len(places)} rows: pass the cloud that gave these diagrams")
    return _mark(cloud(places, ax=ax), diagrams, top, lambda c: places[np.unique(c[c >= 0])])


def loops(
    stage: Any,
    x: Any,
    grid: Grid | None = None,
    top: int = 3,
    *,
    points: Any = None,
    weights: Any = None,
    ax: Any = None,
) -> Any:
    """The loops of the longest bars of dimension 1, drawn on the data.

    Parameters
    ----------
    stage : Stage
        A persistence stage that has `.loops`.
    x
        One sample of its input: a cloud, an image of two axes, or values on a complex.
    grid : Grid, optional
        Where the pixels lie.
    top : int
        How many loops to show.
    points : array_like, optional
        `(n, d)` places of the vertices, where `x` holds none.
    weights : array_like, optional
        A number for each row of `.bars`, such as `bar_influence` gives. The loops
        with the largest weights, of either sign, are then shown.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Rips, plot
    >>> square = [[0, 0], [0, 1], [1, 1], [1, 0]]
    >>> ax = plot.loops(Rips(), square)
    """
    if not hasattr(stage, "loops"):
        raise TypeError(
            f"{type(stage).__name__} has no loops: pass the persistence stage and its own input"
        )
    diagrams, top = one_sample(stage(x)), integer(top, "top")
    bars = diagrams.intervals(1)
    rows, notes = longest(bars, top), [""] * len(bars)
    if weights is not None:
        shares = relative_weights(weights, diagrams)[diagrams.dim == 1]
        rows = np.argsort(-np.abs(shares), kind="stable")[: min(top, np.count_nonzero(shares))]
        notes = [f": {weight:+.2g}" for weight in np.asarray(weights)[diagrams.dim == 1]]
    cycles, ax = stage.loops(x, rows), new_axes(ax)
    if isinstance(stage, Cubical):
        image = read_image(x, grid)
        show_image(ax, image, grid, "gray")
        cycles = [pixel_places(c.reshape(-1, 2), image, grid).reshape(-1, 2, 2) for c in cycles]
    else:
        if points is None and (np.ndim(x) != 2 or getattr(stage, "metric", "") == "precomputed"):
            raise ValueError("x holds no coordinates: say where the vertices are with points=")
        places = in_the_plane(x if points is None else points)
        if any(cycle.max() >= len(places) for cycle in cycles):
            raise ValueError(f"points has {len(places)} rows: give one for each vertex")
        show_points(ax, places, "0.4")
        cycles = [places[cycle] for cycle in cycles]
    lines = require("matplotlib.collections", "plot").LineCollection
    for rank, (row, edges) in enumerate(zip(rows, cycles, strict=True)):
        label = "({:.3g}, {:.3g})".format(*bars[row]) + notes[row]
        style = {"color": f"C{rank + 1}", "linewidth": 2, "capstyle": "round"}
        ax.add_collection(lines(edges, label=label, zorder=3 + 1 / (rank + 1), **style))
    return legend(ax)


def _cells(diagrams: Diagrams) -> Index:
    one_sample(diagrams).critical(0)  # refuses diagrams that have no cells
    return np.concatenate(np.swapaxes(np.asarray(diagrams.cells), 0, 1))


def _mark(ax: Any, diagrams: Diagrams, top: int, corners: Callable[[Index], Array]) -> Any:
    """Births as dots and deaths as crosses, numbered from the longest bar."""
    labels = []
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
                labels.append((str(rank), centre, colour))
                label = ""
    _spread_labels(ax, labels)
    return legend(ax)


def _spread_labels(ax: Any, labels: list[tuple[str, Array, str]]) -> None:
    """Write each text near its mark, at the first place that is clear of other marks and texts."""
    halo = [require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="white")]
    ax.autoscale_view()
    ax.apply_aspect()
    to_points = 72 / ax.figure.dpi
    marks = [ax.transData.transform(centre) * to_points for _, centre, _ in labels]
    angles = np.pi / 4 * np.array([1, 3, 7, 5, 0, 2, 4, 6])
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = np.concatenate([radius * ring for radius in (13, 25, 37)])
    taken = list(marks)
    for (text, centre, colour), mark in zip(labels, marks, strict=True):
        room = np.linalg.norm((mark + offsets)[:, None] - taken, axis=-1).min(axis=1)
        offset = offsets[np.minimum(room, 12).argmax()]
        taken.append(mark + offset)
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.7, "shrinkA": 0}
        style = {"color": colour, "path_effects": halo, "ha": "center", "va": "center"}
        ax.annotate(
            text, centre, offset, textcoords="offset points", arrowprops=line, zorder=5, **style
        )
