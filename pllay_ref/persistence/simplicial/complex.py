"""Simplicial complexes: from a list of vertex tuples to tables of simplices and their facets."""

import itertools
import reprlib
from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.jit import outer_kernel
from ..._core.limits import require_memory
from ..._core.types import Index
from ..order import lexsort

_MOST_VERTICES = 40  # of one simplex, which then has 10**12 faces


@dataclass(frozen=True)
class Complex:
    """A complex. Its simplices are numbered dimension by dimension, and then row by row."""

    simplices: list[Index]  # simplices[k]: the k-simplices, each as its vertices in ascending order
    facets: list[Index]  # facets[k][j]: the rows of simplices[k] that bound simplices[k + 1][j]

    @classmethod
    def read(cls, simplices: Any) -> tuple["Complex", Index]:
        """The complex of a list that holds each face once, and each simplex's place in the list."""
        if isinstance(simplices, Complex):
            return simplices, np.arange(sum(map(len, simplices.simplices)))
        tables, places = _by_dimension(simplices)
        facets = []
        above = np.empty((0, len(tables) + 1), dtype=np.int64)
        for k, table in reversed(list(enumerate(tables))):
            faces, kinds = _distinct_faces(above, table)
            needed, listed, own = kinds[: above.size], kinds[above.size :], np.arange(len(table))
            row = np.full(len(faces), -1)  # of each distinct face, where it is first listed
            row[listed[::-1]] = own[::-1]
            for again in np.flatnonzero(row[listed] != own):
                remedy = "is listed twice: list each simplex once, or use closure()"
                raise _fault(table[again], places[k][again], remedy)
            for missing in np.flatnonzero(row[needed] < 0):
                face, coface = tuple(faces[needed[missing]].tolist()), missing // (k + 2)
                remedy = f"lacks its face {face}: list every face, or add them with closure()"
                raise _fault(above[coface], places[k + 1][coface], remedy)
            facets.append(row[needed].reshape(above.shape))
            above = table
        return cls(tables, facets[:0:-1]), np.concatenate(places)

    @classmethod
    def closure(cls, simplices: Any) -> "Complex":
        """The complex of `simplices` and all their faces."""
        tables = _by_dimension(simplices)[0]
        faces = sum(len(table) * 2.0 ** table.shape[1] for table in tables)
        require_memory(32 * len(tables) * faces, "the list of faces", "pass smaller simplices")
        return cls.spanned_by(tables)

    @classmethod
    def spanned_by(cls, tables: list[Index]) -> "Complex":
        """All faces of the rows of `tables[k]`, `(m, k + 1)` and ascending, in lexical order."""
        simplices: list[Index] = []
        facets = []
        above = np.empty((0, len(tables) + 1), dtype=np.int64)
        for table in reversed(tables):
            faces, rows = _distinct_faces(above, np.ascontiguousarray(table))
            facets.append(rows[: above.size].reshape(above.shape))
            simplices.append(above := faces)
        return cls(simplices[::-1], facets[:0:-1])

    @property
    def dimension(self) -> int:
        return len(self.facets)

    def vertices_of(self, numbers: Index, width: int) -> Index:
        """The simplices with these numbers, filled up with -1 to `width`. Any other is all -1."""
        cells = np.full((numbers.size, width), -1)
        rows = numbers.ravel()
        for table in self.simplices[:width]:
            own = np.flatnonzero((rows >= 0) & (rows < len(table)))
            cells[own, : table.shape[1]] = table.take(rows[own], axis=0)
            rows = rows - len(table)
        return cells.reshape(*numbers.shape, width)

    def tuples(self) -> list[tuple[int, ...]]:
        """The simplices, in the order of their numbers."""
        return [s for table in self.simplices for s in zip(*table.T.tolist(), strict=True)]


def closure(simplices: Any) -> list[tuple[int, ...]]:
    """`simplices` and all their faces, each once: the complex of a mesh's triangles, for example.

    Parameters
    ----------
    simplices : list of tuples, or an array with a simplex in each row
        Vertices are whole numbers from 0. List an isolated vertex as `(v,)`.

    Returns
    -------
    list of tuples
        Sorted by dimension, then by vertices.

    Examples
    --------
    >>> from pllay_ref import closure
    >>> closure([(1, 0), (2,)])
    [(0,), (1,), (2,), (0, 1)]
    """
    return Complex.closure(simplices).tuples()


def _by_dimension(simplices: Any) -> tuple[list[Index], list[Index]]:
    """For each `k`, the `k`-simplices, each ascending, and their places in the list."""
    try:
        if isinstance(simplices, np.ndarray) and simplices.ndim == 2:
            listed: Any = simplices
            sizes = np.full(len(listed), listed.shape[1])
            vertices = listed.astype(np.int64, casting="same_kind").ravel()
        else:
            listed = list(simplices)
            sizes = np.fromiter(map(len, listed), np.int64, len(listed))
            # Unlike NumPy's conversions, this refuses 1.5 and "1".
            vertices = np.frombuffer(array("q", [*itertools.chain.from_iterable(listed)]), np.int64)
    except (TypeError, OverflowError) as error:
        raise TypeError(
            "simplices must be a list of tuples of whole numbers, such as "
            f"[(0,), (1,), (0, 1)]: {error}"
        ) from error
    if not len(sizes):
        raise ValueError("simplices is empty: a complex needs a vertex, as in [(0,)]")
    starts = sizes.cumsum() - sizes
    remedy = f"is no simplex: give from 1 to {_MOST_VERTICES} vertices, numbered from 0"
    for odd in np.flatnonzero((sizes == 0) | (sizes > _MOST_VERTICES)):
        raise _fault(vertices[starts[odd] :][: sizes[odd]], odd, remedy)
    tables, places = [], []
    for size in range(1, sizes.max() + 1):
        places.append(place := np.flatnonzero(sizes == size))
        tables.append(table := np.sort(vertices[starts[place, None] + np.arange(size)]))
        for row in np.flatnonzero(table[:, 0] < 0):
            raise _fault(table[row], place[row], remedy)
        for row in np.nonzero(np.diff(table) == 0)[0]:
            raise _fault(table[row], place[row], "repeats a vertex: name each one once")
    return tables, places


def _fault(simplex: Index, place: Any, problem: str) -> ValueError:
    return ValueError(f"simplices[{place}], {reprlib.repr(tuple(simplex.tolist()))}, {problem}")


@outer_kernel
def _distinct_faces(above: Index, given: Index) -> tuple[Index, Index]:
    """The distinct rows among the facets of `above` and then `given`, and which each of them is.

    The facets of a row come in the order of the vertex that they omit. `faces` holds all these
    rows. Sorting puts equal ones side by side, so a face is new if it differs from the last of
    `distinct[:count]`, which therefore ascends.
    """
    width = given.shape[1]
    faces = np.empty((above.size + len(given), width), np.int64)
    for row in range(len(above)):
        for omitted in range(width + 1):
            for i in range(width):
                faces[row * (width + 1) + omitted, i] = above[row, i + (i >= omitted)]
    for row in range(len(given)):
        for i in range(width):
            faces[above.size + row, i] = given[row, i]
    distinct = np.empty_like(faces)
    rows = np.empty(len(faces), np.int64)
    count = 0
    for face in lexsort(faces):
        new = count == 0
        for i in range(width):
            distinct[count, i] = faces[face, i]
            new = new or distinct[count - 1, i] != faces[face, i]
        count += new
        rows[face] = count - 1
    return distinct[:count].copy(), rows
