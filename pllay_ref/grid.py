"""Evenly spaced nodes in a box."""

import math
from typing import Any

import numpy as np

from ._core.batch import read_clouds
from ._core.checks import finite_array, integers, number
from ._core.description import Described
from ._core.limits import require_memory
from ._core.outliers import inliers, inlying_rows
from ._core.types import Array


class Grid(Described):
    """Evenly spaced nodes in a box, both ends included: where a DTM is evaluated.

    Parameters
    ----------
    bounds : array_like
        One `(low, high)` for each axis. An axis of one node has it at `low`.
    shape : tuple of int
        The number of nodes along each axis. Array axis `i` runs along coordinate `i`.

    Examples
    --------
    >>> from pllay_ref import Grid
    >>> grid = Grid([(0, 1), (0, 4)], shape=(2, 3))
    >>> grid.spacing, grid.nodes.shape
    ((1.0, 2.0), (6, 2))
    """

    def __init__(self, bounds: Any, shape: Any) -> None:
        self.shape = integers(shape, "shape")
        box = finite_array(bounds, "bounds")
        if box.shape != (len(self.shape), 2):
            raise ValueError(
                f"bounds has shape {box.shape}: give one (low, high) for each of the "
                f"{len(self.shape)} axes of shape {self.shape}"
            )
        self.bounds = tuple((low, high) for low, high in box.tolist())
        for axis, ((low, high), n) in enumerate(zip(self.bounds, self.shape, strict=True)):
            if high < low or (high == low and n > 1) or math.isinf(high - low):
                raise ValueError(
                    f"bounds of axis {axis} are {(low, high)}: low must be below high, "
                    "at a finite distance"
                )

    @classmethod
    def around(cls, clouds: Any, shape: Any, margin: float = 0.05) -> "Grid":
        """The grid on the box of training clouds. A few far points or clouds stay outside.

        Parameters
        ----------
        clouds : array_like or list
            Points `(..., n, d)`, or a list of clouds.
        shape : tuple of int
            The number of nodes along each of the `d` axes.
        margin : float
            The box is widened all round by this share of its longest side.

        Examples
        --------
        >>> from pllay_ref import Grid
        >>> Grid.around([[0, 0], [10, 2]], shape=(8, 8), margin=0.1)
        Grid([(-1.0, 11.0), (-1.0, 3.0)], shape=(8, 8))
        """
        shape = integers(shape, "shape")
        margin = number(margin, "margin", "(0, inf)")
        batch = read_clouds(clouds, len(shape))
        points = batch.values.reshape(-1, len(shape))
        if not len(points) or not np.ptp(points, axis=0).any():
            raise ValueError("clouds have no extent: pass at least two distinct points")
        distances = np.abs(points - np.median(points, axis=0)).max(axis=1)
        sizes = batch.shapes[:, 0]
        typical = np.array([np.median(own) for own in np.split(distances, sizes.cumsum()[:-1])])
        points = inlying_rows(points[inliers(typical).repeat(sizes)])
        low, high = points.min(axis=0), points.max(axis=0)
        pad = margin * (high - low).max()
        return cls(np.column_stack([low - pad, high + pad]), shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The distance between neighbouring nodes along each axis; 0 where there is one node."""
        pairs = zip(self.bounds, self.shape, strict=True)
        return tuple((high - low) / (n - 1) if n > 1 else 0.0 for (low, high), n in pairs)

    @property
    def axes(self) -> list[Array]:
        """The nodes' coordinates along each axis."""
        return [np.linspace(*ends, n) for ends, n in zip(self.bounds, self.shape, strict=True)]

    @property
    def nodes(self) -> Array:
        """The coordinates of all nodes in C order, `(size, ndim)`."""
        require_memory(
            8 * self.size * self.ndim, f"a grid of shape {self.shape}", "use fewer nodes"
        )
        mesh = np.meshgrid(*self.axes, indexing="ij", copy=False)
        return np.stack(mesh, axis=-1).reshape(self.size, self.ndim)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and (self.bounds, self.shape) == (other.bounds, other.shape)

    def __hash__(self) -> int:
        return hash((self.bounds, self.shape))

    def __repr__(self) -> str:
        return f"Grid({list(self.bounds)}, shape={self.shape})"
