"""What rounding can do to any stage, found by running it on inputs a rounding error away.

This is all that the oracle knows of a stage whose record has no rule for its ties.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._core.types import Array, Mask
from ..._nested.tree import leaves, parts
from ...diagrams import Diagrams
from ...distances import bottleneck_matching
from ...stage import Gradients, Stage
from ..flattening import (
    as_gradient,
    checked_vjp,
    cut,
    distance,
    flat,
    largest,
    moved,
    per_leaf,
    random_step,
)
from ..tolerances import FEW_PROBES, MAJORITY, MANY_PROBES, MOST_PROBES, UNSEEN
from .branches import Block, both_ways, less, one_group, unit_rows


def joined(stage: Stage, grads: Gradients) -> Array:
    """The gradient of the input, then those of the parameters, as one vector."""
    return np.concatenate([flat(grads.input), *(grads.params[n] for n in stage.params)], axis=None)


class Probes:
    """`stage` at `x`, and at pairs of opposite steps from it. Vectors are as in `joined`."""

    def __init__(self, stage: Stage, x: Any, y: Any, error: float, rounding: float) -> None:
        self._stage, self._x, self._y = stage, x, y
        self._rng = np.random.default_rng(0)
        self.like = [*leaves(x), *stage.params.values()]
        self._point, self._inputs = flat(self.like), len(flat(x))
        self._sizes = rounding * per_leaf(self.like, self._point, lambda a: largest(a) or 1.0)
        self._sizes[: self._inputs] += error
        self._pairs: list[tuple[Any, Any]] = []
        self._outputs: list[Any] = []
        self._further = [self._add_pair(further=True) for _ in range(FEW_PROBES)]
        self.change = max(distance(y, other) for other in self._outputs)

    def _add_pair(self, further: bool = False) -> Any:
        n = self._inputs
        step = self._sizes * self._rng.uniform(-1, 1, len(self._sizes))
        step[:n] = random_step(self._stage, self._x, self._sizes[:n], self._rng)
        self._pairs.append((self._at(step), self._at(-step)))
        return self._at(2 * step) if further else None

    def _at(self, step: Array) -> Callable[[Array], Array]:
        stage, n = self._stage, self._inputs
        if stage.params:
            stage = copy.deepcopy(stage)
            arrays = list(stage.params.values())
            for array, change in zip(arrays, cut(arrays, step[n:]), strict=True):
                array += change
        y, pullback = checked_vjp(stage, moved(self._x, step[:n]))
        self._outputs.append(y)
        sources = _sources(self._y, y)
        return lambda dy: joined(stage, pullback(as_gradient(y, np.append(dy, 0)[sources])))

    def tolerance(self, dy: Array) -> Array:
        """The gradient's smooth change over one step. Along one ray, ties break the same way."""
        rays = zip(self._pairs, self._further, strict=False)
        changes = [per_leaf(self.like, far(dy) - near(dy)) for (near, _), far in rays]
        return 2 * np.median(changes, axis=0)

    def opens_bars(self, diagonal: Array, slack: float) -> bool:
        """Whether a probe has a bar that the reference lacks, where it would get a cotangent."""
        for y in self._outputs if len(diagonal) else []:
            new = flat(y)[_sources(self._y, y) < 0]
            if (~(np.abs(new[:, None] - diagonal[:, 0]) > slack)).any():
                return True
        return False

    def kinks(
        self, dy: Array, ours: Array, noise: Array, thorough: bool
    ) -> tuple[list[Block], bool]:
        """The groups of moves from `ours` that the probes show, and whether that is all."""
        first = (f(dy) - ours for pair in self._pairs[:FEW_PROBES] for f in pair)
        if not thorough and all((np.abs(jump) <= noise).all() for jump in first):
            return [], True
        while len(self._pairs) < (MOST_PROBES if thorough else MANY_PROBES):
            self._add_pair()
        jumps = np.array([[f(dy) - ours for f in pair] for pair in self._pairs])
        jumps[np.abs(jumps) <= noise] = 0
        if (groups := self._exchanges(jumps.reshape(-1, len(ours)), ours, noise)) is not None:
            return groups, True
        moving = jumps.any(axis=(0, 1))
        if _two_sided(jumps[..., moving], 2 * noise[moving]):
            return _segments(jumps.reshape(-1, len(ours)), 2 * noise), True
        return self._anything(jumps.reshape(-1, len(ours)), noise), False

    def _exchanges(self, jumps: Array, ours: Array, noise: Array) -> list[Block] | None:
        """Moves within classes of equal inputs, if no probe changed the total of any class."""
        n = self._inputs
        if jumps[:, n:].any():
            return None
        order = np.argsort(self._point[:n])
        starts = np.flatnonzero(np.diff(self._point[order]) > self._sizes[order[1:]]) + 1
        groups = []
        for members in np.split(order, starts):
            if not jumps[:, members].any():
                continue
            if np.abs(jumps[:, members].sum(axis=1)).max() > noise[members].sum():
                return None
            whole = ours[members].sum()
            positive = np.maximum(ours[members] + jumps[:, members], 0).sum(axis=1).max()
            rows = unit_rows(members, len(ours))
            first = 1.0 * (np.arange(len(ours)) == members[np.abs(ours[members]).argmax()])
            groups += [less(rows, first, mass) for mass in (positive, whole - positive)]
            groups.append((whole * first - ours[members] @ rows)[None])
        return [*map(one_group, groups)]

    def _anything(self, jumps: Array, noise: Array) -> list[Block]:
        """Any move but one that changes the derivative along `x`, if no probe changed that."""
        size = UNSEEN * per_leaf(self.like, np.abs(jumps).max(axis=0))
        free = np.flatnonzero(size)
        rows = unit_rows(free, len(size), size[free])
        x = np.where(np.isfinite(self._point), self._point, 0)
        x[self._inputs :] = 0
        weight = np.abs(x) * size
        if weight.any() and np.abs(jumps @ x).max() <= noise @ np.abs(x):
            pivot = np.full(len(free), weight.argmax())
            rows = rows - unit_rows(pivot, len(size), rows @ x / x[pivot])
        return [(both_ways(rows), np.tile(np.arange(len(free)), 2))]


def _two_sided(jumps: Array, noise: Array) -> bool:
    """Whether each kink has two sides, all seen: opposite probes then land on opposite sides.

    `jumps` is `(pairs, 2, entries)`. A kink that few probes reach is too far off to matter.
    """
    low, high = jumps.min(axis=(0, 1)), jumps.max(axis=(0, 1))
    opposite = (np.abs(jumps.sum(axis=1) - low - high) <= 2 * noise).mean(axis=0) >= MAJORITY
    seen_twice = (high - jumps <= noise).sum(axis=(0, 1)) >= 2
    distant = (jumps == 0).mean(axis=(0, 1)) > MAJORITY
    return bool((opposite & seen_twice | distant).all())


def _segments(jumps: Array, noise: Array) -> list[Block]:
    """One move for the entries that switch together between two values; a range for any other."""
    low, high = jumps.min(axis=0), jumps.max(axis=0)
    at_high: Mask = high - jumps <= noise
    binary = (at_high | (jumps - low <= noise)).all(axis=0)
    entries, kink = np.flatnonzero(jumps.any(axis=0)), dict[Any, int]()
    patterns = (at_high ^ at_high[0]).T
    keys = (patterns[entry].tobytes() if binary[entry] else entry for entry in entries)
    owner = np.array([kink.setdefault(key, len(kink)) for key in keys], dtype=np.int64)
    ends = np.where(at_high[0], [high, low], [low, high])[:, entries]
    places = np.append(2 * owner, 2 * owner + 1), np.tile(entries, 2)
    moves = sparse.csr_array((ends.ravel(), places), (2 * len(kink), len(low)))
    return [(moves, np.arange(len(kink)).repeat(2))]


def _sources(ours: Any, other: Any) -> Any:
    """For each entry of a probe's output, the entry of `ours` whose cotangent it takes, or -1."""
    found, start = [np.empty(0, dtype=int)], 0
    for a, b in zip(parts(ours), parts(other), strict=True):
        size = len(flat(a))
        if isinstance(a, Diagrams):
            rows, dims = np.full(len(b.bars), -1), tuple(range(a.max_dim + 1))
            for mine, its in zip(*(d.spans(dims).reshape(-1, 2) for d in (a, b)), strict=True):
                pairs = bottleneck_matching(a.bars[slice(*mine)], b.bars[slice(*its)]).pairs
                pairs = pairs[(pairs >= 0).all(axis=1)]
                rows[its[0] + pairs[:, 1]] = mine[0] + pairs[:, 0]
            found.append(np.where(rows[:, None] < 0, -1, start + 2 * rows[:, None] + (0, 1)))
        else:
            found.append(start + np.arange(size))
        start += size
    return np.concatenate(found, axis=None)
