"""A change of origin and unit for each channel's diagrams."""

from typing import Any

import numpy as np

from .._core.checks import finite_array, frozen
from ..diagrams import Diagrams, bars_cotangent, read_diagrams
from ..stage import Gradients, Pullback, Stage


class StandardizeBars(Stage):
    """`Diagrams` of shape `(..., *channels)` to the same, with each end at `(end - origin) / unit`.

    After it, one layer can serve channels that were measured in different units.

    Parameters
    ----------
    origin, unit : array
        A value for each channel, in the shape of the last batch axes, or one number each for all.
        `unit` is positive.

    Examples
    --------
    >>> from pllay_ref import Cubical, StandardizeBars
    >>> diagrams = Cubical(1, essential="drop")([[0, 5, 1], [100, 300, 200]])
    >>> StandardizeBars([0, 100], [1, 100])(diagrams).bars.tolist()
    [[1.0, 5.0], [1.0, 2.0]]
    """

    takes = gives = Diagrams

    def __init__(self, origin: Any, unit: Any) -> None:
        self.origin = frozen(finite_array(origin, "origin"))
        self.unit = frozen(finite_array(unit, "unit"))
        if self.origin.shape != self.unit.shape or not self.unit.size or (self.unit <= 0).any():
            raise ValueError(
                f"origin has shape {self.origin.shape} and unit {self.unit.shape}: give each "
                "channel an origin and a positive unit"
            )

    @classmethod
    def fit(cls, diagrams: Diagrams) -> "StandardizeBars":
        """Puts the bars of each channel's typical sample between -1 and 1.

        Both values are medians over the samples, so a minority of wild ones does no harm.

        Parameters
        ----------
        diagrams : Diagrams of shape (samples, *channels)
            The training diagrams.

        Examples
        --------
        >>> from pllay_ref import Cubical, StandardizeBars
        >>> stage = StandardizeBars.fit(Cubical(1)([[[0, 4, 1], [100, 300, 200]]]))
        >>> stage.origin.tolist(), stage.unit.tolist()
        ([2.0, 200.0], [2.0, 100.0])
        """
        shape = (len(read_diagrams(diagrams, ())), *diagrams.shape[1:])
        births, deaths = diagrams.bars.T
        low, high = np.full(diagrams.size, np.inf), np.full(diagrams.size, -np.inf)
        np.minimum.at(low, diagrams.sample, births)
        np.maximum.at(high, diagrams.sample, np.where(np.isinf(deaths), births, deaths))
        origin, unit = np.zeros(shape[1:]), np.ones(shape[1:])
        for channel in np.ndindex(shape[1:]):
            ends = np.stack([low.reshape(shape)[:, *channel], high.reshape(shape)[:, *channel]])
            if (ends := ends[:, np.isfinite(ends[0])]).size:
                origin[channel] = np.median(ends[0] / 2 + ends[1] / 2)
                reach = np.abs(ends - origin[channel]).max(axis=0)
                unit[channel] = np.median(reach[reach > 0]) if reach.any() else 1
        return cls(origin, unit)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        diagrams, channels = read_diagrams(x, ()), self.unit.shape
        if channels and diagrams.shape[-len(channels) :] != channels:
            raise ValueError(
                f"diagrams have shape {diagrams.shape}: it must end in {channels}, the channels"
            )
        channel = diagrams.sample[:, None] % self.unit.size
        origin, unit = self.origin.ravel()[channel], self.unit.ravel()[channel]
        with np.errstate(over="ignore"):
            bars = (diagrams.bars - origin) / unit
        if (np.isinf(bars) != np.isinf(diagrams.bars)).any():
            raise ValueError("a standardised bar overflows float64: give a larger unit")
        return diagrams.with_bars(bars), lambda dy: Gradients(
            bars_cotangent(dy, diagrams) / unit, {}
        )
