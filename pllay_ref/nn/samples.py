"""Picking and joining the samples of a data set, whatever its structure.

A data set is an array, a list of arrays, a tuple of data sets, or a batch object with `len`,
NumPy's indexing and a `stack` class method.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.batch import is_list_batch
from .._core.checks import as_real, integer
from .._core.types import Index
from ..resources import require_memory
from .blas import one_blas_thread


def read(x: Any, name: str) -> Any:
    """`x` with its array-likes made arrays. Nothing is copied that is an array already."""
    if isinstance(x, tuple):
        return tuple(read(part, name) for part in x)
    return x if is_list_batch(x) or _is_batch_object(x) else as_real(x, name)


def _is_batch_object(x: Any) -> bool:
    return hasattr(x, "stack") and not hasattr(x, "__array__")


def count(x: Any, name: str) -> int:
    """The number of samples."""
    if isinstance(x, tuple):
        counts = [count(part, name) for part in x]
        if len(set(counts)) != 1:
            raise ValueError(
                f"the parts of {name} hold {counts} samples: give each the same number"
            )
        return counts[0]
    if getattr(x, "shape", None) == ():
        raise ValueError(f"{name} has no batch axis: its first axis must run over the samples")
    return len(x)


def take(x: Any, rows: Index) -> Any:
    """The samples at `rows`."""
    if isinstance(x, tuple):
        return tuple(take(part, rows) for part in x)
    return [x[row] for row in rows] if isinstance(x, list) else x[rows]


def join(parts: list[Any]) -> Any:
    """The samples of all `parts`, in order. All but the last have the same number."""
    first, last = parts[0], parts[-1]
    if len(parts) == 1:
        return first
    if isinstance(first, tuple):
        return tuple(join(list(column)) for column in zip(*parts, strict=True))
    if isinstance(first, np.ndarray) and len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    if isinstance(first, list | np.ndarray):
        return [sample for part in parts for sample in part]
    # Stacking whole parts is far quicker than stacking samples, but needs parts of one length.
    stacked = first.stack([*parts[:-1], last[np.arange(len(first)) % len(last)]])
    return stacked[np.divmod(np.arange(sum(map(len, parts))), len(first))]


def _bytes(x: Any) -> int:
    return sum(map(_bytes, x)) if isinstance(x, list | tuple) else getattr(x, "nbytes", 0)


@one_blas_thread()
def predict(model: Callable[[Any], Any], x: Any, chunk: int = 64) -> Any:
    """`model(x)`, computed `chunk` samples at a time, so that only the output is held in full.

    Parameters
    ----------
    model : Stage or callable
        It must give one output for each sample.
    x : array, list of arrays, Diagrams, or a tuple of these
        The first axis runs over the samples.
    chunk : int
        How many samples the model sees at a time.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> nn.predict(nn.Dense(2, 3, rng=0), np.ones((1000, 2))).shape
    (1000, 3)
    """
    x, chunk = read(x, "x"), integer(chunk, "chunk")
    total = count(x, "x")
    parts: list[Any] = []
    for rows in np.split(np.arange(total), range(chunk, total, chunk)):
        try:
            parts.append(model(take(x, rows)))
        except ValueError as error:
            if not parts:
                raise
            raise ValueError(f"counting from sample {rows[0]} as sample 0, {error}") from error
        if count(parts[-1], "the model's output") != len(rows):
            raise ValueError(
                "the model does not give one output a sample: "
                "the first axis of x must run over the samples"
            )
        if len(parts) == 1:
            size = 2 * _bytes(parts[0]) * max(1, total / chunk)
            require_memory(size, f"the output for {total} samples", "pass fewer samples")
    return join(parts)
