"""Images and volumes."""

import os
from functools import partial
from pathlib import Path

import cripser
import numpy as np

from pllay_ref import Cubical

from .. import inputs
from ..inputs import smooth, uniform
from ..measure import MissingDataError
from ..peers import cripser_cubical, gudhi_cubical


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


ROWS = {
    "Cubical, 256 random 28×28 images": lambda: cubical(uniform(256, 28, 28), gudhi_cubical),
    "Cubical, the same images": lambda: cubical(uniform(256, 28, 28), cripser_cubical),
    "Cubical, a random 1024×1024 image": lambda: cubical(uniform(1, 1024, 1024), cripser_cubical),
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
    "Cubical, a random 64³ volume": lambda: cubical(uniform(1, 64, 64, 64), cripser_cubical),
    "Cubical, a smooth 64³ volume": lambda: cubical(smooth(1, 64, 64, 64), cripser_cubical),
    "Cubical, the bonsai volume": lambda: cubical(bonsai(), cripser_cubical),
    "Cubical, V, a random 64³ volume": lambda: on_vertices(uniform(1, 64, 64, 64)),
    "Cubical, V, a smooth 64³ volume": lambda: on_vertices(smooth(1, 64, 64, 64)),
    "Cubical, V, the bonsai volume": lambda: on_vertices(bonsai()),
}
