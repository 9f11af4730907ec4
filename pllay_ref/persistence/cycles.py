"""What the `loops` of every stage share: their arguments, and the form of a cycle."""

import copy
import math
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.threads import checkpoint, interruptibly
from .._core.types import Index
from ..diagrams import Diagrams
from ..stage import Stage


class WithLoops(Stage):
    """A persistence stage that can show where its bars of H1 lie."""

    gives = Diagrams

    def loops(self, x: Any, rows: Any = None) -> list[Index]:
        """A cycle that represents each bar of H1 in one sample.

        Parameters
        ----------
        x
            One sample.
        rows
            Rows of `self(x).intervals(1)`, as indices or a mask. By default, all of them.

        Returns
        -------
        list of arrays
            For each row, the edges of its cycle in walking order, as `(m, 2)` vertices. The first
            edge enters last, at the bar's birth, and the cycle is filled at the bar's death. It
            need not be the shortest such cycle, and it may have several pieces.

            In an image the edges are `(m, 2, ndim)`, and any of them may hold the birth. Each is
            two pixels that touch: at a side for `"V"`, and at a side or a corner for `"T"`.

        Examples
        --------
        >>> from pllay_ref import Cubical, Rips
        >>> Rips().loops([[0, 0], [2, 0], [2, 1], [0, 1]])[0].tolist()
        [[2, 3], [3, 0], [0, 1], [1, 2]]
        >>> (loop,) = Cubical(2).loops([[0, 1, 0], [0, 5, 0], [0, 0, 0]])
        >>> sorted(loop[:, 0].tolist())
        [[0, 1], [1, 0], [1, 2], [2, 1]]
        """
        lower = copy.copy(self)
        if getattr(self, "max_dim", 1) > 1:  # higher dimensions change no loop, and may cost much
            vars(lower)["max_dim"] = 1
        if (diagrams := lower(x)).shape:
            raise ValueError(f"loops takes one sample, not a batch of shape {diagrams.shape}")
        every = np.arange(len(diagrams.intervals(1)))
        chosen = np.asarray(every if rows is None else rows)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iub"):
            raise TypeError(f"rows must be a list of whole numbers, such as [0], not {rows!r}")
        try:
            chosen = every[chosen] if chosen.size else every[:0]
        except IndexError as error:
            raise ValueError(f"rows must pick among the {len(every)} bars of H1: {error}") from None
        if not len(chosen):
            return []
        # No size says how long the search for a cycle takes.
        return interruptibly(lambda: self._loops(x, diagrams, chosen), seconds=math.inf)

    @abstractmethod
    def _loops(self, x: Any, diagrams: Diagrams, rows: Index) -> list[Index]:
        """`loops` for one or more checked `rows`. `diagrams` are those of `x`."""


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
    checkpoint()
    steps = [step for walk in closed_walks(edges) for step in pairwise(walk)]
    return np.array(steps, np.int64).reshape(-1, 2)
