"""What every route gives: the edges that start and end the bars. From those, the table of bars."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ..bars import BAR, ESSENTIAL, NO_CELL, Bars, record, settle

CLASS = np.dtype(
    [
        ("dim", np.int64),
        ("birth", np.int64),  # an edge
        ("death", np.int64),  # an edge, or -1
        ("equal", np.int64),  # for a sweep's own use: see `sweep/annotations.py`
    ]
)
Classes: TypeAlias = NDArray[np.void]


class Edges(NamedTuple):
    """The first edges of the filtration of one sample, or of several side by side."""

    starts: Index  # sample `s` has the vertices from `starts[s]` to `starts[s + 1]`
    ends: Index  # (m, 2), by sample, by length, and then in C order
    lengths: Array
    births: int  # no edge of a whole filtration has an empty lune after this many
    labels: Index | None = None  # new numbers for the vertices, which keep neighbours close

    def born_by(self, length: float) -> "Edges":
        """The same edges of one sample, given that no longer one has an empty lune."""
        return self._replace(births=int(self.lengths.searchsorted(length, "right")))


class Last(NamedTuple):
    """The cell with which each sample's filtration ends. One with no edge ends at 0."""

    values: Array
    cells: Index  # flat indices in the sample's distance matrix


class Dual(NamedTuple):
    """The faces of a plane graph."""

    sides: Index  # (m, 2): the faces beside each edge
    dying: Index  # for each class, the face with which it dies


class Pairs(NamedTuple):
    """Which edges start and end the bars."""

    entries: Array  # the value of each vertex; `inf` for one that has no bar
    edges: Edges
    ended: Index  # for each of the first edges, the vertex whose component it ends, or -1
    classes: Classes  # those above dimension 0, in the order of their births
    dual: Dual | None = None  # only for a cloud in the plane


def tabulate_pairs(pairs: Pairs, sample: int, essential: str, last: Last | None) -> Bars:
    """The settled bars of the samples from `sample` on. Only `essential="max"` needs `last`."""
    entries, edges, ended, classes, _ = pairs
    bars, policy = np.empty(len(entries) + len(classes), BAR), ESSENTIAL.index(essential)
    last = last or Last(entries, edges.starts)  # any arrays that are long enough
    killers = np.empty(len(entries) + 1, np.int64)
    killers.fill(-1)
    filtration = edges.starts, entries, edges.ends, edges.lengths, *last
    return bars[: _tabulate(bars, sample, policy, ended, killers, classes, *filtration)]


@kernel
def _tabulate(
    bars: Bars,
    sample: int,
    essential: int,
    ended: Index,
    killers: Index,
    classes: Classes,
    starts: Index,
    entries: Array,
    ends: Index,
    lengths: Array,
    last: Array,
    last_cell: Index,
) -> int:
    """Write and settle each sample's bars: one for each vertex, and one for each of its classes."""
    for edge in range(len(ended)):
        killers[ended[edge]] = edge  # the edges that end nothing go to the spare last place
    settled = c = 0
    for s in range(len(starts) - 1):
        first, n, row = starts[s], starts[s + 1] - starts[s], settled
        while row < settled + n or (c < len(classes) and ends[classes[c]["birth"], 0] < first + n):
            if row < settled + n:
                v = row - settled
                dim, birth, killer = 0, entries[first + v], killers[first + v]
                birth_cell = v * n + v
            else:
                dim, edge, killer = classes[c]["dim"], classes[c]["birth"], classes[c]["death"]
                birth = lengths[edge]
                birth_cell = (ends[edge, 0] - first) * n + ends[edge, 1] - first
                c += 1
            death, death_cell = np.inf, NO_CELL
            if killer >= 0:
                death = lengths[killer]
                death_cell = (ends[killer, 0] - first) * n + ends[killer, 1] - first
            record(bars, row, dim, birth, death, birth_cell, death_cell)
            row += 1
        settled += settle(bars[settled:row], sample + s, essential, last[s], last_cell[s])
    return settled
