"""Each definition once more, in plain slow NumPy, for one sample at a time.

These functions share no code with the stages, and the tests hold the two equal. They do not check
their input.
"""

from .alpha import alpha
from .bar_statistics import bar_statistics
from .betti_matching import betti_matches, betti_matching
from .boundary_penalty import boundary_components, boundary_penalty, class_margins
from .center import center
from .cubical import cubical
from .degree import degree
from .delay_embedding import delay_embedding
from .distances import bottleneck, matching_costs, wasserstein
from .dtm import dtm, dtm_gradients
from .dtm_rips import dtm_rips
from .height import height, image_height
from .landscape import landscape, landscape_gradients, tent
from .landscape_statistics import landscape_distance
from .persistence_image import persistence_image
from .perslay import perslay
from .pllay import pllay, structure_elements, weighted_landscape
from .reduction import Diagram, faces, persistence_pairs
from .rips import rips
from .silhouette import silhouette
from .simplicial import extended, graph_batch, lower_star, simplicial
from .slay import slay, structure_element
from .wasserstein_loss import wasserstein_loss

__all__ = [
    "Diagram",
    "alpha",
    "bar_statistics",
    "betti_matches",
    "betti_matching",
    "bottleneck",
    "boundary_components",
    "boundary_penalty",
    "center",
    "class_margins",
    "cubical",
    "degree",
    "delay_embedding",
    "dtm",
    "dtm_gradients",
    "dtm_rips",
    "extended",
    "faces",
    "graph_batch",
    "height",
    "image_height",
    "landscape",
    "landscape_distance",
    "landscape_gradients",
    "lower_star",
    "matching_costs",
    "persistence_image",
    "persistence_pairs",
    "perslay",
    "pllay",
    "rips",
    "silhouette",
    "simplicial",
    "slay",
    "structure_element",
    "structure_elements",
    "tent",
    "wasserstein",
    "wasserstein_loss",
    "weighted_landscape",
]
