"""The persistence image of Adams et al. 2017 (arXiv:1507.06217)."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from .._core.checks import cotangent, homology_dims, integers, number
from .._core.limits import require_memory
from .._core.switches import Switch
from .._core.types import Array, Index, Mask
from ..diagrams import Diagrams, read_diagrams
from ..grid import Grid
from ..stage import Gradients, Pullback, Stage
from .fitting import extent, finite_ends, fitted_bars, fitted_dims
from .selection import selected

_BLOCK = Switch(2**14, low=0, high=2**40)  # masses at a time, which suit the cache
_FENCE = 2.0  # far bars still show on the border, so the pixels can keep close to the bulk


class PersistenceImage(Stage):
    r"""`Diagrams` to `(..., len(dims), *grid.shape)`: each bar as a blurred spot.

    The bar $(b, d)$ becomes a Gaussian at $(b, d - b)$, whose total mass is the weight
    $\min((d - b) / \mathrm{cap}, 1)$. A pixel holds the mass of all Gaussians that lies in it.
    At a length of exactly `cap`, the weight has slope 0.

    Parameters
    ----------
    grid : Grid
        A pixel is centred on each node. Axis 0 is the birth, and axis 1 the length.
    sigma : float
        The standard deviation of the Gaussians. persim's `sigma` is its square.
    cap : float
        The length from which a bar has its full weight.
    dims : tuple of int
        The homology dimensions, each with an image of its own.
    reach : float
        A spot that lies farther than this outside the grid is moved in to that distance. With 0,
        far bars show on the border, and essential bars in the last column. With `inf`, essential
        bars are not seen.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Grid, PersistenceImage
    >>> image = PersistenceImage(Grid([(0.25, 0.75)] * 2, (2, 2)), sigma=0.5, dims=(0,))
    >>> image(Diagrams.from_intervals([[(0, 1)]])).round(4).tolist()
    [[[0.0464, 0.1165], [0.0185, 0.0464]]]
    """

    takes = Diagrams

    def __init__(
        self, grid: Grid, sigma: float, cap: float = 1, dims: Any = (0, 1), reach: float = math.inf
    ) -> None:
        if not isinstance(grid, Grid):
            raise TypeError(f"grid must be a Grid, not {type(grid).__name__}")
        _plane(grid.shape)
        self.grid = grid
        self.sigma, self.cap = number(sigma, "sigma", "(0, inf)"), number(cap, "cap", "(0, inf)")
        self.dims = homology_dims(dims)
        self.reach = number(reach, "reach", "[0, inf]")

    @classmethod
    def fit(
        cls, diagrams: Diagrams, shape: Any = (20, 20), dims: Any = None, reach: float = 0
    ) -> "PersistenceImage":
        """Images whose pixels cover the bars of the bulk of the training samples, in any unit.

        `cap` is the longest length on the grid, and `sigma` a pixel's side along the lengths. All
        dimensions share the grid. If their bars differ much in size, fit one stage for each.

        Parameters
        ----------
        diagrams : Diagrams
            The training diagrams.
        shape : (int, int)
            The number of pixels along the births and along the lengths.
        dims : tuple of int, optional
            By default, all dimensions that were computed.
        reach : float
            As for the constructor. By default, essential bars and far ones show on the border.

        Examples
        --------
        >>> from pllay_ref import Diagrams, PersistenceImage
        >>> image = PersistenceImage.fit(Diagrams.from_intervals([[(0, 4), (6, 8)]]), (5, 5))
        >>> image.grid.bounds, image.sigma, image.cap
        (((0.0, 6.0), (0.0, 4.0)), 1.0, 4.0)
        """
        dims, shape = fitted_dims(diagrams, dims), _plane(shape)
        births, deaths = finite_ends(diagrams.bars[fitted_bars(diagrams, dims, "all", _FENCE)]).T
        low, high, cap = births.min(), births.max(), (deaths - births).max() or extent(births)
        margin = max(0, cap - (high - low)) / 2  # births may all be equal
        grid = Grid([(low - margin, high + margin), (0, cap)], shape)
        return cls(grid, grid.spacing[1], cap, dims, reach)

    def lipschitz(self) -> float:
        r"""The constant $2 / \mathrm{cap} + \sqrt{10 / \pi} / \sigma$ of the bound for $W_1$.

        In each dimension, the pixels' absolute changes add up to at most this times $W_1$. If both
        ends of a bar move by at most $\delta$, its weight changes by at most
        $2\delta / \mathrm{cap}$, and its spot moves by at most $\sqrt5\,\delta$. Moving a Gaussian
        by $s$ changes it by at most $\sqrt{2 / \pi}\,s / \sigma$ in the $L^1$ norm.

        Examples
        --------
        >>> from pllay_ref import Grid, PersistenceImage
        >>> round(PersistenceImage(Grid([(0, 1)] * 2, (9, 9)), sigma=0.1).lipschitz(), 2)
        19.84
        """
        return 2 / self.cap + math.sqrt(10 / math.pi) / self.sigma

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams = read_diagrams(x, self.dims)
        shape = (*diagrams.shape, len(self.dims), *self.grid.shape)
        require_memory(16 * math.prod(shape), f"images of shape {shape}", "use fewer pixels")
        images = np.zeros((diagrams.size * len(self.dims), *self.grid.shape))
        for _, lengths, _, along, across, pieces in self._spots(diagrams):
            weights = np.minimum(lengths / self.cap, 1)
            left, right = weights[:, None] * _masses(along), _masses(across)
            for image, own in pieces:
                images[image] += left[own].T @ right[own]

        def pullback(dy: Any) -> Gradients:
            dy, d_bars = cotangent(dy, shape).reshape(images.shape), np.zeros(diagrams.bars.shape)
            for rows, lengths, free, along, across, pieces in self._spots(diagrams):
                left, right = _masses(along), _masses(across)
                d_left = np.concatenate([right[own] @ dy[image].T for image, own in pieces])
                d_right = np.concatenate([left[own] @ dy[image] for image, own in pieces])
                # The product rule, on the weight and the two masses.
                weights = np.minimum(lengths / self.cap, 1)
                d_weight = np.vecdot(d_right, right) * (lengths < self.cap) / self.cap
                pulls = np.vecdot(d_left, _slopes(along)), np.vecdot(d_right, _slopes(across))
                d_birth, d_length = free * weights * pulls / self.sigma
                d_length += d_weight
                d_bars[rows, 0], d_bars[rows, 1] = d_birth - d_length, d_length
            return Gradients(d_bars, {})

        return images.reshape(shape), pullback

    def _spots(
        self, diagrams: Diagrams
    ) -> Iterator[tuple[Index, Array, Mask, Array, Array, list[Any]]]:
        """A block of rows, their lengths, which spots are free, the pixels' borders, and pieces.

        A spot is free along an axis unless `reach` holds it back. The borders along the births and
        across the lengths are as seen from each spot, in units of `sigma`. A piece is an image's
        number and a slice of the block. Pieces are counted from their image's first bar, so that no
        sum depends on the batch.
        """
        axes = zip(self.grid.axes, self.grid.spacing, strict=True)
        along, across = (np.append(nodes - step / 2, nodes[-1] + step / 2) for nodes, step in axes)
        kind = "finite" if math.isinf(self.reach) else "all"
        seen = np.flatnonzero(selected(diagrams, self.dims, kind))
        low, high = np.array(self.grid.bounds).T[..., None]
        most = _BLOCK.value // sum(self.grid.shape) + 1
        spans = seen.searchsorted(diagrams.spans(self.dims)).reshape(-1, 2).tolist()
        cuts = [(a, min(a + most, s[1]), i) for i, s in enumerate(spans) for a in range(*s)[::most]]
        for _, (*block,) in groupby(sorted(cuts), lambda cut: cut[0] // most):
            rows = seen[(first := block[0][0]) : block[-1][1]]
            births, deaths = diagrams.bars[rows].T
            with np.errstate(over="ignore"):
                points = np.stack([births, deaths - births])
                spots = points.clip(low - self.reach, high + self.reach)
                x, y = spots[..., None]
                z = (along - x) / self.sigma, (across - y) / self.sigma
            pieces = [(image, slice(a - first, b - first)) for a, b, image in block]
            yield rows, points[1], spots == points, *z, pieces


def _plane(shape: Any) -> tuple[int, ...]:
    shape = integers(shape, "shape")
    if len(shape) != 2 or min(shape) < 2:
        raise ValueError(f"the grid has shape {shape}: it needs two axes of two nodes or more")
    return shape


def _masses(z: Array) -> Array:
    """The mass of the standard normal distribution between each two neighbours in a row of `z`.

    It is a difference of tails, each on its own side of 0, so small masses keep their digits.
    """
    from scipy.special import ndtr  # slow to import

    return np.diff(z > 0) - np.diff(np.where(z > 0, 1, -1) * ndtr(-np.abs(z)))


def _slopes(z: Array) -> Array:
    """The derivative of `_masses` in the mean: the density comes in on one side and goes out."""
    return -np.diff(np.exp(-np.square(z.clip(-40, 40)) / 2)) / math.sqrt(2 * math.pi)
