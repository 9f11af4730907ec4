"""From a failing case to a small one that fails in the same way."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._core.tree import leaves, parts, rebuild
from .._core.types import Array
from ..compose import Composite
from ..diagrams import Diagrams
from ..grid import Grid
from ..persistence.cubical.stage import Cubical
from ..saving import construct
from ..stage import Stage, settings
from .cases import Case
from .padded import pad
from .trees import largest

_MOST_TRIES = 600

# A step is built only when it is tried, as most stages refuse most of them.
_Step = Callable[[], Case]


def shrink(case: Case, fails: Callable[[Case], bool], resize: bool = True) -> Case:
    """Take simpler cases for as long as they fail. Shapes stay, unless it may `resize`."""
    moves = [_fewer_items, _shorter_axes, _pooled, _smaller_settings] if resize else []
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


def _holding(x: Any, arrays: list[Array]) -> Any:
    """`x` with other arrays, which for its `Diagrams` are padded."""
    pairs = zip(parts(x), arrays, strict=True)
    made: list[Any] = [Diagrams.from_padded(a) if isinstance(p, Diagrams) else a for p, a in pairs]
    return rebuild(x, made, gradient=True)


def _changed(stage: Stage, **changes: Any) -> Stage:
    """`stage` with other settings. It keeps those of its parameters whose shape stays."""
    seed = {"rng": 0} if "rng" in inspect.signature(type(stage)).parameters else {}
    other = construct(type(stage), {**settings(stage), **seed, **changes})
    for name, array in {} if isinstance(stage, Composite) else other.params.items():
        same = array.shape == stage.params[name].shape
        array[...] = stage.params[name] if same else np.resize(stage.params[name], array.shape)
    return other


def _cuts(n: int) -> list[Any]:
    """Runs of places to delete from `n`: all but one end, halves, then single places."""
    runs = [range(1, n), range(n - 1), range(n // 2), range(n // 2, n)]
    runs += [range(i, i + 1) for i in reversed(range(min(n, 40)))]
    return [list(run) for run in dict.fromkeys(runs) if 0 < len(run) < n]


def _without(items: Any, cut: list[int]) -> list[Any]:
    return [item for i, item in enumerate(items) if i not in cut]


def _fewer_items(case: Case) -> Iterator[_Step]:
    """Samples of a list, and the stages that `Each` has for them."""
    stage, x = case
    lists = x if isinstance(x, tuple) else (x,)
    for cut in _cuts(len(lists[0])) if isinstance(lists[0], list) else []:
        less = tuple(_without(items, cut) for items in lists)
        yield lambda less=less: Case(stage, less if isinstance(x, tuple) else less[0])  # type: ignore[misc]
        if isinstance(stage, Composite):
            stages = _without(stage.stages, cut)
            yield lambda s=stages, less=less: Case(_changed(stage, stages=s), less[0])  # type: ignore[misc]


def _shorter_axes(case: Case) -> Iterator[_Step]:
    """Slices of one array, of both halves of a pair, or of both axes of a matrix."""
    stage, x = case
    arrays = leaves(pad(x))
    choices = [[i] for i in range(len(arrays))] + [[0, 1]] * isinstance(x, tuple)

    def step(chosen: list[int], axes: tuple[int, ...], cut: list[int]) -> Case:
        less = list(arrays)
        for i in chosen:
            for axis in axes:
                if axis >= less[i].ndim or less[i].shape[axis] <= cut[-1]:
                    raise ValueError("the halves differ in this axis")
                less[i] = np.delete(less[i], cut, axis)
        return Case(_fitted(stage, arrays[0].shape, less[0].shape, cut), _holding(x, less))

    for chosen in reversed(choices) if arrays else []:
        shape = arrays[chosen[0]].shape
        square = getattr(stage, "metric", "") == "precomputed"
        for axis in range(len(shape) - square):
            axes = (axis, axis + 1) if square and axis == len(shape) - 2 else (axis,)
            for cut in _cuts(shape[axis]):
                yield lambda c=chosen, a=axes, cut=cut: step(c, a, cut)  # type: ignore[misc]


def _pooled(case: Case) -> Iterator[_Step]:
    """Two neighbouring slices of an image as one, which can keep bars that a cut loses."""
    stage, x = case
    if isinstance(stage, Cubical) and isinstance(x, np.ndarray):
        for axis, pool in itertools.product(range(-stage.ndim, 0), (np.minimum, np.maximum)):
            for i in range(1, min(x.shape[axis], 40)):
                starts = np.delete(np.arange(x.shape[axis]), i)
                yield partial(Case, stage, pool.reduceat(x, starts, axis))


def _fitted(stage: Any, old: tuple[int, ...], new: tuple[int, ...], cut: list[int]) -> Stage:
    """`stage`, with the grid or the complex that an input of shape `new` needs."""
    name = type(stage).__name__
    if name == "Sequential" and stage.stages:
        return _changed(stage, stages=[_fitted(stage.stages[0], old, new, cut), *stage.stages[1:]])
    if name == "WeightDTM":
        return _changed(stage, grid=_resized(stage.grid, new[-stage.grid.ndim :]))
    if name == "Simplicial" and old[-1] != new[-1]:
        return _changed(stage, simplices=_without(stage.simplices, cut))
    for key in {"simplices", "edges"} & set(settings(stage)) if old[-1:] != new[-1:] else ():
        number = {v: i for i, v in enumerate(_without(range(old[-1]), cut))}
        kept = [s for s in getattr(stage, key) if all(v in number for v in s)]
        return _changed(stage, **{key: [tuple(number[v] for v in s) for s in kept]})
    return stage


def _resized(grid: Grid, shape: tuple[int, ...]) -> Grid:
    rows = zip(grid.bounds, grid.spacing, shape, strict=True)
    return Grid([(low, low + h * (n - 1)) for (low, _), h, n in rows], shape)


def _smaller_settings(case: Case) -> Iterator[_Step]:
    for make in _simpler(case.stage):
        yield lambda make=make: Case(make(), case.x)  # type: ignore[misc]


def _simpler(stage: Stage) -> Iterator[Callable[[], Stage]]:
    for key, value in settings(stage).items():
        for option in _options(key, value):
            yield lambda key=key, option=option: _changed(stage, **{key: option()})  # type: ignore[misc]


def _options(key: str, value: Any) -> Iterator[Callable[[], Any]]:
    plain: list[Any] = []
    if isinstance(value, Stage):
        yield from _simpler(value)
    elif key == "stages":
        for i, part in enumerate(value):
            for make in _simpler(part):
                yield lambda i=i, make=make: [*value[:i], make(), *value[i + 1 :]]  # type: ignore[misc]
    elif isinstance(value, Grid) and key == "at":
        for axis in np.flatnonzero(np.array(value.shape) > 1):
            plain.append(_resized(value, tuple(value.shape - (np.arange(value.ndim) == axis))))
    elif key in ("t", "at", "dims", "directions", "simplices", "edges"):
        plain = [_without(value, cut) for cut in _cuts(len(value))]
        plain = [np.array(p) for p in plain] if isinstance(value, np.ndarray) else plain
        plain += _roundings(value) if key in ("t", "at") else []
    elif key in ("k_max", "units", "max_dim") and value:
        plain = [value - 1]
    elif key in ("m0", "threshold") and value < math.inf:
        plain = [float(v) for v in _roundings(np.array(value))]
    if isinstance(value, Grid):
        plain += [Grid(bounds, value.shape) for bounds in _valid_bounds(value)]
    for option in plain:
        yield lambda option=option: option  # type: ignore[misc]


def _valid_bounds(grid: Grid) -> list[Array]:
    roundings = _roundings(np.array(grid.bounds))
    return [b for b in roundings if ((b[:, 0] < b[:, 1]) | (np.array(grid.shape) == 1)).all()]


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
            changed = [*arrays[:i], option, *arrays[i + 1 :]]
            yield lambda changed=changed: Case(stage, _holding(x, changed))  # type: ignore[misc]
