"""GUDHI's TensorFlow layers, which compute in float32."""

import gudhi
import numpy as np
import tensorflow as tf
from gudhi.tensorflow import CubicalLayer, LowerStarSimplexTreeLayer, RipsLayer

from pllay_ref.frameworks.tensorflow import candidate, pad_bars
from pllay_ref.oracle import Unsupported

from . import glue


def _diagrams(stage, make_layer, ndim, dims):
    """A layer gives each dimension's finite bars, and the births of its essential ones."""
    if stage.essential == "max":
        return NotImplemented

    def joined(finite, births):
        essential = tf.concat([births, tf.fill(births.shape, np.inf)], axis=1)
        return tf.concat([finite, essential], axis=0) if stage.essential == "keep" else finite

    def function(x):
        if np.isinf(x).any():
            raise Unsupported("masks")
        batch, each = glue.samples(x, ndim)
        layer = make_layer(homology_dimensions=list(range(dims)), homology_coeff_field=2)
        y = pad_bars([[joined(*pair) for pair in layer(sample)] for sample in each], dims)
        return tf.reshape(y, (*batch, *y.shape[1:]))

    return candidate(function)


class Backend:
    dtype = np.float32

    def Cubical(self, stage):
        if stage.construction != "T":
            return NotImplemented
        return _diagrams(stage, CubicalLayer, stage.ndim, stage.max_dim + 1)

    def Rips(self, stage):
        def layer(**options):
            rips = RipsLayer(maximum_edge_length=stage.threshold, **options)
            return lambda x: glue.require_small(stage, x) or rips(x)

        if stage.metric != "euclidean":
            return NotImplemented
        return _diagrams(stage, layer, 2, stage.max_dim + 1)

    def LowerStar(self, stage):
        def layer(**options):
            tree = gudhi.SimplexTree()
            for simplex in stage.simplices:
                tree.insert(simplex)
            return LowerStarSimplexTreeLayer(tree, persistence_dim_max=True, **options)

        return _diagrams(stage, layer, 1, max(map(len, stage.simplices)))
