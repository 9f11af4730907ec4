"""The pairs of a cloud in the plane, from the faces of its relative neighbourhood graph.

Only an edge with an empty lune joins components or gives birth to a loop, and these edges form a
plane graph. The Rips complex has the H1 of the region that it covers in the plane (Chambers et al.
2010), so each bounded face of that graph is a hole until it is covered. By duality, the bars come
from a union-find on the faces: backward in time, a face appears when it is uncovered, and two faces
are joined when the edge between them goes.

The moment at which a face is covered is found in `covering.py`. The inequalities behind all this
are strict, so it holds however ties are ranked.

Points that are equal do no harm: every edge at a later one comes after the same edge at the first,
so the later ones are in no bar.
"""

import numpy as np

from ...._core.types import Array, Index
from ...order import ranks
from ...union_find import merge
from ..pairs import CLASS, Classes, Dual, Edges, Pairs
from .covering import covering_edges
from .faces import Faces, Mesh


def planar_pairs(mesh: Mesh, halves: Index, faces: Faces, widened: Faces, limit: float) -> Pairs:
    """`halves` are the `empty_lunes`, with those `faces`, and `limit` is the scaled threshold.

    `widened` are the same faces, `with_doubles`.
    """
    n, lengths = len(mesh.points), mesh.lengths[halves]
    ends = np.column_stack([mesh.tails[halves], mesh.heads[halves]])
    count = int(lengths.searchsorted(limit, "right"))
    ended, classes, dual = merge(ends[:count], n), np.empty(0, CLASS), None
    if len(faces.longest) > 1:  # the graph is more than a tree
        covers = covering_edges(mesh, widened, limit)
        dual, classes = _join_faces(mesh, faces, halves, *covers, count)
        ends, lengths = np.concatenate([ends, covers[0]]), np.concatenate([lengths, covers[1]])
    entries = np.where(mesh.first == np.arange(n), 0.0, np.inf)
    edges = Edges(np.array([0, n]), ends, np.ldexp(lengths, mesh.exponent), count)
    return Pairs(entries, edges, ended, classes, dual)


def _join_faces(
    mesh: Mesh, faces: Faces, halves: Index, covers: Index, lengths: Array, count: int
) -> tuple[Dual, Classes]:
    """The classes that the first `count` edges start. Face `f` dies at edge `len(halves) + f`."""
    by_age = np.lexsort((covers[:, 1], covers[:, 0], lengths))[::-1]  # the last covered is eldest
    face_of = np.empty(len(mesh.tails), np.int64)
    face_of[faces.walks] = ranks(by_age).repeat(np.diff(faces.starts))
    sides = np.column_stack([face_of[halves], face_of[mesh.twins[halves]]])
    ended = merge(sides[::-1].copy(), len(by_age))[::-1]
    births = np.flatnonzero(ended[:count] >= 0)
    face = by_age[ended[births]]
    classes = np.empty(len(births), CLASS)
    classes["dim"], classes["birth"] = 1, births
    classes["death"] = np.where(lengths[face] < np.inf, len(halves) + face, -1)
    return Dual(sides, ended[births]), classes
