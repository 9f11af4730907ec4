"""Images and volumes."""

from functools import partial

import numpy as np

from pllay_ref import Cubical

from .. import inputs
from ..inputs import smooth, uniform
from ..peers import cripser_cubical, gudhi_cubical


def cubical(images, peer):
    return partial(Cubical(images.ndim - 1), images), peer(images)


ROWS = {
    "Cubical, 256 random 28×28 images": lambda: cubical(uniform(256, 28, 28), gudhi_cubical),
    "Cubical, the same images": lambda: cubical(uniform(256, 28, 28), cripser_cubical),
    "Cubical, a random 1024×1024 image": lambda: cubical(uniform(1, 1024, 1024), cripser_cubical),
    "Cubical, a random 64³ volume": lambda: cubical(uniform(1, 64, 64, 64), cripser_cubical),
    "Cubical, 256 MNIST digits": lambda: cubical(inputs.digits(256), gudhi_cubical),
    "Cubical, the same digits": lambda: cubical(inputs.digits(256), cripser_cubical),
    "Cubical, 256 smooth 28×28 images": lambda: cubical(smooth(256, 28, 28), gudhi_cubical),
    "Cubical, 256 constant 28×28 images": lambda: cubical(np.ones((256, 28, 28)), gudhi_cubical),
    "Cubical, a smooth 1024×1024 image": lambda: cubical(smooth(1, 1024, 1024), cripser_cubical),
    "Cubical, a constant 1024×1024 image": lambda: cubical(
        np.ones((1, 1024, 1024)), cripser_cubical
    ),
    "Cubical, a 1024×1024 chessboard": lambda: cubical(
        np.indices((1, 1024, 1024)).sum(axis=0) % 2.0, cripser_cubical
    ),
    "Cubical, a smooth 64³ volume": lambda: cubical(smooth(1, 64, 64, 64), cripser_cubical),
}
