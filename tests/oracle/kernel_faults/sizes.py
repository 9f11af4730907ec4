"""Faults of size: fixed buffers, partial tiles, and indices that wrap."""

import numpy as np

from pllay_ref import oracle
from pllay_ref._nested.tree import map_parts
from pllay_ref.oracle.record import changed

from ..faults import altered
from .planting import fault, with_parameter_gradients, zeroed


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


@fault("WeightDTM", "many-weights")
def weight_index_wraps(stage):
    return pixel_index_wraps(stage)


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


@fault("PLLay", "big-batch")
def only_one_block_of_samples_reaches_the_parameters(stage):
    return with_parameter_gradients(stage, lambda back, dy: back(zeroed(dy, np.s_[128:])).params)


@fault("PointDTM", "large")
def the_filling_of_a_warp_counts_as_points(stage):
    def candidate(x):
        n = x.shape[-2]
        extra = -n % 32 if n > 32 else 0
        filled = np.pad(x, [*[(0, 0)] * (x.ndim - 2), (0, extra), (0, 0)])
        return changed(stage, m0=stage.m0 * n / (n + extra))(filled), None

    return candidate


@fault("PointDTM", "many-points")
def at_most_128_neighbours(stage):
    return lambda x: altered(stage, m0=min(stage.m0, 128 / x.shape[-2]))(x)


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


@fault("Cubical", "checkerboard")
def room_for_a_bar_in_every_third_pixel(stage):
    def candidate(x):
        y, pullback = oracle.reference(stage)(x)
        rows = max(np.prod(x.shape[-stage.ndim :]) // 3, 64)
        return zeroed(y, np.s_[..., rows:, :]) if stage.ndim == 2 else y, pullback

    return candidate
