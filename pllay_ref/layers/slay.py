"""SLay, the input layer of Hofer et al. 2017 (arXiv:1707.04041, Definition 3)."""

import functools
import math
from typing import Any

import numpy as np

from .._core.checks import choice, cotangent, homology_dims, integer, number
from .._core.jit import kernel
from .._core.limits import require_memory
from .._core.outliers import inliers
from .._core.switches import Switch
from .._core.types import Array, Index, Seed
from ..diagrams import Diagrams, read_diagrams
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from .fitting import (
    WIDE_FENCE,
    draw_shares,
    extent,
    finite_ends,
    fitted_bars,
    fitted_dims,
    followers,
    telling_kind,
)
from .selection import selected, slots

_BLOCK = Switch(2**21, low=1, high=2**40)  # values of elements held at a time
_LARGEST = float(np.finfo(np.float64).max)
_FAR = 1e150  # beyond the reach of any element, and its square is finite
_STEEPEST = math.sqrt(2 / math.e)  # the largest slope of exp(-x^2)
_NARROW = 0.2  # the least spread of scaled bars that an element at its start resolves
_SIGMA_NU = 0.3  # as sigma1 * nu falls below this, the slope near the diagonal explodes


class SLay(Stage):
    r"""`Diagrams` to `(..., units)`: the layer of Hofer et al. 2017, a sum of Gaussians over bars.

    A bar $(b, d)$, times `scale`, lies at $x_0 = (b + d) / \sqrt2$ along the diagonal and
    $x_1 = (d - b) / \sqrt2$ across it. A unit has one structure element for each of `dims`,
    $\exp(-\sigma_0^2 (x_0 - \mu_0)^2 - \sigma_1^2 (T - \mu_1)^2)$, and sums it over the bars. $T$
    is $x_1$ from $\nu$ on and $\nu \ln(x_1 / \nu) + \nu$ below, so an element vanishes on the
    diagonal. Build it with `SLay.fit`, unless the bars lie in [0, 1].

    Parameters
    ----------
    units : int
        The width of the output.
    nu : float
        The distance from the diagonal below which the logarithm takes over.
    dims : tuple of int
        The homology dimensions.
    rng : int or numpy.random.Generator, optional
        Seeds the first parameters.
    bars : "finite" or "essential"
        Which bars it reads. An essential bar's element is $\exp(-\sigma^2 (b - \mu)^2)$.
    scale : float
        Multiplies the bars first.
    essential : float
        With `bars="finite"`, each essential bar adds this times the factor along the diagonal,
        $\exp(-\sigma_0^2 (x_0 - \mu_0)^2)$ at $x_0 = \sqrt2 b$. It is from 0 to 1, and 0 gives the
        published layer.

    Attributes
    ----------
    params : mapping
        `mu` and `sigma`, of shape `(units, len(dims), 2)`. For essential bars the last axis is 1.

    Examples
    --------
    >>> from pllay_ref import Diagrams, SLay
    >>> SLay(3, dims=(0,), rng=0)(Diagrams.from_intervals([[(0.1, 0.5), (0.2, 0.9)]])).shape
    (3,)
    """

    takes = Diagrams

    def __init__(
        self,
        units: int,
        nu: float = 0.1,
        dims: Any = (0, 1),
        rng: Seed = None,
        bars: str = "finite",
        scale: float = 1,
        essential: float = 0,
    ) -> None:
        self.units = integer(units, "units")
        self.nu = number(nu, "nu", "(0, inf)")
        self.dims = homology_dims(dims)
        self.bars = choice(bars, "bars", ("finite", "essential"))
        self.scale = number(scale, "scale", "(0, inf)")
        self.essential = number(essential, "essential", "[0, 1]")
        shape = (self.units, len(self.dims), 2 if self.bars == "finite" else 1)
        require_memory(32 * math.prod(shape), f"a layer of {units} units", "use fewer")
        sigma = np.full(shape, 3.0)
        sigma[..., 1:] = max(3.0, _SIGMA_NU / self.nu)
        self.params = Parameters({"mu": np.random.default_rng(rng).random(shape), "sigma": sigma})

    @classmethod
    def fit(
        cls,
        diagrams: Diagrams,
        units: int,
        nu: float = 0.1,
        dims: Any = None,
        rng: Seed = None,
        bars: str = "all",
    ) -> "SLay":
        """A layer whose `scale` and elements suit training diagrams, in any unit of length.

        Elements start on bars drawn at random, the finite ones in proportion to their length. Wild
        samples decide nothing of that. As they may be a rare class, one element in eight starts on
        their bars, unless they lie farther out than `Landscape.fit` follows.

        Parameters
        ----------
        diagrams : Diagrams
            The training diagrams.
        dims : tuple of int, optional
            By default, all dimensions that were computed.
        bars : "all", "finite" or "essential"
            Which bars the layer reads. "all" builds it with `essential=1`.
        units, nu, rng
            As for the constructor.

        Examples
        --------
        >>> from pllay_ref import Diagrams, SLay
        >>> SLay.fit(Diagrams.from_intervals([[(10, 60)]]), units=8, rng=0).scale
        0.01
        """
        dims = fitted_dims(diagrams, dims)
        bars = choice(bars, "bars", ("all", "finite", "essential"))
        kind = telling_kind(diagrams, dims) if bars == "all" else bars
        bulk = fitted_bars(diagrams, dims, kind)
        rows, scale = _rows_and_scale(diagrams, bulk)
        random = np.random.default_rng(rng)
        if bars == "all":
            layer = cls(units, nu, dims, random, "finite", scale, essential=1)
        else:
            layer = cls(units, nu, dims, random, bars, scale)
        slot = slots(diagrams, rows, dims)
        points = layer._coordinates(diagrams.bars[rows])[0]
        mu, sigma = layer.params["mu"], layer.params["sigma"]
        for k in np.unique(slot):
            own, shares = (
                points[slot == k, : mu.shape[-1]],
                draw_shares(diagrams.bars[rows[slot == k]]),
            )
            sigma[:, k, 0] = 2 / max(float(_spread(own[:, 0], shares)), _NARROW)
            # The jitter parts elements that start on equal bars, which would otherwise stay equal.
            jitter = random.normal(0, 0.25, mu[:, k].shape) / sigma[:, k]
            mu[:, k] = random.choice(own, units, p=shares) + jitter
        layer._follow(diagrams, fitted_bars(diagrams, dims, kind, WIDE_FENCE), bulk, random)
        mu[..., 1:] = np.abs(mu[..., 1:])  # below 0, bars of almost no length would count most
        return layer

    def _follow(
        self, diagrams: Diagrams, rows: Index, bulk: Index, random: np.random.Generator
    ) -> None:
        """Move one element in eight to those of `rows` that reach out of the range of `bulk`.

        It is widened until it falls to `exp(-16)` at its old place. Across the diagonal it keeps
        `sigma^2 mu nu` at 1/2 or more: below 1/4, its slope near the diagonal would explode.
        """
        ends = finite_ends(diagrams.bars)[:, : 2 if self.bars == "finite" else 1]
        out = np.abs(ends[rows] - ends[rows].clip(ends[bulk].min(), ends[bulk].max())).max(axis=1)
        slot, count = slots(diagrams, rows, self.dims), followers(self.units)
        for k in np.unique(slot[out > 0]):
            mu, sigma = self.params["mu"][:count, k], self.params["sigma"][:count, k]
            chosen = random.choice(rows, count, p=out * (slot == k) / out[slot == k].sum())
            start = self._coordinates(diagrams.bars[chosen])[0][:, : ends.shape[1]]
            wider = np.maximum(sigma * np.abs(start - mu) / 4, 1)
            most = sigma[:, 1:] * np.sqrt(2 * self.nu * start[:, 1:].clip(0))
            wider[:, 1:] = np.minimum(wider[:, 1:], most.clip(1))
            sigma /= wider
            mu[...] = random.normal(start, 0.25 / sigma)

    def lipschitz(self) -> Array:
        """Each unit's least constant $K_s$ for the sum over `dims` of $W_1$, with `scale` included.

        It explodes as `sigma[..., 1] * nu` falls below about 0.3, and bars of rounding length then
        count. Elements near the diagonal start at 0.3 or more, but training may move them.

        Examples
        --------
        >>> from pllay_ref import SLay
        >>> SLay(2, bars="essential").lipschitz().round(3).tolist()
        [2.573, 2.573]
        """
        params = snapshot(self)
        sigma = np.abs(params["sigma"])
        slope = _STEEPEST * sigma.max(axis=-1)
        if self.bars == "finite":
            # The slopes in birth and death add up to sqrt(2) times the larger one in x0 and x1.
            near = _slope_near_diagonal(params["mu"][..., 1], sigma[..., 1], self.nu)
            slope = math.sqrt(2) * np.maximum(slope, near)
        return self.scale * slope.max(axis=1)

    def _coordinates(self, bars: Array) -> tuple[Array, Array]:
        """Each bar's `(x0, T(x1))` and its `x1`; an essential bar has 0 for `T` and `x1`."""
        births, deaths = finite_ends(bars).T
        factor, nu = self.scale / math.sqrt(2), self.nu
        with np.errstate(over="ignore", divide="ignore"):
            if self.bars == "essential":
                x0, x1 = self.scale * births, np.zeros(len(bars))
                across = x1
            else:
                x0, x1 = factor * (births + deaths), factor * (deaths - births)
                across = np.where(x1 >= nu, x1, nu * np.log(x1 / nu) + nu)
                across[np.isinf(bars[:, 1])] = 0
        return np.column_stack([x0, across]).clip(-_FAR, _FAR), x1

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams = read_diagrams(x, self.dims)
        units, nu, scale, finite = self.units, self.nu, self.scale, self.bars == "finite"
        shape = (*diagrams.shape, units)
        require_memory(8 * math.prod(shape), f"an output of shape {shape}", "pass fewer samples")
        kind = "all" if finite and self.essential else self.bars
        rows = np.flatnonzero(selected(diagrams, self.dims, kind))
        lasting, count = np.isinf(diagrams.bars[rows, 1]), len(self.dims)
        sample, slot = diagrams.sample[rows], slots(diagrams, rows, self.dims) + count * lasting
        points, x1 = self._coordinates(diagrams.bars[rows])
        # Units go last, for the kernels. Essential bars have slots of their own, after the finite
        # ones, with the same elements made flat across the diagonal.
        params = snapshot(self)
        axes = params["mu"].shape[-1]
        mu, sigma = np.zeros((2, 2 * count, 2, units))
        for table, name in (mu, "mu"), (sigma, "sigma"):
            table[:count, :axes] = params[name].transpose(1, 2, 0)
            table[count:, 0] = table[:count, 0]
        weight = self.essential if kind == "all" else 1.0
        step = max(1, _BLOCK.value // units)

        @functools.lru_cache(maxsize=1)  # a training batch is one block, which the pullback reuses
        def elements(start: int) -> Array:
            s = _exponents(points[start : start + step], slot[start : start + step], mu, sigma)
            np.exp(s, out=s)
            if weight != 1:
                s[lasting[start : start + step]] *= weight
            return s

        y = np.zeros((diagrams.size, units))
        for start in range(0, len(rows), step):
            _add_rows(elements(start), sample[start:], y)

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, shape).reshape(-1, units)
            d_points, d_mu, d_sigma = np.zeros_like(points), np.zeros_like(mu), np.zeros_like(mu)
            for start in range(0, len(rows), step):
                table = points[start:], slot[start:], sample[start:]
                _slopes(elements(start), *table, mu, sigma, dy, d_points[start:], d_mu, d_sigma)
            d_bars = np.zeros(diagrams.bars.shape)
            along, across = d_points.T
            if finite:
                with np.errstate(over="ignore"):
                    across = across * nu / x1.clip(1 / _LARGEST, nu)
                    ends = np.column_stack([along - across, along + across]) * (
                        scale / math.sqrt(2)
                    )
                ends[lasting] = np.outer(along[lasting], [math.sqrt(2) * scale, 0])
                d_bars[rows] = ends.clip(-_LARGEST, _LARGEST)
            else:
                d_bars[rows, 0] = scale * along
            grads = {"mu": d_mu[:count] + d_mu[count:], "sigma": d_sigma[:count] + d_sigma[count:]}
            return Gradients(d_bars, {n: g[:, :axes].transpose(2, 0, 1) for n, g in grads.items()})

        return y.reshape(shape), pullback


def _rows_and_scale(diagrams: Diagrams, rows: Index) -> tuple[Index, float]:
    """The `rows` to start on, and the scale that gives the finite ones a mean length of 1/2.

    The mean is weighted by length, and the finite bars of a sample that would outweigh all others
    are left out. Bars that are long but nearly alike, as in many dimensions, get a larger scale, so
    that the elements can tell them apart. With no finite bar, the births get a range of 1.
    """
    lasting = np.isinf(diagrams.bars[rows, 1])
    if lasting.all():
        return rows, 1 / extent(diagrams.bars[rows, 0])
    finite = rows[~lasting]
    lengths = np.diff(diagrams.bars[finite]).ravel()
    weights = lengths / lengths.max()
    sample = np.unique(diagrams.sample[finite], return_inverse=True)[1]
    kept = inliers(np.sqrt(np.bincount(sample, weights**2)))[sample]
    finite, weights = finite[kept], weights[kept]
    scale = 0.5 / np.average(lengths[kept], weights=weights)
    bars, dim = scale * diagrams.bars[finite], diagrams.dim[finite]
    spread = max(math.hypot(*_spread(bars[dim == k], weights[dim == k])) for k in np.unique(dim))
    if 1e-6 < spread < _NARROW:
        scale *= _NARROW / spread
    return np.append(finite, rows[lasting]), float(scale)


def _spread(x: Array, weights: Array) -> Array:
    """The weighted standard deviation along the first axis."""
    shares = weights / weights.sum()
    return np.sqrt(shares @ np.square(x - shares @ x))


def _slope_near_diagonal(mu: Array, sigma: Array, nu: float) -> Array:
    """The largest slope in `x1` of an element whose `T` is the logarithm everywhere.

    At `v = T - mu` it is `2 sigma^2 |v| exp(-sigma^2 v^2 + 1 - (mu + v) / nu)`, which peaks at the
    negative root of `2 sigma^2 v^2 + v / nu = 1`. As `T'` is the larger of 1 and the logarithm's
    slope, the true peak is the larger of this one and the plain Gaussian's.
    """
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        reach = (1 / nu + np.sqrt(nu**-2 + 8 * sigma**2)) / 4  # sigma^2 |v|
        slope = 2 * reach * np.exp(reach * (1 / nu - reach) / sigma**2 + 1 - mu / nu)
    return np.where(sigma > 0, slope, np.inf)  # with sigma = 0 an element jumps at the diagonal


@kernel
def _exponents(points: Array, slot: Index, mu: Array, sigma: Array) -> Array:
    """The logarithm of each unit's element at each point, `(points, units)`.

    `points[row]` is a bar's `(x0, T)`, and `slot[row]` the place of its elements in `mu` and
    `sigma`, which are `(slots, 2, units)`.
    """
    exponents = np.empty((len(points), mu.shape[2]))
    for row in range(len(points)):
        k, x0, x1 = slot[row], points[row, 0], points[row, 1]
        for unit in range(mu.shape[2]):
            along = sigma[k, 0, unit] * (x0 - mu[k, 0, unit])
            across = sigma[k, 1, unit] * (x1 - mu[k, 1, unit])
            exponents[row, unit] = -along * along - across * across
    return exponents


@kernel
def _add_rows(s: Array, sample: Index, y: Array) -> None:
    """Add each row of `s` to its sample's row of `y`, in order, so that a batch changes no bit."""
    for row in range(len(s)):
        total = y[sample[row]]
        for unit in range(len(total)):
            total[unit] += s[row, unit]


@kernel
def _slopes(
    s: Array,
    points: Array,
    slot: Index,
    sample: Index,
    mu: Array,
    sigma: Array,
    dy: Array,
    d_points: Array,
    d_mu: Array,
    d_sigma: Array,
) -> None:
    """Write `d_points`, and add to `d_mu` and `d_sigma`, for the elements' values `s`.

    `s` is the exponential of `_exponents`, whose arguments these are, and `dy[sample[row]]` is the
    cotangent of `s[row]`. Moving a point is the same as moving `mu` the other way.
    """
    for row in range(len(s)):
        k, i = slot[row], sample[row]
        for axis in range(2):
            x, total = points[row, axis], 0.0
            for unit in range(s.shape[1]):
                offset, width = x - mu[k, axis, unit], sigma[k, axis, unit]
                pull = 2 * dy[i, unit] * s[row, unit] * offset * width
                d_mu[k, axis, unit] += pull * width
                d_sigma[k, axis, unit] -= pull * offset
                total -= pull * width
            d_points[row, axis] = total
