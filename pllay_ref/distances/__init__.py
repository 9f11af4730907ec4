"""The bottleneck and Wasserstein distances of Definition 2.2, computed exactly."""

from .matching import Matching, bottleneck, bottleneck_matching, wasserstein, wasserstein_matching

__all__ = ["Matching", "bottleneck", "bottleneck_matching", "wasserstein", "wasserstein_matching"]
