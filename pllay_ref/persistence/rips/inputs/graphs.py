"""What every kind of input offers: one weighted graph for each sample, and its gradient."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from ...._core.batch import Batch
from ...._core.types import Array, Index


class Graphs(ABC):
    """A stage's input, checked and copied. A cell is an edge `(i, j)`, or a vertex `(i, i)`."""

    batch: Batch
    sizes: Index  # the number of vertices of each sample
    of_points = False  # whether the lengths must be measured

    @abstractmethod
    def matrix(self, sample: int) -> Array:
        """The values of all edges, with `inf` for none and 0 on the diagonal. It may be a view."""

    def zeros(self) -> Array:
        """A gradient of 0, in the form in which `pull` adds to it."""
        return np.zeros(len(self.batch.values))

    @abstractmethod
    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        """Add the gradient of `sum(weights * values)` to `total`.

        `values` are those of the `cells`, `(m, 2)`, of the ascending `samples`. A cell of weight 0
        may be `(-1, -1)`.
        """

    def restore(self, total: Array) -> Any:
        """A gradient from `pull`, in the structure of the input."""
        return self.batch.restore(total)


class Tables(NamedTuple):
    """Clouds or distance matrices, laid end to end for a kernel."""

    values: Array
    shapes: Index  # (samples, 2)
    points: bool

    @classmethod
    def of_matrix(cls, matrix: Array) -> "Tables":
        return cls(matrix.ravel(), np.array([matrix.shape]), False)

    @classmethod
    def of_cloud(cls, cloud: Array) -> "Tables":
        return cls(cloud.ravel(), np.array([cloud.shape]), True)


class Dense(Graphs):
    """Samples with one row for each vertex."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.sizes = batch, batch.shapes[:, 0]

    def tables(self, samples: range) -> Tables:
        batch, start, stop = self.batch, samples.start, samples.stop
        values = batch.values[batch.starts[start] : batch.starts[stop]]
        return Tables(values, batch.shapes[start:stop], self.of_points)
