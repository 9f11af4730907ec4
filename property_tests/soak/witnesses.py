"""The diagrams of one sample from GUDHI, ripser or redzed, in the form that the twins give.

They do not follow our rule for ties, and need not. Each entry of the input is replaced by its rank
under that rule. A bar is then a pair of ranks, which names its critical cells.
"""

from functools import reduce

import gudhi
import numpy as np
import redzed_tda
import ripser
from scipy.sparse import coo_matrix
from scipy.spatial import KDTree

from pllay_ref.literal.reduction import Diagram
from pllay_ref.persistence.simplicial.extended import PARTS


class Ranking:
    """Entries by value, then by `tiebreak`, then as given. `cells` has a row for each."""

    def __init__(self, values, cells, *tiebreak):
        order = np.lexsort([*tiebreak, values])
        self.ranks = np.where(values < np.inf, order.argsort(), np.inf)
        order = order[values[order] < np.inf]
        self.values = np.append(values[order], np.inf)
        self.cells = np.vstack([cells[order], np.full(cells.shape[1], -1)])

    def diagram(self, bars, essential):
        """From pairs of ranks, with `inf` for no death."""
        bars, never = np.reshape(bars, (-1, 2)), len(self.values) - 1
        bars = bars[bars[:, 1 if essential == "drop" else 0] < np.inf]
        bars = np.minimum(bars, never - (essential == "max")).astype(int)
        bars = bars[self.values[bars[:, 0]] < self.values[bars[:, 1]]]
        return Diagram(self.values[bars], self.cells[bars[:, 0]], self.cells[bars[:, 1]])

    def diagrams(self, witness, max_dim, essential):
        """From a complex of GUDHI's that is filtered by the ranks."""
        bars = map(witness.persistence_intervals_in_dimension, range(max_dim + 1))
        return [self.diagram(own, essential) for own in bars]


def cubical(image, max_dim, construction, essential):
    ranking = Ranking(image.ravel(), np.argwhere(np.ones(image.shape)))
    cells = "top_dimensional_cells" if construction == "T" else "vertices"
    witness = gudhi.CubicalComplex(**{cells: ranking.ranks.reshape(image.shape)})
    witness.compute_persistence(homology_coeff_field=2)
    return ranking.diagrams(witness, max_dim, essential)


def edges_within(cloud, threshold):
    """The edges `i < j` that may be within `threshold`, and their lengths, summed axis by axis."""
    ends = KDTree(cloud).query_pairs(1.001 * threshold, output_type="ndarray")
    return ends, np.sqrt(reduce(np.add, ((x[ends[:, 0]] - x[ends[:, 1]]) ** 2 for x in cloud.T)))


def flag(entries, ends, lengths, max_dim, threshold, essential, tangled=False):
    """From the values of vertices and edges. The witnesses' float32 holds up to 2²⁴ ranks.

    On a large random matrix, which is `tangled`, ripser's reduction can take many minutes above H0.
    """
    n = len(entries)
    cells = np.vstack([np.column_stack([np.arange(n)] * 2), ends])
    values, (i, j) = np.append(entries, lengths), cells.T
    ranking = Ranking(np.where(values <= threshold, values, np.inf), cells, j, i, i != j)
    # A vertex that never enters is given a rank after all others, since ripser needs each.
    ranks = np.where(i == j, np.minimum(ranking.ranks, len(values)), ranking.ranks)
    kept = ranks < np.inf
    matrix = coo_matrix((ranks[kept] + 1, (i[kept], j[kept])), (n, n))
    found = ripser.ripser(matrix, 0 if tangled else max_dim, distance_matrix=True)["dgms"]
    if tangled:
        dense, never = np.zeros((n, n)), len(values) + 1  # redzed takes no infinite length
        dense[i[n:], j[n:]] = dense[j[n:], i[n:]] = np.minimum(ranks[n:] + 1, never)
        for bars in redzed_tda.rips(dense, max_dim)[1:]:
            found.append(np.where(np.less(bars, never), bars, np.inf).reshape(-1, 2))
    return [ranking.diagram(bars[bars[:, 0] <= len(values)] - 1, essential) for bars in found]


def padded(simplices, width):
    return np.array([[*s] + [-1] * (width - len(s)) for s in simplices], int).reshape(-1, width)


def _tree(simplices, ranks):
    """Faces go in first, since a coface would lower their values to its own."""
    tree = gudhi.SimplexTree()
    for i in np.lexsort([list(map(len, simplices)), ranks])[: np.sum(ranks < np.inf)]:
        tree.insert(simplices[i], ranks[i])
    return tree


def _diagrams(ranking, simplices, ranks, essential):
    tree = _tree(simplices, ranks)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return ranking.diagrams(tree, max(map(len, simplices)) - 1, essential)


def simplicial(simplices, values, essential):
    sizes = list(map(len, simplices))
    ranking = Ranking(values, padded(simplices, max(sizes)), sizes)
    return _diagrams(ranking, simplices, ranking.ranks, essential)


def _lower_star(simplices, values):
    """The ranking of the vertices that are listed, and the rank with which each simplex enters."""
    cells, vertices = padded(simplices, max(map(len, simplices))), np.arange(len(values))
    ranking = Ranking(np.where(np.isin(vertices, cells), values, np.inf), vertices[:, None])
    return ranking, np.append(ranking.ranks, 0)[cells].max(axis=1)


def lower_star(simplices, values, essential):
    ranking, ranks = _lower_star(simplices, values)
    return _diagrams(ranking, simplices, ranks, essential)


def extended(simplices, values, part):
    ranking, ranks = _lower_star(simplices, values)
    found = []
    if len(ranking.values) > 2:  # GUDHI divides by the range of the values
        tree = _tree(simplices, ranks)
        tree.extend_filtration()
        found = tree.extended_persistence(2, min_persistence=1e-9)[PARTS.index(part)]
    return [
        ranking.diagram(np.rint([sorted(bar) for dim, bar in found if dim == k]), "keep")
        for k in range(max(map(len, simplices)))
    ]


def alpha(cloud, max_dim, essential):
    """In exact arithmetic. The cells are ours only if the points are in general position."""
    tree = gudhi.AlphaComplex(points=cloud, precision="exact").create_simplex_tree()
    for vertex in range(len(cloud)):
        if tree.find([vertex]):
            tree.assign_filtration([vertex], vertex - len(cloud))  # the first is the eldest
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    pairs = [pair for pair in tree.persistence_pairs() if pair[1] or essential == "keep"]
    diagrams = []
    for dim in range(max_dim + 1):
        ends = [sorted(end) for pair in pairs if len(pair[0]) == dim + 1 for end in pair]
        squares = np.reshape([tree.filtration(end) if end else np.inf for end in ends], (-1, 2))
        cells = padded(ends, dim + 2)
        diagrams.append(Diagram(np.sqrt(squares.clip(0)), cells[::2], cells[1::2]))
    return diagrams
