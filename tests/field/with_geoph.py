"""geoph's Rips persistence in the plane. It can crash, so it is served in a process of its own."""

import geoph
import numpy as np

from pllay_ref.oracle.external.clients import pllay_client

from . import glue


class Backend:
    def Rips(self, stage):
        def one(x):
            return geoph.ripsPersistenceDiagram2(x, reduced_homology=False)[: stage.max_dim + 1]

        def candidate(x):
            if x.shape[-1] != 2 or not x.size:
                raise pllay_client.Unsupported("not in the plane" if x.size else "an empty batch")
            return glue.bars(one, 2, stage.essential)(x)

        plain = stage.metric == "euclidean" and stage.threshold == np.inf and stage.max_dim <= 1
        return candidate if plain and stage.essential != "max" else NotImplemented


if __name__ == "__main__":
    pllay_client.serve(Backend())
