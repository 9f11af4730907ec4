"""Each feature as its place among training values."""

from typing import Any

import numpy as np

from .._core.batch import Batch
from .._core.checks import cotangent, finite_array, frozen, integer, number
from .._core.limits import require_memory
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Pullback, Stage

_ROUNDING = 1e-9  # knots that differ by less than this share of their size are one value


class Ranks(Stage):
    """`(..., features)` to the same: each feature through a piecewise linear map of its own.

    Feature `j` becomes `np.interp(x[..., j], knots[:, j], levels[:, j])`, which is constant beyond
    the outer knots. At a knot, the slope is the one on its right. With the knots of `Ranks.fit`,
    no unit, heavy tail or wild sample gives one feature more weight than another.

    Parameters
    ----------
    knots, levels : array of shape (count, features)
        Each column of `knots` ascends, and equal knots have equal levels. They are settings, which
        training does not change.

    Examples
    --------
    >>> from pllay_ref import nn
    >>> nn.Ranks([[0], [1], [101]], [[0], [0.5], [1]])([[0.5], [51], [999]]).tolist()
    [[0.25], [0.75], [1.0]]
    """

    def __init__(self, knots: Any, levels: Any) -> None:
        self.knots = frozen(finite_array(knots, "knots"))
        self.levels = frozen(finite_array(levels, "levels"))
        if self.knots.ndim != 2 or len(self.knots) < 2 or self.levels.shape != self.knots.shape:
            raise ValueError(
                f"knots has shape {self.knots.shape} and levels {self.levels.shape}: both must be "
                "(count, features), with a count of two or more"
            )
        gaps, steps = np.diff(self.knots, axis=0), np.diff(self.levels, axis=0)
        if (gaps < 0).any() or steps[gaps == 0].any():
            raise ValueError("each column of knots must ascend, and equal knots have equal levels")

    @classmethod
    def fit(cls, x: Any, count: int = 32, resolution: float = 0.0) -> "Ranks":
        """Maps that spread each training feature about evenly from -1/2 to 1/2.

        The knots are quantiles. A value that many samples share gets the middle of their ranks, so
        a constant feature becomes 0.

        Parameters
        ----------
        x : array of shape (samples, features)
            The training features.
        count : int
            The number of knots.
        resolution : float
            Neighbouring knots that are no farther apart get one level.

        Examples
        --------
        >>> from pllay_ref import nn
        >>> x = [[1, 7], [2, 7], [3, 7], [1000, 7]]
        >>> nn.Ranks.fit(x, count=4)(x).round(2).tolist()
        [[-0.5, 0.0], [-0.17, 0.0], [0.17, 0.0], [0.5, 0.0]]
        """
        if is_ragged(x):
            raise ValueError("x has samples of different sizes: fit on np.concatenate(x), its rows")
        rows, count = finite_array(x, "x"), integer(count, "count", least=4)
        if rows.ndim != 2 or not rows.size:
            raise ValueError(
                f"x has shape {rows.shape}: it must be (samples, features), as after Flatten"
            )
        knots = np.quantile(rows, np.linspace(0, 1, count), axis=0, overwrite_input=True)
        least = _ROUNDING * np.abs(knots[1:]) + number(resolution, "resolution", "[0, inf)")
        apart = np.diff(knots, axis=0) > least
        # Each knot takes the middle of its run of equal knots.
        places, edge = np.arange(count)[:, None], np.ones((1, rows.shape[1]), bool)
        first = np.maximum.accumulate(np.where(np.vstack([edge, apart]), places, 0))
        last = np.minimum.accumulate(np.where(np.vstack([apart, edge]), places, count)[::-1])[::-1]
        levels = (first + last) / (2 * count - 2) - 0.5
        # The outer pieces go on as far again, so the extreme samples still have a slope.
        for array in knots, levels:
            array[[0, -1]] += array[[0, -1]] - array[[1, -2]]
        return cls(knots, levels)

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch, (count, features) = Batch.read(x, 1, "x"), self.knots.shape
        rows, shape = batch.stacked((features,)), (*batch.shape, features)
        require_memory(64 * rows.size, f"ranks of shape {shape}", "pass fewer samples")
        passed = np.zeros(rows.shape, np.int32)
        for knot in self.knots:
            passed += rows >= knot
        # Beyond the outer knots, both ends of a piece are that knot.
        columns = np.arange(features)
        low, high = (np.maximum(passed - 1, 0), columns), (np.minimum(passed, count - 1), columns)
        start, level = self.knots[low], self.levels[low]
        gap, step = self.knots[high] - start, self.levels[high] - level
        inside = gap > 0
        gap[~inside] = 1
        y = level + step * (np.where(inside, rows - start, 0) / gap)
        return y.reshape(shape), lambda dy: Gradients(
            batch.restore(cotangent(dy, shape).reshape(gap.shape) * step / gap), {}
        )
