"""Seeded inputs, and the pipelines of the paper."""

import os
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from pllay_ref import Cubical, Grid, Landscape, PointDTM, Sequential, WeightDTM
from pllay_ref.experiments.digits import read_digits
from pllay_ref.experiments.orbits import twist_orbits

from .measure import MissingDataError

ORBIT_GRID = Grid([(0.0125, 0.9875)] * 2, (40, 40))
ORBIT_M0, DIGIT_M0 = 0.02, 0.05
ORBIT_LANDSCAPE = Landscape(np.linspace(0.03, 0.1, 17), k_max=3)
DIGIT_LANDSCAPE = Landscape(np.linspace(0.06, 0.3, 25), k_max=2)


def digit_grid(side=28):
    return Grid([(-1, 1)] * 2, (side, side))


def digit_pipeline():
    return Sequential(WeightDTM(digit_grid(), DIGIT_M0), Cubical(2), DIGIT_LANDSCAPE)


def orbit_pipeline():
    return Sequential(PointDTM(ORBIT_GRID, ORBIT_M0), Cubical(2), ORBIT_LANDSCAPE)


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


def gaussian(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def smooth(*shape):
    return gaussian_filter(uniform(*shape), 4)


def digits(count):
    if not os.environ.get("PLLAY_DATA"):
        raise MissingDataError("PLLAY_DATA does not name a folder that holds mnist/")
    return read_digits(Path(os.environ["PLLAY_DATA"], "mnist"), "t10k").images[:count] / 255


def orbits(count, points=1000):
    """The five kinds of ORBIT5K in turn. The first has the largest hole, and takes the longest."""
    twists = np.resize([4.1, 4.3, 4.0, 3.5, 2.5], count)
    return np.random.default_rng(0).permutation(twist_orbits(uniform(count, 2), twists, points), 1)


def noisy_circle(points):
    angle = 2 * np.pi * uniform(points)
    return np.c_[np.cos(angle), np.sin(angle)] + 0.1 * gaussian(points, 2)


def sphere(points):
    cloud = gaussian(points, 3)
    return cloud / np.linalg.norm(cloud, axis=1, keepdims=True)


def lattice(*shape):
    return np.indices(shape, float).reshape(len(shape), -1).T.copy()


def twenty_neighbours(points):
    """The threshold at which a uniform point of the unit square has about 20 neighbours."""
    return np.sqrt(20 / (np.pi * points))


def torus(side):
    """The triangles of a torus with `side ** 2` vertices."""
    a = np.arange(side * side).reshape(side, side)
    b, c, d = np.roll(a, 1, 0), np.roll(a, 1, 1), np.roll(a, 1, (0, 1))
    return np.stack([a, b, d, a, c, d], axis=-1).reshape(-1, 3)


def bars(count):
    """Two unrelated diagrams."""
    return np.sort(uniform(2, count, 2), axis=-1)
