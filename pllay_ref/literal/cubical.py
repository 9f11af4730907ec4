"""The sublevel sets of an image, as a cubical complex.

A cell is a tuple of doubled coordinates: an even one is a point of that axis, an odd one the
interval between its two neighbours.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from .reduction import Diagram, Entry, diagrams


def _dimension(cube: tuple[int, ...]) -> int:
    return sum(c % 2 for c in cube)


def _boundary(cube: tuple[int, ...]) -> list[tuple[int, ...]]:
    return [
        (*cube[:axis], end, *cube[axis + 1 :])
        for axis, c in enumerate(cube)
        if c % 2
        for end in (c - 1, c + 1)
    ]


def cubical(
    values: ArrayLike, max_dim: int | None = None, construction: str = "T", essential: str = "keep"
) -> list[Diagram]:
    """The diagrams of one image, by dimension, with the pixels that carry each bar.

    "T": pixels are the top cells, and a cell enters with the first pixel that contains it.
    "V": pixels are the vertices, and a cell enters with its last. A pixel of +inf never enters.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.cubical([0, 5, 1])[0].intervals.tolist()
    [[0.0, inf], [1.0, 5.0]]
    """
    values = np.asarray(values, float)
    offset, choose = {"T": (1, min), "V": (0, max)}[construction]
    touching: dict[tuple[int, ...], list[Entry]] = {}
    for pixel in np.ndindex(values.shape):
        centre = [2 * i + offset for i in pixel]
        for cube in product(*[(c - 1, c, c + 1) for c in centre]):
            if all(0 <= c <= 2 * (n - 1 + offset) for c, n in zip(cube, values.shape, strict=True)):
                touching.setdefault(cube, []).append((float(values[pixel]), pixel))
    entries = {cube: choose(pixels) for cube, pixels in touching.items()}
    entries = {cube: entry for cube, entry in entries.items() if entry[0] < math.inf}
    max_dim = values.ndim - 1 if max_dim is None else max_dim
    return diagrams(entries, _dimension, _boundary, max_dim, essential, width=values.ndim)
