"""GUDHI's DTM and Wasserstein distance with `enable_autodiff=True`, on PyTorch's tensors."""

import torch
from gudhi.point_cloud.dtm import DistanceToMeasure
from gudhi.wasserstein import wasserstein_distance

from pllay_ref.frameworks.torch import candidate

from . import glue, glue_torch


class Backend:
    def PointDTM(self, stage):
        at, shape = glue.queries(stage)

        def function(x):
            batch, each = glue.samples(x, 2)
            y = x.new_zeros(len(each), len(at))
            for i, points in enumerate(each):
                k = glue.neighbours(stage, points)
                dtm = DistanceToMeasure(k, stage.r, enable_autodiff=True)
                y[i] = dtm.fit(points).transform(torch.from_numpy(at))
            return y.reshape((*batch, *shape))

        return candidate(function)

    def WassersteinLoss(self, stage):
        options = {"enable_autodiff": True, "keep_essential_parts": False}

        def distance(a, b):
            return wasserstein_distance(a, b, order=stage.q, internal_p=stage.ground, **options)

        return glue_torch.losses(distance, stage)
