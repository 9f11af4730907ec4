"""Where bars only select among the input's values, the pullback is a scatter."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.jit import kernel
from .._core.types import Array, Index
from ..diagrams import Diagrams, bars_cotangent
from ..stage import Gradients, Pullback
from .bars import ESSENTIAL, NO_CELL  # noqa: F401


@kernel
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
        weights, total = bars_cotangent(dy, diagrams), np.zeros(len(batch.values))
        _add(weights, diagrams.sample, diagrams.cells, batch.starts, batch.shapes, total)
        return Gradients(batch.restore(total), {})

    return pullback


@kernel
def _add(
    weights: Array, sample: Index, cells: Index, starts: Index, shapes: Index, total: Array
) -> None:
    for row in range(len(weights)):
        for end in range(2):
            if cells[row, end, 0] != NO_CELL:
                index = 0
                for axis in range(shapes.shape[1]):
                    index = index * shapes[sample[row], axis] + cells[row, end, axis]
                total[starts[sample[row]] + index] += weights[row, end]
