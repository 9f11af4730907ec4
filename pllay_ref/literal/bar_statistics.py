"""The summaries of one dimension's bars."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._types import Array


def bar_statistics(bars: ArrayLike, quantiles: Sequence[float], groups: int) -> Array:
    """The counts, five distributions, the total length, the entropy, and the lengths by rank.

    Examples
    --------
    >>> from pllay_ref import literal
    >>> literal.bar_statistics([(0, 4), (1, 3)], quantiles=[], groups=2)[:4].tolist()
    [2.0, 0.0, 0.5, 0.5]
    """
    pairs = np.asarray(bars, float).reshape(-1, 2).tolist()
    finite = [(b, d) for b, d in pairs if b < d < math.inf]
    essential = [b for b, d in pairs if d == math.inf]
    births, deaths = [b for b, _ in finite], [d for _, d in finite]
    midpoints, lengths = [(b + d) / 2 for b, d in finite], [d - b for b, d in finite]

    row: list[float] = [len(finite), len(essential)]
    for values in births, deaths, midpoints, lengths, essential:
        sample = np.array(values or [0])
        row += [sample.mean(), sample.std(), *(np.quantile(sample, q) for q in quantiles)]
    total = sum(lengths)
    row += [total, -sum(length / total * math.log(length / total) for length in lengths)]
    longest_first = sorted(lengths, reverse=True)
    for g in range(groups):
        start, stop = 2**g // 2, 2**g
        row.append(sum(longest_first[start:stop]) / (stop - start))
    return np.array(row, float)
