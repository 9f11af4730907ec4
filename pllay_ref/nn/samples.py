"""Picking and joining the samples of a data set, whatever its structure.

A data set is an array, a list of arrays, a tuple of data sets, or a batch object with `len`,
NumPy's indexing and a `stack` class method.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.batch import is_list_batch, is_sequence_batch
from .._core.checks import as_real, integer
from .._core.limits import require_memory, reworded
from .._core.types import Index
from .._nested.tree import map_parts, parts
from .blas import one_blas_thread


def _each(function: Callable[..., Any], x: Any, *others: Any) -> Any:
    """`function` of each data set in a tuple of them. A list is one data set."""
    return map_parts(function, x, *others, whole_lists=True)


def read(x: Any, name: str, model: Any) -> Any:
    """`x`, for `model`, with its array-likes made arrays. No array is copied."""
    # A tuple holds several data sets, but `Tensor.split` gives a tuple of the samples of one.
    tensors = is_sequence_batch(x) and not any(isinstance(item, np.ndarray) for item in x)
    if tensors and not isinstance(getattr(model, "takes", None), tuple):
        return list(x)

    def converted(part: Any) -> Any:
        return part if is_list_batch(part) or _is_batch_object(part) else as_real(part, name)

    return _each(converted, x)


def _is_batch_object(x: Any) -> bool:
    return hasattr(x, "stack") and not hasattr(x, "__array__")


def count(x: Any, name: str) -> int:
    """The number of samples."""
    sets = parts(x, whole_lists=True)
    if any(getattr(part, "shape", None) == () for part in sets):
        raise ValueError(f"{name} has no batch axis: its first axis must run over the samples")
    counts = [len(part) for part in sets]
    if len(set(counts)) != 1:
        raise ValueError(f"the parts of {name} hold {counts} samples: give each the same number")
    return counts[0]


def take(x: Any, rows: Index) -> Any:
    """The samples at `rows`."""
    return _each(lambda part: [part[i] for i in rows] if isinstance(part, list) else part[rows], x)


def _joined(*chunks: Any) -> Any:
    """The samples of all `chunks` of one data set. All but the last have the same number."""
    first, last = chunks[0], chunks[-1]
    if isinstance(first, np.ndarray) and len({chunk.shape[1:] for chunk in chunks}) == 1:
        return np.concatenate(chunks)
    if isinstance(first, list | np.ndarray):
        return [sample for chunk in chunks for sample in chunk]
    # Stacking whole chunks is far quicker than stacking samples, but needs chunks of one length.
    stacked = first.stack([*chunks[:-1], last[np.arange(len(first)) % len(last)]])
    return stacked[np.divmod(np.arange(sum(map(len, chunks))), len(first))]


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
    x, chunk = read(x, "x", model), integer(chunk, "chunk")
    total = count(x, "x")
    outputs: list[Any] = []
    for rows in np.split(np.arange(total), range(chunk, total, chunk)):
        try:
            outputs.append(model(take(x, rows)))
        except ValueError as error:
            if not outputs:
                raise
            raise reworded(error, f"counting from sample {rows[0]} as sample 0, {error}") from error
        if count(outputs[-1], "the model's output") != len(rows):
            raise ValueError(
                "the model does not give one output a sample: "
                "the first axis of x must run over the samples"
            )
        if len(outputs) == 1:
            held = sum(getattr(part, "nbytes", 0) for part in parts(outputs[0]))
            size = 2 * held * max(1, total / chunk)
            require_memory(size, f"the output for {total} samples", "pass fewer samples")
    return _each(_joined, *outputs) if len(outputs) > 1 else outputs[0]
