"""persim, which has no gradients."""

import numpy as np
import persim

from pllay_ref.oracle import Unsupported

from . import glue


class Backend:
    def Landscape(self, stage):
        def one(x):
            y = np.zeros((len(stage.dims), stage.k_max, len(stage.t)))
            for i, k in enumerate(stage.dims):
                if len(bars := glue.closed(x[k], stage.t)) > 500:
                    raise Unsupported("over 500 bars")  # it builds every level, in Python
                if len(bars):
                    levels = persim.PersLandscapeExact([bars]).critical_pairs[: stage.k_max]
                    y[i, : len(levels)] = [np.interp(stage.t, *np.transpose(c)) for c in levels]
            return y

        return glue.values(one, 3, (len(stage.dims), stage.k_max, len(stage.t)))

    def PersistenceImage(self, stage):
        if stage.reach < np.inf:
            return NotImplemented
        # Its pixels are square, so births and lengths are counted in pixels, from the corner.
        sides, shape = np.array(stage.grid.spacing), (len(stage.dims), *stage.grid.shape)
        corner = np.array(stage.grid.bounds)[:, 0] - sides / 2
        imager = persim.PersistenceImager(
            *((0, n) for n in stage.grid.shape),
            pixel_size=1,
            weight=lambda birth, length: np.minimum((length * sides[1] + corner[1]) / stage.cap, 1),
            weight_params={},
            kernel_params={"sigma": np.diag((stage.sigma / sides) ** 2)},
        )

        def image(padded):
            births, deaths = glue.finite(padded).T
            places = (np.column_stack([births, deaths - births]) - corner) / sides
            return imager.transform(places, skew=False)

        return glue.values(lambda x: [image(x[k]) for k in stage.dims], 3, shape)

    def WassersteinLoss(self, stage):
        def distance(a, b):
            return persim.wasserstein(*(glue.intervals(d, essential=False) for d in (a, b)))

        return glue.losses(distance, stage) if (stage.q, stage.ground) == (1, 2) else NotImplemented
