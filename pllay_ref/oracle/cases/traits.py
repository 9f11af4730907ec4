"""The traits that every record gets without asking: sizes, and ways of calling a candidate."""

from typing import NamedTuple


class Size(NamedTuple):
    """One axis, grown past the buffers, tiles and narrow indices of a kernel."""

    length: int  # no multiple of 32, so that the last tile is partial
    of: str  # what the axis counts
    paper: int = 0  # its length in the paper's experiments, if that is drawn


SIZES = {
    "big-batch": Size(270, "samples in the batch"),
    "long-t": Size(130, "samples of t", paper=27),
    "many-levels": Size(20, "levels", paper=3),
    "many-units": Size(70, "units", paper=32),
    "many-bars": Size(1300, "rows of bars"),
    "many-points": Size(300, "points"),
    "many-coordinates": Size(20, "coordinates"),
    "many-queries": Size(300, "queries"),
    "many-pixels": Size(84_100, "pixels"),
    "many-weights": Size(84_100, "pixels"),  # of a DTM, which many backends compare in pairs
    "long-axis": Size(300, "entries on an axis"),  # the first `length` that a record asks for
    "many-channels": Size(20, "entries on its short axes"),  # each `count` that it asks for
}
GROWN = (*SIZES, "paper")

# `judge/calls.py` says how a candidate is called in a case with one of these.
CALLS = ("two-calls", "strided")

# A stage may refuse a case with one of these, which its record did not choose. It is then left out.
IMPOSED = (*GROWN, "four-axes")

# Traits that show more as a pair. `torch.cdist`, for one, cancels only in a large cloud.
TOGETHER = [
    ("masks", "ties"),
    ("thin", "ties"),
    ("translated", "large"),
    ("on-query", "one-neighbour"),
]
