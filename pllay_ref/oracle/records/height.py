"""`Height` and `ImageHeight`."""

import numpy as np

from ... import Height, ImageHeight, literal
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, register


def _directions(d: Draw, width: int) -> Array:
    vectors = d.rng.normal(size=(d.count(1, 3), width))
    return np.sign(vectors) if d.tied else vectors


def _height(d: Draw) -> Case:
    x = d.clouds()
    return Case(Height(_directions(d, d.width)), x)


def _image_height(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(ImageHeight(_directions(d, len(shape))), d.batch(lambda: 1.0 * d.support(shape)))


register(
    Record(
        Height,
        _height,
        lambda s, x: [literal.height(x, u) for u in s.directions],
        shrinks=("directions",),
    ),
    Record(
        ImageHeight,
        _image_height,
        lambda s, x: [literal.image_height(x, u) for u in s.directions],
        shrinks=("directions",),
    ),
)
