"""A candidate, called as a training loop calls it: twice before a backward pass, and on views.

Each function here wraps a candidate that was right at an input. The wrapper is judged at the same
input, so the way of calling is the cause of whatever goes wrong then.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..._core.limits import LimitError
from ..._core.types import Array
from ..._nested.padded import pad
from ..._nested.tree import leaves, map_parts, parts
from ...diagrams import Diagrams
from ..flattening import checked_vjp, rounded
from ..precision import storage_of
from .candidate import Candidate, Fault, as_gradients, call
from .trial import Trial


def wrapped(trait: str, candidate: Candidate, given: Trial) -> Iterator[tuple[Candidate, str]]:
    """The candidates for one of the traits in `CALLS`, each with the cause of its failure."""
    if trait == "strided":
        for name, view in (("transposed", _transposed), ("sliced", _sliced)):
            cause = f"it is right on contiguous arrays, and wrong on a {name} view of the same "
            yield _on_views(candidate, view), cause + "numbers: it must follow the strides"
    elif (other := _another_input(given)) is not None:
        cause = "it is right alone, and wrong if a second call comes before the pullback, as in a "
        yield _with_second_call(candidate, other), cause + "siamese net: the calls share a buffer"


def _transposed(array: Array) -> Array:
    return np.array(array, order="F")


def _sliced(array: Array) -> Array:
    """A view of a wider array. Its rows stay contiguous, if it has more than one axis."""
    if array.ndim < 2:
        return np.repeat(array, 2)[::2].reshape(array.shape)
    return np.concatenate([array[..., ::-1], array], axis=-1)[..., array.shape[-1] :]


def _on_views(candidate: Candidate, view: Callable[[Array], Array]) -> Candidate:
    def run(x: Any) -> Any:
        y, back = candidate(map_parts(view, x))
        return y, None if back is None else lambda dy: back(map_parts(view, dy))

    return run


def _another_input(given: Trial) -> Any:
    """A valid input of the same shape and range that has another output, if one is found."""

    def turned(factor: float, axes: int | None, part: Any) -> Any:
        if isinstance(part, Diagrams):
            return part.with_bars(factor * part.bars)
        return factor * np.flip(part, tuple(range(part.ndim))[:axes])

    # All axes are reversed; if the stage refuses that, only the batch, and then none.
    for factor, axes in ((0.5, None), (1.0, None), (0.5, 1), (0.5, 0)):
        other = map_parts(partial(turned, factor, axes), given.x)
        try:
            checked_vjp(given.stage, other := rounded(other, given.dtype))
        except LimitError:
            raise
        except ValueError:  # it lies outside the stage's domain
            continue
        return pad(other, storage_of(given.dtype))
    return None


def _with_second_call(candidate: Candidate, other: Any) -> Candidate:
    def run(x: Any) -> Any:
        y, back = candidate(x)
        before = leaves(y)
        other_y, other_back = call(candidate, other, "a second call")
        _require_same(before, y, "call changed the output of the first")
        if back is None or other_back is None:
            return y, back
        zeros = map_parts(lambda part: np.zeros(np.shape(part), parts(x)[0].dtype), other_y)

        def pullback(dy: Any) -> Any:
            dx, params = result = as_gradients(back(dy))
            gradients = (dx, *params.values())
            before = [leaves(gradient) for gradient in gradients]
            call(other_back, zeros, "the pullback of a second call")
            for kept, gradient in zip(before, gradients, strict=True):
                _require_same(kept, gradient, "pullback changed the gradient of the first")
            return result

        return y, pullback

    return run


def _require_same(before: list[Array], now: Any, what: str) -> None:
    pairs = zip(before, leaves(now), strict=True)
    if not all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
        raise Fault("state", f"a second {what}: it is a buffer that is reused")
