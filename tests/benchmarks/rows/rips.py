"""Rips."""

import os
from functools import partial
from pathlib import Path

import geoph
import gph
import numpy as np
import perseus
import persist0
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ortho_group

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


def perseus_rips(clouds, stage):
    settings = {"maxdim": stage.max_dim, "threshold": stage.threshold, "coeff": 2, "threads": 1}

    def read(results):
        return [[own["barcode"][dim] for dim in range(stage.max_dim + 1)] for own in results]

    return Peer(
        "Perseus", [lambda: [perseus.rips(points=x, **settings) for x in clouds]], read, 1e-6
    )


def components(deaths):
    return [np.c_[np.zeros(len(deaths) + 1), np.append(deaths, np.inf)]]


def scipy_tree(clouds, stage):
    def deaths(cloud):
        starts, ends = Delaunay(cloud).vertex_neighbor_vertices
        lengths = np.linalg.norm(cloud.repeat(np.diff(starts), axis=0) - cloud[ends], axis=1)
        return minimum_spanning_tree(csr_array((lengths, ends, starts))).data

    return Peer("SciPy", [lambda: [*map(deaths, clouds)]], lambda trees: map(components, trees))


def persist0_tree(matrices, stage):
    """It gives the edges alone, so their lengths are looked up after the clock has stopped."""

    def read(trees):
        return [components(m[tuple(edges.T)]) for m, edges in zip(matrices, trees, strict=True)]

    return Peer("persist0", [lambda: persist0.h0_batched(matrices)], read)


def matrices_of(count, n):
    return np.array([squareform(pdist(cloud)) for cloud in gaussian(count, n, 16)], np.float32)


def rotations(count):
    """Points of O(3), as in the benchmark of Bauer (2021)."""
    return ortho_group.rvs(3, count, random_state=0).reshape(count, 9)


def track(count):
    """Latitudes and longitudes in six decimals."""
    return (1e-5 * gaussian(count, 2).cumsum(axis=0) + np.array([48.85, 2.35])).round(6)


def with_a_bad_fix(count):
    """The peer is our own time on the clean track, whose bars it has, and one more."""
    clean, stage = track(count), Rips()
    spoiled = np.r_[clean, [[0, 0]]]
    h0, h1 = (stage(clean).intervals(dim) for dim in (0, 1))
    bars = [[np.r_[h0, [[0, np.linalg.norm(clean, axis=1).min()]]], h1]]
    return partial(stage, spoiled[None]), Peer(
        "the clean track", [partial(stage, clean)], lambda _: bars
    )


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
    "Rips, a GPS track of 5,000 points with one bad fix": lambda: with_a_bad_fix(5000),
    "Rips, H0 of 10,000 points in space": lambda: rips(uniform(10_000, 3), scipy_tree, max_dim=0),
    "Rips, H0 of 64 matrices of 256×256": lambda: rips(
        matrices_of(64, 256), persist0_tree, max_dim=0, metric="precomputed"
    ),
    "Rips, H0 of a 2,000×2,000 matrix": lambda: rips(
        matrices_of(1, 2000), persist0_tree, max_dim=0, metric="precomputed"
    ),
    "Rips to H3, 1,024 points of O(3) up to 1.8": lambda: rips(
        rotations(1024), perseus_rips, max_dim=3, threshold=1.8
    ),
    "Rips to H3, 4,096 points of O(3) up to 1.4": lambda: rips(
        rotations(4096), perseus_rips, max_dim=3, threshold=1.4
    ),
}
