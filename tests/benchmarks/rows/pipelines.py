"""The DTM, and the whole layer."""

from functools import partial

import numpy as np

from pllay_ref import PointDTM

from .. import inputs, peers
from ..inputs import lattice


def dtm(clouds):
    return partial(PointDTM(inputs.ORBIT_GRID, inputs.ORBIT_M0), clouds), peers.gudhi_dtm(clouds)


def pipeline(x, stage, peer):
    def both_ways():
        y, pullback = stage.vjp(x)
        pullback(np.ones_like(y))
        return y

    return both_ways, peer(x)


ROWS = {
    "PointDTM, 64 orbits on the 40×40 grid": lambda: dtm(inputs.orbits(64)),
    "64 MNIST digits to landscapes, and back": lambda: pipeline(
        inputs.digits(64), inputs.digit_pipeline(), peers.digit_pipeline
    ),
    "64 orbits to landscapes, and back": lambda: pipeline(
        inputs.orbits(64), inputs.orbit_pipeline(), peers.orbit_pipeline
    ),
    "PointDTM, 64 lattices of 1,000 points": lambda: dtm(np.tile(lattice(40, 25) / 40, (64, 1, 1))),
}
