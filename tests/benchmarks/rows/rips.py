"""Rips."""

import os
from functools import partial
from pathlib import Path

import geoph
import gph
import numpy as np

from pllay_ref import Rips

from .. import inputs
from ..inputs import gaussian, lattice, uniform
from ..measure import MissingDataError
from ..peers import Peer, gudhi_rips, redzed_rips, ripser_rips


def rips(clouds, peer, **settings):
    clouds, stage = clouds.reshape(-1, *clouds.shape[-2:]), Rips(**settings)
    return partial(stage, clouds), peer(clouds, stage)


def geoph_rips(clouds, stage):
    def route():
        return [geoph.ripsPersistenceDiagram2(cloud, reduced_homology=False) for cloud in clouds]

    return Peer("geoph", [route])


def giotto_rips(matrices, stage):
    """Without edge collapses, with which it takes minutes on the one matrix that it is given."""

    def route():
        settings = {"maxdim": stage.max_dim, "metric": "precomputed", "n_threads": 1}
        return [gph.ripser_parallel(matrix, **settings)["dgms"] for matrix in matrices]

    return Peer("giotto-ph", [route], tolerance=1e-6)  # it works in float32


def unit_vectors(count, d):
    cloud = gaussian(count, d)
    return cloud / np.linalg.norm(cloud, axis=1, keepdims=True)


def fractal():
    """From the benchmark of Otter et al. (2017). Its two triangles differ in their last digits."""
    path = Path(os.environ.get("PLLAY_DATA", ""), "persistence", "fractal_r_dist.txt")
    if not path.exists():
        raise MissingDataError("PLLAY_DATA does not name a folder that holds persistence/")
    matrix = np.loadtxt(path)
    return (matrix + matrix.T) / 2


ROWS = {
    "Rips, an orbit of 1,000 points": lambda: rips(inputs.orbits(1), ripser_rips),
    "Rips, the same orbit": lambda: rips(inputs.orbits(1), redzed_rips),
    "Rips, a noisy circle of 500": lambda: rips(inputs.noisy_circle(500), redzed_rips),
    "Rips, 500 Gaussian points in 16-D": lambda: rips(gaussian(500, 16), redzed_rips),
    "Rips to H2, 200 points on a sphere": lambda: rips(inputs.sphere(200), gudhi_rips, max_dim=2),
    "Rips, an orbit of each of the five kinds": lambda: rips(inputs.orbits(5), redzed_rips),
    "Rips, a 32×32 lattice": lambda: rips(lattice(32, 32), redzed_rips),
    "Rips, 1,000 points in 10 places": lambda: rips(uniform(10, 2).repeat(100, 0), redzed_rips),
    "Rips, 256 clouds of 20 points": lambda: rips(uniform(256, 20, 2), redzed_rips),
    "Rips to H2, a 6×6×6 lattice": lambda: rips(lattice(6, 6, 6), gudhi_rips, max_dim=2),
    "Rips to H2, 200 Gaussian points in 16-D": lambda: rips(
        gaussian(200, 16), gudhi_rips, max_dim=2
    ),
    "Rips, 100,000 points with 20 neighbours each": lambda: rips(
        uniform(100_000, 2), gudhi_rips, threshold=inputs.twenty_neighbours(100_000)
    ),
    "Rips, 5,000 uniform points in the plane": lambda: rips(uniform(5000, 2), geoph_rips),
    "Rips, 100,000 uniform points in the plane": lambda: rips(uniform(100_000, 2), geoph_rips),
    "Rips, the orbit of 1,000 again": lambda: rips(inputs.orbits(1), geoph_rips),
    "Rips, 1,000 unit vectors in 128-D": lambda: rips(unit_vectors(1000, 128), redzed_rips),
    "Rips to H2, the 512×512 matrix fractal_r": lambda: rips(
        fractal(), giotto_rips, max_dim=2, metric="precomputed"
    ),
}
