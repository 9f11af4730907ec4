"""Every choice between routes, with its threshold. All routes give the same bars and cells.

| route                | serves                                                                  |
|----------------------|-------------------------------------------------------------------------|
| `_by_matrix`         | any sample; it is the general route                                     |
| `_by_stored_edges`   | a sparse matrix                                                         |
| `_by_neighbours`     | a cloud whose threshold keeps few of the pairs                          |
| `_side_by_side`      | a group of small samples                                                |
| `_by_prim`           | H0 alone                                                                |
| `_by_boruvka`        | H0 alone, of a large cloud with few coordinates                         |
| `_in_the_plane`      | H0 and H1 of a cloud in the plane                                       |
| `_by_growing_radius` | the same, if rounding confuses its triangulation                        |

A route also tells the budget what it will hold, so the algorithms count no bytes of their own.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._core.switches import Switch
from ..._core.types import Array, Index
from . import small
from .budget import Budget
from .components.boruvka import boruvka
from .components.prim import prim
from .inputs import edges, neighbours
from .inputs.clouds import Clouds
from .inputs.graphs import Dense, Graphs, Tables
from .inputs.kd_tree import Tree, build_tree
from .inputs.sparse import SparseMatrices
from .inputs.weighted import Weighted
from .pairs import Edges, Last, Pairs
from .planar import covering, near_ties
from .planar.faces import Mesh, build_mesh, empty_lunes, find_faces
from .planar.holes import planar_pairs
from .sweep.run import sweep

# Each threshold was measured: it is about where its two routes take the same time.
_FEW = Switch(64, low=0, high=64)  # the most points of a small sample; a word has 64 bits
_PLANE_FROM = Switch(200, low=0, high=2**62)  # points, for a triangulation
_SEARCH_FROM = Switch(512, low=0, high=2**62)  # points, for a search for neighbours
_TREE_FROM = Switch(900, low=0, high=2**62)  # for any other use of a tree; twice for two more axes
_TREE_AXES = Switch(8, low=0, high=64)  # with more, a tree rules out too few of the pairs
_SPARSE_SHARE = Switch(0.1, low=0.0, high=2.0)  # of all pairs, the most that a tree finds sooner
_CORNER_PAIRS = Switch(1000, low=0, high=2**40)  # tests of corners that cost as much as one edge
_GROUP_ENTRIES = Switch(1 << 16, low=0, high=2**40)  # of a group's matrices, to fit in the cache
_RADIUS_GROWTH = Switch(1.5, low=1.1, high=1e9)  # from one search for neighbours to the next

_EDGE_BYTES = 96  # for sorting an edge, and for its place in a dense graph
_SPARSE_EDGE_BYTES = 160  # the same in a sparse graph
_PLANAR_BYTES = 700  # for each point, in the triangulation and the faces
_POINT_BYTES = 250  # for each point, in a spanning tree or a k-d tree, beside its coordinates
_TRIANGLES_A_STEP = 2  # above H1, the finding of all lunes and their apexes is counted by these
_TERMS_A_STEP = 200  # of the sums of squares of all pairs

# Why a cloud in the plane leaves the planar route, as a refusal says it.
_EXTREME_SCALE = "its coordinates are too large, too small or too unlike for the planar route"
_NEARLY_EQUAL = (
    "two of its points differ by less than 1e-7 of an edge at them, which rules out the planar "
    "route, so round the coordinates or remove far outliers"
)


class Job:
    """What is asked of the `samples` of one group, which have at most so many `vertices` each."""

    def __init__(
        self, graphs: Graphs, samples: range, vertices: int, max_dim: int, threshold: float
    ) -> None:
        self.graphs, self.samples, self.vertices = graphs, samples, vertices
        self.max_dim = min(max_dim, vertices // 2)  # a class of dimension k needs 2k + 2 vertices
        self.threshold, self.budget = threshold, Budget(graphs.batch, samples, vertices)

    def hold(self, memory: float, edges: float) -> None:
        """Ask for `memory` bytes in all, and for the time to sweep a graph of so many `edges`."""
        self.budget.hold(memory)
        if self.max_dim > 1:
            self.budget.require_steps(2 * edges**2 / (3 * self.vertices) / _TRIANGLES_A_STEP)

    def fall_back(self, cause: str) -> None:
        """Let a refusal name the `cause` for which a quicker route was left."""
        self.budget.remedy = f"{cause}; else {self.budget.remedy}"


def find_pairs(job: Job) -> Pairs:
    """The pairs of one of the `groups`."""
    graphs, sample = job.graphs, job.samples.start
    if isinstance(graphs, SparseMatrices):
        return _by_stored_edges(job, graphs)
    if isinstance(graphs, Weighted):
        job.budget.require(8 * job.vertices**2, "use fewer points, as DTMRips measures all pairs")
        few = job.vertices <= _FEW.value
        pairs = _side_by_side(job, graphs.tables(job.samples)) if few else _by_matrix(job)
        return graphs.with_late_vertices(pairs, job.samples, job.threshold)
    assert isinstance(graphs, Dense)
    if isinstance(graphs, Clouds) and job.threshold == np.inf:
        graphs.refuse_overflow(job.samples)
    if job.max_dim and job.vertices <= _FEW.value:
        return _side_by_side(job, graphs.tables(job.samples))
    if isinstance(graphs, Clouds) and len(job.samples) == 1:
        cloud = graphs.batch[sample]
        if job.max_dim == 0 and _suits_a_tree(cloud):
            return _by_boruvka(job, cloud)
        if job.max_dim == 1 and cloud.shape[1] <= 2 and len(cloud) >= _PLANE_FROM.value:
            return _in_the_plane(job, cloud)
        if tree := _sparse_tree(job, cloud):
            return _by_neighbours(job, tree)
    return _by_matrix(job) if job.max_dim else _by_prim(job, graphs.tables(job.samples))


def last_cells(job: Job) -> Last:
    """Where each filtration of the group ends, for `essential="max"`."""
    graphs, sample = job.graphs, job.samples.start
    if isinstance(graphs, SparseMatrices):
        return graphs.last_cell(sample, job.threshold)
    if isinstance(graphs, Weighted):
        return graphs.last_cells(job.samples, job.threshold)
    assert isinstance(graphs, Dense)
    if isinstance(graphs, Clouds) and len(job.samples) == 1:
        cloud = graphs.batch[sample]
        if _suits_a_tree(cloud) or _sparse_tree(job, cloud):
            return neighbours.last_edge(cloud, job.threshold)
    return edges.last_edges(graphs.tables(job.samples), edges.threshold_bits(job.threshold))


def _by_matrix(job: Job) -> Pairs:
    n = job.vertices
    # About half of all pairs, or more, lie within the enclosing radius.
    job.hold(8 * n * n, n * n // 4 if job.threshold == np.inf else 0)
    matrix = job.graphs.matrix(job.samples.start)
    if job.max_dim == 0:
        return _by_prim(job, Tables.of_matrix(matrix))

    def admit(count: int) -> None:
        job.hold(8 * n * n + _EDGE_BYTES * count, count)

    return sweep(
        edges.beginnings(matrix, job.threshold, job.max_dim, admit), job.max_dim, job.budget
    )


def _by_stored_edges(job: Job, graphs: SparseMatrices) -> Pairs:
    cells, lengths = graphs.within(job.samples.start, job.threshold)
    job.hold(_SPARSE_EDGE_BYTES * (job.vertices + len(cells)), len(cells))
    return sweep([edges.in_one_graph(job.vertices, cells, lengths)], job.max_dim, job.budget)


def _side_by_side(job: Job, tables: Tables) -> Pairs:
    job.budget.hold((8 + _EDGE_BYTES // 2) * len(job.samples) * job.vertices**2)
    graph = small.edges_side_by_side(tables, job.threshold)
    if job.max_dim == 1:
        return small.sweep_words(graph, job.vertices)
    return sweep([graph], job.max_dim, job.budget)


def _by_prim(job: Job, tables: Tables) -> Pairs:
    job.budget.require(_POINT_BYTES * len(job.samples) * job.vertices)
    if tables.points:
        job.budget.require_steps(job.vertices * len(tables.values) / _TERMS_A_STEP)
    return sweep([prim(tables, job.threshold)], 0, job.budget)


def _by_boruvka(job: Job, cloud: Array) -> Pairs:
    job.budget.hold(_POINT_BYTES * len(cloud) + 4 * cloud.nbytes)
    return sweep([boruvka(cloud, job.threshold)], 0, job.budget)


def _by_neighbours(job: Job, tree: Tree) -> Pairs:
    return sweep([_edges_within(job, tree, job.threshold)], job.max_dim, job.budget)


def _edges_within(job: Job, tree: Tree, radius: float) -> Edges:
    def admit(count: int) -> None:
        job.hold(_SPARSE_EDGE_BYTES * (job.vertices + count), count)

    return neighbours.edges_within(tree, radius, admit)


def _in_the_plane(job: Job, cloud: Array) -> Pairs:
    job.budget.hold(_PLANAR_BYTES * len(cloud))
    mesh = build_mesh(cloud)
    if not near_ties.is_faithful(mesh, cloud):
        job.fall_back(_EXTREME_SCALE)
        tree = _sparse_tree(job, cloud)
        return _by_neighbours(job, tree) if tree else _by_matrix(job)
    if near_ties.confuses_edges(mesh):
        return _by_growing_radius(job, cloud, mesh)
    halves, limit = empty_lunes(mesh), mesh.scaled(job.threshold)
    faces = find_faces(mesh, halves)
    if not (widened := near_ties.with_doubles(mesh, faces, limit)):
        return _by_growing_radius(job, cloud, mesh)
    corners = covering.corners_to_test(widened, limit)
    # The work is quadratic in each face's corners, and a long thin face may have most of them.
    work = int(corners @ corners)
    tree = _sparse_tree(job, cloud) if work > _CORNER_PAIRS.value * len(cloud) else None
    if tree and work > _CORNER_PAIRS.value * neighbours.estimate(tree, job.threshold):
        return _by_neighbours(job, tree)
    job.budget.hold(_PLANAR_BYTES * len(cloud) + covering.memory(int(corners.max(initial=0))))
    return planar_pairs(mesh, halves, faces, widened, limit)


def _by_growing_radius(job: Job, cloud: Array, mesh: Mesh) -> Pairs:
    """The triangulation still bounds the births, so the sweep may stop once those have died."""
    job.fall_back(_NEARLY_EQUAL)
    tree, born = _tree(job, cloud), min(near_ties.last_birth(mesh), job.threshold)
    if not _is_sparse(tree, born):
        return _by_matrix(job)

    def beginnings() -> Iterator[Edges]:
        radius = born
        while True:
            radius = min(_RADIUS_GROWTH.value * radius, job.threshold)
            yield _edges_within(job, tree, radius).born_by(born)
            if radius == job.threshold:
                return

    return sweep(beginnings(), 1, job.budget)


def _suits_a_tree(cloud: Array) -> bool:
    n, d = cloud.shape
    return bool(d <= _TREE_AXES.value and n >= _TREE_FROM.value * 2 ** (d / 2))


def _sparse_tree(job: Job, cloud: Array) -> Tree | None:
    """The cloud's tree, if the threshold keeps so few of the pairs that a search is worth it."""
    if job.threshold == np.inf or len(cloud) < _SEARCH_FROM.value:
        return None
    tree = _tree(job, cloud)
    return tree if _is_sparse(tree, job.threshold) else None


def _is_sparse(tree: Tree, radius: float) -> bool:
    return neighbours.estimate(tree, radius) < _SPARSE_SHARE.value * len(tree.names) ** 2 / 2


def _tree(job: Job, cloud: Array) -> Tree:
    job.budget.require(_POINT_BYTES * len(cloud) + 2 * cloud.nbytes)
    return build_tree(cloud)


def groups(graphs: Graphs, max_dim: int) -> dict[int, tuple[range, int]]:
    """By its first sample, each run of samples that share their calls, and its most vertices."""
    largest, room = _FEW.value, _GROUP_ENTRIES.value
    if isinstance(graphs, SparseMatrices):
        largest = 0
    elif max_dim == 0 and isinstance(graphs, Dense):  # no matrix is made
        largest, room = max(largest, _SEARCH_FROM.value - 1), 16 * room
    runs, first, entries, most = {}, 0, 0, 0
    for sample, n in enumerate(graphs.sizes.tolist()):
        if max(most, n) > largest or entries > room:
            first, entries, most = sample, 0, 0
        entries, most = entries + n * n, max(most, n)
        runs[first] = range(first, sample + 1), most
    return runs


def seconds(graphs: Graphs, max_dim: int) -> float:
    """The time for the whole batch. It errs on the long side, as Ctrl-C waits for short work."""
    sizes: Index = graphs.sizes
    pairs, n = float(sizes @ sizes) / 2, float(max(sizes.tolist(), default=0))
    measuring = 5e-10 * n * len(graphs.batch.values) if graphs.of_points else 0.0
    if max_dim == 0:
        return measuring + pairs * (2e-8 if isinstance(graphs, Weighted) else 4e-9)
    if max_dim == 1:  # with many live loops, an edge costs in proportion to the points
        return measuring + pairs * (5e-8 + (0 if _are_planar(graphs) else 4e-10 * n))
    if max_dim == 2:
        return measuring + pairs * 3e-6
    cliques = math.comb(min(int(n), 1000), min(max_dim + 2, int(n) // 2, 20))  # at the worst
    return measuring + pairs * 3e-5 + min(2e-9 * cliques, 1.0)


def memory(graphs: Graphs, max_dim: int, threshold: float) -> float:
    """The bytes that the largest sample is likely to need, or 0 if they are few or hard to tell."""
    if isinstance(graphs, SparseMatrices):
        return _SPARSE_EDGE_BYTES * max(map(len, graphs.cells))
    linear = isinstance(graphs, Dense) and (max_dim == 0 or (max_dim == 1 and _are_planar(graphs)))
    if linear or threshold < np.inf:
        return 0
    return (8 + _EDGE_BYTES // 2) * int(graphs.sizes.max()) ** 2


def _are_planar(graphs: Graphs) -> bool:
    return isinstance(graphs, Clouds) and len(graphs.batch.values) <= 2 * sum(graphs.sizes.tolist())
