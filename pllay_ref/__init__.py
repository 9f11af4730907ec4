"""The reference implementation of PLLay."""

import importlib
from typing import Any

_HOMES = {
    "_version": "__version__",
    "stage": "Stage Gradients",
    "compose": "Sequential Parallel Flatten",
    "grid": "Grid",
    "diagrams": "Diagrams",
    "gradient_check": "check_gradient GradientError",
    "resources": "set_threads get_threads set_memory_limit get_memory_limit",
    "graphs": "grid_edges neighbour_edges graph_simplices",
    "persistence.complex": "closure",
    "saving": "save load",
    "distances": "bottleneck wasserstein Matching bottleneck_matching wasserstein_matching",
    "filtrations.dtm": "DTM PointDTM",
    "filtrations.weight_dtm": "WeightDTM",
    "filtrations.negate": "Negate",
    "filtrations.height": "Height ImageHeight",
    "filtrations.degree": "degree_filtration",
    "persistence.cubical": "Cubical",
    "persistence.rips": "Rips",
    "persistence.alpha": "Alpha",
    "persistence.simplicial": "Simplicial LowerStar",
    "persistence.extended": "Extended",
    "persistence.each": "Each",
    "layers.landscape": "Landscape",
    "layers.pllay": "PLLay StructureElements",
    "layers.silhouette": "Silhouette",
    "layers.slay": "SLay",
    "layers.wasserstein_loss": "WassersteinLoss",
    "layers.boundary_penalty": "BoundaryPenalty ClassMargins BoundaryComponents",
    "layers.landscape_statistics": "landscape_mean landscape_norm landscape_distance landscape_kinks",
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(name)
