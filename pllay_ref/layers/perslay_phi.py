"""PersLay's point transformations `phi`, and the largest values of each diagram.

A transformation takes the scaled bars `(n, 2)` of some diagrams of one dimension, the `starts` of
those diagrams among the rows, and that dimension's parameters.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._core.jit import kernel
from .._core.types import Array, Index

_NO_ROWS = np.empty(0, dtype=np.int64)


class Transformed(NamedTuple):
    """`phi` of each bar, and the map from its cotangent to those of the bars and the parameters."""

    values: Array  # (n, units)
    backward: Callable[[Array], tuple[Array, dict[str, Array]]]
    shared: Index = _NO_ROWS  # the rows on which the values of other rows depend


def tent(points: Array, params: dict[str, Array]) -> Transformed:
    """Each bar's tent at the samples `t`. As in a landscape, an apex counts as rising."""
    rising, falling = params["t"] - points[:, :1], points[:, 1:] - params["t"]
    values = np.minimum(rising, falling).clip(0)

    def backward(dy: Array) -> tuple[Array, dict[str, Array]]:
        up, down = (dy * (values > 0) * side for side in (rising <= falling, rising > falling))
        d_points = np.column_stack([-up.sum(axis=1), down.sum(axis=1)])
        return d_points, {"t": (up - down).sum(axis=0)}

    return Transformed(values, backward)


def gaussian(points: Array, params: dict[str, Array], sigma: float) -> Transformed:
    """A Gaussian of height 1 at each of the `centres`, in the plane of birth and length."""
    births, lengths = points[:, :1], np.diff(points)
    along, across = births - params["centres"][:, 0], lengths - params["centres"][:, 1]
    with np.errstate(over="ignore"):
        values = np.exp(-((along / sigma) ** 2 + (across / sigma) ** 2) / 2)

    def backward(dy: Array) -> tuple[Array, dict[str, Array]]:
        pulls = (dy * values / sigma**2)[..., None] * np.stack([along, across], axis=-1)
        d_births, d_lengths = -pulls.sum(axis=1).T
        return np.column_stack([d_births - d_lengths, d_lengths]), {"centres": pulls.sum(axis=0)}

    return Transformed(values, backward)


def linear(points: Array, starts: Index, params: dict[str, Array]) -> Transformed:
    """`h @ second + bias - max(h) @ gamma`, where `h = bar @ first` and the maximum is a diagram's.

    This is the equivariant layer of Zaheer et al. 2017, after one linear map. That map needs no
    bias, which would only add to the second one.
    """
    first, second, gamma = params["first"], params["second"], params["gamma"]
    hidden, diagram = points @ first, np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    rows = largest_rows(hidden, starts, 1)
    peaks = gather(hidden, rows)[:, 0]
    values = points @ (first @ second)
    values += (params["bias"] - peaks @ gamma)[diagram]

    def backward(dy: Array) -> tuple[Array, dict[str, Array]]:
        totals = sum_rows(dy, starts)
        d_hidden = dy @ second.T + scatter(-(totals @ gamma.T)[:, None], rows, len(points))
        grads = {
            "first": points.T @ d_hidden,
            "second": hidden.T @ dy,
            "gamma": -peaks.T @ totals,
            "bias": totals.sum(axis=0),
        }
        return d_hidden @ first.T, grads

    return Transformed(values, backward, rows[rows >= 0])


def gather(values: Array, rows: Index) -> Array:
    """`values[rows[..., u], u]` for each column `u`, and 0 where the row is -1."""
    picked, found = np.zeros(rows.shape), rows >= 0
    picked[found] = values[rows[found], np.nonzero(found)[-1]]
    return picked


def scatter(dy: Array, rows: Index, count: int) -> Array:
    """The transpose of `gather`, onto `count` rows. No column names a row twice."""
    d_values, found = np.zeros((count, rows.shape[-1])), rows >= 0
    d_values[rows[found], np.nonzero(found)[-1]] = dy[found]
    return d_values


def sum_rows(values: Array, starts: Index) -> Array:
    """The sum of each diagram's rows, `starts[i]` to `starts[i + 1]`."""
    totals, has_rows = np.zeros((len(starts) - 1, values.shape[1])), np.diff(starts) > 0
    totals[has_rows] = np.add.reduceat(values, starts[:-1][has_rows])
    return totals


@kernel
def largest_rows(values: Array, starts: Index, k: int) -> Index:
    """The rows of each diagram's `k` largest values in each column, `(diagrams, k, units)`.

    It is an insertion sort that keeps `k` entries. At all times `best[:, unit]` holds the largest
    values so far in descending order, and `rows[i, :, unit]` their rows, or -1 for none. Of equal
    values, the earlier row ranks higher.
    """
    units = values.shape[1]
    rows = np.full((len(starts) - 1, k, units), -1)
    for i in range(len(rows)):
        best = np.full((k, units), -np.inf)
        for row in range(starts[i], starts[i + 1]):
            for unit in range(units):
                value, rank = values[row, unit], k - 1
                if value > best[rank, unit]:
                    while rank > 0 and value > best[rank - 1, unit]:
                        best[rank, unit] = best[rank - 1, unit]
                        rows[i, rank, unit] = rows[i, rank - 1, unit]
                        rank -= 1
                    best[rank, unit], rows[i, rank, unit] = value, row
    return rows
