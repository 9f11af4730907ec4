"""A PointNet (Qi et al. 2017) that is small enough for a CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import nn
from .._core.types import Array
from ..compose import Sequential
from ..stage import Gradients, Pullback, Stage
from .branches import Branch


@dataclass(frozen=True)
class PointNet(Branch):
    """Two dense layers that all points share, and each unit's maximum over the cloud.

    The maxima differ little between clouds, so they are standardised.
    """

    filters: int
    units: int

    def build(self, training: Any, random: np.random.Generator) -> Stage:
        ndim = training[0].shape[1]
        first = nn.Dense(ndim, self.filters, random)
        # With no bias every unit would bend at the origin. Each bends somewhere in the unit cube.
        first.params["weight"] = weight = 2 * random.standard_normal((ndim, self.filters))
        first.params["bias"] = -(weight * random.random(weight.shape)).sum(axis=0)
        maxima = _Maxima(first, nn.Dense(self.filters, self.units, random))
        return Sequential(maxima, nn.Standardize.fit(nn.predict(maxima, training)))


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
