"""Shortcuts that hold only for some settings or numbers."""

import numpy as np

from pllay_ref import oracle

from ..faults import altered
from .planting import fault, zeroed


@fault("Landscape", "t=uneven")
def t_is_taken_as_even(stage):
    return altered(stage, t=np.linspace(stage.t[0], stage.t[-1], len(stage.t)))


@fault("Landscape", "t=unsorted")
def t_is_taken_as_sorted(stage):
    return altered(stage, t=np.sort(stage.t))


@fault("PLLay", "trained")
def softmax_overflows(stage):
    with np.errstate(all="ignore"):
        powers = np.exp(stage.params["logits"].astype(np.float32))
        ones = (powers / powers.sum(-1, keepdims=True)).sum(-1).round().mean(-1)
    return altered(stage, y=lambda y: y * ones)


@fault("Cubical", "four-axes")
def a_fourth_axis_is_taken_for_channels(stage):
    def candidate(x):
        y, _ = oracle.reference(stage)(x)
        return zeroed(y, np.s_[..., 3:, :, :]), None

    return candidate


@fault("Landscape", "tiny")
def short_bars_are_pruned(stage):
    return altered(stage, x=lambda x: np.where(np.diff(x) < 1e-6, 0, x))


@fault("Landscape", "generic")
def small_cotangents_are_skipped(stage):
    return altered(stage, dy=lambda dy: np.where(np.abs(dy) < 1e-5, 0, dy))


@fault("PointDTM", "generic")
def shared_memory_holds_float16(stage):
    return altered(stage, x=lambda x: np.clip(x, -6e4, 6e4).astype(np.float16))


@fault("Cubical", "negative")
def floats_are_sorted_by_their_bits(stage):
    return altered(stage, x=lambda x: np.where(x < 0, x.min(initial=0) - x - 1e-3, x))
