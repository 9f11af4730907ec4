"""What the `loops` of every stage share: their arguments, and the form of a cycle."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.types import Index
from ..diagrams import Diagrams


def chosen_bars(diagrams: Diagrams, rows: Any) -> Index:
    """`rows` of `diagrams.intervals(1)` as checked indices from 0; for `None`, all of them."""
    if diagrams.shape:
        raise ValueError(f"loops takes one sample, not a batch of shape {diagrams.shape}")
    every = np.arange(len(diagrams.intervals(1)))
    if rows is None:
        return every
    chosen = np.asarray(rows)
    if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iub"):
        raise TypeError(f"rows must be a list of whole numbers, such as [0], not {rows!r}")
    try:
        return every[chosen] if chosen.size else every[:0]
    except IndexError as error:
        raise ValueError(f"rows must pick among the {len(every)} bars of H1: {error}") from None


def closed_walks(edges: Iterable[Sequence[int]]) -> list[list[int]]:
    """A cycle over Z/2 as closed walks, each of which ends with the vertex at which it starts.

    Edges that come twice cancel. Each walk starts with the first edge that is still unused.
    """
    edges = list(edges)
    counts = Counter((min(edge), max(edge)) for edge in edges)
    unused: dict[int, list[int]] = defaultdict(list)
    for (a, b), count in counts.items():
        if count % 2:
            unused[a].append(b)
            unused[b].append(a)
    walks = []
    for a, b in edges:
        if b in unused[a]:
            walk = [a]
            # Every vertex has an even number of edges, so a walk can only stop where it started.
            while len(walk) == 1 or walk[-1] != a:
                step = b if len(walk) == 1 else unused[walk[-1]][0]
                unused[walk[-1]].remove(step)
                unused[step].remove(walk[-1])
                walk.append(step)
            walks.append(walk)
    return walks


def in_walking_order(edges: Iterable[Sequence[int]]) -> Index:
    """The edges of a cycle, `(m, 2)`, turned and ordered so that each starts where the last ended.

    The first edge stays the first. A cycle of several pieces has one after the other.
    """
    steps = [step for walk in closed_walks(edges) for step in pairwise(walk)]
    return np.array(steps, np.int64).reshape(-1, 2)
