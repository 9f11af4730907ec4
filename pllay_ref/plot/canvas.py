"""What all pictures share: axes, and where a point or a pixel is drawn."""

from typing import Any

import numpy as np

from .._core.checks import finite_array, real_array
from .._core.extras import require
from .._core.types import Array, Index
from ..diagrams import Diagrams
from ..grid import Grid

MANY = 5000  # more marks than this are drawn as pixels, so that a PDF or SVG stays small


def relative_weights(weights: Any, diagrams: Diagrams) -> Array:
    """One number for each row of `diagrams.bars`, scaled so that the largest magnitude is 1."""
    array = finite_array(weights, "weights")
    if array.shape != diagrams.dim.shape:
        raise ValueError(
            f"weights has shape {array.shape}: give one for each of the {len(diagrams.dim)} bars"
        )
    return array / (np.abs(array).max(initial=0) or 1.0)


def new_axes(ax: Any) -> Any:
    return (
        require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1] if ax is None else ax
    )


def in_the_plane(points: Any, vectors: Any = None) -> Array:
    """One cloud as `(n, 2)`; or `vectors` at its points, as that same view shows them.

    Points on a line get a second coordinate of 0. Above two, the view is along the principal axes.
    """
    cloud = finite_array(points, "points")
    if cloud.ndim != 2 or not cloud.size:
        raise ValueError(f"points has shape {cloud.shape}: pass one cloud, (n, d)")
    shown = cloud if vectors is None else vectors
    if cloud.shape[1] > 2:
        axes = np.linalg.svd(cloud - cloud.mean(axis=0), full_matrices=False)[2][:2]
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
        shown = shown @ (axes.T * signs)  # each axis points along its largest coordinate
    return np.pad(shown, ((0, 0), (0, 1)))[:, :2]


def read_image(values: Any, grid: Grid | None) -> Array:
    image = real_array(values, "the image")
    if grid is not None and not isinstance(grid, Grid):
        raise TypeError(f"grid must be a Grid, not {type(grid).__name__}: pass axes as ax=")
    if image.ndim not in (1, 2) or not image.size or (grid and image.shape != grid.shape):
        raise ValueError(
            f"the image has shape {image.shape}: pass one sample with 1 or 2 axes"
            + (f", of the grid's shape {grid.shape}" if grid else "")
        )
    return image


def pixel_places(cells: Index, image: Array, grid: Grid | None) -> np.ndarray:
    """Where `show_image` draws the pixels `cells`, as rows of x and y."""
    cells = np.atleast_2d(cells)
    places = np.array(grid.bounds)[:, 0] + cells * grid.spacing if grid else cells[:, ::-1]
    return places if image.ndim == 2 else np.column_stack([places, image[cells[:, 0]]])


def show_image(ax: Any, image: Array, grid: Grid | None, colours: str, bar: bool = False) -> None:
    if image.ndim == 1:
        ax.plot(*pixel_places(np.arange(len(image))[:, None], image, grid).T, color="0.4")
        return
    if grid:
        halves = np.array([step / 2 or 0.5 for step in grid.spacing])
        extent = (grid.bounds + halves[:, None] * (-1, 1)).ravel()
        shown = ax.imshow(image.T, colours, origin="lower", extent=extent)
    else:
        shown = ax.imshow(image, colours, origin="upper")
    shown.set_cmap(shown.get_cmap().with_extremes(bad="lavenderblush"))  # a mask is not white
    if bar:
        colorbar(ax, shown, "")


def show_points(ax: Any, cloud: Array, colour: str) -> None:
    size = np.clip(2000 / len(cloud), 1, 16)
    ax.scatter(*cloud.T, size, colour, linewidths=0, rasterized=len(cloud) > MANY)
    if not ax.images:
        ax.set_aspect("equal", adjustable="datalim")


def colorbar(ax: Any, shown: Any, label: str) -> None:
    ax.figure.colorbar(shown, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=label)


def legend(ax: Any, **placement: Any) -> Any:
    """A legend, by default below the axes, where it covers nothing."""
    below = {"loc": "upper center", "borderaxespad": 4.2, "ncols": 2, "frameon": False}
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", **(placement or {"bbox_to_anchor": (0.5, 0), **below}))
    return ax
