"""Superlevel sets, as the sublevel sets of the negative."""

from typing import Any

import numpy as np

from .._batch import Batch, is_list_batch
from .._checks import as_real, cotangent
from ..stage import Gradients, Pullback, Stage


class Negate(Stage):
    """`x` to `-x`, in floating point. A mask, `+inf`, stays a mask and gets no gradient."""

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_list_batch(x):
            return self._each(x)
        batch = Batch.read(x, as_real(x, "x").ndim, "x", allow_inf=True)
        values = batch[0]
        masked = np.isinf(values)
        return np.where(masked, np.inf, 0.0 - values), lambda dy: Gradients(
            np.where(masked, 0.0, 0.0 - cotangent(dy, masked.shape)), {}
        )

    def _each(self, x: list[Any]) -> tuple[list[Any], Pullback]:
        results = []
        for i, sample in enumerate(x):
            try:
                results.append(self.vjp(sample))
            except ValueError as error:
                raise ValueError(str(error).replace("the sample", f"sample {i}")) from None
        pullbacks = [back for _, back in results]

        def pullback(dy: Any) -> Gradients:
            if not isinstance(dy, list | np.ndarray) or len(dy) != len(pullbacks):
                raise ValueError(f"the cotangent must be a list of {len(pullbacks)} arrays")
            return Gradients([back(d).input for back, d in zip(pullbacks, dy, strict=True)], {})

        return [y for y, _ in results], pullback
