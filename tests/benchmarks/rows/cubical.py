"""Signals, images and volumes."""

import os
from functools import partial
from pathlib import Path

import cripser
import numpy as np
import skimage.data

from pllay_ref import Cubical

from .. import inputs
from ..inputs import smooth, uniform
from ..measure import MissingDataError
from ..peers import cripser_cubical, gudhi_cubical, perseus_cubical


def cubical(images, peer):
    return partial(Cubical(images.ndim - 1), images), peer(images)


def on_vertices(images):
    """The V construction. cripser's second route, by duality, has the same answer."""

    def apart(image):
        top = cripser.computePH(image, maxdim=2, top_dim=True)
        return np.concatenate([cripser.computePH(image, maxdim=1), top])

    routes = [partial(cripser.computePH, maxdim=2), apart]
    peer = cripser_cubical(images)._replace(routes=[lambda f=f: [*map(f, images)] for f in routes])
    return partial(Cubical(3, construction="V"), images), peer


def bonsai():
    """A CT scan of a tree, at 64³."""
    path = Path(os.environ.get("PLLAY_DATA", ""), "persistence", "bonsai64.npy")
    if not path.exists():
        raise MissingDataError("PLLAY_DATA does not name a folder that holds persistence/")
    return np.load(path)[None]


def large(image):
    """Perseus is the fastest peer on large images. GUDHI is next, and cripser far behind."""
    return cubical(image[None].astype(float), perseus_cubical)


ROWS = {
    "Cubical, a random signal of 4 million samples": lambda: cubical(
        uniform(1, 4_000_000), gudhi_cubical
    ),
    "Cubical, a random walk of 4 million steps": lambda: cubical(
        inputs.gaussian(1, 4_000_000).cumsum(axis=1), gudhi_cubical
    ),
    "Cubical, 256 random signals of 500 samples": lambda: cubical(uniform(256, 500), gudhi_cubical),
    "Cubical, 256 random 28×28 images": lambda: cubical(uniform(256, 28, 28), gudhi_cubical),
    "Cubical, 256 MNIST digits": lambda: cubical(inputs.digits(256), gudhi_cubical),
    "Cubical, 256 smooth 28×28 images": lambda: cubical(smooth(256, 28, 28), gudhi_cubical),
    "Cubical, 256 constant 28×28 images": lambda: cubical(np.ones((256, 28, 28)), gudhi_cubical),
    "Cubical, a random 1024×1024 image": lambda: large(uniform(1024, 1024)),
    "Cubical, a random 2048×2048 image": lambda: large(uniform(2048, 2048)),
    "Cubical, a smooth 1024×1024 image": lambda: large(smooth(1024, 1024)),
    "Cubical, an 8-bit photograph of 1411×1411": lambda: large(skimage.data.retina()[..., 1]),
    "Cubical, a constant 1024×1024 image": lambda: large(np.ones((1024, 1024))),
    "Cubical, a 1024×1024 chessboard": lambda: large(np.indices((1024, 1024)).sum(axis=0) % 2),
    "Cubical, a random 64³ volume": lambda: cubical(uniform(1, 64, 64, 64), cripser_cubical),
    "Cubical, the same volume": lambda: cubical(uniform(1, 64, 64, 64), perseus_cubical),
    "Cubical, a smooth 64³ volume": lambda: cubical(smooth(1, 64, 64, 64), cripser_cubical),
    "Cubical, the same smooth volume": lambda: cubical(smooth(1, 64, 64, 64), perseus_cubical),
    "Cubical, the bonsai volume": lambda: cubical(bonsai(), cripser_cubical),
    "Cubical, the bonsai again": lambda: cubical(bonsai().astype(float), perseus_cubical),
    "Cubical, V, a random 64³ volume": lambda: on_vertices(uniform(1, 64, 64, 64)),
    "Cubical, V, a smooth 64³ volume": lambda: on_vertices(smooth(1, 64, 64, 64)),
    "Cubical, V, the bonsai volume": lambda: on_vertices(bonsai()),
}
