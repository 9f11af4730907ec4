"""A PointNet (Qi et al. 2017) that is small enough for a CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import nn
from .._core.types import Array
from ..compose import Sequential
from ..stage import Gradients, Pullback, Stage
from .branches import Branch

# The maxima differ little between clouds. With weights this large, a step moves them by less.
_STEEP = 8.0


@dataclass(frozen=True)
class PointNet(Branch):
    """Two dense layers that all points share, and each unit's maximum over the cloud.

    From random weights, training often stays near chance. So the first layer starts as ramps that
    rise to either side of `marks` places on each axis, and each unit as minus the L1 distance to a
    node of that grid. Its maximum then measures the hole around the node.
    """

    marks: int
    units: int

    def build(self, training: Any, random: np.random.Generator) -> Stage:
        ndim = training[0].shape[1]
        axis, mark, side = np.indices((ndim, self.marks, 2)).reshape(3, -1)
        slope = _STEEP * (2 * side - 1)
        first, second = nn.Dense(ndim, len(axis), random), nn.Dense(len(axis), self.units, random)
        first.params["weight"] = slope * np.eye(ndim)[:, axis]
        first.params["bias"] = -slope * (mark + 0.5) / self.marks
        chosen = np.resize(random.permutation(self.marks**ndim), self.units)
        nodes = np.array(np.unravel_index(chosen, (self.marks,) * ndim))
        second.params["weight"] = -_STEEP * (nodes[axis] == mark[:, None])
        maxima = _Maxima(first, second)
        return Sequential(maxima, nn.Standardize.fit(nn.predict(maxima, training), pooled=True))


class _Maxima(Stage):
    """Clouds to the largest `second(ReLU(first(point)))` of each unit, `(clouds, units)`.

    The clouds are fixed features, so the pullback gives no gradient for them.
    """

    def __init__(self, first: nn.Dense, second: nn.Dense) -> None:
        self._first, self._second = first, second
        self._shared = Sequential(first, nn.ReLU(), second)
        self.params = self._shared.params

    def _winners(self, cloud: Array) -> Array:
        """For each unit, the point at which it is largest. The last bias changes no order."""
        hidden = cloud @ self._first.params["weight"]
        hidden += self._first.params["bias"]
        np.maximum(hidden, 0, out=hidden)
        return cloud[(self._second.params["weight"].T @ hidden.T).argmax(axis=1)]

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        # Only the winners count, so the layers are differentiated on them alone.
        values, back = self._shared.vjp(np.stack([self._winners(cloud) for cloud in x]))
        diagonal = np.eye(values.shape[-1])

        def pullback(dy: Any) -> Gradients:
            return Gradients((), back(dy[..., None] * diagonal).params)

        return values.diagonal(axis1=1, axis2=2).copy(), pullback
