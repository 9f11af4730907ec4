"""From a failing case to a small one that fails in the same way."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..._core.description import Path, by_path, replaced
from ..._core.types import Array
from ..._nested.padded import pad, unpad
from ..._nested.tree import leaves, parts, rebuild
from ...diagrams import Diagrams
from ...grid import Grid
from ...stage import Stage
from ..flattening import largest
from ..record import Case, changed, record_of

_MOST_TRIES = 600

# A step is built only when it is tried, as most stages refuse most of them.
_Step = Callable[[], Case]


def shrink(case: Case, fails: Callable[[Case], bool], resize: bool = True) -> Case:
    """Take simpler cases for as long as they fail. Shapes stay, unless it may `resize`."""
    moves = [_fewer_items, _shorter_axes, _smaller_settings] if resize else []
    tries, improved = 0, True
    while improved:
        improved = False
        for move in (*moves, _rounder_values):
            done = 0  # steps that did not fail are not tried again in this pass
            while tries < _MOST_TRIES and (steps := list(move(case))[done:]):
                for step in steps[: _MOST_TRIES - tries]:
                    tries += 1
                    if (simpler := _failing(step, fails)) is not None:
                        case, improved = simpler, True
                        break
                    done += 1
    return case


def _failing(step: _Step, fails: Callable[[Case], bool]) -> Case | None:
    try:
        case = step()
        case.stage(case.x)
    except (ValueError, TypeError):  # the step made the case invalid
        return None
    return case if fails(case) else None


def _holding(case: Case, arrays: list[Array]) -> Any:
    """The input of `case` with other arrays, which for its `Diagrams` are padded."""
    return unpad(case.stage.takes, rebuild(case.x, arrays, gradient=True))


def _cuts(n: int) -> list[Any]:
    """Runs of places to delete from `n`: all but one end, halves, then single places."""
    runs = [range(1, n), range(n - 1), range(n // 2), range(n // 2, n)]
    runs += [range(i, i + 1) for i in reversed(range(min(n, 40)))]
    return [list(run) for run in dict.fromkeys(runs) if 0 < len(run) < n]


def without(items: Any, cut: list[int]) -> list[Any]:
    """`items`, less those at the places `cut`."""
    return [item for i, item in enumerate(items) if i not in cut]


def shorter_grid(grid: Grid, axis: int, less: int) -> Grid:
    """`grid` with `less` fewer nodes on a negative `axis`, if it has that axis."""
    shape = grid.shape - less * (np.arange(-grid.ndim, 0) == axis)
    rows = zip(grid.bounds, grid.spacing, shape, strict=True)
    return Grid([(low, low + h * (n - 1)) for (low, _), h, n in rows], tuple(shape))


def _fewer_items(case: Case) -> Iterator[_Step]:
    """Samples of a list."""
    stage, x = case
    lists = x if isinstance(x, tuple) else (x,)

    def step(cut: list[int]) -> Case:
        less = tuple(without(items, cut) for items in lists)
        fewer = record_of(stage).resized(stage, 0, cut)
        return Case(fewer, less if isinstance(x, tuple) else less[0])

    if isinstance(lists[0], list):
        yield from (partial(step, cut) for cut in _cuts(len(lists[0])))


def _shorter_axes(case: Case) -> Iterator[_Step]:
    """Slices of one array, of both halves of a pair, or of both axes of a matrix."""
    stage, x = case
    arrays = leaves(pad(x))
    choices = [[i] for i in range(len(arrays))]
    if isinstance(x, tuple):
        choices.append([0, 1])

    def step(chosen: list[int], axes: list[int], cut: list[int], pool: Any = None) -> Case:
        less = list(arrays)
        for i, axis in itertools.product(chosen, axes):
            if axis >= less[i].ndim or less[i].shape[axis] <= cut[-1]:
                raise ValueError("the halves differ in this axis")
            kept = without(range(less[i].shape[axis]), cut)
            less[i] = pool.reduceat(less[i], kept, axis) if pool else less[i].take(kept, axis)
        resized = record_of(stage).resized(stage, axes[0] - arrays[chosen[0]].ndim, cut)
        return Case(resized, _holding(case, less))

    for chosen in reversed(choices) if arrays else []:
        first = arrays[chosen[0]]
        symmetric = first.ndim > 1 and np.array_equal(first, first.mT)
        for axis, n in enumerate(first.shape):
            both = [[axis, axis + 1]] if symmetric and axis == first.ndim - 2 else []
            for axes, cut in itertools.product([*both, [axis]], _cuts(n)):
                yield partial(step, chosen, axes, cut)
    # Two neighbouring slices of an image as one can keep the bars that a cut loses.
    for axis, n in enumerate(x.shape) if isinstance(x, np.ndarray) and x.size < 100 else []:
        for i, pool in itertools.product(range(1, n), (np.minimum, np.maximum)):
            yield partial(step, [0], [axis], [i], pool)


def _smaller_settings(case: Case) -> Iterator[_Step]:
    """The settings that the records let shrink, at any depth of a pipeline."""
    found = by_path(case.stage)

    def step(path: Path, make: Callable[[], Any]) -> Case:
        stage = replaced(case.stage, {path: make()}, lambda old, new: changed(old, **new))
        return Case(stage, case.x)

    def may_shrink(path: Path) -> bool:
        """Whether each object on the way to `path` is a stage whose record names the next key."""
        holders = ((found[path[:n]], key) for n, key in enumerate(path) if isinstance(key, str))
        return all(isinstance(s, Stage) and key in record_of(s).shrinks for s, key in holders)

    for path, value in found.items():
        if not isinstance(value, Stage) and may_shrink(path):
            yield from (partial(step, path, make) for make in _simpler(value))


def _simpler(value: Any) -> Iterator[Callable[[], Any]]:
    """Makers of a setting that is smaller or rounder than `value`."""
    if isinstance(value, Grid):
        yield from (partial(shorter_grid, value, axis, 1) for axis in range(-value.ndim, 0))
        yield from (partial(Grid, b, value.shape) for b in _roundings(np.array(value.bounds)))
    elif isinstance(value, int):
        if value > 0:
            yield partial(int, value - 1)
    elif isinstance(value, float):
        yield from (partial(float, near) for near in _roundings(np.array(value)))
    elif isinstance(value, np.ndarray):
        yield from (partial(np.delete, value, cut, 0) for cut in _cuts(len(value)))
        yield from (near.copy for near in _roundings(value))
    elif value:
        yield from (partial(without, value, cut) for cut in _cuts(len(value)))


def _roundings(array: Array) -> list[Array]:
    """`array` to fewer digits than it has, the fewest first."""
    found = []
    for digits in range(4):
        near = array.round(digits - math.ceil(math.log10(largest(array) or 1))) + 0.0
        if np.array_equal(near, array):
            break
        found.append(near)
    return found


def _rounder_values(case: Case) -> Iterator[_Step]:
    stage, x = case
    arrays = leaves(pad(x))
    for i, array in enumerate(arrays):
        options = _roundings(array)
        if isinstance(parts(x)[i], Diagrams):  # one bar less
            for row in np.argwhere(array[..., 0] < array[..., 1])[:40]:
                options.append(array.copy())
                options[-1][tuple(row)] = 0
        for option in options:
            new = [*arrays[:i], option, *arrays[i + 1 :]]
            yield lambda new=new: Case(stage, _holding(case, new))  # type: ignore[misc]
