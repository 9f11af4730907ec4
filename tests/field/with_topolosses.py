"""The Betti matching loss of topolosses, which computes in float32."""

import importlib.util
import sys

import numpy as np
import torch

from pllay_ref.frameworks.torch import candidate

from . import glue


def betti_matching_loss():
    """The class, without the package's other losses, which import OpenCV and torchvision."""
    for name in ("topolosses", "topolosses.losses"):
        if name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))
    from topolosses.losses.betti_matching.src.betti_matching_loss import BettiMatchingLoss

    return BettiMatchingLoss


class Backend:
    dtype = np.float32

    def BettiMatching(self, stage):
        levels = {"high": "superlevel", "low": "sublevel"}[stage.foreground]
        loss = betti_matching_loss()(levels, include_background=True, alpha=1, use_base_loss=False)

        def function(x):
            batch, predictions = glue.samples(x[0], stage.ndim)
            _, targets = glue.samples(x[1].expand_as(x[0]), stage.ndim)
            y = torch.zeros(len(predictions))
            for i, pair in enumerate(zip(predictions, targets, strict=True)):
                y[i] = loss(*(image[None, None] for image in pair))
            return y.reshape(batch)

        return candidate(function) if stage.essential == "drop" else NotImplemented
