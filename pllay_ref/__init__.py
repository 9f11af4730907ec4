"""The reference implementation of PLLay, the persistence-landscape layer."""

import importlib
from types import ModuleType

from . import nn
from ._core.limits import LimitError, get_memory_limit, get_threads, set_memory_limit, set_threads
from ._version import __version__
from .compose import Flatten, Parallel, Sequential
from .diagrams import Diagrams
from .distances import (
    Matching,
    bottleneck,
    bottleneck_matching,
    pairwise_distances,
    wasserstein,
    wasserstein_matching,
)
from .filtrations.center import Center
from .filtrations.degree import degree_filtration
from .filtrations.delay_embedding import DelayEmbedding
from .filtrations.dtm import DTM, PointDTM
from .filtrations.height import Height, ImageHeight
from .filtrations.negate import Negate
from .filtrations.weight_dtm import WeightDTM
from .gradient_check import GradientError, check_gradient
from .graphs import graph_simplices, grid_edges, neighbour_edges
from .grid import Grid
from .influence import bar_influence
from .layers.bar_statistics import BarStatistics
from .layers.landscape import Landscape
from .layers.landscape_statistics import (
    landscape_distance,
    landscape_kinks,
    landscape_mean,
    landscape_norm,
)
from .layers.persistence_image import PersistenceImage
from .layers.perslay import PersLay
from .layers.pllay import PLLay, StructureElements
from .layers.silhouette import Silhouette
from .layers.slay import SLay
from .layers.standardize_bars import StandardizeBars
from .losses.betti_matching.stage import BettiMatches, BettiMatching, PixelBars
from .losses.boundary_penalty import BoundaryComponents, BoundaryPenalty, ClassMargins
from .losses.wasserstein_loss import WassersteinLoss
from .persistence.alpha.stage import Alpha
from .persistence.cubical.stage import Cubical
from .persistence.each import Each
from .persistence.rips.dtm_rips import DTMRips
from .persistence.rips.stage import Rips
from .persistence.simplicial.complex import closure
from .persistence.simplicial.extended import Extended
from .persistence.simplicial.graph_batch import GraphBatch
from .persistence.simplicial.stage import LowerStar, Simplicial
from .saving import load, save
from .stage import Gradients, Stage

__all__ = [
    "DTM",
    "Alpha",
    "BarStatistics",
    "BettiMatches",
    "BettiMatching",
    "BoundaryComponents",
    "BoundaryPenalty",
    "Center",
    "ClassMargins",
    "Cubical",
    "DTMRips",
    "DelayEmbedding",
    "Diagrams",
    "Each",
    "Extended",
    "Flatten",
    "GradientError",
    "Gradients",
    "GraphBatch",
    "Grid",
    "Height",
    "ImageHeight",
    "Landscape",
    "LimitError",
    "LowerStar",
    "Matching",
    "Negate",
    "PLLay",
    "Parallel",
    "PersLay",
    "PersistenceImage",
    "PixelBars",
    "PointDTM",
    "Rips",
    "SLay",
    "Sequential",
    "Silhouette",
    "Simplicial",
    "Stage",
    "StandardizeBars",
    "StructureElements",
    "WassersteinLoss",
    "WeightDTM",
    "__version__",
    "bar_influence",
    "bottleneck",
    "bottleneck_matching",
    "check_gradient",
    "closure",
    "degree_filtration",
    "get_memory_limit",
    "get_threads",
    "graph_simplices",
    "grid_edges",
    "landscape_distance",
    "landscape_kinks",
    "landscape_mean",
    "landscape_norm",
    "load",
    "neighbour_edges",
    "nn",
    "pairwise_distances",
    "save",
    "set_memory_limit",
    "set_threads",
    "wasserstein",
    "wasserstein_matching",
]


def __getattr__(name: str) -> ModuleType:
    """These modules are slow to import or need an extra, so they load on first use."""
    if name in ("literal", "oracle", "plot", "sklearn", "strategies"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
