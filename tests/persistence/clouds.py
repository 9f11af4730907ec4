"""Clouds on which a triangulation in floating point goes wrong."""

import numpy as np


def _rotated(rng, points):
    return points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0]


def _lattice(rng, n, d):
    return rng.integers(max(2, round(n ** (1 / d))), size=(n, d)).astype(float)


def _sphere(rng, n, d):
    points = rng.normal(size=(n, d))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _polygon(rng, n, d):
    angle = 2 * np.pi * np.arange(n) / n
    return np.c_[np.cos(angle), np.sin(angle), np.zeros(n)][:, :d]


def _clusters(rng, n, d):
    centres = rng.random((n // 3 + 1, d))
    noise = rng.normal(size=(n, d)) * 10.0 ** rng.integers(-17, -6, size=(n, 1))
    return centres[rng.integers(len(centres), size=n)] + noise


def _flat(rng, n, d):
    return rng.random((n, d)) * (np.arange(d) < d - 1)


CLOUDS = {
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "lattice": _lattice,
    "rounded lattice": lambda rng, n, d: 0.1 * _lattice(rng, n, d) - 0.7,
    "tilted lattice": lambda rng, n, d: _rotated(rng, _lattice(rng, n, d)),
    "jittered lattice": lambda rng, n, d: _lattice(rng, n, d) + 1e-12 * rng.normal(size=(n, d)),
    "repeated": lambda rng, n, d: rng.random((n // 2 + 1, d))[rng.integers(n // 2 + 1, size=n)],
    "nearly repeated": _clusters,
    "sphere": _sphere,
    "polygon": _polygon,
    "tilted polygon": lambda rng, n, d: _rotated(rng, _polygon(rng, n, d)),
    "line": lambda rng, n, d: rng.integers(3 * n, size=(n, 1)) * np.array([1.0, 2, -3][:d]),
    "tilted line": lambda rng, n, d: rng.normal(size=(n, 1)) * rng.normal(size=d),
    "flat": _flat,
    "tilted flat": lambda rng, n, d: _rotated(rng, _flat(rng, n, d)),
    "remote": lambda rng, n, d: rng.random((n, d)) + 1e12 * rng.normal(size=d),
    "outlier": lambda rng, n, d: np.r_[rng.random((n - 1, d)), np.full((1, d), 1e12)],
    "all scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-30, 30, (n, 1)),
}


def with_doubles(rng, n):
    """A cloud in the plane with many ties, and a few more points that only rounding tells apart."""
    lattice = rng.integers(2 + int(n**0.5 * rng.uniform(1, 2)), size=(n, 2)) * 0.1
    kinds = _polygon(rng, n, 2), lattice, lattice @ [[1, 0], [0.5, 0.75**0.5]], _sphere(rng, n, 2)
    points = kinds[rng.integers(4)] + rng.integers(2) * rng.normal(size=2)
    doubles = points[rng.integers(n, size=rng.integers(1, 6))]
    step = np.spacing(abs(doubles) + 1e-3) if rng.random() < 0.5 else 10.0 ** rng.integers(-17, -7)
    return rng.permutation(np.r_[points, doubles + step * rng.integers(-2, 3, doubles.shape)])
