"""Inputs whose bars depend on the field of coefficients.

The rim of a Möbius band goes twice round its core. Over Z/2 that makes it a boundary, so its bar
dies when the band fills in; over any other field it lives until the core's hole closes (Obayashi
and Yoshiwaki 2023, "Field choice problem in persistent homology").
"""

import numpy as np

from ..._core.types import Array

# The triangles of the projective plane on six vertices. Over Z/2 it has a class in H1 and in H2.
PROJECTIVE_PLANE = [(0, 1, 2), (0, 2, 3), (0, 3, 4), (0, 4, 5), (0, 1, 5)]
PROJECTIVE_PLANE += [(1, 2, 4), (2, 4, 5), (2, 3, 5), (1, 3, 5), (1, 3, 4)]


def rim(points: int) -> Array:
    """`(points, 3)` on the rim of a band of radius 1 and width 3/4 round the origin."""
    angle = np.arange(points) * 4 * np.pi / points
    radius, height = 1 + 3 / 8 * np.cos(angle / 2), 3 / 8 * np.sin(angle / 2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def volume() -> Array:
    """An image of three axes: 0 on the rim, 1 on a solid torus that holds it, and 2 elsewhere."""
    x, y, z = np.ogrid[-6:7, -6:7, -2:3]
    levels = 2.0 - (np.hypot(np.hypot(x, y) - 4, z) <= 2.5)
    levels[tuple((4 * rim(2000) + (6, 6, 2)).round().astype(int).T)] = 0
    return levels
