"""Random values, clouds and complexes, with what real data has: ties, masks and mixed scales."""

from itertools import combinations

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.spatial import Delaunay

from property_tests.soak.case import choose
from tests.persistence.clouds import CLOUDS


def values(rng, shape):
    """Numbers for cells. A third of the arrays have masks."""
    x = rng.random(shape)
    match choose(rng, "noise", "noise", "levels", "smooth", "scales"):
        case "levels":
            x = np.floor(x * choose(rng, 2, 3, 8, 256))
        case "smooth":
            x = uniform_filter(x, 3).round(choose(rng, 1, 2, 15))
        case "scales":
            x = (x - 0.5) * 10.0 ** rng.integers(-300, 300, shape)
    return np.where(rng.random(shape) < choose(rng, 0, 0, 0, 0, 0.05, 0.4), np.inf, x)


def generic_cloud(rng, n, d):
    """Points in general position: in a box, or near a sphere."""
    x = rng.normal(size=(n, d))
    sphere = x / np.linalg.norm(x, axis=1, keepdims=True) + 0.05 * rng.normal(size=(n, d))
    return choose(rng, rng.random((n, d)), sphere) * choose(rng, 1, 1, 1e-30, 1e30)


def ring(rng, n, d):
    """Points on a sphere or a little off it, perhaps with some close to others, or rounded."""
    x = rng.normal(size=(n, d))
    x *= rng.normal(1, choose(rng, 0, 0.02, 0.1), (n, 1)) / np.linalg.norm(x, axis=1, keepdims=True)
    doubles = rng.random(n) < choose(rng, 0, 0.3)
    x[doubles] = np.roll(x, 1, axis=0)[doubles] + 1e-9 * rng.normal(size=(doubles.sum(), d))
    return x.round(choose(rng, 2, 20, 20))


def awkward_cloud(rng, n, d):
    """Points that tie or nearly tie. Beyond three axes they are whole numbers."""
    if d > 3:
        return rng.integers(choose(rng, 2, 5, 256), size=(n, d)).astype(float)
    if rng.random() < 0.2:
        return rng.random((n, d)).round(choose(rng, 1, 2, 3))
    return choose(rng, *CLOUDS.values())(rng, n, d)


def complex_(rng, size):
    """About `size` simplices, with all their faces, in any order: a graph, a mesh or a tangle."""
    dim = int(rng.integers(1, 5))
    if dim in (2, 3) and rng.random() < 0.5:
        tops = Delaunay(rng.random((size // 3**dim + dim + 2, dim))).simplices
        tops = tops[rng.random(len(tops)) < choose(rng, 0.8, 1)]
    else:
        count = size // 2**dim + 1
        vertices = dim + 1 + int(count ** rng.uniform(1 / (dim + 0.5), 1))
        tops = rng.integers(vertices, size=(count, dim + 1))
    tops = [sorted(set(top)) for top in [[0], *tops.tolist()]]
    faces = sorted({s for top in tops for k in range(dim + 1) for s in combinations(top, k + 1)})
    return [faces[i] for i in rng.permutation(len(faces))]


def monotone(simplices, own):
    """Each simplex's `own` value, raised to the largest among its faces."""
    raised = dict(zip(simplices, own.tolist(), strict=True))
    for s in sorted(simplices, key=len):
        raised[s] = max(raised[face] for face in [s, *combinations(s, len(s) - 1)] if face)
    return np.array(list(raised.values()))


def bars(rng, n):
    """`n` finite bars: scattered, on a lattice, born together, or in a tight and remote clump."""
    births, lengths = rng.random(n), rng.exponential(0.2, n) + 1e-3
    match choose(rng, "scattered", "scattered", "lattice", "together", "clump"):
        case "lattice":
            births, lengths = np.floor(8 * births) / 8, np.ceil(8 * lengths) / 8
        case "together":
            births = np.zeros(n)
        case "clump":
            births, lengths = births / 1e3, 100 + lengths / 1e3
    return np.column_stack([births, births + lengths])
