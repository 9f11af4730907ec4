"""A candidate for a batch, from a library that computes the bars of one sample."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..._core.checks import integer, real_array
from ..._core.types import Array
from ..judge.candidate import Candidate, Fault, Unsupported


def per_sample(function: Callable[[Any], Iterable[Any]], axes: int) -> Candidate:
    """A candidate without gradients, which calls `function` on each sample and pads the bars.

    The bars are judged as `function` gave them. An empty batch is declined, since it would not
    call `function` at all.

    Parameters
    ----------
    function
        It takes one sample, and returns `[h0, h1, ...]`, with `(k, 2)` births and deaths for each
        dimension up to the stage's `max_dim`. It may raise `Unsupported`.
    axes
        The number of axes of one sample: 2 for a cloud, or `stage.ndim` for an image.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import Rips, oracle
    >>> def on_a_line(cloud):
    ...     gaps = np.diff(np.sort(cloud[:, 0]))
    ...     return [[(0, death) for death in (*gaps, np.inf)]]
    >>> clouds = [[[0.0], [3.0], [1.0]], [[2.0], [4.0], [9.0]]]
    >>> oracle.compare(Rips(max_dim=0), oracle.per_sample(on_a_line, 2), clouds).require()
    """
    axes = integer(axes, "axes")

    def candidate(x: Any) -> tuple[Array, None]:
        arrays = x if isinstance(x, list) else [x]
        samples = [array[index] for array in arrays for index in np.ndindex(array.shape[:-axes])]
        if not samples:
            raise Unsupported("an empty batch")
        found = [_read(function(sample)) for sample in samples]
        rows = max((len(bars) for own in found for bars in own), default=0)
        padded = np.zeros((len(found), max(map(len, found)), rows, 2))
        for i, own in enumerate(found):
            for dim, bars in enumerate(own):
                padded[i, dim, : len(bars)] = bars
        batch = (len(x), *x[0].shape[:-axes]) if isinstance(x, list) else x.shape[:-axes]
        return padded.reshape(*batch, *padded.shape[1:]), None

    return candidate


def _read(by_dimension: Iterable[Any]) -> list[Array]:
    """Copies of one sample's bars, since the library may use its arrays again for the next."""
    arrays = [real_array(bars, f"H{dim}") for dim, bars in enumerate(by_dimension)]
    for dim, bars in enumerate(arrays):
        if bars.size and bars.shape[1:] != (2,):
            remedy = "return [h0, h1, ...], with an array of shape (k, 2) for each dimension"
            raise Fault("shape", f"the bars of H{dim} have shape {bars.shape}: {remedy}")
    return [bars.reshape(-1, 2) for bars in arrays]
