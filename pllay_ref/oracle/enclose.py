"""A pipeline's forward pass with an error bound, and its backward pass on sets of gradients.

Going forward, each stage learns how far rounding may have moved its input. Going back, it pulls
back the branches of the stages after it, and adds those of its own ties within that distance.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._core.tree import parts
from .._core.types import Array
from ..compose import Flatten, Parallel, Sequential
from ..diagrams import Diagrams
from ..filtrations.dtm import DTM, PointDTM
from ..filtrations.negate import Negate
from ..filtrations.weight_dtm import WeightDTM
from ..layers.landscape import Landscape
from ..layers.pllay import PLLay, StructureElements
from ..persistence.cubical.stage import Cubical
from ..persistence.each import Each
from ..persistence.rips.stage import Rips
from ..persistence.simplicial.extended import Extended
from ..persistence.simplicial.stage import LowerStar, Simplicial
from . import kinks
from .branches import Branches, Rows, less, total
from .probes import Probes, joined
from .trees import as_gradient, flat, largest, per_leaf

_MOST_WORK = 5 * 10**6  # entries of all the branches that one stage pulls back


def rounding_of(dtype: Any) -> float:
    """The relative error allowed to one stage: it may lose a quarter of its digits."""
    return float(np.finfo(dtype).eps) ** 0.75


class Enclosure(NamedTuple):
    """What a right backend may return."""

    y: Any
    error: float  # how far its output may be from `y`; `inf` if rounding can make that jump
    back: Callable[[Branches], tuple[Branches, dict[str, Branches]]]  # to input and parameters


def enclose(stage: Any, x: Any, dtype: Any, error: float = 0.0) -> Enclosure:
    """`stage` at an input that is within `error` of `x`. Subclasses may differ, so are probed."""
    if type(stage) is PLLay:
        y, error, back = enclose(Sequential(*filter(None, stage.split())), x, dtype, error)

        def unprefixed(dy: Branches) -> tuple[Branches, dict[str, Branches]]:
            dx, params = back(dy)
            return dx, {name.removeprefix("1."): value for name, value in params.items()}

        return Enclosure(y, error, unprefixed)
    if type(stage) is Sequential:
        return _in_turn(stage, x, dtype, error)
    if type(stage) in (Parallel, Each):
        return _side_by_side(stage, x, dtype, error)
    kind = _RULES.get(type(stage), _Probed) if error < np.inf else _Unknown
    try:
        step = kind(stage, x, dtype, error)
    except ValueError:  # the probes left the stage's domain: it has no `tangent` for that
        step = _Unknown(stage, x, dtype, error)
    return Enclosure(step.y, step.error, step.back)


def _in_turn(stage: Sequential, x: Any, dtype: Any, error: float) -> Enclosure:
    backs = []
    for part in stage.stages:
        x, error, back = enclose(part, x, dtype, error)
        backs.append(back)

    def backward(dy: Branches) -> tuple[Branches, dict[str, Branches]]:
        params = {}
        for i, back in reversed(list(enumerate(backs))):
            dy, own = back(dy)
            params.update({f"{i}.{name}": value for name, value in own.items()})
        return dy, params

    return Enclosure(x, error, backward)


def _side_by_side(stage: Any, x: Any, dtype: Any, error: float) -> Enclosure:
    shared = isinstance(stage, Parallel)
    inputs = [x] * len(stage.stages) if shared else list(x)
    found = [enclose(*pair, dtype, error) for pair in zip(stage.stages, inputs, strict=True)]
    y, size = stage(x), len(flat(x))
    places = np.arange(len(flat(y)))
    if shared:
        widths = np.cumsum([np.shape(part.y)[-1] for part in found])
        columns = np.split(places.reshape(y.shape), widths, axis=-1)
    else:
        columns = np.split(places, np.cumsum([len(flat(part.y)) for part in found], dtype=int))
    starts = np.cumsum([0, *(0 if shared else len(flat(sample)) for sample in inputs)])

    def backward(dy: Branches) -> tuple[Branches, dict[str, Branches]]:
        terms, params = [Branches(np.zeros(size), np.zeros(size))], {}
        for i, part in enumerate(found):
            dx, own = part.back(dy.take(columns[i].ravel()))
            terms.append(dx.placed(starts[i], size))
            params.update({f"{i}.{name}": value for name, value in own.items()})
        return total(terms), params

    return Enclosure(y, max((part.error for part in found), default=error), backward)


@dataclass
class _Step:
    """One stage. Its vectors hold the input, then the parameters."""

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
        unknown = Branches(centre, np.full(len(centre), np.inf))
        if np.isinf(dy.blur).any():
            dx = replace(unknown, doubt=dy.doubt)
        elif self.error == np.inf:
            dx = replace(unknown, doubt=f"rounding can make {self.name}, or its input, jump")
        elif self.cost(dy, len(centre)) > _MOST_WORK:
            dx = replace(unknown, doubt=f"too many ties follow {self.name}")
        else:
            signs = np.random.default_rng(0).choice([-1.0, 1.0], (2, len(dy.blur)))
            blur = np.max([np.abs(self.pull(dy.blur * s)) for s in (1, *signs)], axis=0)
            blur += self.rounding * per_leaf(self.like, centre) * (centre != 0)
            dx = Branches(centre, blur, doubt=dy.doubt, sure=dy.sure)
            if dy.moves is not None:
                dx = dx.with_moves(self.pull_rows(dy.moves), dy.owner)
            dx = self.own(dy, dx)
        if not self.stage.params:
            return dx, {}
        sizes = [len(flat(self.x)), *(a.size for a in self.stage.params.values())]
        first, *rest = map(dx.take, np.split(np.arange(len(centre)), np.cumsum(sizes)[:-1]))
        return first, dict(zip(self.stage.params, rest, strict=True))

    def moves(self, ties: Iterable[kinks.Tie], low: Array, high: Array) -> Iterator[Any]:
        """The groups that take cotangents between `low` and `high` to the other branches."""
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


class _Unknown(_Step):
    def forward(self) -> float:
        return np.inf


class _Rearranging(_Step):
    """Each entry keeps its place in the flat vector, so sparse rows can stay sparse."""

    def pull_rows(self, rows: Rows) -> Any:
        return rows.multiply(self.pull(np.ones(rows.shape[1])))

    def cost(self, dy: Branches, size: int) -> int:
        return 0


class _Selecting(_Step):
    def forward(self) -> float:
        stage, error = self.stage, self.incoming
        if not isinstance(stage, Rips):
            self.cells = kinks.entry_cells(self.x, getattr(stage, "ndim", 1), 2 * error)
            return super().forward()
        if stage.metric == "precomputed":  # it is symmetric to rounding only
            error += self.rounding * largest(flat(self.x))
            self.cells = kinks.entry_cells(self.x, 2, 2 * error, vertices=True)
        else:
            self.cells = kinks.cloud_cells(self.x, error, self.rounding)
        exact = (
            not self.incoming and np.array(stage.threshold, self.dtype).item() == stage.threshold
        )
        if any(kinks.on_threshold(cells, stage.threshold, exact) for cells in self.cells):
            return np.inf
        return max((cells.slack for cells in self.cells), default=0.0)

    def own(self, dy: Branches, dx: Branches) -> Branches:
        low, high = dy.reach
        ties = kinks.bar_ties(self.cells, self.y, (low != 0) | (high != 0))
        ghosts = [group for cells in self.cells for group in cells.ghost_groups(dy.ghosts)]
        blur = dx.blur
        if self.incoming and self.cells and self.cells[0].points is not None:
            # An edge turns by the error of its ends over its length.
            lengths = np.where(self.y.bars > self.error, self.y.bars, np.inf).ravel()
            turns = np.maximum(-low, high) * self.error / lengths
            blur = blur + 2 * turns.max(initial=0.0) * (dx.centre != 0)
        return replace(dx, blur=blur).with_groups([*self.moves(ties, low, high), *ghosts])


class _Tents(_Step):
    def forward(self) -> float:
        self.slack = 2 * self.incoming + 2 * self.rounding * (np.abs(self.stage.t) + self.y)
        return largest(self.slack) / 2

    def own(self, dy: Branches, dx: Branches) -> Branches:
        low, high = dy.reach
        size = np.maximum(-low, high).reshape(self.y.shape)
        ties = kinks.tent_ties(self.stage, self.x, self.y, size != 0, self.slack)
        at_zero = (size * (self.y <= self.slack)).reshape(-1, len(self.stage.t)).sum(axis=0)
        ghosts = np.column_stack([self.stage.t, at_zero])[at_zero > 0]
        return replace(dx, ghosts=ghosts).with_groups(self.moves(ties, low, high))


class _Probed(_Step):
    def forward(self) -> float:
        self.probes = Probes(self.stage, self.x, self.y, self.incoming, self.rounding)
        scale = max(largest(flat(self.y)), largest(flat(self.like)))
        if scale and self.probes.change > 0.05 * scale + 1e3 * self.incoming:
            return np.inf
        return self.probes.change + self.rounding * largest(flat(self.y))

    def own(self, dy: Branches, dx: Branches) -> Branches:
        low, high = dy.reach
        blur = dx.blur + self.probes.blur(dy.centre)
        whole = True
        if self.probes.opens_bars(dy.ghosts, 4 * self.error):
            return replace(dx, blur=blur + np.inf, doubt=f"rounding can add bars to {self.name}")
        for part in (dy.centre, high - dy.centre, low - dy.centre):
            if part.any():
                ours = self.pull(part)
                noise = 4 * (self.probes.blur(part) + self.rounding * per_leaf(self.like, ours))
                # The layer's one kink, at x = mu, cannot hide from any probe.
                sure = dy.sure and type(self.stage) is not StructureElements
                found, closed = self.probes.kinks(part, ours, noise, sure)
                dx, whole = dx.with_blocks(found), whole and closed
                blur = blur + noise * bool(found)
        ghosts = dx.ghosts
        if any(isinstance(part, Diagrams) for part in parts(self.x)):
            ghosts = np.array([[np.nan, largest(dx.centre) + np.maximum(-low, high).sum()]])
        doubt = "" if whole else f"{self.name} has a kink with more branches than can be listed"
        return replace(dx, blur=blur, ghosts=ghosts, doubt=dx.doubt or doubt)


class _Measuring(_Probed):
    def forward(self) -> float:
        self.probes = Probes(self.stage, self.x, self.y, self.incoming, self.rounding)
        queries = kinks.Measures(self.stage, self.x, self.incoming, self.rounding).queries
        self.nodes = np.finfo(self.dtype).eps * largest(queries)  # they are rounded too
        return self.probes.change + self.rounding * largest(self.y) + 4 * self.nodes

    def own(self, dy: Branches, dx: Branches) -> Branches:
        low, high = dy.reach
        measures = kinks.Measures(self.stage, self.x, self.incoming, self.rounding)
        ties = measures.ties(self.y.ravel(), np.maximum(-low, high))
        dx = dx.with_groups(self.moves(ties, low, high))
        if measures.singular:
            doubt = f"{self.name} is about to leave 0, where its slope in the weights is unbounded"
            return replace(dx, blur=dx.blur + np.inf, doubt=doubt)
        turn = 4 * self.stage.r * self.nodes / (largest(self.y) or np.inf)
        blur = dx.blur + self.probes.blur(dy.centre) + turn * per_leaf(self.like, dx.centre)
        blur += measures.blur
        return replace(dx, blur=blur)


_RULES: dict[type, type[_Step]] = {
    **dict.fromkeys((Negate, Flatten), _Rearranging),
    **dict.fromkeys((Cubical, Rips, Simplicial, LowerStar, Extended), _Selecting),
    **dict.fromkeys((DTM, PointDTM, WeightDTM), _Measuring),
    Landscape: _Tents,
}
