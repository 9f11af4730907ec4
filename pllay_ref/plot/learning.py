"""Pictures of gradients, and of what a layer has learned."""

from typing import Any

import numpy as np

from .._core.checks import finite_array
from .._core.extras import require
from ..grid import Grid
from ..layers.pllay import PLLay, StructureElements
from .canvas import (
    MANY,
    colorbar,
    in_the_plane,
    new_axes,
    pixel_places,
    read_image,
    show_image,
    show_points,
)


def gradient(image: Any, grad: Any, grid: Grid | None = None, *, ax: Any = None) -> Any:
    """A gradient's largest 5,000 entries as dots on the image: warm if positive, blue if negative.

    Parameters
    ----------
    image : array_like
        One image.
    grad : array_like
        The gradient with respect to the image.
    grid : Grid, optional
        Where the pixels lie.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import plot
    >>> ax = plot.gradient([[0, 1], [1, 0]], [[0, -1], [2, 0]])
    """
    values, slopes = read_image(image, grid), finite_array(grad, "grad")
    if slopes.shape != values.shape or values.ndim != 2:
        raise ValueError(f"image is {values.shape} and grad {slopes.shape}: pass one 2-D shape")
    ax, peak = new_axes(ax), np.abs(slopes).max() or 1.0
    show_image(ax, values, grid, "gray")
    # A dense gradient must not hide the image, nor a sparse one vanish in a large image.
    order = np.argsort(np.abs(slopes), axis=None)[-MANY:]
    order = order[slopes.flat[order] != 0]
    places = pixel_places(np.column_stack(np.unravel_index(order, slopes.shape)), values, grid)
    least = 14 if len(order) < 200 else 2 if len(order) < 1000 else 0
    size = least + 50 * np.abs(slopes.flat[order]) / peak
    # No colour of the scale is pale or grey, so a dot shows on white, on black and between them.
    steps = [(0, "#0030ff"), (0.4999, "#00b4ff"), (0.5001, "#ff9600"), (1, "#e00000")]
    scale = require("matplotlib.colors", "plot").LinearSegmentedColormap.from_list("signed", steps)
    style = {"cmap": scale, "vmin": -peak, "vmax": peak, "linewidths": 0}
    marks = ax.scatter(*places.T, size, slopes.flat[order], **style)
    colorbar(ax, marks, "gradient")
    return ax


def point_gradient(points: Any, grad: Any, *, ax: Any = None) -> Any:
    """The gradient at each point as an arrow, uphill. The longest spans a sixth of the cloud.

    Parameters
    ----------
    points : array_like
        One cloud, `(n, d)`.
    grad : array_like
        The gradient with respect to the points.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import plot
    >>> ax = plot.point_gradient([[0, 0], [1, 1]], [[1, 0], [0, 0]])
    """
    if np.shape(points) != np.shape(grad):
        raise ValueError(f"points is {np.shape(points)} and grad {np.shape(grad)}: they must agree")
    cloud, slopes = in_the_plane(points), in_the_plane(points, finite_array(grad, "grad"))
    ax = new_axes(ax)
    show_points(ax, cloud, "0.5")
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
    """The learned weights of the levels: a row for each unit, and a block for each dimension.

    Parameters
    ----------
    layer : PLLay or StructureElements
        The trained layer.
    ax : Axes, optional
        Where to draw.

    Examples
    --------
    >>> from pllay_ref import Landscape, PLLay, plot
    >>> ax = plot.omega(PLLay(Landscape([1, 2], k_max=3), units=4))
    """
    if not isinstance(layer, StructureElements):
        raise TypeError(
            f"layer must be a PLLay or StructureElements, not {type(layer).__name__}: "
            "pick it out of a network's .stages"
        )
    weights = layer.omega
    units, blocks, k_max = weights.shape
    ax = new_axes(ax)
    shown = ax.imshow(weights.reshape(units, -1), aspect="auto", interpolation="nearest")
    colorbar(ax, shown, r"$\omega$")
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
