"""What `pllay inspect` computes from a file that has been read."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.types import Array
from ..diagrams import Diagrams, longest
from ..filtrations.dtm import PointDTM
from ..filtrations.negate import Negate
from ..filtrations.weight_dtm import WeightDTM
from ..grid import Grid
from ..persistence.alpha.stage import Alpha
from ..persistence.cubical.stage import Cubical
from ..persistence.rips.stage import Rips
from .readers.reading import MAX_DIM, Reading, sides

# The first of each is the default.
_FILTRATIONS = {
    "image": ("sublevel", "superlevel", "dtm", "dtm-dark"),
    "points": ("rips", "alpha", "dtm"),
    "distances": ("rips",),
    "diagram": ("none",),
}
MAX_NODES = 2**18


@dataclass(frozen=True)
class Analysis:
    """The `diagrams` that `stage` gives for `values`, which lie on `grid` if they are a DTM."""

    filtration: str
    method: str
    stage: Any  # for a diagram that was read, a plain function
    values: Array
    grid: Grid | None = None

    @cached_property
    def diagrams(self) -> Diagrams:
        return self.stage(self.values)

    def report(self, top: int | None) -> dict[str, Any]:
        """The `top` longest bars of each dimension, as JSON holds them: `None` for infinity."""
        dims = range(self.diagrams.max_dim + 1)
        return {
            "filtration": self.filtration,
            "method": self.method,
            "counts": np.bincount(self.diagrams.dim, minlength=len(dims)).tolist(),
            "bars": [bar for dim in dims for bar in self._bars(dim, top)],
        }

    def _bars(self, dim: int, top: int | None) -> list[dict[str, Any]]:
        intervals = self.diagrams.intervals(dim)
        unknown = self.diagrams.cells is None
        cells = np.full((2, len(intervals), 1), -1) if unknown else self.diagrams.critical(dim)
        axes, bars = self.grid.axes if self.grid else [], []
        for row in longest(intervals, top):
            birth, death = intervals[row].tolist()
            finite = math.isfinite(death)
            bar: dict[str, Any] = {"dim": dim, "birth": birth, "death": death if finite else None}
            bar["length"] = death - birth if finite else None
            for end, table in zip(("birth", "death"), cells, strict=True):
                cell = table[row][table[row] >= 0].tolist()
                bar[f"{end}_cell"] = cell or None
                if self.grid:
                    bar[f"{end}_at"] = [axes[a][i].item() for a, i in enumerate(cell)] or None
            bars.append(bar)
        return bars


def analyse(
    reading: Reading,
    filtration: str | None,
    max_dim: int | None,
    threshold: float | None,
    m0: float | None,
    nodes: int | None,
) -> Analysis:
    """The persistence of `reading`. The others are the command's options, or `None`."""
    offered = _FILTRATIONS[reading.kind]
    name, values = filtration or offered[0], reading.values
    if reading.kind == "diagram" and (filtration or max_dim is not None):
        raise ValueError("the file is a diagram already: leave out --filtration and --max-dim")
    if name not in offered:
        raise ValueError(
            f"the file was read as {reading.notes[0]}: give --filtration {' or '.join(offered)}, "
            "or read it otherwise with --as"
        )
    owners = {"threshold": (threshold, "rips"), "m0": (m0, "dtm"), "nodes": (nodes, "dtm")}
    for option, (value, owner) in owners.items():
        if value is not None and not name.startswith(owner):
            raise ValueError(f"--{option} needs --filtration {owner}")
    if max_dim is not None and max_dim > MAX_DIM:
        raise ValueError(f"--max-dim may be {MAX_DIM} at most")
    if reading.kind == "diagram":
        return Analysis(name, "the bars are those of the file", _as_diagrams, values)
    if name.startswith("dtm"):
        return _dtm(reading, name, max_dim, 0.05 if m0 is None else m0, nodes)
    if reading.kind == "image":
        return _levels(values, name, max_dim)
    max_dim = 1 if max_dim is None else max_dim
    if name == "alpha":
        method = "alpha complex, by radius; a cell is a simplex's points, counted from 0"
        return Analysis(name, method, Alpha(max_dim), values)
    return _rips(reading, max_dim, math.inf if threshold is None else threshold)


def _as_diagrams(rows: Array) -> Diagrams:
    dims = range(int(rows[:, 0].max()) + 1)
    return Diagrams.from_intervals([rows[rows[:, 0] == dim, 1:] for dim in dims])


def _levels(image: Array, name: str, max_dim: int | None) -> Analysis:
    if name == "sublevel":
        method = "sublevel sets: dark enters first (--filtration superlevel for bright)"
    else:
        method = "superlevel sets: bright enters first, and the bars are of the negated values"
    cell = ("(index)", "(row, column)", "(frame, row, column)")[image.ndim - 1]
    stage, values = Cubical(image.ndim, max_dim), image if name == "sublevel" else Negate()(image)
    return Analysis(name, f"{method}; a cell is {cell}, from 0", stage, values)


def _rips(reading: Reading, max_dim: int, threshold: float) -> Analysis:
    values = reading.values
    metric = "euclidean" if reading.kind == "points" else "precomputed"
    limit = f" up to {threshold:g}" if threshold < math.inf else ""
    method = f"Rips complex, by edge length{limit}; a cell is an edge's points, counted from 0"
    return Analysis("rips", method, Rips(max_dim, threshold, metric), values)


def _dtm(
    reading: Reading, name: str, max_dim: int | None, m0: float, nodes: int | None
) -> Analysis:
    values, points = reading.values, reading.kind == "points"
    ndim = values.shape[1] if points else values.ndim
    if ndim > 3:
        raise ValueError(f"a DTM's grid has 3 axes at most, not {ndim}: pick some with --columns")
    nodes = nodes or (40 if ndim == 3 else 200)
    block = 1 if points else -(-max(values.shape) // nodes)
    shape = (nodes,) * ndim if points else tuple(-(-n // block) for n in values.shape)
    if math.prod(shape) > MAX_NODES:
        raise ValueError(f"{sides(shape)} nodes are over the limit of {MAX_NODES:,}: lower --nodes")
    if points:
        grid, mass = Grid.around(values, shape), "the points"
        field = PointDTM(grid, m0)(values)
    else:
        weights = _weights(values, dark=name == "dtm-dark")
        for axis, n in enumerate(values.shape):
            weights = np.add.reduceat(weights, np.arange(0, n, block), axis)
        centre = (block - 1) / 2
        grid = Grid([(centre, centre + block * (n - 1)) for n in shape], shape)
        mass = "darkness" if name == "dtm-dark" else "brightness (--filtration dtm-dark for ink)"
        mass += f", summed in blocks of {block} a side, in pixels" if block > 1 else ", in pixels"
        field = WeightDTM(grid, m0)(weights)
    method = f"DTM of {mass}, with m0 = {m0:g} on {sides(shape)} nodes; a cell is a node's place"
    return Analysis(name, method, Cubical(ndim, max_dim), field, grid)


def _weights(image: Array, dark: bool) -> Array:
    """A masked pixel weighs nothing. Darkness is measured from the brightest pixel."""
    present = np.isfinite(image)
    weights = np.where(present, image[present].max(initial=-np.inf) - image if dark else image, 0.0)
    if weights.min() < 0 or not weights.any():
        raise ValueError(
            "a DTM takes the values as weights, and these are negative or blank: "
            "give --filtration sublevel or superlevel"
        )
    return weights
