"""Filtrations of a simplicial complex: by its simplices, by its vertices, and up and down."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .reduction import Diagram, Entry, diagrams, faces, persistence_pairs

Simplex: TypeAlias = tuple[int, ...]


def dimension(simplex: Simplex) -> int:
    """One less than the number of vertices."""
    return len(simplex) - 1


def filled(simplex: Simplex, width: int) -> Simplex:
    """The vertices, then -1 up to `width`."""
    return simplex + (-1,) * (width - len(simplex))


def trimmed(found: list[Diagram]) -> list[Diagram]:
    """Births in dimension `k` keep `k + 1` columns, and deaths `k + 2` or as many as they use."""
    return [
        Diagram(bars, births[:, : k + 1], deaths[:, : max(k + 2, (deaths >= 0).any(axis=0).sum())])
        for k, (bars, births, deaths) in enumerate(found)
    ]


def simplicial(
    simplices: Sequence[Simplex], values: ArrayLike, essential: str = "keep"
) -> list[Diagram]:
    """The diagrams of a complex with a value for each simplex. Bars are carried by simplices.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.simplicial([(0,), (1,), (0, 1)], [0, 1, 2])[0].intervals.tolist()
    [[0.0, inf], [1.0, 2.0]]
    """
    listed = [tuple(sorted(simplex)) for simplex in simplices]
    top = max(map(dimension, listed))
    entries = {
        simplex: (value, filled(simplex, top + 2))
        for simplex, value in zip(listed, np.asarray(values, float).tolist(), strict=True)
        if value < math.inf
    }
    rank = {entry: (entry[0], len(s), listed.index(s)) for s, entry in entries.items()}
    return trimmed(diagrams(entries, dimension, faces, top, essential, top + 2, rank.__getitem__))


def lower_star(
    simplices: Sequence[Simplex], values: ArrayLike, essential: str = "keep"
) -> list[Diagram]:
    """The diagrams of a complex in which a simplex enters with its highest vertex.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.lower_star([(0,), (1,), (0, 1)], [3, 1])[0].intervals.tolist()
    [[1.0, inf]]
    """
    f = np.asarray(values, float).tolist()
    highest: dict[Simplex, Entry] = {
        tuple(sorted(s)): max((f[v], (v,)) for v in s) for s in simplices
    }
    entries = {simplex: entry for simplex, entry in highest.items() if entry[0] < math.inf}
    return diagrams(entries, dimension, faces, max(map(dimension, highest)), essential, 1)


def graph_batch(
    edges: ArrayLike, graph: ArrayLike, values: ArrayLike, essential: str = "keep"
) -> list[list[Diagram]]:
    """For each graph, its diagrams of H0 and H1, with its vertices numbered from 0.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> [h0.intervals.tolist() for h0, h1 in literal.graph_batch([(1, 2)], [0, 1, 1], [5, 3, 1])]
    [[[5.0, inf]], [[1.0, inf]]]
    """
    f, owner = np.asarray(values, float).tolist(), np.asarray(graph, int).tolist()
    simplices = [{v} for v in range(len(f))] + [set(e) for e in np.asarray(edges, int).tolist()]
    found = []
    for g in range(max(owner, default=-1) + 1):
        entries: dict[Simplex, Entry] = {
            tuple(sorted(s)): max((f[v], (v - owner.index(g),)) for v in s)
            for s in simplices
            if all(owner[v] == g and f[v] < math.inf for v in s)
        }
        found.append(diagrams(entries, dimension, faces, 1, essential, 1))
    return found


def extended(simplices: Sequence[Simplex], values: ArrayLike, part: str) -> list[Diagram]:
    """One part of extended persistence, each bar as (smaller, larger), carried by vertices.

    Homology relative to a superlevel set is the reduced homology with a cone over that set.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.extended([(0,), (1,), (0, 1)], [3, 1], "extended+")[0].intervals.tolist()
    [[1.0, 3.0]]
    """
    f = np.asarray(values, float).tolist()
    present = [tuple(sorted(s)) for s in simplices if all(f[v] < math.inf for v in s)]
    apex = (-1,)
    entry = {s: max((f[v], v) for v in s) for s in present}
    entry |= {apex + s: min((f[v], v) for v in s) for s in present}
    up = sorted(present, key=lambda s: (entry[s], len(s)))
    down = sorted((apex + s for s in present), key=lambda s: (entry[s], -len(s)), reverse=True)
    bars: list[list[tuple]] = [[] for _ in range(max(map(len, simplices)))]
    for creator, destroyer in persistence_pairs([apex, *up, *down], faces):
        if destroyer is None:  # the apex's own class, which reduced homology leaves out
            continue
        birth, death = entry[creator], entry[destroyer]
        if destroyer in up:
            kind = "ordinary"
        elif creator in down:
            kind = "relative"
        else:
            kind = "extended+" if birth < death else "extended-"
        (smaller, low), (larger, high) = sorted([birth, death])
        if kind == part and smaller < larger:
            bars[dimension(creator)].append((smaller, larger, low, high))
    tables = [np.array(sorted(rows), float).reshape(-1, 4) for rows in bars]
    return [
        Diagram(t[:, :2], t[:, 2:3].astype(np.int64), t[:, 3:].astype(np.int64)) for t in tables
    ]
