"""Height functions along directions, on a mesh's vertices and on a binary image's pixels."""

import functools
import math
from typing import Any

import numpy as np

from .._core.batch import Batch, is_sequence_batch, read_clouds
from .._core.checks import cotangent, finite_array, frozen, integer, real_array
from .._core.limits import require_memory
from .._core.threads import checkpoint, interruptibly
from .._core.types import Array
from .._nested.ragged import one_at_a_time
from ..stage import Gradients, Pullback, Stage

_SECONDS = 2e-8  # for one height


class _Directional(Stage):
    """A stage that gives each sample one function for each direction."""

    def __init__(self, directions: Any) -> None:
        if np.isscalar(directions):
            count = integer(directions, "a number of directions")
            require_memory(64 * count, f"{count} directions", "use fewer")
            angles = 2 * np.pi * np.arange(count) / count
            directions = np.column_stack([np.cos(angles), np.sin(angles)])
            directions[np.abs(directions) < 1e-15] = 0  # along an axis, a row of pixels is level
        vectors = finite_array(directions, "directions")
        if vectors.ndim not in (1, 2) or not vectors.size:
            raise ValueError(
                f"directions has shape {vectors.shape}: give one vector, a (q, d) array of them, "
                "or a number of directions in the plane"
            )
        if not vectors.any(axis=-1).all():
            raise ValueError("directions holds a vector of zeros: give it a direction")
        self.directions = frozen(vectors)

    def _unit_vectors(self) -> Array:
        """`(q, d)`, also for a single direction."""
        vectors = np.atleast_2d(self.directions)
        vectors = vectors / np.abs(vectors).max(axis=1, keepdims=True)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _require_memory(self, batch: Batch, heights: float) -> None:
        """Refuse a batch with too many `heights` along each direction."""
        size = 24 * heights * math.prod(self.directions.shape[:-1])
        require_memory(size, f"the heights of {batch.name}", "pass fewer samples or directions")


class Height(_Directional):
    r"""Vertices `(..., n, d)` to their heights $p \cdot u$ along directions, `(..., q, n)`.

    Each direction is a batch axis to the `LowerStar` or `Extended` that follows.

    Parameters
    ----------
    directions : int or array_like
        A `(q, d)` array of vectors of any length, or a number `q` of directions spread evenly in
        the plane. A single vector adds no axis to the output.

    Examples
    --------
    >>> from pllay_ref import Height
    >>> Height([0, 2])([[5, 1], [7, 3]]).tolist()
    [1.0, 3.0]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        units = self._unit_vectors()
        clouds = read_clouds(x, units.shape[1])
        self._require_memory(clouds, clouds.shapes[:, 0].sum())
        if is_sequence_batch(x, 2):
            return one_at_a_time(self.vjp, x)
        points = clouds.restore(clouds.values)
        shape = (*clouds.shape, *self.directions.shape[:-1], points.shape[-2])

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, shape).reshape(*clouds.shape, len(units), shape[-1])
            return Gradients(dy.mT @ units, {})

        heights = interruptibly(lambda: _project(points, units), _SECONDS * math.prod(shape))
        return heights.reshape(shape), pullback


class ImageHeight(_Directional):
    r"""Binary images `(..., *shape)` to heights `(..., q, *shape)`, as in Hofer et al. 2017.

    The object is the pixels that are not 0, which must have one value. Its pixel $p$ has the height
    $(p - c) \cdot u / R$, where $c$ is the barycentre and $R$ the largest $\|p - c\|$. The
    background is masked with `+inf`. Coordinate `i` runs along array axis `i`. The gradient is 0.

    Parameters
    ----------
    directions : int or array_like
        A `(q, d)` array of vectors of any length, or a number `q` of directions spread evenly in
        the plane. A single vector adds no axis to the output.

    Examples
    --------
    >>> from pllay_ref import ImageHeight
    >>> ImageHeight([0, 1])([[1, 1, 1, 0]]).tolist()
    [[-1.0, 0.0, 1.0, inf]]
    """

    def vjp(self, x: Any) -> tuple[Any, Pullback]:
        units = self._unit_vectors()
        images = Batch.read(x, ndim := units.shape[1], "images")
        self._require_memory(images, len(images.values))
        if is_sequence_batch(x, ndim):
            return one_at_a_time(self.vjp, x)
        flat = images.restore(np.zeros_like(images.values))  # the object's value changes no height
        shape = (*images.shape, *self.directions.shape[:-1], *flat.shape[-ndim:])
        heights = interruptibly(lambda: _heights(images, units, shape), _SECONDS * math.prod(shape))

        def pullback(dy: Any) -> Gradients:
            cotangent(dy, shape)
            return Gradients(flat.copy(), {})

        return heights, pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        """An image stays binary only if its whole object brightens alike."""
        if isinstance(direction, list):
            return [self.tangent(*pair) for pair in zip(x, direction, strict=True)]
        return (real_array(x, "images") != 0) * (np.sum(direction) / max(np.size(direction), 1))


def _heights(images: Batch, units: Array, shape: tuple[int, ...]) -> Array:
    """The output of `ImageHeight`, which has this `shape`."""
    heights = np.full((len(images), len(units), *shape[-units.shape[1] :]), np.inf)
    for i in range(len(images)):
        checkpoint()
        pixels = np.nonzero(images[i])
        if not len(pixels[0]):
            images.refuse(i, "is blank: the object is the pixels that are not 0")
        if np.ptp(images[i][pixels]):
            images.refuse(i, "is not binary: threshold it first, as in image > 0.5")
        offsets = np.array([p - p.mean() for p in pixels])
        radius = math.sqrt(np.square(offsets).sum(axis=0).max()) or 1.0
        heights[i][:, *pixels] = _project(offsets.T, units) / radius
    return heights.reshape(shape)


def _project(points: Array, units: Array) -> Array:
    """`units @ points.mT`, summed in a fixed order so that its bits are those of any batch."""
    terms = (unit[:, None] * points[..., None, :, axis] for axis, unit in enumerate(units.T))
    return functools.reduce(np.add, terms)
