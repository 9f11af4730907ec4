"""The persistence image of Adams et al. 2017 (arXiv:1507.06217)."""

import math
from typing import Any

import numpy as np

from .._core.checks import cotangent, homology_dims, integers, number
from .._core.jit import kernel
from .._core.types import Array, Index
from ..diagrams import Diagrams, read_diagrams
from ..grid import Grid
from ..resources import map_chunks, require_memory
from ..stage import Gradients, Pullback, Stage
from .fitting import finite_bars, fitted_dims, refuse_essential


class PersistenceImage(Stage):
    r"""`Diagrams` to `(..., len(dims), *grid.shape)`: each finite bar as a blurred spot.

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

    Examples
    --------
    >>> from pllay_ref import Diagrams, Grid, PersistenceImage
    >>> image = PersistenceImage(Grid([(0.25, 0.75)] * 2, (2, 2)), sigma=0.5, dims=(0,))
    >>> image(Diagrams.from_intervals([[(0, 1)]])).round(4).tolist()
    [[[0.0464, 0.1165], [0.0185, 0.0464]]]
    """

    takes = Diagrams

    def __init__(self, grid: Grid, sigma: float, cap: float = 1, dims: Any = (0, 1)) -> None:
        if not isinstance(grid, Grid):
            raise TypeError(f"grid must be a Grid, not {type(grid).__name__}")
        _plane(grid.shape)
        self.grid = grid
        self.sigma, self.cap = number(sigma, "sigma", "(0, inf)"), number(cap, "cap", "(0, inf)")
        self.dims = homology_dims(dims)

    @classmethod
    def fit(cls, diagrams: Diagrams, shape: Any = (20, 20), dims: Any = None) -> "PersistenceImage":
        """Images that cover the training bars, but for a few wild samples', in any unit of length.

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

        Examples
        --------
        >>> from pllay_ref import Diagrams, PersistenceImage
        >>> image = PersistenceImage.fit(Diagrams.from_intervals([[(0, 4), (6, 8)]]), (5, 5))
        >>> image.grid.bounds, image.sigma, image.cap
        (((0.0, 6.0), (0.0, 4.0)), 1.0, 4.0)
        """
        dims, shape = fitted_dims(diagrams, dims), _plane(shape)
        refuse_essential(diagrams, dims)
        births, deaths = diagrams.bars[finite_bars(diagrams, dims)].T
        low, high, cap = births.min(), births.max(), (deaths - births).max()
        margin = max(0, cap - (high - low)) / 2  # births may all be equal
        grid = Grid([(low - margin, high + margin), (0, cap)], shape)
        return cls(grid, grid.spacing[1], cap, dims)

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
        diagrams, grid = read_diagrams(x, self.dims), self.grid
        bars, shape = diagrams.bars, (*diagrams.shape, len(self.dims), *grid.shape)
        require_memory(16 * math.prod(shape), f"images of shape {shape}", "use fewer pixels")
        # The borders of the pixels along the births, and along the lengths.
        borders = tuple(
            np.append(nodes - step / 2, nodes[-1] + step / 2)
            for nodes, step in zip(grid.axes, grid.spacing, strict=True)
        )
        spans, sigma, cap = diagrams.spans(self.dims).reshape(-1, 2), self.sigma, self.cap
        images = np.zeros((len(spans), *grid.shape))
        seconds = len(bars) * (2e-8 * sum(grid.shape) + 5e-10 * grid.size)
        map_chunks(
            lambda a, b: _add_spots(bars, spans[a:b], borders, sigma, cap, images[a:b]),
            len(spans),
            seconds,
        )

        def pullback(dy: Any) -> Gradients:
            dy, d_bars = cotangent(dy, shape).reshape(-1, *grid.shape), np.zeros(bars.shape)
            map_chunks(
                lambda a, b: _slopes(bars, spans[a:b], borders, sigma, cap, dy[a:b], d_bars),
                len(spans),
                2 * seconds,
            )
            return Gradients(d_bars, {})

        return images.reshape(shape), pullback


def _plane(shape: Any) -> tuple[int, ...]:
    shape = integers(shape, "shape")
    if len(shape) != 2 or min(shape) < 2:
        raise ValueError(f"the grid has shape {shape}: it needs two axes of two nodes or more")
    return shape


@kernel
def _masses(borders: Array, centre: float, sigma: float) -> Array:
    """The mass of a normal distribution between each two neighbouring `borders`.

    It is a difference of tails, each on its own side of the centre, so small masses keep their
    digits. `tail` is the mass beyond a border, away from the centre.
    """
    masses, before = np.empty(len(borders) - 1), 0.0
    for i in range(len(borders)):
        tail = math.erfc(abs(borders[i] - centre) / sigma / math.sqrt(2)) / 2
        if i > 0:
            around = borders[i - 1] < centre < borders[i]
            masses[i - 1] = 1 - tail - before if around else abs(tail - before)
        before = tail
    return masses


@kernel
def _mass_slopes(borders: Array, centre: float, sigma: float) -> Array:
    """The derivative of `_masses` in the centre: the density comes in on one side and goes out."""
    slopes, before = np.empty(len(borders) - 1), 0.0
    for i in range(len(borders)):
        z = (borders[i] - centre) / sigma
        density = math.exp(-z * z / 2) / (sigma * math.sqrt(2 * math.pi))
        if i > 0:
            slopes[i - 1] = before - density
        before = density
    return slopes


@kernel
def _add_spots(
    bars: Array, spans: Index, borders: Any, sigma: float, cap: float, images: Array
) -> None:
    """Add to `images[s]` the spots of the rows `spans[s]`. A spot is an outer product of masses."""
    for s in range(len(spans)):
        for row in range(spans[s, 0], spans[s, 1]):
            birth, length = bars[row, 0], bars[row, 1] - bars[row, 0]
            if 0 < length < np.inf:
                weight = min(length / cap, 1.0)
                along = _masses(borders[0], birth, sigma)
                across = _masses(borders[1], length, sigma)
                for i in range(len(along)):
                    for j in range(len(across)):
                        images[s, i, j] += weight * along[i] * across[j]


@kernel
def _slopes(
    bars: Array, spans: Index, borders: Any, sigma: float, cap: float, dy: Array, d_bars: Array
) -> None:
    """Fill the rows `spans[s]` of `d_bars`, by the product rule on weight, birth and length."""
    for s in range(len(spans)):
        for row in range(spans[s, 0], spans[s, 1]):
            birth, length = bars[row, 0], bars[row, 1] - bars[row, 0]
            if 0 < length < np.inf:
                along = _masses(borders[0], birth, sigma)
                across = _masses(borders[1], length, sigma)
                along_slopes = _mass_slopes(borders[0], birth, sigma)
                across_slopes = _mass_slopes(borders[1], length, sigma)
                d_weight = d_birth = d_length = 0.0
                for i in range(len(along)):
                    for j in range(len(across)):
                        d_weight += dy[s, i, j] * along[i] * across[j]
                        d_birth += dy[s, i, j] * along_slopes[i] * across[j]
                        d_length += dy[s, i, j] * along[i] * across_slopes[j]
                weight = min(length / cap, 1.0)
                d_death = weight * d_length + (d_weight / cap if length < cap else 0.0)
                d_bars[row, 0], d_bars[row, 1] = weight * d_birth - d_death, d_death
