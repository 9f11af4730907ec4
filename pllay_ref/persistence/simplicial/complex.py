"""Simplicial complexes: from a list of vertex tuples to tables of simplices and their facets."""

import itertools
from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.jit import in_place, inline, outer_kernel
from ..._core.types import Index
from ...resources import require_memory
from ..order import lexsort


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
        vertices, sizes, starts = _flatten(simplices)
        faces, culprit, omitted = _find_facets(vertices, starts)
        if culprit >= 0:
            raise _fault(vertices[starts[culprit] : starts[culprit + 1]].tolist(), culprit, omitted)
        places = [(sizes == k + 1).nonzero()[0] for k in range(sizes.max())]
        row = np.empty_like(sizes)
        tables, facets = [], []
        for k, place in enumerate(places):
            row[place] = np.arange(len(place))
            entries = starts[place, None] + np.arange(k + 1)
            tables.append(vertices[entries])
            if k:
                facets.append(row[faces[entries]])
        return cls(tables, facets), np.concatenate(places)

    @classmethod
    def closure(cls, simplices: Any) -> "Complex":
        """The complex of `simplices` and all their faces."""
        vertices, sizes, starts = _flatten(simplices)
        counts = np.bincount(sizes)
        faces = (counts * 2.0 ** np.arange(len(counts)).clip(max=99)).sum()
        require_memory(32 * len(counts) * faces, "the list of faces", "pass smaller simplices")
        tables = []
        for size in range(1, len(counts)):
            place = np.flatnonzero(sizes == size)
            tables.append(np.sort(vertices[starts[place, None] + np.arange(size)]))
            for row in np.flatnonzero((np.diff(tables[-1]) == 0).any(axis=1)):
                raise _fault(tables[-1][row].tolist(), place[row], -1)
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
            _copy_rows(table, rows, cells)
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


def _flatten(simplices: Any) -> tuple[Index, Index, Index]:
    """All vertices end to end; the size of each simplex; and where each starts, then the end."""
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
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    sizes.cumsum(out=starts[1:])
    if not sizes.all() or vertices.min() < 0:
        for place, simplex in enumerate(np.split(vertices, starts[1:-1])):
            if min(simplex, default=-1) < 0:
                raise ValueError(
                    f"simplices[{place}] is {tuple(simplex.tolist())}: "
                    "a simplex needs one vertex or more, numbered from 0"
                )
    return vertices, sizes, starts


def _fault(simplex: list[int], place: int, omitted: int) -> ValueError:
    name = f"simplices[{place}], {tuple(simplex)},"
    if len(set(simplex)) < len(simplex):
        return ValueError(f"{name} repeats a vertex: name each vertex of a simplex once")
    if omitted < 0:
        return ValueError(f"{name} is listed twice: list each simplex once, or use closure()")
    face = tuple(simplex[:omitted] + simplex[omitted + 1 :])
    return ValueError(f"{name} lacks its face {face}: list every face, or add them with closure()")


@inline
def _scramble(vertex: int) -> int:
    """A vertex's part of a hash. No product overflows, so Python and Numba agree."""
    mixed = ((vertex ^ (vertex >> 31)) & 0x7FFF_FFFF) * 0x9E37_79B1
    return (((mixed ^ (mixed >> 29)) & 0x7FFF_FFFF) * 0x85EB_CA6B) >> 24


@inline
def _slot(table: Index, vertices: Index, starts: Index, simplex: int, omitted: int) -> int:
    """The slot of the hash table that holds, or would hold, `simplex` without one vertex.

    The table holds numbers of simplices, or -1, and is probed linearly. Simplex `s` is
    `vertices[starts[s]:starts[s + 1]]`. If `omitted` is its size, no vertex is left out.
    """
    start, size = starts[simplex], starts[simplex + 1] - starts[simplex]
    size -= omitted < size
    slot = 0
    for i in range(size):
        slot += _scramble(vertices[start + i + (i >= omitted)])
    slot &= len(table) - 1
    while table[slot] >= 0:
        other = starts[table[slot]]
        same = starts[table[slot] + 1] - other == size
        for i in range(size):
            same = same and vertices[other + i] == vertices[start + i + (i >= omitted)]
        if same:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot


@outer_kernel
def _find_facets(vertices: Index, starts: Index) -> tuple[Index, int, int]:
    """For each entry of `vertices`, the simplex that is left without it. Sorts each simplex.

    Then the first simplex at fault, or -1, and the vertex to omit for its missing face, or -1.
    """
    count = len(starts) - 1
    faces = np.empty(len(vertices), np.int64)
    slots = 4
    while slots < 2 * count:
        slots *= 2
    table = np.full(slots, -1)
    for simplex in range(count):
        start, stop = starts[simplex], starts[simplex + 1]
        repeats = False
        for i in range(start + 1, stop):
            j = i
            while j > start and vertices[j - 1] > vertices[j]:
                vertices[j - 1], vertices[j] = vertices[j], vertices[j - 1]
                j -= 1
            repeats |= j > start and vertices[j - 1] == vertices[j]
        slot = _slot(table, vertices, starts, simplex, stop - start)
        if repeats or table[slot] >= 0:
            return faces, simplex, -1
        table[slot] = simplex
    for simplex in range(count):
        start, size = starts[simplex], starts[simplex + 1] - starts[simplex]
        for omitted in range(size if size > 1 else 0):
            faces[start + omitted] = table[_slot(table, vertices, starts, simplex, omitted)]
            if faces[start + omitted] < 0:
                return faces, simplex, omitted
    return faces, -1, -1


@outer_kernel
def _distinct_faces(above: Index, given: Index) -> tuple[Index, Index]:
    """The distinct rows among the facets of `above` and then `given`, and which each of them is.

    The facets of a row come in the order of the vertex that they omit. The result is sorted.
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


@in_place
def _copy_rows(table: Index, rows: Index, cells: Index) -> None:
    """Copy `table[rows[i]]` to the start of `cells[i]`, wherever `table` has such a row."""
    for i in range(len(rows)):
        if 0 <= rows[i] < len(table):
            for j in range(table.shape[1]):
                cells[i, j] = table[rows[i], j]
