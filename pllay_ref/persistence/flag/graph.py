"""A graph as rows of bits, of which only the words in use are stored.

Vertex `v` is bit `v & 63` of block `v >> 6`. A dense graph keeps every block of every row, and a
sparse one is in effect a neighbour list, so one set of kernels serves both in memory linear in the
edges. A slot is the place of one block of one row. Every vertex is its own neighbour.
"""

from typing import NamedTuple

import numpy as np

from ..._jit import inline, kernel
from ..._types import Index
from ..bits import count_bits


class Graph(NamedTuple):
    ends: Index  # (edges, 2), in the order in which they enter
    width: int  # the blocks of a full row
    starts: Index  # row `v` has the slots from `starts[v]` to `starts[v + 1]`
    blocks: Index  # each slot's block, ascending within a row
    final: Index  # each slot's word once all edges are in, and a last word that stays 0
    offsets: Index  # where each slot's edges start in `ranks`
    ranks: Index  # the edge behind each bit of `final`


def build_graph(ends: Index, vertices: int) -> Graph:
    """The graph with these edges."""
    width = (vertices + 63) >> 6
    if vertices * width <= 2 * len(ends) + 4096:
        keys = np.arange(vertices * width)
    else:
        own = np.arange(vertices)
        keys = np.concatenate([ends * width + (ends[:, ::-1] >> 6), own * width + (own >> 6)], None)
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
    starts = keys.searchsorted(np.arange(0, (vertices + 1) * width, width))
    final, offsets = np.zeros((2, len(keys) + 1), np.int64)
    ranks = np.empty(2 * len(ends), np.int64)
    graph = Graph(ends, width, starts, keys % width, final, offsets, ranks)
    _fill(graph)
    return graph


@kernel
def _fill(graph: Graph) -> None:
    for edge in range(len(graph.ends)):
        connect(graph, graph.final, edge)
    for at in range(len(graph.blocks)):
        graph.offsets[at + 1] = graph.offsets[at] + count_bits(graph.final[at])
    for edge in range(len(graph.ends)):
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        graph.ranks[place(graph, a, b)] = graph.ranks[place(graph, b, a)] = edge


@inline
def bit(v: int) -> int:
    """The word that holds `v` alone."""
    return np.int64(1) << (v & 63)


@inline
def below(v: int) -> int:
    """The word that holds the vertices of `v`'s block that come before it."""
    return ~(np.int64(-1) << (v & 63))


@kernel
def slot(graph: Graph, v: int, block: int) -> int:
    """The slot of `block` in `v`'s row; if there is none, the last slot, whose word is 0."""
    at, stop = graph.starts[v], graph.starts[v + 1]
    size = stop - at
    if size == graph.width:
        return at + block
    while size > 1:
        half = size >> 1
        at += half * (graph.blocks[at + half] <= block)
        size -= half
    return at if graph.blocks[at] == block else len(graph.blocks)


@kernel
def place(graph: Graph, v: int, w: int) -> int:
    at = slot(graph, v, w >> 6)
    return graph.offsets[at] + count_bits(graph.final[at] & below(w))


@kernel
def rank(graph: Graph, v: int, w: int) -> int:
    """The edge between `v` and `w`, which must exist."""
    return graph.ranks[place(graph, v, w)]


@kernel
def no_edges(graph: Graph) -> Index:
    """The words of all slots before the first edge enters."""
    words = np.zeros(len(graph.final), np.int64)
    for v in range(len(graph.starts) - 1):
        words[slot(graph, v, v >> 6)] = bit(v)
    return words


@kernel
def connect(graph: Graph, words: Index, edge: int) -> None:
    """Let `edge` enter `words`."""
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    words[slot(graph, a, b >> 6)] |= bit(b)
    words[slot(graph, b, a >> 6)] |= bit(a)


@kernel
def find_lune(graph: Graph, words: Index, edge: int, blocks: Index, lune: Index) -> int:
    """Write the words of the next edge's lune that are not 0, and their blocks; count them."""
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    size = 0
    for at in range(graph.starts[a], graph.starts[a + 1]):
        block = blocks[size] = graph.blocks[at]
        word = lune[size] = words[at] & words[slot(graph, b, block)]
        size += word != 0
    return size
