"""Tensors as the oracle's arrays, and back, such that the copies hide no fault of a kernel."""

import weakref
from typing import Any

import numpy as np

from .._core.extras import require
from .._core.types import Array
from ._torch_autograd import to_numpy

torch = require("torch", "torch")


class Mirror:
    """Pairs of an array and a tensor, for as long as the array lives.

    A tensor has its array's strides, and `refresh` brings later writes to it into the array. So the
    oracle sees a kernel ignore strides, overwrite its input or reuse a buffer, on any device.
    """

    def __init__(self, device: Any) -> None:
        self._device = device
        self._pairs: list[tuple[Any, Any, Array]] = []  # and the tensor's values, as last seen

    def tensor(self, array: Any, like: Any = None) -> Any:
        """`array` on the device, or with the type and the device of the tensor `like`."""
        array = np.asarray(array)
        tensor = torch.tensor(np.array(array), device=self._device)
        tensor = tensor if like is None else tensor.to(like)
        if array.size and min(array.strides, default=0) > 0:
            strides = [stride // array.itemsize for stride in array.strides]
            span = 1 + sum((n - 1) * stride for n, stride in zip(array.shape, strides, strict=True))
            tensor = tensor.new_zeros(span).as_strided(array.shape, strides).copy_(tensor).detach()
        self._pairs.append((weakref.ref(array), tensor.detach(), to_numpy(tensor)))
        return tensor

    def array(self, tensor: Any) -> Array:
        """A float64 copy of `tensor`."""
        array = to_numpy(tensor)
        self._pairs.append((weakref.ref(array), tensor.detach(), array.copy()))
        return array

    def refresh(self) -> None:
        """Copy each tensor that has changed into its array."""
        self._pairs = [pair for pair in self._pairs if pair[0]() is not None]
        for reference, tensor, seen in self._pairs:
            now, array = to_numpy(tensor), reference()
            if array is not None and not np.array_equal(now, seen, equal_nan=True):
                array[...] = seen[...] = now
