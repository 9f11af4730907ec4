"""Point clouds as graphs, in which each pair of points is an edge."""

from typing import Any

import numpy as np

from ...._core.batch import read_clouds
from ...._core.checks import as_real
from ...._core.float_bits import bits_of
from ...._core.types import Array, Index
from .edges import last_edges
from .graphs import Dense, Tables
from .lengths import distance_matrices, pull_to_points

OVERFLOWS = "has a distance that overflows float64: scale it down"
_INFINITY = bits_of(np.inf)
_LOOKS_SYMMETRIC = 0.02  # of the largest entry; as much as `rounding` lets any entry be off


class Clouds(Dense):
    of_points = True

    def __init__(self, x: Any) -> None:
        if getattr(x, "ndim", 2) == 1:
            as_real(x, "points")  # an array of objects is a ragged batch, with its own remedy
            raise ValueError(
                f"points has shape {tuple(x.shape)}, but a sample needs 2 axes: pass numbers "
                "on a line as x[:, None], and a condensed vector from pdist as squareform(x) "
                'with metric="precomputed"'
            )
        super().__init__(read_clouds(x))

    def refuse_matrices(self) -> None:
        """Refuse a sample of four rows or more that has the looks of a distance matrix."""
        for sample, (n, d) in enumerate(self.batch.shapes.tolist()):
            if n == d >= 4 and _looks_like_distances(self.batch[sample]):
                self.batch.refuse(
                    sample,
                    "is square and symmetric with a zero diagonal, as a distance matrix is: pass "
                    'metric="precomputed", or metric="euclidean" if its rows are points',
                )

    def refuse_overflow(self, samples: range) -> None:
        """Refuse a cloud with a length beyond float64, which would be taken for no edge."""
        clouds = self.tables(samples)
        if np.abs(clouds.values).max() > 1e300:
            longest = last_edges(clouds, _INFINITY).values
            if longest.max() == np.inf:
                self.batch.refuse(samples[int(longest.argmax())], OVERFLOWS)

    def matrix(self, sample: int) -> Array:
        cloud = self.batch[sample]
        return distance_matrices(Tables.of_cloud(cloud)).reshape(len(cloud), -1)

    def pull(
        self, samples: Index, cells: Index, values: Array, weights: Array, total: Array
    ) -> None:
        clouds = self.batch.values, self.batch.starts[samples], self.batch.shapes[:, 1][samples]
        pull_to_points(*clouds, cells, values, weights, total)


def _looks_like_distances(square: Array) -> bool:
    """A table of zeros does not, as it has the same bars either way."""
    slack = _LOOKS_SYMMETRIC * square.max()
    if slack <= 0 or square.min() < -slack or square.diagonal().max() > slack:
        return False
    return bool(np.abs(square / 2 - square.T / 2).max() <= slack / 2)
