"""Persistence on a fixed simplicial complex, filtered by values on its simplices or vertices."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice, frozen
from ..._core.limits import require_memory
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...stage import Pullback, Stage
from ..bars import ESSENTIAL, NO_CELL, Bars, collect, settle, tabulate
from ..cycles import WithLoops
from ..order import ascending, lexsort, ranks
from ..selection import last_entry, scatter
from .complex import Complex
from .filtered import gather, persistent_pairs
from .graph_batch import on_graphs
from .skeleton import Skeleton


class OnComplex(Stage):
    """What the stages on a fixed complex share: their bars select among the input's values."""

    gives = Diagrams

    _per = "vertex"  # what an input value belongs to

    def __init__(self, simplices: Any, essential: str = "keep") -> None:
        self.essential = choice(essential, "essential", ESSENTIAL)
        self._complex, self._places = Complex.read(simplices)

    @classmethod
    def on_closure(cls, simplices: Any, *args: Any, **kwargs: Any) -> Self:
        """The stage on `closure(simplices)`, made without that list: quicker for a large mesh.

        Parameters
        ----------
        simplices : list of tuples, or an array with a simplex in each row
            The largest simplices, such as the triangles of a mesh.
        *args, **kwargs
            The other arguments of the stage.

        Examples
        --------
        >>> from pllay_ref import LowerStar
        >>> LowerStar.on_closure([(0, 1)]).simplices
        [(0,), (1,), (0, 1)]
        """
        return cls(Complex.closure(simplices), *args, **kwargs)

    @property
    def simplices(self) -> list[tuple[int, ...]]:
        """The simplices in the order given, each with its vertices ascending."""
        by_number = self._complex.tuples()
        return [by_number[number] for number in ranks(self._places).tolist()]

    @abstractmethod
    def _bars(self, values: Array) -> Bars:
        """One sample's pairs."""

    def _reduce(self, values: Array, start: int, stop: int) -> list[Bars]:
        """The settled bars of the rows `start` to `stop`."""
        tables = []
        for i in range(start, stop):
            bars = self._bars(values[i])
            last = self._last(values[i]) if self.essential == "max" else (np.inf, NO_CELL)
            tables.append(bars[: settle(bars, i, ESSENTIAL.index(self.essential), *last)])
        return tables

    def _last(self, values: Array) -> tuple[float, int]:
        """The value at which one sample's filtration ends, and its cell."""
        vertices = self._complex.simplices[0][:, 0]  # other entries of `values` are ignored
        used = np.full(len(values), np.inf)
        used[vertices] = values[vertices]
        return last_entry(used)

    def _finish(
        self, diagrams: Diagrams, sources: Index, batch: Batch
    ) -> tuple[Diagrams, Pullback]:
        """The result of `vjp`, from diagrams with the cells that `_bars` chose."""
        return diagrams, scatter(diagrams, sources, batch)

    def _read(self, x: Any) -> tuple[Batch, Array]:
        """The checked input, and its samples as rows."""
        on_vertices = self._per == "vertex"
        size = int(self._complex.simplices[0].max()) + 1 if on_vertices else len(self._places)
        batch = Batch.read(x, 1, "values", allow_inf=True)
        batch.refuse_samples(
            batch.shapes[:, 0] != size,
            f"it must have shape ({size},), a value a {self._per} up to the last that is listed",
        )
        return batch, batch.values.reshape(len(batch), size)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        batch, values = self._read(x)
        top, simplices = self._complex.dimension, len(self._places)
        width = top + 1 if self._per == "simplex" else 1
        memory = 48 * (top + 2) * simplices
        # A dense graph has far more loops than vertices, which its Euler characteristic shows.
        euler = sum((-1) ** k * len(table) for k, table in enumerate(self._complex.simplices))
        kept = 32 * (3 + width) * (values.size + abs(euler) * len(batch))
        require_memory(memory + kept, "these diagrams", "pass fewer samples a call")
        reduce, seconds = partial(self._reduce, values), 1e-7 * simplices * len(batch)
        diagrams, sources = collect(reduce, batch, batch.shapes, top, seconds, memory, kept)
        return self._finish(replace(diagrams, complete=True), sources, batch)


class Simplicial(OnComplex, WithLoops):
    """Persistence of values on simplices, `(..., len(simplices))`, to `Diagrams`.

    Simplices enter by value, then dimension, then place in the list. No face may have a larger
    value than its coface, and a simplex of value `inf` never enters. All dimensions are computed.
    The critical cells are simplices, each as its vertices.

    Parameters
    ----------
    simplices : list of tuples
        Every simplex of the complex once, with all its faces, in any order. Vertices are whole
        numbers from 0. `closure` adds the missing faces to a list of edges or triangles.
    essential : {"keep", "drop", "max"}
        A bar that never dies has the death `inf`, is left out, or is closed at the largest finite
        value.

    Examples
    --------
    >>> from pllay_ref import Simplicial
    >>> triangle = [(0,), (1,), (2,), (0, 1), (1, 2), (0, 2), (0, 1, 2)]
    >>> Simplicial(triangle)([0, 0, 0, 1, 2, 3, 5]).intervals(1)
    array([[3., 5.]])
    """

    _per = "simplex"

    def _incidences(self) -> tuple[Index, Index]:
        """The places in the list of every facet, and of its cofacet."""
        counts = [len(table) for table in self._complex.simplices]
        places = np.split(self._places, np.cumsum(counts))
        faces, cofaces = [places[-1]], [places[-1]]  # empty
        for k, facets in enumerate(self._complex.facets):
            faces.append(places[k][facets.ravel()])
            cofaces.append(places[k + 1].repeat(k + 2))
        return np.concatenate(faces), np.concatenate(cofaces)

    def _read(self, x: Any) -> tuple[Batch, Array]:
        batch, values = super()._read(x)
        faces, cofaces = self._incidences()
        for sample, row in enumerate(values):
            for late in np.flatnonzero(row[faces] > row[cofaces]):
                face, coface, simplices = faces[late], cofaces[late], self.simplices
                batch.refuse(
                    sample,
                    f"gives the simplex {simplices[coface]} the value {row[coface]}, but its face "
                    f"{simplices[face]} the later value {row[face]}: a face must enter no later "
                    "than its cofaces",
                )
        return batch, values

    @cached_property
    def _lexical(self) -> Index:
        """The simplices in the order of their vertices. A cell of a bar is a place in this."""
        numbers = np.arange(len(self._places))
        return lexsort(self._complex.vertices_of(numbers, self._complex.dimension + 1))

    def _bars(self, values: Array) -> Bars:
        numbered = values[self._places]
        dim, pairs = persistent_pairs(numbered, self._complex.facets, self._complex.dimension)
        return tabulate(dim, gather(numbered, pairs), ranks(self._lexical)[pairs])

    def _last(self, values: Array) -> tuple[float, int]:
        last, number = last_entry(values[self._places])
        return last, ranks(self._lexical)[number]

    def _finish(
        self, diagrams: Diagrams, sources: Index, batch: Batch
    ) -> tuple[Diagrams, Pullback]:
        assert diagrams.cells is not None
        numbers = np.where(diagrams.cells == NO_CELL, NO_CELL, self._lexical[diagrams.cells])
        sources = batch.starts[diagrams.sample, None] + self._places[numbers[..., 0]]
        simplices = self._complex.vertices_of(numbers[..., 0], self._complex.dimension + 1)
        pullback = scatter(diagrams, sources, batch)
        return replace(diagrams, cells=simplices, simplicial=True), pullback

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        skeleton = Skeleton.of_complex(self._complex, self._read(x)[1][0, self._places])
        return skeleton.loops(skeleton.edges_between(diagrams.critical(1)[0][rows]))

    def tangent(self, x: Any, direction: Any) -> Any:
        """`direction`, altered so that a step along it puts no face after its coface.

        A face and a coface of equal value move together, and others by half their gap at most.

        Parameters
        ----------
        x, direction
            The values and the step, of one shape.

        Examples
        --------
        >>> from pllay_ref import Simplicial
        >>> Simplicial([(0,), (1,), (0, 1)]).tangent([0, 4, 4], [9, 1, 0])
        array([2. , 0.5, 0.5])
        """
        from scipy.sparse import coo_array, csgraph  # slow to import

        batch, values = self._read(x)
        steps = Batch.read(direction, 1, "direction").stacked(values.shape[1:])
        faces, cofaces = self._incidences()
        for row, step in zip(values, steps, strict=True):
            tied = row[faces] == row[cofaces]
            graph = coo_array((np.ones(tied.sum()), (faces[tied], cofaces[tied])), row.shape * 2)
            group = csgraph.connected_components(graph, directed=False)[1]
            mean = np.bincount(group, step) / np.bincount(group)
            room, apart = np.full(len(mean), np.inf), np.array([faces[~tied], cofaces[~tied]])
            for ends in apart:
                np.minimum.at(room, group[ends], row[apart[1]] / 2 - row[apart[0]] / 2)
            step[:] = mean.clip(-room, room)[group]
        return batch.restore(steps)


class LowerStar(OnComplex, WithLoops):
    """Persistence of values on the vertices of a graph or mesh, `(..., vertices)`, to `Diagrams`.

    Vertices enter by value, then index, and each simplex with its last vertex. A vertex of value
    `inf` never enters. The value of a number that no simplex uses is ignored, so list an isolated
    vertex as `(v,)`. All dimensions are computed. The critical cells are the vertices that carry
    the values, `(k, 1)`.

    Parameters
    ----------
    simplices : list of tuples
        Every simplex of the complex once, with all its faces, in any order. Vertices are whole
        numbers from 0. `closure` adds the missing faces to a list of edges or triangles.
    essential : {"keep", "drop", "max"}
        A bar that never dies has the death `inf`, is left out, or is closed at the largest finite
        value.

    Examples
    --------
    >>> from pllay_ref import LowerStar, closure
    >>> ring = closure([(0, 1), (1, 2), (2, 3), (3, 0)])
    >>> LowerStar(ring)([0, 2, 1, 3]).intervals(0)
    array([[ 0., inf],
           [ 1.,  2.]])
    """

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        if self._complex.dimension != 1:
            return super().vjp(x)
        (batch, values), (vertices, edges) = self._read(x), self._complex.simplices
        if len(vertices) < values.shape[1]:  # a number that is no vertex never enters
            values[:, np.bincount(vertices[:, 0]) == 0] = np.inf
        starts = np.array([[0, values.shape[1]], [0, len(edges)]])
        return on_graphs(batch, frozen(edges.view()), starts[0], starts[1], self.essential)

    def _bars(self, values: Array) -> Bars:
        order, rank = rank_vertices(values)
        entry = lower_star(rank, self._complex)
        dim, pairs = persistent_pairs(entry, self._complex.facets, self._complex.dimension)
        sources = np.full(pairs.shape, -1)
        sources[pairs >= 0] = order[entry[pairs[pairs >= 0]].astype(np.int64)]
        return tabulate(dim, gather(values, sources), sources)

    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        rank = rank_vertices(self._read(x)[1][0])[1]
        skeleton = Skeleton.of_complex(self._complex, lower_star(rank, self._complex))
        spans = gather(rank, np.column_stack(diagrams.critical(1)))
        return skeleton.loops(skeleton.edges_spanning(spans)[rows])


def rank_vertices(values: Array) -> tuple[Index, Array]:
    """The vertices in the order in which they enter, and each one's rank: `inf` if it is masked."""
    order = ascending(values)
    return order, np.where(values < np.inf, ranks(order), np.inf)


def lower_star(values: Array, complex_: Complex) -> Array:
    """For each simplex, the largest of the values of its vertices."""
    return np.concatenate([values.take(table.T).max(axis=0) for table in complex_.simplices])
