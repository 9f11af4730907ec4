"""Faults of state: buffers that calls share, and writes into the caller's arrays."""

import numpy as np

from pllay_ref import oracle

from ..faults import altered
from .planting import fault, with_parameter_gradients


@fault("Landscape", "two-calls")
def backward_reads_the_last_forward(stage):
    saved = {}

    def candidate(x):
        y, saved["pullback"] = oracle.reference(stage)(x)
        return y, lambda dy: saved["pullback"](dy)

    return candidate


def into_buffer(buffers):
    def put(array):
        buffer = buffers.setdefault(array.shape, np.empty(array.shape))
        buffer[...] = array
        return buffer

    return put


@fault("PointDTM", "two-calls")
def output_is_reused(stage):
    return altered(stage, y=into_buffer({}))


@fault("Cubical", "two-calls")
def gradient_is_reused(stage):
    return altered(stage, dx=into_buffer({}))


@fault("Cubical", "masks")
def masks_are_replaced_in_place(stage):
    def candidate(x):
        result = oracle.reference(stage)(x.copy())
        x[np.isinf(x)] = 1e30
        return result

    return candidate


@fault("PLLay", "generic")
def cotangent_is_scaled_in_place(stage):
    return altered(stage, dy=lambda dy: np.multiply(dy, 2, out=dy) / 2)


@fault("Landscape", "generic")
def levels_of_the_last_sample_are_not_cleared(stage):
    def stale(y):
        return np.where(y > 0, y, np.concatenate([y[:1], y[:-1]])) if y.ndim == 4 else y

    return altered(stage, y=stale)


_TABLES = {}


@fault("Landscape", "generic")
def t_is_cached_by_its_length(stage):
    return altered(stage, t=_TABLES.setdefault(len(stage.t), stage.t))


@fault("Landscape", "generic")
def the_pullback_frees_its_workspace(stage):
    def candidate(x):
        y, back = oracle.reference(stage)(x)
        factors = iter([1])
        return y, lambda dy: back(dy * next(factors, 0))

    return candidate


@fault("PLLay", "generic")
def parameter_gradients_are_never_zeroed(stage):
    totals = dict.fromkeys(stage.params, 0)

    def accumulate(back, dy):
        totals.update({name: totals[name] + g for name, g in back(dy).params.items()})
        return dict(totals)

    return with_parameter_gradients(stage, accumulate)
