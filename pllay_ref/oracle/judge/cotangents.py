"""The cotangents under which gradients are compared."""

from typing import Any

import numpy as np

from ..._core.types import Array
from ..._nested.tree import parts
from ...diagrams import Diagrams
from ..flattening import largest
from ..precision import nearest
from ..tolerances import clear_of

NAMES = ("mixed", "positive", "sparse")

# A bar's cotangent is a function of the bar, with these coefficients for its sample and dimension.
SHORTEST, WIDTH, ORIGIN, OFFSETS, SLOPES = 0, 1, 2, slice(3, 5), slice(5, 7)


def draw(y: Any, shortest: list[Any], dtype: Any, rng: np.random.Generator) -> list[Array]:
    """For each part of `y`, its cotangents, stacked; for `Diagrams`, their coefficients.

    `shortest` holds, for each part, the lengths `(..., 1)` up to which bars get no cotangent.
    """
    return [
        _coefficients(part, length, dtype, rng)
        if isinstance(part, Diagrams)
        else nearest(_entries(np.shape(part), dtype, rng), dtype)
        for part, length in zip(parts(y), shortest, strict=True)
    ]


def _entries(shape: tuple[int, ...], dtype: Any, rng: np.random.Generator) -> Array:
    """Signs that differ tell entries apart, equal ones cannot cancel, and few leave few ties."""
    sizes = rng.uniform(0.5, 1.5, (len(NAMES), *shape))
    sizes[0] *= rng.choice([-1, 1], shape)
    sizes[2] *= rng.random(shape) < 0.2
    if str(dtype) != "float16":  # a mean over a large batch gives cotangents this small
        sizes[2] *= 2.0**-20
    return sizes


def _coefficients(y: Diagrams, shortest: Any, dtype: Any, rng: np.random.Generator) -> Array:
    dims = y.max_dim + 1
    table = np.zeros((len(NAMES), y.size, dims, 7))
    table[..., OFFSETS] = rng.uniform(0.75, 1.25, (len(NAMES), y.size, dims, 2))
    table[..., SLOPES] = rng.uniform(-0.5, 0.5, (len(NAMES), y.size, dims, 2))
    table[0, ..., OFFSETS] *= rng.choice([-1, 1], (y.size, dims, 2))
    table[2, ..., OFFSETS.start] = table[2, ..., SLOPES.start] = 0  # deaths alone
    for sample, spans in enumerate(y.spans(tuple(range(dims)))):
        floor = clear_of(dtype) * (largest(y.bars[spans[0, 0] : spans[-1, 1]]) or 1.0)
        for dim, span in enumerate(spans):
            births, deaths = y.bars[slice(*span)].T
            lengths = (deaths - births)[(deaths - births > floor) & (deaths < np.inf)]
            width = np.median(lengths) if len(lengths) else floor
            table[:, sample, dim, WIDTH] = width
            table[:, sample, dim, ORIGIN] = births[0] if len(births) else 0
            table[:, sample, dim, SLOPES] /= max(width, np.ptp(births) if len(births) else 0)
    table = table.reshape(len(NAMES), *y.shape, dims, 7)
    table[..., SHORTEST] = shortest
    return table


def on_bars(coefficients: Array, padded: Array) -> Array:
    """The cotangent of `padded`, `(..., dimensions, rows, 2)`: smooth, and 0 near the diagonal."""
    # Only a complex can give more dimensions than the reference, and they are empty.
    dims = np.minimum(np.arange(padded.shape[-3]), coefficients.shape[-2] - 1)
    c = coefficients[..., dims, None, :]
    real = padded[..., 0] < padded[..., 1]
    births, deaths = (np.where(real, padded[..., end], 0) for end in (0, 1))
    z = np.clip((deaths - births - c[..., SHORTEST]) / c[..., WIDTH], 0, 1e100)
    height = c[..., OFFSETS] + c[..., SLOPES] * (births - c[..., ORIGIN])[..., None]
    return np.where(real[..., None] & (padded < np.inf), (z**2 / (1 + z**2))[..., None] * height, 0)
