"""Convolution of images, as one matrix product a sample."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core.batch import Batch
from .._core.checks import as_real, cotangent, integer
from .._core.limits import require_memory
from .._core.types import Array, Seed
from .._nested.ragged import is_ragged, one_at_a_time
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from .layers import glorot


class Conv2D(Stage):
    """`(..., channels, h, w)` to `(..., filters, h, w)`: cross-correlation, plus a bias.

    Images are padded with zeros. For an even `size` the odd row and column go at the end, as with
    `padding="same"` in TensorFlow and PyTorch. The parameters are `weight`, of shape
    `(filters, channels, size, size)`, and `bias`, of shape `(filters,)`.

    Parameters
    ----------
    channels, filters : int
        The numbers of maps in the input and in the output.
    size : int
        The side of the square window.
    rng : int or numpy.random.Generator, optional
        Seeds the first weights, which are Glorot's. The bias starts at 0.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import nn
    >>> layer = nn.Conv2D(channels=1, filters=1, size=3)
    >>> layer.params["weight"][...] = 1
    >>> layer(np.ones((1, 2, 3))).tolist()
    [[[4.0, 6.0, 4.0], [4.0, 6.0, 4.0]]]
    """

    def __init__(self, channels: int, filters: int, size: int, rng: Seed = None) -> None:
        self.channels = integer(channels, "channels")
        self.filters = integer(filters, "filters")
        self.size = integer(size, "size")
        shape = (self.filters, self.channels, self.size, self.size)
        weight = glorot(shape, (self.channels + self.filters) * self.size**2, rng)
        self.params = Parameters({"weight": weight, "bias": np.zeros(self.filters)})
        _keep_freed_memory()

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        if is_ragged(x):
            return one_at_a_time(self.vjp, x)
        batch = Batch.read(x, 3, "images")
        batch.refuse_empty("an image needs a pixel")
        sides = _sides(batch)
        images = batch.stacked((self.channels, *sides))
        shape = (*batch.shape, self.filters, *sides)
        planes = self.filters + 2 * min(self.channels, self.filters) * self.size**2
        padded = math.prod(side + self.size for side in sides)
        require_memory(8 * len(batch) * planes * padded, "the convolution", "pass fewer images")
        params = snapshot(self)
        # Unfolding multiplies an array by size², so it is done on the side with fewer channels.
        correlate = _unfolding_input if self.channels <= self.filters else _unfolding_output
        y, backward = correlate(images, params["weight"])
        y += params["bias"][:, None, None]

        def pullback(dy: Any) -> Gradients:
            d_maps = np.asarray(as_real(dy, "the cotangent"), np.float64, order="C")
            if d_maps.shape != shape:
                cotangent(dy, shape)  # names the fault
            d_maps = d_maps.reshape(-1, *shape[-3:])
            with np.errstate(invalid="ignore"):
                d_bias = d_maps.sum(axis=(0, 2, 3))
            if not np.isfinite(d_bias).all():  # this spares a copy of the maps, and a pass
                cotangent(dy, shape)
            d_images, d_weight = backward(d_maps)
            return Gradients(batch.restore(d_images), {"weight": d_weight, "bias": d_bias})

        return y.reshape(shape), pullback


def _keep_freed_memory() -> None:
    """Let the next training step reuse this one's memory: faulting it in again takes a third.

    glibc returns free memory to the system beyond twice the largest block that was ever freed, of
    up to 32 MiB (mallopt(3), `M_MMAP_THRESHOLD`). A step frees several maps of one size. This
    block is never touched, so it costs nothing.
    """
    np.empty(31 * 2**20, np.uint8)


def _sides(batch: Batch) -> tuple[int, ...]:
    """The height and width of the first image; an empty list has none."""
    first = batch.given if isinstance(batch.given, tuple) else (batch.given or [(1, 1)])[0]
    return first[-2:]


def _unfolding_input(images: Array, weight: Array) -> tuple[Array, Any]:
    filters, size, sides = len(weight), weight.shape[-1], images.shape[2:]
    before = (size - 1) // 2
    matrix, windows = weight.reshape(filters, -1), _unfold(images, size, before)

    def backward(d_maps: Array) -> tuple[Array, Array]:
        d_rows = _rows(d_maps)
        d_matrix = (d_rows @ windows.mT).sum(axis=0)
        return _fold(matrix.T @ d_rows, size, before, sides), d_matrix.reshape(weight.shape)

    return (matrix @ windows).reshape(len(images), filters, *sides), backward


def _unfolding_output(images: Array, weight: Array) -> tuple[Array, Any]:
    """Each pixel spreads over its window of the output, by the mirrored weights."""
    size, sides = weight.shape[-1], images.shape[2:]
    before = size // 2
    mirrored = weight[:, :, ::-1, ::-1].swapaxes(0, 1)
    matrix, rows = mirrored.reshape(len(mirrored), -1), _rows(images)

    def backward(d_maps: Array) -> tuple[Array, Array]:
        d_windows = _unfold(d_maps, size, before)
        d_mirrored = (rows @ d_windows.mT).sum(axis=0).reshape(mirrored.shape)
        return matrix @ d_windows, d_mirrored.swapaxes(0, 1)[:, :, ::-1, ::-1].copy()

    return _fold(matrix.T @ rows, size, before, sides), backward


def _rows(images: Array) -> Array:
    count, channels, h, w = images.shape
    return images.reshape(count, channels, h * w)


def _unfold(images: Array, size: int, before: int) -> Array:
    """`(n, c, h, w)` to `(n, c size², h w)`: each column holds one pixel's window."""
    count, channels, h, w = images.shape
    padded = np.zeros((count, channels, h + size - 1, w + size - 1))
    padded[:, :, before : before + h, before : before + w] = images
    shifts = sliding_window_view(padded, (h, w), axis=(2, 3))
    return shifts.reshape(count, channels * size**2, h * w)


def _fold(windows: Array, size: int, before: int, sides: tuple[int, ...]) -> Array:
    """The transpose of `_unfold`: overlapping windows add up."""
    (h, w), count, channels = sides, len(windows), windows.shape[1] // size**2
    shifts = windows.reshape(count, channels, size, size, h, w)
    padded = np.zeros((count, channels, h + size - 1, w + size - 1))
    for i, j in np.ndindex(size, size):
        padded[:, :, i : i + h, j : j + w] += shifts[:, :, i, j]
    return padded[:, :, before : before + h, before : before + w].copy()
