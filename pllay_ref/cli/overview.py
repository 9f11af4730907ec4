"""The paper's Figure 2 for one file: the input, its DTM and loops, the diagram, the landscapes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .. import plot
from .._core.extras import require
from .._core.files import replacing
from ..grid import Grid
from .analysis import Analysis
from .readers import Reading


def draw(reading: Reading, analysis: Analysis, title: str, path: Path) -> None:
    diagrams, dims = analysis.diagrams, range(analysis.diagrams.max_dim + 1)
    flat = reading.kind in ("image", "points") and analysis.values.ndim == 2
    has_loops = flat and bool((diagrams.dim == 1).any())
    has_input = reading.kind != "diagram"
    first = has_input + bool(analysis.grid) + has_loops
    panels = first + 1 + len(dims)
    figure = require("matplotlib.figure", "plot").Figure((4 * panels, 4.4), layout="constrained")
    axes = figure.subplots(1, panels)
    if analysis.grid:
        _input(reading, axes[0])
    if has_input:
        _cells(reading, analysis, axes[1 if analysis.grid else 0])
    if has_loops:
        _loops(reading, analysis, axes[first - 1])
    plot.diagram(diagrams, ax=axes[first]).set_title("diagram")
    for dim in dims:
        plot.landscapes(diagrams, dim, ax=axes[first + 1 + dim]).set_title(f"$H_{dim}$")
    figure.suptitle(title, parse_math=False)  # a $ in a file's name is no formula
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def _input(reading: Reading, ax: Any) -> None:
    if reading.kind == "points":
        plot.cloud(reading.values, ax=ax).set_title("input")
    else:
        flat = reading.values.ndim < 3
        plot.field(reading.values if flat else _projected(reading.values), colours="gray", ax=ax)
        ax.set_title("input" if flat else "input: mean over the frames")


def _cells(reading: Reading, analysis: Analysis, ax: Any) -> None:
    diagrams, values, grid = analysis.diagrams, analysis.values, analysis.grid
    title, values = ("DTM", values) if grid else ("input", reading.values)
    if issparse(edges := reading.values):
        ax.scatter(edges.col, edges.row, c=edges.data, s=4, marker="s")
        ax.set(title="edges, by length", aspect="equal", ylim=(values.shape[0] - 0.5, -0.5))
        return
    if reading.kind == "distances":
        plot.field(values, ax=ax).set_title("distances")
        return
    if reading.kind == "points" and not grid:
        plot.critical_simplices(diagrams, values, ax=ax)
        ax.set_title(f"{title}: principal axes" if values.shape[1] > 2 else title)
        return
    if values.ndim == 3:
        # Points are seen along z, and a volume along its frames.
        axis = 2 if reading.kind == "points" else 0
        kept = [a for a in range(3) if a != axis]
        values, title = _projected(values, axis), f"{title}: mean along axis {axis}"
        diagrams = replace(diagrams, cells=np.take(np.asarray(diagrams.cells), kept, axis=-1))
        grid = grid and Grid([grid.bounds[a] for a in kept], values.shape)
    if grid and reading.kind == "image" and values.ndim == 2:  # the way up that the input has
        diagrams = replace(diagrams, cells=np.asarray(diagrams.cells)[..., ::-1])
        values, grid = values.T, Grid(grid.bounds[::-1], grid.shape[::-1])
        plot.critical_cells(diagrams, values, grid, ax=ax).invert_yaxis()
    else:
        plot.critical_cells(diagrams, values, grid, ax=ax)
    if grid and ax.images:  # a DTM's loops lie among its lowest values
        ax.images[0].set_norm(require("matplotlib.colors", "plot").PowerNorm(0.5))
    ax.set_title(title)


def _loops(reading: Reading, analysis: Analysis, ax: Any) -> None:
    """A DTM's loops are drawn on the points or the picture that it was taken of."""
    stage, values, grid = analysis.stage, analysis.values, analysis.grid
    if grid and reading.kind == "image":
        values, grid = values.T, Grid(grid.bounds[::-1], grid.shape[::-1])
    plot.loops(stage, values, grid, ax=ax)
    for image in list(ax.images):
        image.remove()
    if reading.kind == "image":
        plot.field(reading.values, colours="gray", ax=ax)
    elif grid:
        plot.cloud(reading.values, ax=ax)
    ax.set_title("the longest loops")


def _projected(volume: np.ndarray, axis: int = 0) -> np.ndarray:
    return np.ma.masked_invalid(volume).mean(axis=axis).filled(np.inf)
