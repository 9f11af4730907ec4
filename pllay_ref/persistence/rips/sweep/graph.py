"""A graph as rows of bits, of which only the words in use are stored.

Vertex `v` is bit `v & 63` of block `v >> 6`. A dense graph keeps every block of every row, and a
sparse one is in effect a neighbour list, so one set of kernels serves both in memory linear in the
edges. A slot is the place of one block of one row. Every vertex is its own neighbour.
"""

from typing import NamedTuple

import numpy as np

from ...._core.jit import in_place, subroutine
from ...._core.switches import Switch
from ...._core.types import Index
from ...bits import count_bits

_WORDS_AN_EDGE = Switch(2.0, low=0.0, high=1e3)  # the most that a dense graph may take


class Graph(NamedTuple):
    ends: Index  # (edges, 2), in the order in which they enter
    width: int  # the blocks of a full row
    dense: bool  # all rows are full
    starts: Index  # row `v` has the slots from `starts[v]` to `starts[v + 1]`
    blocks: Index  # each slot's block, ascending within a row
    alone: Index  # each slot's word before the first edge enters
    final: Index  # each slot's word once all edges are in, and a last word that stays 0
    offsets: Index  # how many bits of `final` come before each slot
    ranks: Index  # the edge behind each bit of `final`, once `with_ranks` has been called


def build_graph(ends: Index, vertices: int, labels: Index | None) -> Graph:
    """The graph with these edges, its vertices renamed to `labels`."""
    ends = ends if labels is None else labels[ends]
    width = max((vertices + 63) >> 6, 1)
    dense = vertices * width <= _WORDS_AN_EDGE.value * (len(ends) + 2048)
    if dense:
        keys = np.arange(vertices * width)
    else:
        own = np.arange(vertices)
        far = ends.compress((ends[:, 0] ^ ends[:, 1]) >> 6, axis=0)  # the edges between two blocks
        keys = np.concatenate([far * width + (far[:, ::-1] >> 6), own * width + (own >> 6)], None)
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
    starts = keys.searchsorted(np.arange(0, vertices * width + 1, width))
    words = np.zeros(len(keys) + 1, np.int64)
    tables = starts, keys % width, words, words.copy(), words.copy(), words[:0]
    graph = Graph(ends, width, dense, *tables)
    _fill(graph)
    return graph


@in_place
def _fill(graph: Graph) -> None:
    for v in range(len(graph.starts) - 1):
        graph.alone[slot(graph, v, v >> 6)] = bit(v)
    for edge in range(len(graph.ends)):
        connect(graph, graph.final, edge)
    for at in range(len(graph.blocks)):
        graph.offsets[at + 1] = graph.offsets[at] + count_bits(graph.final[at])


def with_ranks(graph: Graph) -> Graph:
    """The graph as `rank` needs it."""
    graph = graph._replace(ranks=np.empty(2 * len(graph.ends), np.int64))
    _fill_ranks(graph)
    return graph


@in_place
def _fill_ranks(graph: Graph) -> None:
    for edge in range(len(graph.ends)):
        a, b = graph.ends[edge, 0], graph.ends[edge, 1]
        graph.ranks[place(graph, a, b)] = graph.ranks[place(graph, b, a)] = edge


@subroutine
def bit(v: int) -> int:
    """The word that holds `v` alone."""
    return int(np.int64(1) << (v & 63))


@subroutine
def below(v: int) -> int:
    """The word that holds the vertices of `v`'s block that come before it."""
    return int(~(np.int64(-1) << (v & 63)))


@subroutine
def slot(graph: Graph, v: int, block: int) -> int:
    """The slot of `block` in `v`'s row; if there is none, the last slot, whose word is 0."""
    if graph.dense:
        return v * graph.width + block
    at, size = graph.starts[v], graph.starts[v + 1] - graph.starts[v]
    while size > 1:
        half = size >> 1
        at += half * (graph.blocks[at + half] <= block)
        size -= half
    return at if graph.blocks[at] == block else len(graph.blocks)


@subroutine
def place(graph: Graph, v: int, w: int) -> int:
    """A number below twice that of the edges, for the edge from `v` to `w`."""
    at = slot(graph, v, w >> 6)
    return graph.offsets[at] + count_bits(graph.final[at] & below(w))


@subroutine
def rank(graph: Graph, v: int, w: int) -> int:
    """The edge between `v` and `w`, which must exist."""
    return graph.ranks[place(graph, v, w)]


@subroutine
def connect(graph: Graph, words: Index, edge: int) -> None:
    """Let `edge` enter `words`."""
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    words[slot(graph, a, b >> 6)] |= bit(b)
    words[slot(graph, b, a >> 6)] |= bit(a)


@subroutine
def find_lune(graph: Graph, words: Index, edge: int, blocks: Index, lune: Index) -> int:
    """Write the words of the next edge's lune that are not 0, and their blocks; count them."""
    a, b = graph.ends[edge, 0], graph.ends[edge, 1]
    if graph.starts[a + 1] - graph.starts[a] > 2 * (graph.starts[b + 1] - graph.starts[b]):
        a, b = b, a  # a hub's row is not read once for each of its edges
    size = 0
    for at in range(graph.starts[a], graph.starts[a + 1]):
        block = blocks[size] = graph.blocks[at]
        word = lune[size] = words[at] & words[slot(graph, b, block)]
        size += word != 0
    return size
