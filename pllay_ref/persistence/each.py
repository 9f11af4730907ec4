"""One batch of diagrams from samples that each have their own complex."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.limits import reworded
from ..compose import Composite, prefixed
from ..diagrams import Diagrams, bars_cotangent, read_diagrams
from ..stage import Gradients, Pullback, Stage


class Each(Composite):
    """Stage `i` on sample `i` of a list, and the resulting `Diagrams` stacked into one batch.

    The gradient is a list. Parameters, if any, are named by position, as in `Sequential`.

    Parameters
    ----------
    stages : list of stages
        One for each sample, such as a `LowerStar` on each graph of a data set.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Each, LowerStar
    >>> graphs = [LowerStar.on_closure([(0, 1)]), LowerStar.on_closure([(0, 1), (1, 2)])]
    >>> Each(graphs)([np.array([0, 1]), np.array([0, 4, 1])])
    <Diagrams of shape (2,): bars 3 in H0, 0 in H1>
    """

    gives = Diagrams

    def __init__(self, stages: Iterable[Stage]) -> None:
        if not np.iterable(stages):
            raise TypeError(f"stages must be a list with one stage a sample, not {stages!r}")
        super().__init__(*stages)

    def _samples(self, x: Any) -> list[Any]:
        if not (isinstance(x, list) or (isinstance(x, np.ndarray) and x.ndim)):
            raise TypeError(f"x must be a list with one sample a stage, not {type(x).__name__}")
        if len(x) != len(self.stages):
            raise ValueError(
                f"x has {len(x)} samples, but Each has {len(self.stages)} stages: "
                "pass one sample a stage, in the same order; to train, apply Each first, "
                "and fit on its Diagrams"
            )
        return list(x)

    def vjp(self, x: Any) -> tuple[Diagrams, Pullback]:
        parts, pullbacks = [], []
        for i, (stage, sample) in enumerate(zip(self.stages, self._samples(x), strict=True)):
            try:
                part, back = stage.vjp(sample)
                parts.append(read_diagrams(part, (), "its output"))
            except (TypeError, ValueError) as error:
                raise reworded(error, f"sample {i} of Each: {error}") from error
            pullbacks.append(back)
        diagrams = Diagrams.stack(parts)
        ends = np.cumsum([len(part.bars) for part in parts], dtype=int)
        restore = _like(x)

        def pullback(dy: Any) -> Gradients:
            rows = np.split(bars_cotangent(dy, diagrams), ends)[:-1]
            grads = [back(part) for back, part in zip(pullbacks, rows, strict=True)]
            inputs = restore([grad.input for grad in grads])
            return Gradients(inputs, prefixed([grad.params for grad in grads]))

        return diagrams, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        triples = zip(self.stages, self._samples(x), direction, strict=True)
        return _like(x)([stage.tangent(sample, step) for stage, sample, step in triples])

    def __repr__(self) -> str:
        count = len(self.stages)
        return f"Each({list(self.stages)})" if count <= 5 else f"Each(<{count} stages>)"


def _like(x: Any) -> Any:
    """What turns a list of the samples' gradients into the structure of `x`."""
    if isinstance(x, list):
        return list
    shape = x.shape
    return lambda parts: np.reshape(parts, shape)
