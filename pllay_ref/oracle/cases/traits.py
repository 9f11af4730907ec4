"""The traits that every record gets without asking: sizes, and ways of calling a candidate."""

from typing import NamedTuple


class Size(NamedTuple):
    """One axis, grown past the buffers, tiles and narrow indices of a kernel."""

    length: int  # no multiple of 32, so that the last tile is partial
    of: str  # what the axis counts
    aligned: int = 0  # its length under the trait `aligned`, for the paths that need whole tiles
    paper: int = 0  # its length under the trait `paper`, as in the paper's experiments


SIZES = {
    "big-batch": Size(270, "samples in the batch", 4),
    "long-t": Size(130, "samples of t", 64, 27),
    "many-levels": Size(20, "levels", 4, 3),
    "many-units": Size(70, "units", 32, 32),
    "many-bars": Size(1300, "rows of bars", 64),
    "many-points": Size(300, "points", 64),
    "many-coordinates": Size(20, "coordinates"),
    "many-queries": Size(300, "queries"),
    "many-pixels": Size(84_100, "pixels"),
    "many-weights": Size(84_100, "pixels"),  # of a DTM, which many backends compare in pairs
    "long-side": Size(1100, "pixels in a row"),
    "long-axis": Size(300, "entries on an axis", 64),  # the first `length` that a record asks for
    "many-channels": Size(20, "entries on its short axes", 4),  # each `count` that it asks for
}
# The traits of cases that are too large to be drawn with every setting, or to be printed.
GROWN = (*SIZES, "aligned", "paper", "checkerboard")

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
