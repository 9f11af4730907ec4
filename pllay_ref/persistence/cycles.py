"""What the `loops` of every stage share: their arguments, and the form of a cycle."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.jit import in_place
from .._core.limits import get_memory_limit, require_memory, setting_aside
from .._core.switches import Switch
from .._core.threads import checkpoint, interruptibly
from .._core.types import Index, Mask
from ..diagrams import Diagrams
from ..stage import Stage
from .order import lexsort

_BLOCK = Switch(2**16, low=1, high=2**40)  # edges that are put in walking order at a time
_EDGE_BYTES = 64  # for an edge of a cycle: its number as it is found, and its ends in the result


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


def in_blocks(
    search: Callable[[int], tuple[Index, Index]], walk: Callable[[Index, Index], list[Index]]
) -> list[Index]:
    """`walk(owners, edges)` for a few whole cycles at a time, as walking takes much room.

    `search(most)` gives the cycles' sizes, and their edges end to end. Nested loops may have far
    more edges than the complex, so it stops once it has more than `most`, and they are refused.
    """
    with setting_aside(0):  # so the limit does not move
        sizes, edges = search(min(get_memory_limit() // _EDGE_BYTES, 2**62))
        checkpoint()
        require_memory(_EDGE_BYTES * len(edges), "finding these loops", "pass fewer rows")
    starts, loops = np.append(0, sizes.cumsum()), []
    cuts = np.flatnonzero(np.diff(starts[:-1] // _BLOCK.value, prepend=-1)).tolist()
    for first, end in pairwise([*cuts, len(sizes)]):
        owners = np.arange(end - first).repeat(sizes[first:end])
        loops += walk(owners, edges[starts[first] : starts[end]])
    return loops


def closed_walks(owners: Index, ends: Index) -> tuple[Index, Index]:
    """Cycles over Z/2 as closed walks: the row of `ends` for each step, and its `(m, 2)` vertices.

    `ends` has the edges of all cycles, and the ascending `owners` say whose they are. Edges that
    come twice cancel. Each walk starts with the first edge that is still unused.
    """
    keys = np.column_stack([owners, np.minimum(*ends.T), np.maximum(*ends.T)])
    order = lexsort(keys)
    checkpoint()
    runs = np.flatnonzero(np.diff(keys[order], axis=0, prepend=-1, append=-1).any(axis=1))
    rows = np.sort(order[runs[:-1][np.diff(runs) % 2 == 1]])
    tails, halves = ends[rows].ravel(), np.empty_like(rows)
    leaving, used = np.full(ends.max() + 1, -1), np.zeros(len(rows), np.bool_)
    stops = np.bincount(owners[rows]).cumsum()
    _walk(tails, stops, leaving, np.empty_like(tails), used, halves)
    return rows[halves // 2], np.column_stack([tails[halves], tails[halves ^ 1]])


@in_place
def _walk(
    tails: Index, stops: Index, leaving: Index, others: Index, used: Mask, halves: Index
) -> None:
    """Write the `halves` in walking order. Edge `e` is `2 * e` forward, and `2 * e + 1` backward.

    `leaving[v]` is a half-edge of the present cycle out of `v`, and `others[h]` the next one there.
    """
    count = 0
    for stop in stops:
        start = count
        for h in range(2 * stop - 1, 2 * start - 1, -1):
            others[h], leaving[tails[h]] = leaving[tails[h]], h
        for edge in range(start, stop):
            h = 2 * edge
            while not used[h >> 1]:
                halves[count], used[h >> 1], v = h, True, tails[h ^ 1]
                count += 1
                # Every vertex has an even number of edges, so a walk can only stop where it began.
                if v != tails[2 * edge]:
                    while used[leaving[v] >> 1]:
                        leaving[v] = others[leaving[v]]
                    h = leaving[v]


def in_walking_order(owners: Index, ends: Index, places: Index | None = None) -> list[Index]:
    """Each cycle's edges, `(m, 2)`, turned and ordered so that each starts where the last ended.

    The first edge stays the first. A cycle of several pieces has one after the other. A vertex `v`
    is written as `places[v]`, if those are given.
    """
    rows, steps = closed_walks(owners, ends)
    steps = steps if places is None else places[steps]
    bounds = pairwise([0, *np.bincount(owners[rows]).cumsum().tolist()])
    return [steps[start:stop] for start, stop in bounds]
