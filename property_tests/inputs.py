"""Strategies that several claims share. Bars and samples lie in [0, 1], or are moved from it."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pllay_ref import Diagrams, Landscape, PLLay, bottleneck

BOTH_G = ("affine", "log")

# For numbers that only have to be generic. Hypothesis replays and shrinks the seed.
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def numbers(low, high):
    """Eighths of the range, which tie, and millionths of it, which seldom do."""
    shares = [st.integers(0, n).map(lambda i, n=n: i / n) for n in (8, 10**6)]
    return st.one_of(shares).map(lambda share: low + share * (high - low))


def tables(shape, low=0.0, high=1.0):
    """Arrays of `numbers`, each entry drawn by itself."""
    return arrays(float, shape, elements=numbers(low, high), fill=st.nothing())


@st.composite
def nearby(draw, array):
    """`array` after a step of at most 0.2 an entry: one shift for all, or one for each."""
    reach = draw(st.sampled_from([0.02, 0.2, 1e-3]))
    if draw(st.booleans()):
        return array + reach * draw(st.sampled_from([1, -1]))
    return array + reach * draw(generators).choice([-1, -0.3, 0, 0.6, 1], array.shape)


@st.composite
def bars(draw, min_size=0, max_size=5, essential=0):
    """Finite bars in [0, 1], followed by `essential` ones."""
    size = draw(st.integers(min_size, max_size))
    births = draw(tables(size + essential, 0, 0.5))
    lengths = np.append(draw(tables(size, 0.01, 0.5)), [np.inf] * essential)
    return np.column_stack([births, births + lengths])


@st.composite
def bars_near(draw, given):
    """`given` moved a little, with some finite bars lost and some short ones gained."""
    moved = np.sort(draw(nearby(given)), axis=1)
    lost = np.arange(len(moved)) < draw(st.sampled_from([0, 0, 0, 1]))
    births = draw(tables(draw(st.integers(0, 2))))
    gained = np.column_stack([births, births + draw(st.sampled_from([0.002, 0.04]))])
    return np.concatenate([moved[~lost | np.isinf(moved[:, 1])], gained])


@st.composite
def bar_pairs(draw, essential=None):
    """Two diagrams of one dimension at a finite distance: near each other, or unrelated."""
    essential = draw(st.integers(0, 1)) if essential is None else essential
    first = draw(bars(min_size=1, essential=essential))
    return first, draw(bars_near(first) | bars(essential=essential))


@st.composite
def diagram_pairs(draw, essential=None):
    """Two `Diagrams` with dimensions 0 and 1."""
    pairs = [draw(bar_pairs(essential)), draw(bar_pairs(0))]
    return tuple(Diagrams.from_intervals(side) for side in zip(*pairs, strict=True))


@st.composite
def layers(draw, g, t=None, low=0.0, high=1.0, alone=0):
    """A `PLLay` far from its initial parameters, sampling `t`, or a part of `[low, high]`.

    It reads dimensions 0 and 1, or only the dimension `alone`.
    """
    if t is None:
        ends = draw(numbers(0.1, 0.5)), draw(numbers(0.5, 0.9))
        t = low + (high - low) * np.linspace(*ends, draw(st.integers(1, 8)))
    dims = draw(st.sampled_from([(0, 1), (alone,), (1, 0)]))
    landscape = Landscape(t, draw(st.sampled_from([2, 1, 3])), dims)
    layer = PLLay(landscape, units=3, g=g, rng=0, scale=draw(st.sampled_from([1, 0.5, 3])))
    rng = draw(generators)
    for array in layer.params.values():
        array[...] = rng.normal(size=array.shape)
    layer.params["mu"] *= 0.2
    if g == "affine":
        layer.params["sigma"][0] = np.abs(layer.params["sigma"][0])  # the signs nearest the bound
    else:
        layer.params["log_sigma"] = rng.uniform(-2, 0, 3)  # or exp(-sigma ...) would vanish
    return layer


def bottlenecks(first, second, dims):
    """`d_B` between two `Diagrams` in each of `dims`."""
    return np.array([bottleneck(first.intervals(dim), second.intervals(dim)) for dim in dims])


def hausdorff(x, y):
    """The Hausdorff distance between two clouds."""
    distances = np.linalg.norm(x[:, None] - y, axis=-1)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())
