"""A table of edges: `source,target,weight`, or Ripser's `i j d`."""

import re

import numpy as np
from scipy.sparse import coo_array

from .columns import data_columns, has_index
from .reading import Options, Reading
from .table import Table

MAX_VERTICES = 2**24
_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2")]
_is_length = re.compile(r"weight|length|dist(ance)?|d|w|cost|value").fullmatch
_is_vertex = re.compile(r"\d{1,15}(\.0*(e\+\d+)?|\.\d+0{9}e\+\d+)?").fullmatch  # np.savetxt's too


def named_edges(table: Table) -> list[int]:
    """The columns that the header calls an edge's ends, and then its length; or none."""
    names = [name.casefold() for name in table.names]
    for ends in _ENDS:
        if set(ends) <= set(names):
            lengths = [j for j, name in enumerate(names) if _is_length(name)]
            others = [j for j in data_columns(table.names, table.columns) if names[j] not in ends]
            return [*map(names.index, ends), *(lengths or others)]
    return []


def unnamed_edges(table: Table) -> list[int]:
    """All the columns, but for the index of a data frame."""
    return [*range(has_index(table.names) and len(table.names) > 2, len(table.columns))]


def may_be_edges(table: Table) -> bool:
    """Whether its rows are `i j d`, for distinct pairs of most of the numbers up to some `n`."""
    if len(table.columns) != 3 or len(table.lines) < 3:
        return False
    sources, targets, lengths = table.columns
    if not all(map(_is_vertex, sources + targets)) or any(d.startswith("-") for d in lengths):
        return False
    pairs = [(float(i), float(j)) for i, j in zip(sources, targets, strict=True)]
    loops = any(i == j and re.search("[1-9]", d) for (i, j), d in zip(pairs, lengths, strict=True))
    vertices = {vertex for pair in pairs for vertex in pair}
    return not loops and len(set(pairs)) == len(pairs) and 2 * len(vertices) > max(vertices)


def read_graph(table: Table, chosen: list[int], options: Options) -> Reading:
    """`chosen` are the columns of the two ends and, unless all edges are 1 long, of the length."""
    if len(chosen) not in (2, 3):
        raise ValueError(
            "a graph has two columns of ends, and one of lengths: give --as graph with these as "
            "--columns, or --as points"
        )
    # An edge between names, whose length is not a number, must not pass for a row of units.
    for line, text in [*table.above.items()][-1:] if options.skip is None else []:
        if table.names[chosen[0]] not in text and re.search(r"\d", text):
            raise ValueError(
                f"line {line}, {text[:40]!r}, has no length that is a number: correct it or, if it "
                f"is no edge, give --skip {line}"
            )
    count, notes = len(table.lines), []
    if len(chosen) == 3:
        lengths = table.numbers(chosen[2:], options.decimal, infinite=True).ravel()
    else:
        lengths = np.ones(count)
    labels = np.array([table.columns[j] for j in chosen[:2]])
    table.refuse((labels == "").any(axis=0), "lacks one end of its edge")
    table.refuse(lengths < 0, "has a negative length")
    numbered = all(map(_is_vertex, labels.flat))
    vertices, ends = np.unique(labels.astype(float) if numbered else labels, return_inverse=True)
    size = len(vertices)
    if numbered and vertices[0] == 0 and not any(table.names) and vertices[-1] < MAX_VERTICES:
        ends, size = vertices[ends].astype(np.int64), int(vertices[-1]) + 1
        notes.append("as in Ripser, each number up to the largest is a vertex")
    else:
        first = f"{vertices[0]:.0f}" if numbered else repr(str(vertices[0])[:20])
        notes.append(f"the vertices are counted in ascending order of their names, so {first} is 0")
    low, high = np.sort(ends.reshape(2, count), axis=0)
    table.refuse((low == high) & (lengths > 0), "joins a vertex to itself")
    _, firsts, edge = np.unique(low * size + high, return_index=True, return_inverse=True)
    table.refuse(lengths != lengths[firsts][edge], "gives an earlier edge another length")
    kept = firsts[low[firsts] < high[firsts]]
    matrix = coo_array((lengths[kept], (low[kept], high[kept])), shape=(size, size))
    notes.append("the last column is the length" if len(chosen) == 3 else "each edge has length 1")
    summary = f"a graph of {size} vertices and {len(kept)} edges"
    return Reading("distances", matrix, [summary, *table.notes(chosen), *notes])
