"""Hera's auction, as GUDHI ships it. It is approximate, and has no gradients."""

from gudhi.hera import wasserstein_distance

from . import glue

ACCURACY = 0.01


class Backend:
    accuracy = {"WassersteinLoss": ACCURACY}  # noqa: RUF012

    def WassersteinLoss(self, stage):
        delta = (1 + ACCURACY) ** (1 / stage.q) - 1  # it bounds the distance, and not its power

        def distance(a, b):
            a, b = glue.intervals(a), glue.intervals(b)
            return wasserstein_distance(a, b, stage.q, stage.ground, delta)

        return glue.losses(distance, stage)
