"""Each definition once more, in plain slow NumPy, for one sample at a time.

These functions share no code with the stages, and the tests hold the two equal. They do not check
their input.
"""

from .cech import alpha
from .complexes import extended, lower_star, simplicial
from .cubical_complex import cubical
from .distance_to_measure import dtm, dtm_gradients
from .layer import landscape, landscape_gradients, pllay, tent, weighted_landscape
from .matchings import bottleneck, matching_costs, wasserstein
from .reduction import Diagram, faces, persistence_pairs
from .regularizer import boundary_components, boundary_penalty, class_margins
from .rips_complex import rips
from .structure_elements import slay, structure_element
from .summaries import landscape_distance, silhouette
from .vertex_functions import degree, height, image_height

__all__ = [
    "Diagram",
    "alpha",
    "bottleneck",
    "boundary_components",
    "boundary_penalty",
    "class_margins",
    "cubical",
    "degree",
    "dtm",
    "dtm_gradients",
    "extended",
    "faces",
    "height",
    "image_height",
    "landscape",
    "landscape_distance",
    "landscape_gradients",
    "lower_star",
    "matching_costs",
    "persistence_pairs",
    "pllay",
    "rips",
    "silhouette",
    "simplicial",
    "slay",
    "structure_element",
    "tent",
    "wasserstein",
    "weighted_landscape",
]
