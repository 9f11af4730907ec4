"""Simple undirected graphs, as `(m, 2)` arrays of vertex numbers."""

import itertools
import math
from typing import Any

import numpy as np

from ._core.checks import as_real, finite_array, frozen, integer, integers
from ._core.limits import require_memory
from ._core.types import Index


def _numbers(array: np.ndarray, name: str, things: str) -> Index:
    """An array that numbers some `things`, as integers."""
    whole = array.dtype.kind != "f" or np.array_equal(array, np.floor(array))
    if not (whole and float(array.min(initial=0)) >= 0 and float(array.max(initial=0)) < 2**31):
        rows = array.reshape(len(array), -1).astype(np.float64)
        bad = ((rows >= 0) & (rows < 2**31) & (rows == np.floor(rows))).all(axis=1).argmin()
        raise ValueError(
            f"row {bad} of {name} is {array[bad].tolist()}: number the {things} 0, 1, 2 and so on"
        )
    return array.astype(np.int64, copy=False)


def _read_pairs(edges: Any) -> Index:
    pairs = as_real(edges, "edges")
    if pairs.shape == (0,):
        pairs = pairs.reshape(0, 2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        hint = ", so transpose it" if pairs.ndim == 2 and len(pairs) == 2 else ""
        raise ValueError(
            f"edges has shape {pairs.shape}: it must be (m, 2), a pair of vertices a row{hint}"
        )
    return _numbers(pairs, "edges", "vertices")


def _simple(pairs: Index) -> Index:
    keys = np.minimum(*pairs.T) << 31
    keys |= np.maximum(*pairs.T)
    keys[pairs[:, 0] == pairs[:, 1]] = -1
    keys.sort()
    wanted = keys >= 0
    wanted[1:] &= keys[1:] != keys[:-1]  # several times as fast as `np.unique`
    keys = keys.compress(wanted)
    simple = np.empty((len(keys), 2), np.int64)
    simple[:, 0], simple[:, 1] = keys >> 31, keys & (2**31 - 1)
    return frozen(simple)


def read_edges(edges: Any) -> Index:
    """Each edge once, as `i < j` and in order, read-only. Loops are left out."""
    return _simple(_read_pairs(edges))


def read_graph(edges: Any, vertices: int | None) -> tuple[Index, int]:
    """Simple edges, and the number of vertices: by default, up to the last that `edges` names."""
    pairs = _read_pairs(edges)
    named = int(pairs.max(initial=-1)) + 1
    count = named if vertices is None else integer(vertices, "vertices", least=0)
    if count < named:
        raise ValueError(
            f"edges names vertex {named - 1}, but vertices is {count}: number the vertices from 0"
        )
    require_memory(100 * count, f"a graph of {count} vertices", "number them without gaps")
    return _simple(pairs), count


def read_graph_batch(edges: Any, graph: Any) -> tuple[Index, Index]:
    """The simple edges of many graphs that are kept as one, and each vertex's graph, read-only."""
    pairs, owner = _read_pairs(edges), as_real(graph, "graph")
    if owner.ndim != 1:
        raise ValueError(
            f"graph has shape {owner.shape}: it must be (vertices,), the graph of each vertex"
        )
    owner = _numbers(owner, "graph", "graphs")
    for v in np.flatnonzero(owner[1:] < owner[:-1]):
        raise ValueError(
            f"graph falls from {owner[v]} to {owner[v + 1]} at vertex {v + 1}: number the vertices "
            "graph by graph, so that it ascends"
        )
    if (last := pairs.max(initial=-1)) >= len(owner):
        raise ValueError(
            f"edges names vertex {last}, but graph has {len(owner)} entries: give it one for each "
            "vertex, and number the vertices from 0"
        )
    count = int(owner.max(initial=-1)) + 1
    require_memory(100 * count, f"a batch of {count} graphs", "number them without gaps")
    simple = _simple(pairs)
    for i, j in simple[np.flatnonzero(np.not_equal(*owner[simple].T))]:
        raise ValueError(
            f"edges joins vertex {i} of graph {owner[i]} to vertex {j} of graph {owner[j]}: "
            "number the vertices through all the graphs, and keep each edge within one"
        )
    return simple, frozen(owner.copy())


def graph_simplices(edges: Any, vertices: int | None = None) -> list[tuple[int, ...]]:
    """A graph as the complex that `LowerStar` takes: its vertices, then each edge once.

    Parameters
    ----------
    edges : array_like
        `(m, 2)` vertices, numbered from 0. Loops are ignored, and an edge counts once.
    vertices : int, optional
        Their number, if the last ones may have no edge.

    Examples
    --------
    >>> from pllay_ref import graph_simplices
    >>> graph_simplices([(1, 0), (0, 1)])
    [(0,), (1,), (0, 1)]
    """
    simple, count = read_graph(edges, vertices)
    return [*zip(range(count)), *zip(*simple.T.tolist(), strict=True)]


def grid_edges(shape: Any) -> Index:
    """The `(m, 2)` edges of a triangulated grid whose nodes are numbered in C order.

    In the plane, that is four neighbours and one diagonal a cell. Without the diagonal, two
    regions that cross at a cell would both count as cut.

    Parameters
    ----------
    shape : tuple of int
        The number of nodes along each axis.

    Examples
    --------
    >>> from pllay_ref import grid_edges
    >>> grid_edges((2, 2)).tolist()
    [[0, 1], [0, 2], [0, 3], [1, 3], [2, 3]]
    """
    shape = integers(shape, "shape")
    size = 64 * math.prod(shape) * 2 ** len(shape)
    require_memory(size, f"the edges of a grid of shape {shape}", "use neighbour_edges")
    nodes = np.arange(math.prod(shape)).reshape(shape)
    pairs = []
    for step in itertools.product((0, 1), repeat=len(shape)):
        tails = nodes[tuple(slice(n - s) for n, s in zip(shape, step, strict=True))]
        heads = nodes[tuple(slice(s, None) for s in step)]
        pairs.append(np.column_stack([tails.ravel(), heads.ravel()]))
    return read_edges(np.concatenate(pairs))


def neighbour_edges(points: Any, k: int) -> Index:
    """The `(m, 2)` edges that join each point to its `k` nearest others.

    Parameters
    ----------
    points : array_like
        One cloud, `(n, d)`.
    k : int
        The number of neighbours, below `n`.

    Examples
    --------
    >>> from pllay_ref import neighbour_edges
    >>> neighbour_edges([[0], [1], [5]], k=1).tolist()
    [[0, 1], [1, 2]]
    """
    from scipy.spatial import KDTree  # slow to import

    cloud, k = finite_array(points, "points"), integer(k, "k")
    if cloud.ndim != 2 or not cloud.shape[1]:
        raise ValueError(f"points has shape {cloud.shape}: it must be (n, d), one cloud")
    n = len(cloud)
    if k >= n:
        raise ValueError(f"k is {k}, but there are {n} points: it must be below their number")
    require_memory(96 * n * k, f"{k} neighbours of {n} points", "lower k")
    cloud = np.ldexp(cloud, -np.frexp(np.abs(cloud).max())[1])  # so that squares stay in range
    nearest = KDTree(cloud).query(cloud, k + 1)[1]
    # Among repeated points, a point need not be its own first neighbour, nor be listed at all.
    others = nearest != np.arange(n)[:, None]
    tails, places = np.nonzero(others & (others.cumsum(axis=1) <= k))
    return read_edges(np.column_stack([tails, nearest[tails, places]]))
