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
from ..._core.jit import in_place
from ..._core.limits import require_memory
from ..._core.types import Array, Index
from ...diagrams import Diagrams, bars_cotangent
from ...stage import Gradients, Pullback
from ..bars import BAR, ESSENTIAL, NO_CELL, Bars, collect, record, settle
from ..cycles import WithLoops
from ..simplicial.complex import Complex
from ..simplicial.filtered import gather, persistent_pairs
from ..simplicial.skeleton import Skeleton
from ..table_order import table_order
from .balls import add_radii_gradient, enclosing_ball, radii
from .delaunay import expected_memory, normalised, scaled, triangulate
from .plane import WIDTH, plane_pairs


class Alpha(WithLoops):
    """Persistence of the balls around a cloud's points: points `(..., n, d)` to `Diagrams`.

    This is the Čech filtration, by radius, for `d` of 1, 2 or 3. GUDHI's alpha complex gives the
    squares of these values. A critical cell is a simplex, whose value is the radius of the smallest
    ball around it; the gradient reaches the points on that ball. Of repeated points the first
    stands for all, and simplices of equal radius enter by dimension, then by their vertices.

    Parameters
    ----------
    max_dim : int
        The highest dimension of homology. Use 2 for the voids of a cloud in space.
    essential : {"keep", "drop", "max"}
        The bar that never dies has the death `inf`, is left out, or is closed at the radius of the
        smallest ball around the whole cloud, where the filtration ends.

    Examples
    --------
    >>> from pllay_ref import Alpha
    >>> Alpha()([[0, 0], [6, 0], [3, 4]]).intervals(1)  # half the longest side; the circumradius
    array([[3.   , 3.125]])
    """

    def __init__(self, max_dim: int = 1, essential: str = "keep") -> None:
        self.max_dim = integer(max_dim, "max_dim", least=0)
        self.essential = choice(essential, "essential", ESSENTIAL)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        clouds = read_clouds(x)
        clouds.refuse_samples(
            clouds.shapes[:, 1] > 3, "Alpha takes rows of 1, 2 or 3 coordinates; use Rips for more"
        )
        memory = max((expected_memory(*shape) for shape in clouds.shapes.tolist()), default=0)
        kept = 300 * clouds.values.size
        require_memory(memory + kept, "Alpha", "pass fewer points a call")
        simplices = [np.empty((0, 2, WIDTH), np.int64)] * (len(clouds) + 1)

        def reduce(start: int, stop: int) -> list[Bars]:
            tables = []
            for i in range(start, stop):
                bars, simplices[i] = self._bars(clouds, i)
                tables.append(bars)
            return tables

        seconds = 1e-4 * len(clouds) + 1e-6 * clouds.values.size
        shapes = clouds.shapes[:, :1].copy()  # any one axis: `simplices` replaces these cells
        diagrams = collect(reduce, clouds, shapes, self.max_dim, seconds, memory, kept)[0]
        sample, cells = diagrams.sample, np.concatenate(simplices)
        diagrams = replace(diagrams, cells=cells, simplicial=True)

        def pullback(dy: Any) -> Gradients:
            weights = bars_cotangent(dy, diagrams)
            total = np.zeros_like(clouds.values)
            firsts = sample.searchsorted(np.arange(len(clouds) + 1))
            for i in range(len(clouds)):
                own, points = slice(firsts[i], firsts[i + 1]), normalised(clouds[i])[0]
                gradient = total[clouds.starts[i] : clouds.starts[i + 1]].reshape(clouds.shapes[i])
                ends = cells[own].reshape(-1, WIDTH)
                add_radii_gradient(points, ends, weights[own].ravel(), gradient)
            return Gradients(clouds.restore(total), {})

        return diagrams, pullback

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        skeleton = Skeleton.of_complex(*_filtration(normalised(read_clouds(x)[0])[0], 1))
        return skeleton.loops(skeleton.edges_between(diagrams.critical(1)[0][rows]))

    def _bars(self, clouds: Batch, sample: int) -> tuple[Bars, Index]:
        """One cloud's settled bars, and the vertices of their critical simplices."""
        points, exponent = normalised(clouds[sample])
        # A union of balls in d dimensions has no homology from dimension d up.
        max_dim = min(self.max_dim, points.shape[1] - 1)
        pairs = plane_pairs if points.shape[1] == 2 else _listed_pairs
        dim, values, simplices = pairs(points, max_dim)
        # Points that the grain cannot tell apart are merged. A huge outlier would merge them all.
        vertices, cloud = int(dim.searchsorted(1)), clouds[sample]
        if 2 * vertices <= len(cloud) and 2 * vertices <= len(np.unique(cloud, axis=0)):
            clouds.refuse(
                sample, "is over 1e105 times as wide as its gaps: remove the far outliers"
            )
        last, whole = 0.0, np.full(WIDTH, NO_CELL)  # the ball around the cloud, and its support
        if self.essential == "max":
            radius, support = enclosing_ball(points)
            last = scaled(values.max(where=values < np.inf, initial=radius), exponent)
            whole[: len(support)] = support
        bars = np.empty(len(dim), BAR)
        if not _record_pairs(dim, values, exponent, bars) or last == np.inf:
            clouds.refuse(sample, "has radii beyond the range of float64: scale it down")
        bars = bars[: settle(bars, sample, ESSENTIAL.index(self.essential), last, NO_CELL)]
        bars = bars.take(table_order(bars, max_dim + 1))  # so `cells` will match the diagram's rows
        cells = np.empty((len(bars), 2, WIDTH), np.int64)
        _critical_simplices(bars, simplices, whole, cells)
        return bars, cells


@in_place
def _record_pairs(dim: Index, values: Array, exponent: int, bars: Bars) -> bool:
    """Write the pairs at the cloud's own scale. False if a radius overflows.

    Both cells of a bar are its row. Births of equal radius enter in the order of their vertices,
    so rows sort as the simplices do.
    """
    fits = True
    for row in range(len(bars)):
        birth, death = scaled(values[row, 0], exponent), scaled(values[row, 1], exponent)
        record(bars, row, dim[row], birth, death, row, row)
        fits &= death < np.inf or values[row, 1] == np.inf
    return fits


@in_place
def _critical_simplices(bars: Bars, simplices: Index, whole: Index, cells: Index) -> None:
    """Fill `cells` from the `simplices` of the pairs. The essential bar ends at `whole`."""
    for row in range(len(bars)):
        birth, death = bars[row]["birth_cell"], bars[row]["death_cell"]
        for i in range(WIDTH):
            cells[row, 0, i] = simplices[birth, 0, i]
            cells[row, 1, i] = whole[i] if death == NO_CELL else simplices[death, 1, i]


def _listed_pairs(points: Array, max_dim: int) -> tuple[Index, Array, Index]:
    """What `plane_pairs` gives, for a cloud in any dimension."""
    complex_, values = _filtration(points, max_dim)
    dim, pairs = persistent_pairs(values, complex_.facets[: max_dim + 1], max_dim)
    return dim, gather(values, pairs), complex_.vertices_of(pairs, WIDTH)


def _filtration(points: Array, max_dim: int) -> tuple[Complex, Array]:
    """The Delaunay complex, and the radii of the simplices that bear on homology to `max_dim`."""
    complex_ = _delaunay_complex(points)
    levels = [np.zeros(len(complex_.simplices[0]))]
    for k in range(max_dim + 1):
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
