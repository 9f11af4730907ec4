"""Faults that implementations really have, each planted in one stage of a right backend."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from pllay_ref import Diagrams, Gradients, Grid, oracle
from pllay_ref.oracle.record import changed

from .backends import Same


class Fault(NamedTuple):
    stage: str
    make: object  # from the reference stage to the faulty candidate
    hint: str  # a part of the hint that the report must give


FAULTS = {}


def fault(stage, hint=""):
    def register(make):
        FAULTS[make.__name__] = Fault(stage, make, hint)
        return make

    return register


class Planted(Same):
    ragged = False

    def __init__(self, name, dtype=np.float64):
        self.dtype = dtype
        setattr(self, FAULTS[name].stage, FAULTS[name].make)

    def Sequential(self, stage):
        return oracle.chain(self, stage)


def altered(stage, x=None, y=None, dy=None, dx=None, **changes):
    """The reference with other settings, and functions applied to what goes in and comes out."""
    right = oracle.reference(changed(stage, **changes) if changes else stage)

    def candidate(given):
        output, back = right(x(given) if x else given)

        def pullback(cotangent):
            grads = back(dy(cotangent) if dy else cotangent)
            return Gradients(dx(grads.input), grads.params) if dx else grads

        return y(output) if y else output, pullback

    return candidate


def neighbours(stage, points):
    """Each query's sorted distances, and the shape of the output."""
    queries = stage.at.nodes if isinstance(stage.at, Grid) else stage.at
    distances = np.linalg.norm(points[..., None, :, :] - queries[:, None], axis=-1)
    return np.sort(distances), stage(points).shape


def with_values(stage, values):
    return lambda x: (values(x), oracle.reference(stage)(x)[1])


@fault("PointDTM")
def printed_equation_3(stage):
    def values(x):
        distances, shape = neighbours(stage, x)
        mass = stage.m0 * x.shape[-2]
        k = int(np.ceil(mass))
        weights = np.append(np.ones(k - 1), k - mass)  # the overshoot, for the remainder
        return ((distances[..., :k] ** stage.r @ weights / mass) ** (1 / stage.r)).reshape(shape)

    return with_values(stage, values)


@fault("PointDTM")
def integer_k(stage):
    return lambda x: altered(stage, m0=np.ceil(stage.m0 * x.shape[-2]) / x.shape[-2])(x)


@fault("PointDTM")
def epsilon_under_the_root(stage):
    return altered(stage, y=lambda y: np.sqrt(y**2 + 1e-12))


@fault("PointDTM")
def nan_at_distance_0(stage):
    def candidate(x):
        hit = (neighbours(stage, x)[0] == 0).any()
        return altered(stage, dx=lambda dx: dx * np.nan if hit else dx)(x)

    return candidate


@fault("PointDTM", "swapped axes")
def xy_meshgrid(stage):
    if not isinstance(stage.at, Grid) or stage.at.ndim != 2:
        return NotImplemented
    return altered(stage, y=lambda y: y.mT.reshape(y.shape))


@fault("WeightDTM")
def no_dense_term(stage):
    def candidate(x):
        y, back = stage.vjp(x)
        nodes, m0, r = stage.grid.nodes, stage.m0, stage.r
        w, d = (a.reshape(-1, len(nodes)).astype(float) for a in (x, y))
        distances = np.linalg.norm(nodes[:, None] - nodes, axis=-1)
        order = distances.argsort()
        mass = m0 * w.sum(1)[:, None]
        k = (w[:, order].cumsum(-1) < mass[..., None] * (1 - 1e-12)).sum(-1)
        radius = np.sort(distances)[np.arange(len(nodes)), k]
        dense = np.where(d > 0, m0 * (radius**r - d**r) / (r * mass * d ** (r - 1)), 0)

        def pullback(dy):
            term = (dy.reshape(d.shape) * dense).sum(1, keepdims=True)
            return (back(dy).input.reshape(w.shape) - term).reshape(x.shape)

        return y, pullback

    return candidate


@fault("WeightDTM", "squared")
def squared_dtm(stage):
    return altered(stage, y=np.square)


@fault("WeightDTM")
def leak_between_samples(stage):
    def leak(dx):
        return dx + 0.01 * np.roll(dx, 1, 0) if dx.ndim > stage.grid.ndim and len(dx) > 1 else dx

    return altered(stage, dx=leak)


@fault("DTM")
def weights_detached(stage):
    return altered(stage, dx=lambda dx: (dx[0], 0 * dx[1]))


@fault("Negate")
def mask_negated(stage):
    return altered(stage, y=lambda y: np.where(y < np.inf, y, -np.inf))


@fault("Cubical")
def birth_and_death_swapped(stage):
    return altered(stage, y=lambda y: y[..., ::-1])


@fault("Cubical")
def cotangents_of_birth_and_death_swapped(stage):
    return altered(stage, dy=lambda dy: dy[..., ::-1])


def fortran(x, ndim):
    turned = x.reshape(*x.shape[:-ndim], *x.shape[-ndim:][::-1])
    return np.moveaxis(turned, range(-ndim, 0), range(-1, -ndim - 1, -1))


@fault("Cubical", "Fortran order")
def fortran_order_of_cells(stage):
    return altered(stage, dx=lambda dx: fortran(dx, stage.ndim))


@fault("Cubical", "Fortran order")
def fortran_order_of_pixels(stage):
    return altered(stage, x=lambda x: fortran(x, stage.ndim), dx=lambda dx: dx)


@fault("Cubical", "T construction")
def t_for_v(stage):
    return altered(stage, construction="T")


@fault("Cubical", "drops essential bars")
def essential_bars_dropped(stage):
    return altered(stage, essential="drop")


def scattering(stage, put):
    """`Cubical`, with `put(gradient, image, pixel, amount)` for each end of each bar."""

    def candidate(x):
        diagrams = stage(x)
        images = x.reshape(-1, *x.shape[-stage.ndim :])

        def pullback(dy):
            rows = dy.reshape(len(images), *dy.shape[-3:])[diagrams.slots()]
            dx = np.zeros(images.shape)
            for row, end in np.argwhere(diagrams.bars < np.inf):
                i = diagrams.sample[row]
                put(dx[i], images[i], tuple(diagrams.cells[row, end]), rows[row, end])
            return dx.reshape(x.shape)

        return diagrams.padded(), pullback

    return candidate


@fault("Cubical")
def scatter_overwrites(stage):
    def put(dx, image, pixel, amount):
        dx[pixel] = amount

    return scattering(stage, put)


@fault("Cubical")
def whole_gradient_to_each_tied_pixel(stage):
    def put(dx, image, pixel, amount):
        dx += amount * (image == image[pixel])

    return scattering(stage, put)


@fault("Cubical")
def no_gradient_at_a_tie(stage):
    def put(dx, image, pixel, amount):
        dx[pixel] += amount * ((image == image[pixel]).sum() == 1)

    return scattering(stage, put)


@fault("Rips", "1.001 times")
def gradient_a_thousandth_off(stage):
    return altered(stage, dx=lambda dx: 1.001 * dx)


@fault("Rips")
def exclusive_threshold(stage):
    return altered(stage, threshold=stage.threshold * (1 - 1e-15))


@fault("Rips")
def rounded_to_float32(stage):
    return altered(stage, y=lambda y: y.astype(np.float32))


@fault("Alpha", "squared")
def squared_radii(stage):
    return altered(stage, y=np.square)


@fault("LowerStar", "closes")
def essential_bars_closed(stage):
    return altered(stage, essential="max")


@fault("Landscape", "√2")
def scaled_by_root_2(stage):
    return altered(stage, y=lambda y: np.sqrt(2) * y)


@fault("Landscape", "drops essential bars")
def no_ramp(stage):
    return altered(stage, x=lambda x: np.where(np.isinf(x).any(-1, keepdims=True), 0, x))


@fault("Landscape")
def levels_ascend(stage):
    return altered(stage, y=lambda y: y[..., ::-1, :], dy=lambda dy: dy[..., ::-1, :])


@fault("Landscape")
def apex_takes_both_slopes(stage):
    def candidate(x):
        y, rising = oracle.reference(stage)(x)
        _, falling = altered(stage, t=stage.t * (1 + 1e-14))(x)
        return y, lambda dy: np.stack([rising(dy).input[..., 0], falling(dy).input[..., 1]], -1)

    return candidate


@fault("Landscape")
def crash_on_an_empty_diagram(stage):
    return altered(stage, x=lambda x: x + 0 * Diagrams.from_padded(x).bars[:, 0].max())


@fault("PLLay")
def logits_skip_the_softmax(stage):
    def candidate(x):
        y, back = oracle.reference(stage)(x)

        def pullback(dy):
            dx, params = back(dy)
            return Gradients(dx, params | {"logits": params["logits"] / stage.omega})

        return y, pullback

    return candidate


@fault("PLLay")
def scale_left_out_of_the_gradient(stage):
    return altered(stage, dx=lambda dx: dx / stage.scale)


@fault("Silhouette")
def power_ignored(stage):
    return altered(stage, power=1)


@fault("WassersteinLoss")
def root_taken(stage):
    return altered(stage, y=lambda y: y ** (1 / stage.q))


planted = SimpleNamespace(**{name: Planted(name) for name in FAULTS})
