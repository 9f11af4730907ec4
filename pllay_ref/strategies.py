"""Hypothesis strategies for every kind of input, for property tests of any backend.

Each takes `degenerate`. `False` gives general position: values that differ by far more than the
rounding of float32. `True` gives ties, repeats and zeros. `None`, the default, gives both.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ._core.checks import integer, integers
from ._core.extras import require
from ._core.types import Array
from .diagrams import Diagrams
from .stage import Stage

st = require("hypothesis.strategies", "oracle")
arrays = require("hypothesis.extra.numpy", "oracle").arrays

__all__ = ["clouds", "diagrams", "images", "parameters", "weights"]

Strategy: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


def _either(degenerate: bool | None, build: Callable[[bool], Strategy]) -> Strategy:
    if degenerate not in (None, False, True):
        raise TypeError(f"degenerate must be True, False or None, not {degenerate!r}")
    return st.booleans().flatmap(build) if degenerate is None else build(degenerate)


def _batch(batch: Any) -> Shape:
    return integers(batch, "batch", least=0) if batch != () else ()


def _shapes(shape: Any, ndim: int, max_side: int) -> Strategy:
    if shape is not None:
        return st.just(integers(shape, "shape"))
    return st.tuples(*[st.integers(1, integer(max_side, "max_side"))] * integer(ndim, "ndim"))


def _values(shape: Shape, tied: bool) -> Strategy:
    """Numbers in [0, 1]: quarters, or each in a slot of its own and so distinct by construction."""
    if tied:
        return arrays(np.int64, shape, elements=st.integers(0, 4)).map(lambda a: a / 4)
    size = math.prod(shape)

    def spread(drawn: tuple[list[int], int]) -> Array:
        # The jitter rules out equal differences too, such as of a bar's ends or a cloud's edges.
        jitter = np.random.default_rng(drawn[1]).uniform(0.25, 0.75, size)
        return ((np.array(drawn[0]) + jitter) / max(size, 1)).reshape(shape)

    return st.tuples(st.permutations(range(size)), st.integers(0, 255)).map(spread)


def images(
    shape: Shape | None = None,
    *,
    ndim: int = 2,
    max_side: int = 8,
    batch: Shape = (),
    masks: bool = False,
    degenerate: bool | None = None,
) -> Strategy:
    """Images with values in [0, 1], of shape `(*batch, *shape)`.

    Parameters
    ----------
    shape
        The shape of one image. By default it is drawn, with `ndim` axes of up to `max_side`.
    batch
        The batch axes.
    masks
        Whether some values may be `+inf`.
    degenerate
        False for general position, True for ties, and None for both.

    Examples
    --------
    >>> from hypothesis import given, settings
    >>> from pllay_ref import Cubical, strategies
    >>> @settings(max_examples=5, deadline=None, database=None)
    ... @given(strategies.images())
    ... def test_one_class_never_dies(image):
    ...     assert (Cubical(2)(image).bars == float("inf")).sum() == 1
    >>> test_one_class_never_dies()
    """
    lead = _batch(batch)

    def build(sides: Shape) -> Strategy:
        values = _either(degenerate, lambda tied: _values((*lead, *sides), tied))
        hidden = arrays(bool, (*lead, *sides)) if masks else st.just(False)
        return st.builds(lambda x, mask: np.where(mask, np.inf, x), values, hidden)

    return _shapes(shape, ndim, max_side).flatmap(build)


def clouds(
    points: int | None = None,
    dimension: int = 2,
    *,
    max_points: int = 12,
    batch: Shape = (),
    degenerate: bool | None = None,
) -> Strategy:
    """Clouds in the unit cube, of shape `(*batch, points, dimension)`.

    Parameters
    ----------
    points
        The number of points. By default it is drawn, up to `max_points`.
    dimension
        The number of coordinates.
    batch
        The batch axes.
    degenerate
        False for general position, True for points on a lattice, and None for both.

    Examples
    --------
    >>> from hypothesis import find
    >>> from pllay_ref import strategies
    >>> find(strategies.clouds(3, degenerate=True), lambda cloud: True).shape
    (3, 2)
    """
    dimension, most = integer(dimension, "dimension"), integer(max_points, "max_points")
    counts = st.integers(1, most) if points is None else st.just(integer(points, "points"))
    return counts.flatmap(lambda n: images((n, dimension), batch=batch, degenerate=degenerate))


def weights(
    shape: Shape | None = None,
    *,
    ndim: int = 2,
    max_side: int = 8,
    batch: Shape = (),
    degenerate: bool | None = None,
) -> Strategy:
    """Weights in [0, 1], of shape `(*batch, *shape)`, with some mass in each sample.

    Parameters
    ----------
    shape
        The shape of one sample. By default it is drawn, with `ndim` axes of up to `max_side`.
    batch
        The batch axes.
    degenerate
        False for distinct positive weights, True for ties and zeros, and None for both.

    Examples
    --------
    >>> from hypothesis import find
    >>> from pllay_ref import strategies
    >>> find(strategies.weights((2,), degenerate=True), lambda weights: True).tolist()
    [1.0, 0.0]
    """
    samples = math.prod(_batch(batch))

    def with_mass(x: Array, place: int) -> Array:
        for row in x.reshape(samples, -1) if samples else ():
            row[place % len(row)] += not row.any()
        return x

    values = images(shape, ndim=ndim, max_side=max_side, batch=batch, degenerate=degenerate)
    return st.builds(with_mass, values, st.integers(0, 2**16))


def diagrams(
    *,
    max_dim: int = 1,
    max_bars: int = 6,
    batch: Shape = (),
    essential: bool = True,
    degenerate: bool | None = None,
) -> Strategy:
    """`Diagrams` whose births and finite deaths are in [0, 1].

    Parameters
    ----------
    max_dim
        The highest dimension.
    max_bars
        The most bars in one dimension of one sample.
    batch
        The batch axes.
    essential
        Whether some deaths may be `inf`.
    degenerate
        False for distinct ends, True for ties and repeated bars, and None for both.

    Examples
    --------
    >>> from hypothesis import find
    >>> from pllay_ref import strategies
    >>> find(strategies.diagrams(batch=(2,)), lambda diagrams: True)
    <Diagrams of shape (2,): bars 0 in H0, 0 in H1>
    """
    lead = (*_batch(batch), integer(max_dim, "max_dim", least=0) + 1)
    fates = st.sampled_from(["finite", "finite", "absent", *(["essential"] if essential else [])])

    def assemble(ends: Array, fate: Array) -> Diagrams:
        bars = np.sort(ends)
        bars[fate == "essential", 1] = np.inf
        bars[fate == "absent"] = 0
        return Diagrams.from_padded(bars)

    def build(rows: int) -> Strategy:
        ends = _either(degenerate, lambda tied: _values((*lead, rows, 2), tied))
        return st.builds(
            assemble, ends, arrays("U9", (*lead, rows), elements=fates, fill=st.nothing())
        )

    return st.integers(0, integer(max_bars, "max_bars", least=0)).flatmap(build)


def parameters(stage: Stage, *, degenerate: bool | None = None) -> Strategy:
    """Dicts for `stage.params.update`, with values in [-1, 1].

    Parameters
    ----------
    stage
        The stage whose parameters give the names and shapes. It is left as it is.
    degenerate
        False for distinct values, True for ties and zeros, and None for both.

    Examples
    --------
    >>> from hypothesis import find
    >>> from pllay_ref import nn, strategies
    >>> sorted(find(strategies.parameters(nn.Dense(2, 1)), lambda params: True))
    ['bias', 'weight']
    """
    if not isinstance(stage, Stage):
        raise TypeError(f"stage must be a Stage, not {type(stage).__name__}")
    shapes = {name: array.shape for name, array in stage.params.items()}

    def build(tied: bool) -> Strategy:
        each = {
            name: _values(shape, tied).map(lambda a: 2 * a - 1) for name, shape in shapes.items()
        }
        return st.fixed_dictionaries(each)

    return _either(degenerate, build)
