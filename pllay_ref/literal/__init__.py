"""Each definition once more, in plain slow NumPy, for one sample at a time.

These functions share no code with the stages, and the tests hold the two equal. They do not check
their input.
"""

from .cubical_complex import cubical
from .distance_to_measure import dtm, dtm_gradients
from .layer import landscape, landscape_gradients, pllay, tent, weighted_landscape
from .matchings import bottleneck, matching_costs, wasserstein
from .reduction import Diagram, faces, persistence_pairs
from .rips_complex import rips

__all__ = [
    "Diagram",
    "bottleneck",
    "cubical",
    "dtm",
    "dtm_gradients",
    "faces",
    "landscape",
    "landscape_gradients",
    "matching_costs",
    "persistence_pairs",
    "pllay",
    "rips",
    "tent",
    "wasserstein",
    "weighted_landscape",
]
