"""Each peer's routes to an answer. A route is timed; turning its output into bars is not."""

from collections.abc import Callable
from typing import NamedTuple

import cripser
import gudhi
import numpy as np
import perseus
import redzed_tda
import ripser
from gudhi.point_cloud.dtm import DistanceToMeasure
from gudhi.representations import Landscape
from gudhi.sklearn.cech_persistence import CechPersistence
from gudhi.sklearn.cubical_persistence import CubicalPersistence
from gudhi.sklearn.rips_persistence import RipsPersistence
from scipy.spatial.distance import cdist, pdist

from . import inputs


class Peer(NamedTuple):
    name: str
    routes: list[Callable]  # the fastest of these counts
    read: Callable = lambda answer: answer  # to an array, or to bars by sample and dimension
    tolerance: float = 1e-12


def gudhi_cubical(images):
    route = CubicalPersistence(list(range(images.ndim - 1)), homology_coeff_field=2)
    return Peer("GUDHI", [lambda: route.fit_transform(images)])


def perseus_cubical(images):
    def read(answers):
        return [answer["barcode"][: images.ndim - 1] for answer in answers]

    return Peer("Perseus", [lambda: [perseus.cubical(x, coeff=2, threads=1) for x in images]], read)


def _cripser_routes(top):
    """All dimensions at once, or the top one apart by duality."""
    return [
        lambda image: cripser.computePH_T(image, maxdim=top),
        lambda image: np.concatenate(
            [
                cripser.computePH_T(image, maxdim=top - 1),
                cripser.computePH_T(image, maxdim=top, top_dim=True),
            ]
        ),
    ]


def cripser_cubical(images):
    dims = range(images.ndim - 1)

    def read(tables):
        tables = [np.where(table > 1e308, np.inf, table) for table in tables]
        return [[table[table[:, 0] == dim, 1:3] for dim in dims] for table in tables]

    routes = [lambda f=f: list(map(f, images)) for f in _cripser_routes(dims[-1])]
    return Peer("cripser", routes, read)


def ripser_rips(clouds, stage):
    def route():
        return [ripser.ripser(cloud, maxdim=stage.max_dim)["dgms"] for cloud in clouds]

    return Peer("ripser", [route], tolerance=1e-6)  # it works in float32


def redzed_rips(clouds, stage):
    def route():
        return [redzed_tda.rips(pdist(cloud), maxdim=stage.max_dim) for cloud in clouds]

    return Peer("redzed", [route], tolerance=1e-6)


def gudhi_rips(clouds, stage):
    dims = list(range(stage.max_dim + 1))
    routes = [
        RipsPersistence(dims, stage.threshold, num_collapses=collapses, homology_coeff_field=2)
        for collapses in (0, 1)
    ]
    return Peer("GUDHI", [lambda route=route: route.fit_transform(clouds) for route in routes])


def gudhi_alpha(clouds):
    dims = list(range(clouds.shape[-1]))
    route = CechPersistence(dims, precision="fast", homology_coeff_field=2)
    return Peer("GUDHI", [lambda: route.fit_transform(clouds)], tolerance=1e-9)


def gudhi_lower_star(values, triangles, reuse):
    """With `reuse`, the simplex tree is built before the clock starts."""

    def build():
        tree = gudhi.SimplexTree()
        tree.insert_batch(np.arange(len(values))[None], values)
        tree.insert_batch(triangles.T, np.full(len(triangles), values.min()))
        return tree

    def solve(tree):
        for vertex, value in enumerate(values.tolist()):
            tree.assign_filtration([vertex], value)
        tree.make_filtration_non_decreasing()
        tree.compute_persistence(2, persistence_dim_max=True)
        return [[tree.persistence_intervals_in_dimension(dim) for dim in range(3)]]

    built = build()
    return Peer("GUDHI", [lambda: solve(built.copy() if reuse else build())])


def gudhi_bottleneck(a, b):
    return Peer("GUDHI", [lambda: gudhi.bottleneck_distance(a, b, e=0)])


def _orbit_dtm(clouds):
    nodes = inputs.ORBIT_GRID.nodes.reshape(-1, 2)
    dtm = DistanceToMeasure(round(inputs.ORBIT_M0 * clouds.shape[1]), implementation="ckdtree")
    return lambda cloud: dtm.fit(cloud).transform(nodes).reshape(inputs.ORBIT_GRID.shape)


def gudhi_dtm(clouds):
    dtm = _orbit_dtm(clouds)
    return Peer("GUDHI", [lambda: list(map(dtm, clouds))])


def _presorted_dtm(grid):
    nodes = grid.nodes.reshape(-1, 2)
    squares = cdist(nodes, nodes, "sqeuclidean")
    order, steps = squares.argsort(axis=1)[:, :-1].copy(), np.diff(np.sort(squares, axis=1))

    def dtm(image):  # summed by parts, which takes the fewest passes over the table
        weights = image.ravel() / (inputs.DIGIT_M0 * image.sum())
        left = weights.take(order).cumsum(axis=1)
        np.maximum(np.subtract(1, left, out=left), 0, out=left)
        return np.sqrt(np.vecdot(left, steps)).reshape(grid.shape)

    return dtm


def _pipeline(name, samples, dtm, ours):
    t = ours.t
    landscape = Landscape(ours.k_max, len(t), [t[0], t[-1]], keep_endpoints=True).fit([])

    def route(persistence):
        tables = [persistence(dtm(sample)) for sample in samples]
        # GUDHI takes no essential bar; one that dies this late has the same tent at every `t`.
        return [
            landscape.transform([np.minimum(tab[tab[:, 0] == dim, 1:3], 9) for tab in tables])
            for dim in ours.dims
        ]

    def read(answer):
        return np.stack(answer, axis=1).reshape(len(samples), -1, ours.k_max, len(t)) / np.sqrt(2)

    return Peer(name, [lambda f=f: route(f) for f in _cripser_routes(1)], read, 1e-7)


def digit_pipeline(images):
    dtm = _presorted_dtm(inputs.digit_grid())
    return _pipeline("NumPy, cripser, GUDHI: forward only", images, dtm, inputs.DIGIT_LANDSCAPE)


def orbit_pipeline(clouds):
    dtm = _orbit_dtm(clouds)
    return _pipeline("GUDHI, cripser, GUDHI: forward only", clouds, dtm, inputs.ORBIT_LANDSCAPE)
