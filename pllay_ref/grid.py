"""Evenly spaced nodes in a box."""

import math
from typing import Any

import numpy as np

from ._core.batch import read_clouds
from ._core.checks import finite_array, integers, number
from ._core.description import Described
from ._core.limits import require_memory
from ._core.outliers import inliers, inlying_rows
from ._core.types import Array, Index, Mask

_FEWEST_STEPS = 8  # a cloud that spans fewer steps of the grid loses most of its loops
_GAIN = 4  # clouds lie far apart if centring them shrinks their box by this factor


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
        """The grid on the box of training clouds. Wild points or clouds stay outside.

        Clouds that lie so far apart that each would fall between a few nodes are refused: put
        `Center` first.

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
        sizes = batch.shapes[:, 0]
        low, high, usual = _box(points, sizes)
        if len(sizes) > 1:
            _refuse_scattered(points, sizes, (high - low).max(), usual, max(shape))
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


def _medians(values: Array, sizes: Index) -> Array:
    """The median of each cloud's rows of `values`."""
    return np.array([np.median(own, axis=0) for own in np.split(values, sizes.cumsum()[:-1])])


def _box(points: Array, sizes: Index) -> tuple[Array, Array, Mask]:
    """The corners of the box of clouds with these `sizes`, and which clouds are not outliers."""
    usual = inliers(_medians(np.abs(points - np.median(points, axis=0)).max(axis=1), sizes))
    kept = inlying_rows(points[usual.repeat(sizes)])
    return kept.min(axis=0), kept.max(axis=0), usual


def _refuse_scattered(points: Array, sizes: Index, side: float, usual: Mask, nodes: int) -> None:
    """Raise an error if the box with this `side` loses clouds that centring them would keep."""
    low, high, usual_if_centred = _box(
        points - _medians(points, sizes).repeat(sizes, axis=0), sizes
    )
    width = (high - low).max()
    if 0 < width < side * min(1 / _GAIN, _FEWEST_STEPS / nodes):
        problem = f"are {width:.3g} wide but spread over {side:.3g}, and fall between the nodes"
    elif width > 0 and (usual_if_centred & ~usual).mean() > 1 / 3:
        problem = "lie in places so far apart that over a third would be off the grid"
    else:
        return
    raise ValueError(
        f"clouds {problem}: put Center() before the DTM, and use Grid.around(Center()(clouds), ...)"
    )
