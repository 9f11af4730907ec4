"""Faults of memory layout: views that are read as if they were contiguous."""

import numpy as np

from pllay_ref._nested.tree import map_parts

from ..faults import altered
from .planting import fault


def as_if_contiguous(array):
    flat = np.lib.stride_tricks.as_strided(array, (array.size,), (array.itemsize,))
    return flat.reshape(array.shape).copy()


@fault("Cubical", "strided")
def input_strides_are_ignored(stage):
    return altered(stage, x=lambda x: map_parts(as_if_contiguous, x))


@fault("PointDTM", "strided")
def only_the_last_stride_is_checked(stage):
    return altered(stage, x=lambda x: as_if_contiguous(x) if x.strides[-1] == x.itemsize else x)


@fault("Landscape", "strided")
def cotangent_strides_are_ignored(stage):
    return altered(stage, dy=as_if_contiguous)
