"""Faults of tuned kernels: of state, strides and size. Each is planted in the reference."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from pllay_ref import Gradients, oracle
from pllay_ref._nested.tree import map_parts
from pllay_ref.oracle.record import changed

from .faults import altered


class KernelFault(NamedTuple):
    stage: str
    trait: str  # of the cases that show it on every seed
    make: object

    def backend(self, stage=None):
        return SimpleNamespace(dtype=np.float32, **{stage or self.stage: self.make})


KERNEL_FAULTS = {}


def fault(stage, trait):
    def register(make):
        KERNEL_FAULTS[make.__name__] = KernelFault(stage, trait, make)
        return make

    return register


def zeroed(array, index):
    array = np.array(array)
    array[index] = 0
    return array


def by_input(choose):
    """A candidate that depends on its input's shape or values."""
    return lambda x: choose(x)(x)


# State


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


# Strides


def as_if_contiguous(array):
    flat = np.lib.stride_tricks.as_strided(array, (array.size,), (array.itemsize,))
    return flat.reshape(array.shape).copy()


@fault("Cubical", "strided")
def input_strides_are_ignored(stage):
    return altered(stage, x=lambda x: map_parts(as_if_contiguous, x))


@fault("PointDTM", "strided")
def only_the_last_stride_is_checked(stage):
    return altered(stage, x=lambda x: as_if_contiguous(x) if x.strides[-1] == x.itemsize else x)


@fault("Landscape", "strided")
def cotangent_strides_are_ignored(stage):
    return altered(stage, dy=as_if_contiguous)


# Sizes


@fault("Landscape", "big-batch")
def sample_index_wraps(stage):
    def wrap(part):
        return part[np.arange(len(part)) % 256] if part.ndim == 4 else part

    return altered(stage, x=lambda x: map_parts(wrap, x))


@fault("Landscape", "long-t")
def only_64_samples(stage):
    return altered(stage, y=lambda y: zeroed(y, np.s_[..., 64:]))


@fault("Landscape", "many-levels")
def only_16_levels(stage):
    return altered(stage, y=lambda y: zeroed(y, np.s_[..., 16:, :]))


@fault("PLLay", "many-units")
def only_64_units(stage):
    return altered(stage, y=lambda y: zeroed(y, np.s_[..., 64:]))


@fault("Landscape", "many-bars")
def only_1024_bars(stage):
    return altered(stage, x=lambda x: map_parts(lambda p: zeroed(p, np.s_[..., 1024:, :]), x))


@fault("PointDTM", "many-coordinates")
def only_16_coordinates(stage):
    return altered(stage, x=lambda x: zeroed(x, np.s_[..., 16:]))


@fault("PointDTM", "many-points")
def last_partial_tile_is_dropped(stage):
    def whole_tiles(x):
        kept = x.shape[-2] // 128 * 128 or x.shape[-2]
        return x[..., np.arange(x.shape[-2]) % kept, :]

    return altered(stage, x=whole_tiles)


@fault("Cubical", "many-pixels")
def pixel_index_wraps(stage):
    def wrap(dx):
        flat = dx.reshape(len(dx) if dx.size else 0, -1 if dx.size else 0)
        if flat.shape[1] > 2**16:
            flat[:, : flat.shape[1] - 2**16] += flat[:, 2**16 :]
            flat[:, 2**16 :] = 0
        return flat.reshape(dx.shape)

    return altered(stage, dx=wrap)


# Settings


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


# Twenty more, as the author of a kernel would make them.


@fault("Landscape", "long-t")
def blocks_of_t_overwrite_each_others_gradients(stage):
    def candidate(x):
        y, back = oracle.reference(stage)(x)

        def pullback(dy):
            dx, block = np.zeros(x.shape), np.arange(len(stage.t)) // 64
            for number in np.unique(block):
                own = back(dy * (block == number)).input
                dx = np.where(own != 0, own, dx)
            return dx

        return y, pullback

    return candidate


@fault("Landscape", "generic")
def levels_of_the_last_sample_are_not_cleared(stage):
    def stale(y):
        return np.where(y > 0, y, np.concatenate([y[:1], y[:-1]])) if y.ndim == 4 else y

    return altered(stage, y=stale)


_TABLES = {}


@fault("Landscape", "generic")
def t_is_cached_by_its_length(stage):
    return altered(stage, t=_TABLES.setdefault(len(stage.t), stage.t))


@fault("Landscape", "tiny")
def short_bars_are_pruned(stage):
    return altered(stage, x=lambda x: np.where(np.diff(x) < 1e-6, 0, x))


@fault("Landscape", "large")
def the_saved_row_is_one_byte(stage):
    def wrap(dx):
        wrapped = np.zeros_like(dx)
        np.add.at(wrapped, np.s_[..., np.arange(dx.shape[-2]) % 256, :], dx)
        return wrapped

    return altered(stage, dx=wrap)


@fault("Landscape", "big-batch")
def a_launch_has_at_most_65535_outputs(stage):
    return altered(stage, y=lambda y: zeroed(y.ravel(), np.s_[65535:]).reshape(y.shape))


@fault("Landscape", "aligned")
def the_path_for_whole_warps_skips_the_last(stage):
    aligned = len(stage.t) % 32 == 0
    return altered(stage, y=lambda y: zeroed(y, np.s_[..., -32:]) if aligned else y)


@fault("Landscape", "long-t")
def vector_loads_leave_a_remainder(stage):
    whole = len(stage.t) // 4 * 4 if len(stage.t) >= 64 else len(stage.t)
    return altered(stage, y=lambda y: zeroed(y, np.s_[..., whole:]))


@fault("Landscape", "generic")
def small_cotangents_are_skipped(stage):
    return altered(stage, dy=lambda dy: np.where(np.abs(dy) < 1e-5, 0, dy))


@fault("Landscape", "generic")
def the_pullback_frees_its_workspace(stage):
    def candidate(x):
        y, back = oracle.reference(stage)(x)
        factors = iter([1])
        return y, lambda dy: back(dy * next(factors, 0))

    return candidate


def with_parameter_gradients(stage, change):
    """`change(pullback, dy)` gives them."""

    def candidate(x):
        y, back = oracle.reference(stage)(x)
        return y, lambda dy: Gradients(back(dy).input, change(back, dy))

    return candidate


@fault("PLLay", "big-batch")
def only_one_block_of_samples_reaches_the_parameters(stage):
    return with_parameter_gradients(stage, lambda back, dy: back(zeroed(dy, np.s_[128:])).params)


@fault("PLLay", "generic")
def parameter_gradients_are_never_zeroed(stage):
    totals = dict.fromkeys(stage.params, 0)

    def accumulate(back, dy):
        totals.update({name: totals[name] + g for name, g in back(dy).params.items()})
        return dict(totals)

    return with_parameter_gradients(stage, accumulate)


@fault("PointDTM", "large")
def the_filling_of_a_warp_counts_as_points(stage):
    def candidate(x):
        n = x.shape[-2]
        extra = -n % 32 if n > 32 else 0
        filled = np.pad(x, [*[(0, 0)] * (x.ndim - 2), (0, extra), (0, 0)])
        return changed(stage, m0=stage.m0 * n / (n + extra))(filled), None

    return candidate


@fault("PointDTM", "generic")
def shared_memory_holds_float16(stage):
    return altered(stage, x=lambda x: np.clip(x, -6e4, 6e4).astype(np.float16))


@fault("PointDTM", "many-points")
def at_most_128_neighbours(stage):
    return by_input(lambda x: altered(stage, m0=min(stage.m0, 128 / x.shape[-2])))


@fault("WeightDTM", "large")
def the_window_reaches_15_pixels(stage):
    reach = 15 * np.sqrt(stage.grid.ndim) * max(stage.grid.spacing)
    return altered(stage, y=lambda y: np.minimum(y, reach / 2))


@fault("Cubical", "long-side")
def a_row_buffer_holds_1024_pixels(stage):
    return altered(stage, x=lambda x: zeroed(x, np.s_[..., 1024:]) if stage.ndim == 2 else x)


@fault("Cubical", "many-pixels")
def tiles_of_64_are_not_joined(stage):
    def seam(x):
        x = x.copy()
        x[..., 64::64] = np.maximum(x[..., 64::64], x.max(initial=0))
        return x

    return altered(stage, x=seam)


@fault("Cubical", "negative")
def floats_are_sorted_by_their_bits(stage):
    return altered(stage, x=lambda x: np.where(x < 0, x.min(initial=0) - x - 1e-3, x))


@fault("Cubical", "checkerboard")
def room_for_a_bar_in_every_third_pixel(stage):
    def candidate(x):
        y, pullback = oracle.reference(stage)(x)
        rows = max(np.prod(x.shape[-stage.ndim :]) // 3, 64)
        return zeroed(y, np.s_[..., rows:, :]) if stage.ndim == 2 else y, pullback

    return candidate
