"""Persistence of the Čech filtration, computed on the Delaunay triangulation.

The Delaunay simplices, each entering with the radius of its smallest enclosing ball, have the
persistence of the whole Čech filtration and of the alpha complex (Bauer and Edelsbrunner 2017).
Unlike a circumradius, that radius is well conditioned on a flat simplex.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._core.batch import Batch, read_clouds
from ..._core.checks import choice, integer
from ..._core.types import Array, Index
from ...diagrams import Diagrams, bars_cotangent
from ...resources import require_memory
from ...stage import Gradients, Pullback, Stage
from ..bars import ESSENTIAL, Bars, collect, settle, tabulate
from ..cycles import chosen_bars
from ..simplicial.complex import Complex
from ..simplicial.filtered import gather, persistent_pairs
from ..simplicial.skeleton import Skeleton
from .balls import edge_radii, enclosing_ball, radii, smallest_balls
from .delaunay import expected_memory, normalised, triangulate

_WIDTH = 4  # the vertices of a tetrahedron


class Alpha(Stage):
    """Points `(..., n, d)`, with `d` at most 3, to `Diagrams` of the Čech filtration, by radius.

    The critical cells are simplices. Of repeated points the first stands for all, and simplices of
    equal radius enter by dimension, then by their vertices. `essential="max"` closes the essential
    bar at the radius of the smallest ball around the cloud, where the filtration ends.
    """

    gives = Diagrams

    def __init__(self, max_dim: int = 1, essential: str = "keep") -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.essential = choice(essential, "essential", ESSENTIAL)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        clouds = read_clouds(x)
        clouds.refuse_samples(
            clouds.shapes[:, 1] > 3, "Alpha takes rows of 1, 2 or 3 coordinates; use Rips for more"
        )
        memory = max((expected_memory(*shape) for shape in clouds.shapes.tolist()), default=0)
        require_memory(memory + 300 * clouds.values.size, "Alpha", "pass fewer points a call")
        simplices = [np.empty((0, 2, _WIDTH), np.int64)] * (len(clouds) + 1)

        def reduce(start: int, stop: int) -> list[Bars]:
            tables = []
            for i in range(start, stop):
                bars, simplices[i] = self._bars(clouds, i)
                tables.append(bars)
            return tables

        seconds = 3e-6 * clouds.values.size
        diagrams = collect(
            reduce, clouds, clouds.shapes[:, :1].copy(), self.max_dim, seconds, memory
        )
        sample, cells = diagrams.sample, np.concatenate(simplices)
        diagrams = replace(diagrams, cells=cells, simplicial=True)

        def pullback(dy: Any) -> Gradients:
            weights = bars_cotangent(dy, diagrams)
            rows, ends = np.nonzero(weights)
            samples, firsts = np.unique(sample[rows], return_index=True)
            total = np.zeros_like(clouds.values)
            for i, part in zip(samples, np.split(np.arange(len(rows)), firsts)[1:], strict=True):
                chosen = rows[part], ends[part]
                gradient = _radii_pullback(clouds[i], cells[chosen], weights[chosen])
                total[clouds.starts[i] : clouds.starts[i + 1]] = gradient.ravel()
            return Gradients(clouds.restore(total), {})

        return diagrams, pullback

    def loops(self, x: Any, rows: Any = None) -> list[Index]:
        """A cycle that represents each bar of H1 in one sample.

        Parameters
        ----------
        x
            One sample, points `(n, d)`.
        rows
            Rows of `self(x).intervals(1)`, as indices or a mask. By default, all of them.

        Returns
        -------
        list of arrays
            For each row, the edges of its cycle in walking order, as `(m, 2)` vertices. The first
            edge is the bar's birth and the last to enter. The cycle is filled at the
            bar's death.

        Examples
        --------
        >>> from pllay_ref import Alpha
        >>> Alpha().loops([[0, 0], [6, 0], [3, 4]])[0].tolist()
        [[0, 1], [1, 2], [2, 0]]
        """
        diagrams = self(x)
        chosen = chosen_bars(diagrams, rows)
        if not len(chosen):
            return []
        skeleton = Skeleton.of_complex(*_filtration(normalised(read_clouds(x)[0])[0], 1))
        return skeleton.loops(skeleton.edges_between(diagrams.critical(1)[0][chosen]))

    def _bars(self, clouds: Batch, sample: int) -> tuple[Bars, Index]:
        """One cloud's settled bars, and the vertices of their critical simplices."""
        points, exponent = normalised(clouds[sample])
        # A union of balls in d dimensions has no homology from dimension d up.
        max_dim = min(self.max_dim, points.shape[1] - 1)
        complex_, values = _filtration(points, max_dim)
        dim, pairs = persistent_pairs(values, complex_.facets[: max_dim + 1], max_dim)
        cloud, support = len(values), []  # one more simplex, which has all the points
        if self.essential == "max":
            radius, support = enclosing_ball(points)
            values = np.append(values, max(radius, values.max()))
        with np.errstate(over="ignore", under="ignore"):
            values = np.ldexp(values, exponent)
        bars = tabulate(dim, gather(values, pairs), pairs)
        if np.isinf(values[pairs[pairs >= 0]]).any() or np.isinf(values[cloud:]).any():
            clouds.refuse(sample, "has radii beyond the range of float64: scale it down")
        bars = bars[: settle(bars, sample, ESSENTIAL.index(self.essential), values[-1], cloud)]
        pairs = np.column_stack([bars["birth_cell"], bars["death_cell"]])
        cells = complex_.vertices_of(pairs, _WIDTH)
        cells[pairs == cloud, : len(support)] = support
        return bars, cells


def _filtration(points: Array, max_dim: int) -> tuple[Complex, Array]:
    """The Delaunay complex, and the radii of the simplices that bear on homology to `max_dim`."""
    complex_ = _delaunay_complex(points)
    levels = [np.zeros(len(complex_.simplices[0])), edge_radii(points, complex_.simplices[1])]
    for k in range(1, max_dim + 1):
        levels.append(radii(points, complex_.simplices[k + 1], complex_.facets[k], levels[k]))
    return complex_, np.concatenate(levels)


def _delaunay_complex(points: Array) -> Complex:
    """The Delaunay simplices without a far vertex, on the first of each set of equal points.

    No ball around a far vertex meets the others before they all share a point, so the homology of
    the union of balls is kept.
    """
    count, axes = points.shape
    cells = np.sort(triangulate(points).cells)
    inner = cells[:, -1] < count
    outer = cells[~inner]
    sizes = (outer < count).sum(axis=1)
    tables = [outer[sizes == size, :size] for size in range(1, axes + 1)]
    return Complex.spanned_by([*tables, cells.compress(inner, axis=0)])


def _radii_pullback(cloud: Array, cells: Index, cotangent: Array) -> Array:
    """The gradient in `cloud` of the radii of `cells`, summed with the weights `cotangent`."""
    radius, weights, offsets = smallest_balls(normalised(cloud)[0], cells)
    # A radius of 0 has gradient 0. The filling -1 has weight 0.
    slopes = weights[..., None] * offsets / np.where(radius > 0, radius, np.inf)[:, None, None]
    gradient = np.zeros_like(cloud)
    np.add.at(gradient, cells, cotangent[:, None, None] * slopes[..., : cloud.shape[1]])
    return gradient
