"""Alpha, meshes and graphs."""

from functools import partial

import gudhi
import numpy as np

from pllay_ref import Alpha, GraphBatch, LowerStar

from .. import inputs, peers
from ..inputs import uniform


def alpha(clouds):
    return partial(Alpha(clouds.shape[-1] - 1), clouds), peers.gudhi_alpha(clouds)


def lower_star(side, reuse):
    triangles, values = inputs.torus(side), uniform(1, side * side)
    built = LowerStar.on_closure(triangles)
    peer = peers.gudhi_lower_star(values[0], triangles, reuse)
    return lambda: (built if reuse else LowerStar.on_closure(triangles))(values), peer


def graphs(count, vertices, edges):
    """Random graphs, with each edge in both directions for us, and once for GUDHI."""
    rng, values = np.random.default_rng(0), uniform(count, vertices)
    pairs = np.column_stack(np.triu_indices(vertices, 1))
    own = np.array([rng.choice(pairs, edges, replace=False) for _ in range(count)])
    joined = (own + vertices * np.arange(count)[:, None, None]).reshape(-1, 2)
    joined, graph = np.vstack([joined, joined[:, ::-1]]), np.arange(count).repeat(vertices)
    points = np.arange(vertices)[None]

    def solve(ends, heights):
        tree = gudhi.SimplexTree()
        tree.insert_batch(points, heights)
        tree.insert_batch(ends.T, heights[ends].max(axis=1))
        tree.compute_persistence(2, persistence_dim_max=True)
        return [tree.persistence_intervals_in_dimension(dim) for dim in range(2)]

    peer = peers.Peer("GUDHI", [lambda: list(map(solve, own, values))])
    return lambda: GraphBatch(joined, graph)(values.ravel()), peer


ROWS = {
    "Alpha, 1,000 points in the plane": lambda: alpha(uniform(1, 1000, 2)),
    "Alpha, 10,000 points in the plane": lambda: alpha(uniform(1, 10_000, 2)),
    "Alpha, 100,000 points in the plane": lambda: alpha(uniform(1, 100_000, 2)),
    "LowerStar, a mesh of 100,489 vertices": lambda: lower_star(317, reuse=True),
    "Alpha, 10,000 points in space": lambda: alpha(uniform(1, 10_000, 3)),
    "LowerStar, the mesh, with building the complex": lambda: lower_star(317, reuse=False),
    "GraphBatch, 128 graphs of 30 vertices, with building them": lambda: graphs(128, 30, 60),
}
