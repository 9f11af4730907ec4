"""The two convolutions of the paper's CNN in one pass, since they dominate its training.

Each hidden map is used as soon as it is made, so it never leaves the processor's cache.

The kernels see an image as a *plane*: its rows laid end to end, with `size - 1` zeros after each
and a margin of zeros at both ends. A pixel's neighbour at a given place in the window is then a
fixed shift away, and a convolution is a weighted sum of shifted copies of the plane.
"""

from typing import Any, TypeAlias

import numpy as np

from .. import nn
from .._core.jit import kernel, reordering
from .._core.types import Array
from ..compose import prefixed
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot

# One shift for each place in the window. A tuple's length is known when a kernel is compiled, so
# the loop over a row is unrolled. An unsigned index spares Numba's test for a negative one.
_Shifts: TypeAlias = tuple[tuple[int, ...], ...]


class _FeatureMap(Stage):
    """`Sequential(first, ReLU(), second)` from one channel to one: `(n, h, w)` to `(n, h, w)`.

    It sees `(images - mean) / spread`. The images are fixed features, so the pullback gives no
    gradient for them.
    """

    def __init__(self, first: nn.Conv2D, second: nn.Conv2D, mean: float, spread: float) -> None:
        self.size, self.mean, self.spread = first.size, mean, spread
        self.params = Parameters(prefixed([first.params, second.params]))

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        (h, w), size, params = x.shape[1:], self.size, snapshot(self)
        width = w + size - 1
        window, margin = range(-((size - 1) // 2), size // 2 + 1), size * width
        shifts = tuple(tuple(width * r + c for c in window) for r in window)
        mirrored = tuple(tuple(-shift for shift in row) for row in shifts)

        def pixels(planes: Array) -> Array:
            return planes[:, margin:-margin].reshape(-1, h, width)[..., :w]

        def as_planes(images: Array) -> Array:
            planes = np.zeros((len(images), h * width + 2 * margin))
            pixels(planes)[...] = images
            return planes

        first, second = (params[f"{i}.weight"].reshape(-1, size, size) for i in range(2))
        inside = as_planes(np.ones((1, h, w)))[0]
        planes = as_planes((x - self.mean) / self.spread)
        shared = planes, inside, shifts, first, params["0.bias"], second
        maps = np.zeros_like(planes)
        _forward(*shared, maps)

        def pullback(dy: Any) -> Gradients:
            grads = {name: np.zeros(array.shape) for name, array in params.items()}
            d_first, d_second = (grads[f"{i}.weight"].reshape(-1, size, size) for i in range(2))
            _backward(*shared, mirrored, as_planes(dy), d_first, grads["0.bias"], d_second)
            grads["1.bias"] += dy.sum()
            return Gradients((), grads)

        return pixels(maps) + params["1.bias"], pullback


@kernel
def _convolve(plane: Array, weights: Array, shifts: _Shifts, out: Array) -> None:
    """Add `weights[r, c] * plane[i + shifts[r][c]]` to each `out[i]` but those near its ends."""
    reach = max(abs(shifts[0][0]), abs(shifts[-1][-1]))
    middle = out[reach : len(out) - reach]
    for r, row in enumerate(shifts):
        for i in range(len(middle)):
            total = middle[i]
            for c, shift in enumerate(row):
                total += weights[r, c] * plane[np.uint64(reach + i + shift)]
            middle[i] = total


@reordering
def _weight_gradient(plane: Array, d_out: Array, shifts: _Shifts, d_weights: Array) -> None:
    """Add the gradient of `_convolve` for its weights to `d_weights`."""
    reach = max(abs(shifts[0][0]), abs(shifts[-1][-1]))
    middle = d_out[reach : len(d_out) - reach]
    for r, row in enumerate(shifts):
        for c, shift in enumerate(row):
            total, shifted = 0.0, plane[reach + shift :]
            for i in range(len(middle)):
                total += middle[i] * shifted[i]
            d_weights[r, c] += total


@kernel
def _hidden_map(
    plane: Array, inside: Array, shifts: _Shifts, weights: Array, bias: float, hidden: Array
) -> None:
    """One rectified filter. `inside` is 1 on pixels and 0 elsewhere, and restores the padding."""
    hidden.fill(bias)
    _convolve(plane, weights, shifts, hidden)
    for i in range(len(hidden)):
        hidden[i] = max(hidden[i], 0.0) * inside[i]


@kernel
def _forward(
    planes: Array,
    inside: Array,
    shifts: _Shifts,
    first: Array,
    bias: Array,
    second: Array,
    maps: Array,
) -> None:
    """Add each image's feature map to `maps`. `first` and `second` hold a window a filter."""
    hidden = np.empty(len(inside))
    for s in range(len(planes)):
        for f in range(len(first)):
            _hidden_map(planes[s], inside, shifts, first[f], bias[f], hidden)
            _convolve(hidden, second[f], shifts, maps[s])


@reordering
def _backward(
    planes: Array,
    inside: Array,
    shifts: _Shifts,
    first: Array,
    bias: Array,
    second: Array,
    mirrored: _Shifts,
    d_maps: Array,
    d_first: Array,
    d_bias: Array,
    d_second: Array,
) -> None:
    """Add up the parameters' gradients. Making a hidden map again is quicker than storing it."""
    hidden, d_hidden = np.empty(len(inside)), np.empty(len(inside))
    for s in range(len(planes)):
        for f in range(len(first)):
            _hidden_map(planes[s], inside, shifts, first[f], bias[f], hidden)
            _weight_gradient(hidden, d_maps[s], shifts, d_second[f])
            d_hidden.fill(0.0)
            _convolve(d_maps[s], second[f], mirrored, d_hidden)
            total = 0.0
            for i in range(len(hidden)):
                d_hidden[i] = d_hidden[i] if hidden[i] > 0 else 0.0
                total += d_hidden[i]
            d_bias[f] += total
            _weight_gradient(planes[s], d_hidden, shifts, d_first[f])
