"""How one stage passes on rounding, and which other gradients are right at its ties.

Going forward, a rule learns how far rounding may have moved the stage's input. Going back, it pulls
back the branches of the stages after it, and adds those of its own ties within that distance.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Array, Index
from ..._nested.tree import parts
from ...diagrams import Diagrams
from ..flattening import as_gradient, flat, largest, per_leaf
from ..precision import eps_of
from ..tolerances import COARSEST, STEEPEST, TERMS, rounding_of
from .branches import Branches, Rows, less
from .probes import Probes, joined

_MOST_WORK = 5 * 10**6  # entries of all the branches that one stage pulls back


class Tie(NamedTuple):
    """The derivative of each of `outputs` may be any convex combination of `rows`.

    With `columns`, that holds for those entries of the input, and the others are left as they are.
    """

    outputs: Index
    rows: Rows
    columns: slice = slice(None)


@dataclass
class Rule:
    """`stage` at an input within `incoming` of `x`. Vectors hold the input, then the parameters."""

    stage: Any
    x: Any
    dtype: Any
    incoming: float

    def __post_init__(self) -> None:
        self.y, self._pullback = self.stage.vjp(self.x)
        self.rounding, self.name = rounding_of(self.dtype), type(self.stage).__name__
        self.like = [*map(flat, parts(self.x)), *self.stage.params.values()]
        self.error = self.forward()

    def forward(self) -> float:
        """The error of the output. The median is the scale, as a huge value may be a mask."""
        sizes = np.abs(flat(self.x))
        sizes = sizes[(sizes > 0) & (sizes < np.inf)]
        return self.incoming + self.rounding * (float(np.median(sizes)) if len(sizes) else 1.0)

    def own(self, dy: Branches, dx: Branches) -> Branches:
        """`dx`, the pullback of `dy` by the reference, with this stage's own freedom added."""
        return dx

    def pull(self, dy: Array) -> Array:
        return joined(self.stage, self._pullback(as_gradient(self.y, dy)))

    def pull_rows(self, rows: Rows) -> Any:
        return np.array([self.pull(row) for row in rows.toarray()])

    def cost(self, dy: Branches, size: int) -> int:
        return len(dy.owner) * (len(dy.centre) + size)

    def back(self, dy: Branches) -> tuple[Branches, dict[str, Branches]]:
        centre = self.pull(dy.centre)
        ours = Branches(centre, np.zeros(len(centre)))
        if np.isinf(dy.tolerance).any():
            dx = ours.unbounded(dy.undecided)
        elif self.error == np.inf:
            dx = ours.unbounded(f"rounding can make {self.name}, or its input, jump")
        elif self.cost(dy, len(centre)) > _MOST_WORK:
            dx = ours.unbounded(f"too many ties follow {self.name}")
        else:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (2, len(dy.tolerance)))
            # An entry of the gradient is a sum. It errs with its terms, even if they cancel.
            spread = dy.tolerance + TERMS * self.rounding * np.abs(dy.centre)
            tolerance = np.max([np.abs(self.pull(spread * s)) for s in (1, *signs)], axis=0)
            tolerance += self.rounding * per_leaf(self.like, centre) * (centre != 0)
            dx = Branches(centre, tolerance, undecided=dy.undecided, thorough=dy.thorough)
            if dy.moves is not None:
                dx = dx.with_moves(self.pull_rows(dy.moves), dy.owner)
            dx = self.own(dy, dx)
        if not self.stage.params:
            return dx, {}
        sizes = [len(flat(self.x)), *(a.size for a in self.stage.params.values())]
        first, *rest = map(dx.take, np.split(np.arange(len(centre)), np.cumsum(sizes)[:-1]))
        return first, dict(zip(self.stage.params, rest, strict=True))

    def moves(self, ties: Iterable[Tie], dy: Branches) -> Iterator[Any]:
        """The groups that take every cotangent within the reach of `dy` to the other branches."""
        low, high = dy.reach
        for outputs, rows, columns in ties:
            for amounts in (np.maximum(high[outputs], 0), np.minimum(low[outputs], 0)):
                if amounts.any():
                    # All go to the branch of the largest, and from there together to any.
                    lead = int(np.abs(amounts).argmax())
                    ours = self._row(outputs[lead], 1.0, columns)
                    yield less(rows, ours, amounts.sum())
                    if np.count_nonzero(amounts) > 1:
                        yield (amounts.sum() * ours - self._row(outputs, amounts, columns))[None]

    def _row(self, outputs: Any, amounts: Any, columns: slice) -> Array:
        dy = np.zeros(len(flat(self.y)))
        dy[outputs] = amounts
        whole = self.pull(dy)
        row = np.zeros_like(whole)
        row[columns] = whole[columns]
        return row


class Unknown(Rule):
    """Nothing bounds the output."""

    def forward(self) -> float:
        return np.inf


class Rearranging(Rule):
    """Each entry keeps its place in the flat vector, so sparse rows can stay sparse."""

    def pull_rows(self, rows: Rows) -> Any:
        return rows.multiply(self.pull(np.ones(rows.shape[1])))

    def cost(self, dy: Branches, size: int) -> int:
        return 0


class Probed(Rule):
    """Any stage: it is run on inputs a rounding error away."""

    hidden_kinks = True  # a few probes may miss one, so a finding is confirmed with many

    def forward(self) -> float:
        self.probes = Probes(self.stage, self.x, self.y, self.incoming, self.rounding)
        scale = max(largest(flat(self.y)), largest(flat(self.like)))
        if scale and self.probes.change > COARSEST * scale + STEEPEST * self.incoming:
            return np.inf
        return self.probes.change + self.rounding * largest(flat(self.y))

    def own(self, dy: Branches, dx: Branches) -> Branches:
        if self.probes.opens_bars(dy.diagonal, 4 * self.error):
            return dx.unbounded(f"rounding can add bars to {self.name}")
        low, high = dy.reach
        tolerance = dx.tolerance + self.probes.tolerance(dy.centre)
        whole = True
        for part in (dy.centre, high - dy.centre, low - dy.centre):
            if part.any():
                ours = self.pull(part)
                noise = 4 * (
                    self.probes.tolerance(part) + self.rounding * per_leaf(self.like, ours)
                )
                thorough = dy.thorough and self.hidden_kinks
                found, closed = self.probes.kinks(part, ours, noise, thorough)
                dx, whole = dx.with_blocks(found), whole and closed
                if found:
                    tolerance = tolerance + noise
        diagonal = dx.diagonal
        if any(isinstance(part, Diagrams) for part in parts(self.x)):
            diagonal = np.array([[np.nan, largest(dx.centre) + dy.extent.sum()]])
        undecided = "" if whole else f"{self.name} has a kink with more branches than can be listed"
        return replace(
            dx, tolerance=tolerance, diagonal=diagonal, undecided=dx.undecided or undecided
        )


class OnProbabilities(Probed):
    """A stage that documents inputs between 0 and 1, so their precision is relative to 1.

    A backend may well compute `1 - x`, which loses the digits of a small probability.
    """

    def forward(self) -> float:
        if largest(flat(self.x)) ** 2 < eps_of(self.dtype):  # under half of the digits are left
            return np.inf
        self.incoming += eps_of(self.dtype)
        return super().forward()
