"""Inputs and outputs as flat vectors, sample by sample, and the distance between two of them."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.batch import is_list_batch
from .._core.limits import LimitError
from .._core.types import Array, Index
from .._nested.tree import leaves, map_parts, parts, rebuild
from ..diagrams import Diagrams
from ..distances import bottleneck
from ..stage import Pullback, Stage
from .precision import nearest
from .tolerances import SAME


def flat(x: Any) -> Array:
    """All entries of `x`, leaf after leaf."""
    return np.concatenate([*leaves(x), []], axis=None)


def cut(like: Any, vector: Array) -> list[Array]:
    """The inverse of `flat`, as far as the leaves."""
    shapes = [np.shape(p.bars if isinstance(p, Diagrams) else p) for p in parts(like)]
    bounds = itertools.pairwise(itertools.accumulate(map(math.prod, shapes), initial=0))
    return [vector[a:b].reshape(shape) for (a, b), shape in zip(bounds, shapes, strict=True)]


def as_gradient(like: Any, vector: Array) -> Any:
    """`vector` as a gradient, or a cotangent, of `like`."""
    return rebuild(like, cut(like, vector), gradient=True)


def largest(array: Array) -> float:
    """The largest finite magnitude, or 0."""
    return float(np.abs(array).max(initial=0.0, where=np.isfinite(array)))


def per_leaf(like: Any, vector: Array, measure: Callable[[Array], float] = largest) -> Array:
    """For each entry of `vector`, the `measure` of its leaf: leaves need not share a unit."""
    pieces = cut(like, vector)
    return np.repeat([measure(p) for p in pieces], [p.size for p in pieces] or 0)


def checked_vjp(stage: Stage, x: Any) -> tuple[Any, Pullback]:
    """`stage.vjp(x)`. A user's stage may answer input outside its domain with NaN, not an error."""
    with np.errstate(invalid="ignore", divide="ignore"):
        y, pullback = stage.vjp(x)
    if not (flat(y) > -np.inf).all():
        raise ValueError(f"the reference, {type(stage).__name__}, gives NaN or -inf: check x")
    return y, pullback


def random_step(stage: Stage, x: Any, sizes: Array, rng: np.random.Generator) -> Array:
    """A step of up to `sizes`, along which the input of `stage` stays valid."""
    return flat(stage.tangent(x, as_gradient(x, sizes * rng.uniform(-1, 1, len(sizes)))))


def moved(x: Any, step: Array) -> Any:
    """`x + step`. Masks stay, and a bar whose ends cross is turned round."""
    ends = as_gradient(x, flat(x) + step)
    return map_parts(
        lambda p, a: p.with_bars(np.sort(a)) if isinstance(p, Diagrams) else a, x, ends
    )


def rounded(x: Any, dtype: Any) -> Any:
    """The input nearest to `x` that `dtype` holds exactly."""

    def part(p: Any) -> Any:
        if isinstance(p, Diagrams):
            return replace(Diagrams.from_padded(part(p.padded())), complete=p.complete)
        (exact,) = leaves(p)
        near = nearest(exact, dtype)
        if (np.isinf(near) != np.isinf(exact)).any():
            raise ValueError(f"x holds {largest(exact)}, which overflows {dtype}: scale it down")
        return near

    return map_parts(part, x)


def gaps(ours: Any, theirs: Any) -> Array:
    """How far each entry is off; for `Diagrams`, the bottleneck distances, `(..., dimensions)`."""
    if not isinstance(ours, Diagrams):
        (a,), (b,) = leaves(ours), leaves(theirs)
        return np.abs(np.subtract(a, b, out=np.zeros_like(a), where=a != b))
    dims = tuple(range(max(ours.max_dim, theirs.max_dim) + 1))
    spans = zip(*(d.spans(dims).reshape(-1, 2).tolist() for d in (ours, theirs)), strict=True)
    pairs = ((ours.bars[slice(*a)], theirs.bars[slice(*b)]) for a, b in spans)
    distances = [0.0 if np.array_equal(a, b) else bottleneck(a, b) for a, b in pairs]
    return np.reshape(distances, (*ours.shape, len(dims)))


def distance(ours: Any, theirs: Any) -> float:
    """The largest of the `gaps` between two outputs of one structure."""
    pairs = zip(parts(ours), parts(theirs), strict=True)
    return float(np.max([gaps(a, b).max(initial=0.0) for a, b in pairs], initial=0.0))


@dataclass(frozen=True)
class Piece:
    """One sample of an input or output, and where its entries lie in the flat batch."""

    index: tuple[int, ...]
    value: Any
    columns: Index


def pieces(x: Any, depth: int) -> list[Piece]:
    """The samples of `x` along its first `depth` axes."""
    found = [Piece((), x, np.arange(len(flat(x))))]
    for _ in range(depth):
        found = [
            Piece((*piece.index, i), value, piece.columns[columns])
            for piece in found
            for i, (value, columns) in enumerate(_split(piece.value))
        ]
    return found


def _split(x: Any) -> list[tuple[Any, Index]]:
    if isinstance(x, tuple):
        starts = np.cumsum([0, *(len(flat(half)) for half in x[:-1])])
        return [
            (tuple(v for v, _ in row), np.concatenate([*map(np.add, (c for _, c in row), starts)]))
            for row in zip(*map(_split, x), strict=True)
        ]
    items = list(x)
    ends = np.cumsum([len(flat(item)) for item in items], dtype=int)
    return list(zip(items, np.split(np.arange(len(flat(x))), ends), strict=False))


def batch_depth(stage: Stage, x: Any, y: Any) -> int:
    """How many leading axes are batch axes. The stage is asked, so that users' stages have them.

    An axis counts if the stage gives its first and last samples alone what it gave them together.
    """
    depth = 0
    while _length(x) and _length(x) == _length(y):
        # An elementwise stage would go on down to single numbers.
        least = 3 if depth and not isinstance(y, Diagrams) else 2
        halves = x if isinstance(x, tuple) else (x,)
        axes = [half.ndim for half in halves if isinstance(half, np.ndarray)]
        if axes and (min(axes) < 2 or max(axes) < least):
            break
        inputs, outputs = ([value for value, _ in _split(z)] for z in (x, y))
        if not all(_gives(stage, inputs[i], outputs[i]) for i in {0, len(inputs) - 1}):
            break
        depth, x, y = depth + 1, inputs[0], outputs[0]
    return depth


def _length(x: Any) -> int | None:
    if isinstance(x, tuple):
        lengths = set(map(_length, x))
        return lengths.pop() if len(lengths) == 1 else None
    return len(x) if is_list_batch(x) or np.shape(x) != () else None


def _gives(stage: Stage, x: Any, y: Any) -> bool:
    try:
        alone = stage(x)
    except LimitError:
        raise
    except Exception:  # a user's stage may refuse a part of a sample in any way
        return False
    same = [np.shape(p) for p in parts(alone)] == [np.shape(p) for p in parts(y)]
    return same and distance(alone, y) <= SAME * largest(flat(y))
