"""Perseus, over Z/2. It has no gradients."""

import perseus

from . import glue


def _bars(function, dims, **given):
    barcode = function(**given, maxdim=dims - 1, coeff=2, threads=1)["barcode"]
    return [barcode[k] for k in range(dims)]


class Backend:
    def Cubical(self, stage):
        def one(x):
            return _bars(perseus.cubical, stage.max_dim + 1, top=x)

        if stage.construction != "T":
            return NotImplemented
        return glue.bars(one, stage.ndim, stage.essential)

    def Rips(self, stage):
        given = "points" if stage.metric == "euclidean" else "distances"

        def one(x):
            return _bars(perseus.rips, stage.max_dim + 1, **{given: x}, threshold=stage.threshold)

        return glue.bars(one, 2, stage.essential)
