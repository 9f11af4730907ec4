"""From values on the simplices of a complex to the pairs of simplices that make its bars."""

import numpy as np

from ..._core.jit import kernel
from ..._core.types import Array, Index
from ..order import ascending, ranks
from .reduction import pair_cells


def persistent_pairs(values: Array, facets: list[Index], max_dim: int) -> tuple[Index, Index]:
    """The dimension of each class that lasts, and the simplices of its birth and death, `(n, 2)`.

    Simplices are numbered as in `Complex`, and enter by value, then number. One of value `inf`
    never does. A class that never dies has the death -1.
    """
    start = len(values) - sum(map(len, facets))
    order = ascending(values[:start])
    numbers, entering = [order], []
    for table in facets[: max_dim + 1]:
        below, order = ranks(order), ascending(values[start : start + len(table)])
        entering.append(below.take(table.take(order, axis=0)))
        numbers.append(start + order)
        start += len(table)
    numbers.append(order[:0])
    found = [
        _lasting(values, numbers[k], numbers[k + 1], births, deaths)
        for k, (births, deaths) in enumerate(pair_cells(len(numbers[0]), entering, max_dim))
    ]
    return np.arange(len(found)).repeat([len(pairs) for pairs in found]), np.concatenate(found)


@kernel
def _lasting(values: Array, lower: Index, upper: Index, births: Index, deaths: Index) -> Index:
    """The pairs of positive length, renumbered from places in `lower` and `upper` to simplices."""
    pairs = np.empty((len(births), 2), np.int64)
    count = 0
    for i in range(len(births)):
        birth, death = lower[births[i]], upper[deaths[i]] if deaths[i] >= 0 else -1
        end = values[death] if death >= 0 else np.inf
        pairs[count, 0], pairs[count, 1] = birth, death if end < np.inf else -1
        count += values[birth] < end
    return pairs[:count]


def gather(values: Array, sources: Index) -> Array:
    """`values[sources]`, with `inf` for the source -1."""
    return np.where(sources < 0, np.inf, values[sources])
