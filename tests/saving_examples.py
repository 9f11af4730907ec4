"""An instance of every stage, with no setting at its default, and an input for it."""

import numpy as np

import pllay_ref as p
from pllay_ref import nn

random = np.random.default_rng(0)
GRID = p.Grid([(0.1, 0.9), (-0.2, 1 / 3)], (5, 4))
CLOUDS = [random.random((n, 2)) for n in (9, 12)]
IMAGES = random.random((2, 5, 4))
BARS = p.Diagrams.from_padded(np.sort(random.random((2, 3, 4, 2))))
T = np.linspace(0.1, 0.9, 7)
SQUARE = [(0,), (1,), (2,), (3,), (0, 1), (1, 2), (2, 3), (0, 3)]
HEIGHTS = np.array([0.1, 0.7, 0.3, 0.9])


def landscape():
    return p.Landscape(T, 2, dims=(2, 0))


EXAMPLES = {
    "Sequential": lambda: (p.Sequential(p.Sequential(), p.Flatten(2), nn.Dense(20, 3)), IMAGES),
    "Parallel": lambda: (p.Parallel(nn.Dense(4, 2), nn.ReLU()), IMAGES),
    "Flatten": lambda: (p.Flatten(2), IMAGES),
    "Negate": lambda: (p.Negate(), IMAGES),
    "PointDTM": lambda: (p.PointDTM(GRID, 0.3, r=1.5), CLOUDS),
    "WeightDTM": lambda: (p.WeightDTM(GRID, 0.3, r=3), IMAGES),
    "DTM": lambda: (p.DTM(CLOUDS[1], 0.4, r=1), (CLOUDS[0], np.arange(9.0))),
    "Height": lambda: (p.Height([[1, 3], [0.1, -0.7]]), CLOUDS[0]),
    "ImageHeight": lambda: (p.ImageHeight([[1, 3], [0.1, -0.7]]), IMAGES > 0.4),
    "Cubical": lambda: (p.Cubical(2, 0, "V", "max"), IMAGES),
    "Rips": lambda: (p.Rips(0, 0.5, "precomputed", "drop"), abs(HEIGHTS - HEIGHTS[:, None])),
    "Alpha": lambda: (p.Alpha(0, "max"), CLOUDS),
    "Simplicial": lambda: (p.Simplicial(SQUARE, "max"), np.arange(8.0)),
    "LowerStar": lambda: (p.LowerStar(SQUARE, "drop"), HEIGHTS),
    "Extended": lambda: (p.Extended(SQUARE, "relative", "max"), HEIGHTS),
    "Each": lambda: (p.Each([p.LowerStar(SQUARE), p.LowerStar([(0,), (1,)])]), [HEIGHTS, T[:2]]),
    "Landscape": lambda: (landscape(), BARS),
    "PLLay": lambda: (p.PLLay(landscape(), 3, "log", scale=1 / 3), BARS),
    "StructureElements": lambda: (p.StructureElements((2, 5, 4), 3, "log", scale=0.1), IMAGES),
    "Silhouette": lambda: (p.Silhouette(T, 0.5, (2,)), BARS),
    "SLay": lambda: (p.SLay(3, 0.2, (1,), scale=0.7), BARS),
    "WassersteinLoss": lambda: (p.WassersteinLoss(1.5, (2,)), (BARS, BARS[0])),
    "BoundaryPenalty": lambda: (p.BoundaryPenalty([(0, 1), (1, 2), (2, 3)]), HEIGHTS - 0.5),
    "ClassMargins": lambda: (p.ClassMargins(), IMAGES),
    "Dense": lambda: (nn.Dense(4, 3), IMAGES),
    "ReLU": lambda: (nn.ReLU(), IMAGES - 0.5),
    "Conv2D": lambda: (nn.Conv2D(2, 3, 2), IMAGES),
    "Maxout": lambda: (nn.Maxout(5, 3), IMAGES),
    "Standardize": lambda: (nn.Standardize.fit(IMAGES, pooled=True), IMAGES),
}
