"""The bottleneck and Wasserstein distances of Definition 2.2, and that of landscapes, exactly.

`matching.py` and `pairwise.py` are the entries. Both hand their pairs of diagrams to `problems.py`,
which sends the finite bars to `bottleneck_search.py` or to `transport.py`. That hands those
that are all born together on to `alignment.py`.
"""

from .matching import Matching, bottleneck, bottleneck_matching, wasserstein, wasserstein_matching
from .pairwise import pairwise_distances

__all__ = [
    "Matching",
    "bottleneck",
    "bottleneck_matching",
    "pairwise_distances",
    "wasserstein",
    "wasserstein_matching",
]
