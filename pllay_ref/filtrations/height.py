"""Height functions along directions, on a mesh's vertices and on a binary image's pixels."""

import functools
import math
from typing import Any

import numpy as np

from .._core.batch import Batch, read_clouds
from .._core.checks import cotangent, finite_array, frozen, integer, real_array
from .._core.types import Array
from ..resources import require_memory
from ..stage import Gradients, Pullback, Stage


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

    def _output_shapes(self, batch: Batch, ndim: int, kept: int) -> list[tuple[int, ...]]:
        """For each array given, its batch axes, the directions, and `kept` of its `ndim` axes."""
        given = batch.given if isinstance(batch.given, list) else [batch.given]
        axis = self.directions.shape[:-1]
        shapes = [(*shape[:-ndim], *axis, *shape[-ndim:][:kept]) for shape in given]
        size = 24 * sum(map(math.prod, shapes))
        require_memory(size, f"the heights of {batch.name}", "pass fewer samples or directions")
        return shapes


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
        shapes = self._output_shapes(clouds, 2, 1)
        heights = [_project(clouds[i].T, units) for i in range(len(clouds))]
        ends = np.cumsum([h.size for h in heights], dtype=int)

        def pullback(dy: Any) -> Gradients:
            flat = _read_cotangent(dy, clouds, shapes)
            parts = [part.reshape(len(units), -1).T @ units for part in np.split(flat, ends)[:-1]]
            return Gradients(clouds.restore(np.concatenate(parts or [np.empty(0)], axis=None)), {})

        return _assemble(heights, clouds, shapes), pullback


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
        ndim = units.shape[1]
        images = Batch.read(x, ndim, "images")
        shapes = self._output_shapes(images, ndim, ndim)
        heights = []
        for i in range(len(images)):
            pixels = np.nonzero(images[i])
            if not len(pixels[0]):
                images.refuse(i, "is blank: the object is the pixels that are not 0")
            if np.ptp(images[i][pixels]):
                images.refuse(i, "is not binary: threshold it first, as in image > 0.5")
            offsets = np.array([p - p.mean() for p in pixels])
            radius = math.sqrt(np.square(offsets).sum(axis=0).max()) or 1.0
            height = np.full((len(units), images[i].size), np.inf)
            height[:, np.flatnonzero(images[i])] = _project(offsets, units) / radius
            heights.append(height)

        def pullback(dy: Any) -> Gradients:
            _read_cotangent(dy, images, shapes)
            # Heights depend on where the object is, not on its value.
            return Gradients(images.restore(np.zeros_like(images.values)), {})

        return _assemble(heights, images, shapes), pullback

    def tangent(self, x: Any, direction: Any) -> Any:
        """An image stays binary only if its whole object brightens alike."""
        if isinstance(direction, list):
            return [self.tangent(*pair) for pair in zip(x, direction, strict=True)]
        return (real_array(x, "images") != 0) * (np.sum(direction) / max(np.size(direction), 1))


def _project(coordinates: Array, units: Array) -> Array:
    """`units @ coordinates`, summed in a fixed order so that its bits are those of any batch."""
    return functools.reduce(np.add, map(np.multiply.outer, units.T, coordinates))


def _assemble(samples: list[Array], batch: Batch, shapes: list[tuple[int, ...]]) -> Any:
    """The samples' outputs, as one array or as a list, as `batch` was given."""
    flat = np.concatenate(samples or [np.empty(0)], axis=None)
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes], dtype=int))
    arrays = [part.reshape(shape) for part, shape in zip(parts[:-1], shapes, strict=True)]
    return arrays if isinstance(batch.given, list) else arrays[0]


def _read_cotangent(dy: Any, batch: Batch, shapes: list[tuple[int, ...]]) -> Array:
    """The checked cotangent of what `_assemble` gave, as one vector."""
    if not isinstance(batch.given, list):
        return cotangent(dy, shapes[0]).ravel()
    if not isinstance(dy, list | tuple | np.ndarray) or len(dy) != len(shapes):
        raise ValueError(f"the cotangent must be a list of {len(shapes)} arrays")
    return np.concatenate(list(map(cotangent, dy, shapes)) or [np.empty(0)], axis=None)
