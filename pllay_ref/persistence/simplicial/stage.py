"""Persistence on a fixed simplicial complex, filtered by values on its simplices or vertices."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ..._core.batch import Batch
from ..._core.checks import choice
from ..._core.types import Array, Index
from ...diagrams import Diagrams
from ...resources import require_memory
from ...stage import Pullback, Stage, settings
from ..selection import ESSENTIAL, scatter
from .complex import Complex
from .filtered import Bars, ascending, close, collect, gather, persistent_pairs, ranks


class OnComplex(Stage):
    """What the stages on a fixed complex share: their bars select among the input's values."""

    gives = Diagrams

    _per = "vertex"  # what an input value belongs to

    def __init__(self, simplices: Any, essential: str = "keep") -> None:
        self.essential = choice(essential, "essential", ESSENTIAL)
        self._complex, self._places = Complex.read(simplices)

    @classmethod
    def on_closure(cls, simplices: Any, *args: Any, **kwargs: Any) -> Self:
        """The stage on `closure(simplices)`, made without that list: quicker for a large mesh."""
        return cls(Complex.closure(simplices), *args, **kwargs)

    @property
    def simplices(self) -> list[tuple[int, ...]]:
        """The simplices in the order given, each with its vertices ascending."""
        by_number = self._complex.tuples()
        return [by_number[number] for number in ranks(self._places).tolist()]

    @abstractmethod
    def _bars(self, values: Array) -> Bars:
        """One sample's bars, whose sources are indices into `values`."""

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
        simplicial = self._per == "simplex"
        width = top + 1 if simplicial else 1
        memory = 48 * (top + 2) * simplices
        require_memory(
            memory + 32 * (3 + width) * values.size, "these diagrams", "pass fewer samples a call"
        )
        seconds = 1e-7 * simplices * len(batch)
        bars, sample = collect(lambda i: self._bars(values[i]), len(batch), width, seconds, memory)
        diagrams = Diagrams(
            bars.values, sample, bars.dim, batch.shape, top, bars.cells, simplicial, complete=True
        )
        sources = np.where(bars.sources < 0, -1, bars.sources + batch.starts[sample, None])
        return diagrams, scatter(diagrams, sources, values.size, batch.restore)

    def __repr__(self) -> str:
        if len(self._places) <= 50:
            return super().__repr__()
        others = "".join(f", {k}={v!r}" for k, v in settings(self).items() if k != "simplices")
        return f"{type(self).__name__}(<{len(self._places)} simplices>{others})"


class Simplicial(OnComplex):
    """One value for each of `simplices`, `(..., len(simplices))`, to `Diagrams` in all dimensions.

    `simplices` lists every face once, in any order. No face may have a larger value than its
    coface, and a simplex of value `inf` never enters. Simplices enter by value, then dimension,
    then place in the list. The critical cells are simplices.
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

    def _bars(self, values: Array) -> Bars:
        numbered, top = values[self._places], self._complex.dimension
        dim, pairs = persistent_pairs(numbered, self._complex.facets, top)
        dim, pairs = close(dim, pairs, self.essential, lambda: _last(numbered))
        sources = np.where(pairs < 0, -1, self._places[pairs])
        return Bars(
            dim, gather(values, sources), self._complex.vertices_of(pairs, top + 1), sources
        )

    def tangent(self, x: Any, direction: Any) -> Any:
        """A face and a coface of equal value move together, others by half their gap at most."""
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


class LowerStar(OnComplex):
    """One value for each vertex, `(..., vertices)`, to `Diagrams` in all dimensions.

    `simplices` lists every face once, in any order. Vertices enter by value, then index, and each
    simplex with its last vertex. A vertex of value `inf` never enters. The critical cells are the
    vertices that carry the values, `(k, 1)`.
    """

    def _bars(self, values: Array) -> Bars:
        order, rank = rank_vertices(values)
        entry = lower_star(rank, self._complex)
        dim, pairs = persistent_pairs(entry, self._complex.facets, self._complex.dimension)
        sources = np.full(pairs.shape, -1)
        sources[pairs >= 0] = order[entry[pairs[pairs >= 0]].astype(np.int64)]
        # Entries of `values` that are no vertex of the complex must not close a bar.
        vertices = self._complex.simplices[0][:, 0]
        dim, sources = close(dim, sources, self.essential, lambda: vertices[_last(rank[vertices])])
        return Bars(dim, gather(values, sources), sources[..., None], sources)


def rank_vertices(values: Array) -> tuple[Index, Array]:
    """The vertices in the order in which they enter, and each one's rank: `inf` if it is masked."""
    order = ascending(values)
    return order, np.where(values < np.inf, ranks(order), np.inf)


def lower_star(values: Array, complex_: Complex) -> Array:
    """For each simplex, the largest of the values of its vertices."""
    return np.concatenate([values.take(table.T).max(axis=0) for table in complex_.simplices])


def _last(values: Array) -> int:
    """The index of the largest finite value; of equal ones, the last."""
    return len(values) - 1 - int(np.where(values < np.inf, values, -np.inf)[::-1].argmax())
