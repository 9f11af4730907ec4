"""Lists of samples of different sizes, for stages whose output has the size of their input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.batch import is_sequence_batch
from .._core.checks import as_real
from .._core.limits import reworded
from ..stage import Gradients, Pullback


def is_ragged(x: Any) -> bool:
    """Whether `x` is such a list."""
    return is_sequence_batch(x) and len({as_real(sample, "x").shape for sample in x}) > 1


def one_at_a_time(vjp: Callable[[Any], Any], x: list[Any]) -> tuple[list[Any], Pullback]:
    """The list of outputs. The pullback adds up the samples' gradients of the parameters."""
    outputs, pullbacks = [], []
    for i, sample in enumerate(x):
        try:
            y, back = vjp(sample)
        except ValueError as error:
            text, name = str(error), f"sample {i}"
            named = text.replace("the sample", name) if "the sample" in text else f"{name}: {text}"
            raise reworded(error, named) from None
        outputs.append(y)
        pullbacks.append(back)

    def pullback(dy: Any) -> Gradients:
        if not isinstance(dy, list | tuple | np.ndarray) or len(dy) != len(pullbacks):
            raise ValueError(f"the cotangent must be a list of {len(pullbacks)} arrays")
        inputs = []
        params: dict[str, Any] = {}
        for back, part in zip(pullbacks, dy, strict=True):
            grads = back(part)
            inputs.append(grads.input)
            params = {name: params.get(name, 0) + array for name, array in grads.params.items()}
        return Gradients(tuple(inputs) if isinstance(x, tuple) else inputs, params)

    return outputs, pullback
