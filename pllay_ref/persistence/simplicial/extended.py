"""Extended persistence (Cohen-Steiner, Edelsbrunner and Harer 2009), on the cone of a complex."""

from typing import Any

import numpy as np

from ..._core.checks import choice
from ..._core.threads import checkpoint
from ..._core.types import Array, Index
from ..bars import BAR, Bars, tabulate
from .complex import Complex
from .extended_graph import graph_bars
from .filtered import persistent_pairs
from .stage import OnComplex, lower_star, rank_vertices

PARTS = ("ordinary", "relative", "extended+", "extended-")


class Extended(OnComplex):
    """Extended persistence of values on vertices, `(..., vertices)`, to `Diagrams` of one part.

    The filtration goes up through the sublevel sets, then down through the complex relative to its
    superlevel sets, so the loops of a graph get finite bars. Each bar is (smaller, larger), and its
    critical cells are the vertices that carry these two values.

    Parameters
    ----------
    simplices : list of tuples
        Every simplex of the complex once, with all its faces, in any order. Vertices are whole
        numbers from 0. `closure` adds the missing faces to a list of edges or triangles.
    part : {"ordinary", "relative", "extended+", "extended-"}
        An `"ordinary"` class is born and dies on the way up, and a `"relative"` one on the way
        down. The others are born going up and die going down: at a larger value in `"extended+"`,
        at a smaller one in `"extended-"`.
    essential : {"keep", "drop", "max"}
        Every class dies, so this changes nothing.

    Examples
    --------
    >>> from pllay_ref import Extended, closure
    >>> ring = closure([(0, 1), (1, 2), (2, 3), (3, 0)])
    >>> Extended(ring, "extended-")([0, 2, 1, 3]).intervals(1)  # the ring, from bottom to top
    array([[0., 3.]])
    """

    def __init__(self, simplices: Any, part: str, essential: str = "keep") -> None:
        self.part = choice(part, "part", PARTS)
        super().__init__(simplices, essential)

    def _reduce(self, values: Array, start: int, stop: int) -> list[Bars]:
        if self._complex.dimension != 1:
            return super()._reduce(values, start, stop)
        edges, part = self._complex.simplices[1], PARTS.index(self.part)
        # Each bar has an edge of its own, and but for a loop, also a vertex.
        most = len(edges) if self.part == "extended-" else min(len(edges), values.shape[1])
        bars = np.empty(most * (stop - start), BAR)
        count = graph_bars(values, start, stop, edges, part, bars)
        checkpoint()
        return [bars[:count]]

    def _bars(self, values: Array) -> Bars:
        order, rank = rank_vertices(values)
        # Steps 0 to n - 1 add the vertices upward, and steps n to 2n - 1 cone them off downward.
        n, top = len(values), self._complex.dimension
        up = lower_star(rank, self._complex)
        down = lower_star(np.where(rank < np.inf, 2 * n - 1 - rank, rank), self._complex)
        facets, numbers = _cone(self._complex)
        step = np.concatenate([up, down, [-1]])[numbers]
        dim, pairs = persistent_pairs(step, facets, top)
        dies = pairs[:, 1] >= 0  # all but the apex's class
        dim, steps = dim[dies], step[pairs[dies]].astype(np.int64)
        ranked = np.where(steps < n, steps, 2 * n - 1 - steps)
        part = np.select(
            [steps[:, 1] < n, steps[:, 0] >= n, ranked[:, 0] < ranked[:, 1]], [0, 1, 2], 3
        )
        chosen = part == PARTS.index(self.part)
        sources = order[np.sort(ranked[chosen])]
        return tabulate(dim[chosen], values[sources], sources)


def _cone(base: Complex) -> tuple[list[Index], Index]:
    """The facets of the cone over `base`, and what each of its simplices is.

    With `m` simplices in `base`, that is `s` for simplex `s`, `m + s` for the cone over it, and
    `2m` for the apex. In each dimension the simplices of `base` come first.
    """
    counts = [len(table) for table in base.simplices]
    total = sum(counts)
    own = np.split(np.arange(total), np.cumsum(counts))  # the last part is empty
    numbers, facets = [own[0], np.array([2 * total])], []
    for k, count in enumerate(counts):
        # The cone over a simplex is bounded by it, and by the cones over its facets.
        sides = count + (base.facets[k - 1] if k else np.zeros((count, 1), dtype=np.int64))
        cones = np.column_stack([np.arange(count), sides])
        facets.append(np.concatenate([*base.facets[k : k + 1], cones]))
        numbers += [own[k + 1], total + own[k]]
    return facets, np.concatenate(numbers)
