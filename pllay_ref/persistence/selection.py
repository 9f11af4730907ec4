"""Where bars only select among the input's values, the pullback is a scatter."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.jit import in_place
from .._core.types import Array, Index
from ..diagrams import Diagrams, bars_cotangent
from ..stage import Gradients, Pullback
from .bars import NO_CELL


@in_place
def last_entry(values: Array) -> tuple[float, int]:
    """The largest finite value and its index; of equal ones, the last."""
    last, index = -np.inf, NO_CELL
    for i in range(len(values)):
        if last <= values[i] < np.inf:
            last, index = values[i], i
    return last, index


def scatter(diagrams: Diagrams, batch: Batch) -> Pullback:
    """The pullback of bars whose cells are the coordinates of their values in `batch`."""

    def pullback(dy: Any) -> Gradients:
        assert diagrams.cells is not None
        weights = bars_cotangent(dy, diagrams).ravel()
        sources = np.empty(len(weights), np.int64)
        _locate(diagrams.sample, diagrams.cells, batch.starts, batch.shapes, sources)
        total = np.bincount(sources, weights, minlength=len(batch.values))
        return Gradients(batch.restore(total.astype(np.float64, copy=False)), {})

    return pullback


@in_place
def _locate(sample: Index, cells: Index, starts: Index, shapes: Index, sources: Index) -> None:
    """Each cell's index in the batch. An essential bar's death has the weight 0, so any will do."""
    for row in range(len(sample)):
        i, birth, death = np.uint64(sample[row]), 0, 0
        for axis in range(shapes.shape[1]):
            birth = birth * shapes[i, axis] + cells[row, 0, axis]
            death = death * shapes[i, axis] + cells[row, 1, axis]
        sources[2 * row], sources[2 * row + 1] = starts[i] + birth, starts[i] + max(death, 0)
