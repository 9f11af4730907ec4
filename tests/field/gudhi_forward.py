"""GUDHI's forward code, judged on values."""

import gudhi
import numpy as np
from gudhi.dtm_rips_complex import DTMRipsComplex
from gudhi.point_cloud.dtm import DistanceToMeasure
from gudhi.representations import Landscape, Silhouette
from gudhi.wasserstein import wasserstein_distance

from . import glue


def _persistence(complex_, dims):
    top = {"persistence_dim_max": True} if isinstance(complex_, gudhi.SimplexTree) else {}
    complex_.compute_persistence(homology_coeff_field=2, **top)
    return [complex_.persistence_intervals_in_dimension(k) for k in range(dims)]


def _on_simplices(stage, value):
    dims = max(map(len, stage.simplices))

    def one(x):
        tree = gudhi.SimplexTree()
        for i, simplex in sorted(enumerate(stage.simplices), key=lambda row: len(row[1])):
            tree.insert(simplex, value(x, i, simplex))
        return _persistence(tree, dims)

    return glue.bars(one, 1, stage.essential)


def _curves(stage, kind, shape, **options):
    t = stage.t
    if t[0] == t[-1] or not np.allclose(t, np.linspace(t[0], t[-1], len(t)), rtol=1e-14, atol=0):
        return NotImplemented
    curve = kind(resolution=len(t), sample_range=[t[0], t[-1]], **options)

    def one(x):
        diagrams = [
            glue.closed(x[k], t) if kind is Landscape else glue.finite(x[k]) for k in stage.dims
        ]
        return curve.fit_transform(diagrams) / np.sqrt(2)

    return glue.values(one, 3, (len(stage.dims), *shape, len(t)))


class Backend:
    def PointDTM(self, stage):
        at, shape = glue.queries(stage)

        def one(x):
            return DistanceToMeasure(glue.neighbours(stage, x), stage.r).fit(x).transform(at)

        return glue.values(one, 2, shape)

    def Cubical(self, stage):
        cells, dims = {"T": "top_dimensional_cells", "V": "vertices"}, stage.max_dim + 1

        def one(x):
            return _persistence(gudhi.CubicalComplex(**{cells[stage.construction]: x}), dims)

        return glue.bars(one, stage.ndim, stage.essential)

    def Rips(self, stage):
        given = "points" if stage.metric == "euclidean" else "distance_matrix"
        dims = stage.max_dim + 1

        def one(x):
            glue.require_small(stage, x)
            rips = gudhi.RipsComplex(**{given: x}, max_edge_length=stage.threshold)
            return _persistence(rips.create_simplex_tree(dims), dims)

        return glue.bars(one, 2, stage.essential)

    def DTMRips(self, stage):
        dims = stage.max_dim + 1

        def one(x):
            glue.require_small(stage, x)
            k = glue.neighbours(stage, x)
            rips = DTMRipsComplex(points=x, k=k, q=stage.r, max_filtration=stage.threshold)
            return _persistence(rips.create_simplex_tree(dims), dims)

        return glue.bars(one, 2, stage.essential)

    def Alpha(self, stage):
        def one(x):
            tree = gudhi.AlphaComplex(points=x, precision="exact").create_simplex_tree()
            return map(np.sqrt, _persistence(tree, stage.max_dim + 1))

        return glue.bars(one, 2, stage.essential)

    def Simplicial(self, stage):
        return _on_simplices(stage, lambda x, i, simplex: x[i])

    def LowerStar(self, stage):
        return _on_simplices(stage, lambda x, i, simplex: x[list(simplex)].max())

    def Landscape(self, stage):
        return _curves(stage, Landscape, [stage.k_max], num_landscapes=stage.k_max)

    def Silhouette(self, stage):
        return _curves(stage, Silhouette, [], weight=lambda bar: (bar[1] - bar[0]) ** stage.power)

    def WassersteinLoss(self, stage):
        def distance(a, b):
            a, b = glue.intervals(a), glue.intervals(b)
            return wasserstein_distance(a, b, order=stage.q, internal_p=stage.ground)

        return glue.losses(distance, stage)
