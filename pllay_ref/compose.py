"""Stages made of stages, and the stages that only rearrange an array."""

import math
from functools import partial
from typing import Any

import numpy as np

from ._core.batch import Batch, is_list_batch
from ._core.checks import as_real, cotangent, integer
from ._core.description import construct
from ._core.types import Array
from ._nested.tree import map_parts
from .stage import Gradients, Parameters, Pullback, Stage


def prefixed(mappings: list[Any]) -> dict[str, Array]:
    """One mapping of all, with each name after its position."""
    return {f"{i}.{name}": a for i, mapping in enumerate(mappings) for name, a in mapping.items()}


def pull_through(pullbacks: list[Any], dy: Any) -> Gradients:
    """The chain rule: the `pullbacks` of stages that ran in turn, from the last to the first."""
    params = []
    for back in reversed(pullbacks):
        dy, own = back(dy)
        params.append(own)
    return Gradients(dy, prefixed(params[::-1]))


class Composite(Stage):
    """A stage made of `stages`, whose parameters it names by position: `"2.mu"`."""

    def __init__(self, *stages: Stage) -> None:
        for position, stage in enumerate(stages):
            if not isinstance(stage, Stage):
                raise TypeError(
                    f"argument {position} of {type(self).__name__} is {stage!r}: "
                    "pass instances of Stage, one an argument"
                )
        self.stages = stages

    @property
    def params(self) -> Parameters:  # type: ignore[override]
        return Parameters(prefixed([stage.params for stage in self.stages]))

    def __len__(self) -> int:
        return len(self.stages)

    def __getitem__(self, position: int | slice) -> Stage:
        if isinstance(position, slice):
            return construct(type(self), {"stages": self.stages[position]})
        return self.stages[position]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.stages))})"


class Sequential(Composite):
    """Each stage on the output of the one before. With no stages it is the identity.

    Parameters are named by position, as in `"2.mu"`. `len(model)`, `model[1]` and `model[:2]`
    reach the stages, and share their parameters.

    Parameters
    ----------
    *stages : Stage
        The steps, first to last.

    Examples
    --------
    >>> from pllay_ref import Cubical, Negate, Sequential
    >>> peaks = Sequential(Negate(), Cubical(ndim=1))
    >>> peaks([3, 0, 2]).intervals(0).tolist()
    [[-3.0, inf], [-2.0, 0.0]]
    >>> len(peaks), peaks[0]
    (2, Negate())
    """

    def __init__(self, *stages: Stage) -> None:
        super().__init__(*stages)
        if working := [s for s in stages if type(s) is not Sequential or s.stages]:
            self.takes, self.gives = working[0].takes, working[-1].gives

    def __call__(self, x: Any) -> Any:
        for stage in self.stages:
            x = stage(x)
        return x

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        pullbacks = []
        for stage in self.stages:
            x, back = stage.vjp(x)
            pullbacks.append(back)
        return x, partial(pull_through, pullbacks)

    def tangent(self, x: Any, direction: Any) -> Any:
        return self.stages[0].tangent(x, direction) if self.stages else direction


class Parallel(Composite):
    """One input to every stage, and their outputs joined on the last axis.

    Parameters
    ----------
    *stages : Stage
        The branches. Their outputs must agree in all other axes, so end each with `Flatten` or a
        layer. Parameters are named by position.

    Examples
    --------
    >>> from pllay_ref import Flatten, Negate, Parallel
    >>> Parallel(Flatten(1), Negate())([1, 2]).tolist()
    [1.0, 2.0, -1.0, -2.0]
    """

    def __init__(self, *stages: Stage) -> None:
        if not stages:
            raise ValueError("Parallel has no stages: give it at least one branch")
        super().__init__(*stages)
        self.takes = stages[0].takes

    def __call__(self, x: Any) -> Array:
        return _join([stage(x) for stage in self.stages])[0]

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        outputs, pullbacks = zip(*(stage.vjp(x) for stage in self.stages), strict=True)
        y, cuts = _join(outputs)
        shape, listed = y.shape, [is_list_batch(output) for output in outputs]

        def pullback(dy: Any) -> Gradients:
            parts = np.split(cotangent(dy, shape), cuts, axis=-1)
            grads = [
                back(list(part) if as_list else part)
                for back, part, as_list in zip(pullbacks, parts, listed, strict=True)
            ]
            total = map_parts(_total, *(grad.input for grad in grads))
            return Gradients(total, prefixed([grad.params for grad in grads]))

        return y, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        for stage in self.stages:
            direction = stage.tangent(x, direction)
        return direction


def _total(first: Any, *others: Any) -> Any:
    return sum(others, first)


def _join(outputs: Any) -> tuple[Array, list[int]]:
    """The joined outputs, and where each after the first begins."""
    arrays = [as_real(y, f"the output of branch {i}") for i, y in enumerate(outputs)]
    if len({a.shape[:-1] for a in arrays}) > 1 or not all(a.ndim for a in arrays):
        raise ValueError(
            f"the branches give shapes {[a.shape for a in arrays]}, which cannot be joined on "
            "their last axis: end each branch with Flatten"
        )
    cuts = np.cumsum([a.shape[-1] for a in arrays[:-1]], dtype=int).tolist()
    return np.concatenate(arrays, axis=-1, dtype=np.float64), cuts


class Flatten(Stage):
    """Joins the last axes into one: `(..., a, b)` becomes `(..., a * b)` for `ndim=2`.

    Parameters
    ----------
    ndim : int
        How many axes to join. With 0 it adds an axis of length one.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Flatten
    >>> Flatten(2)(np.zeros((8, 3, 5))).shape
    (8, 15)
    """

    def __init__(self, ndim: int) -> None:
        self.ndim = integer(ndim, "ndim", least=0)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch = Batch.read(x, self.ndim, "x", allow_inf=True)
        first = batch.given if isinstance(batch.given, tuple) else (batch.given or [(0,)])[0]
        sample = first[len(first) - self.ndim :]
        if len(batch):
            batch.stacked(sample)
        shape = (*batch.shape, math.prod(sample))
        return batch.values.reshape(shape), lambda dy: Gradients(
            batch.restore(cotangent(dy, shape)), {}
        )
