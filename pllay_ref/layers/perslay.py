"""PersLay, the layer of Carrière et al. 2020 (arXiv:1904.09378)."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.checks import choice, cotangent, finite_array, frozen, homology_dims, integer, number
from .._core.limits import require_memory
from .._core.switches import Switch
from .._core.types import Array, Index, Seed
from ..diagrams import Diagrams, read_diagrams
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from . import perslay_phi as maps
from .fitting import (
    WIDE_FENCE,
    bulk_range,
    draw_shares,
    extent,
    finite_ends,
    fitted_bars,
    fitted_dims,
    followers,
    telling_kind,
)
from .selection import selected

_BLOCK = Switch(2**16, low=1, high=2**40)  # values of phi at a time, which suit the cache
_FARTHEST = 1e100  # a scaled bar beyond this could overflow the linear maps


class _Pooled(NamedTuple):
    """The output for some diagrams of one dimension."""

    y: Array  # (diagrams, ranks, units)
    used: Index  # the rows that decide `y`, ascending
    backward: Callable[[Array], tuple[Array, dict[str, Array]]]


class PersLay(Stage):
    r"""`Diagrams` to `(..., features)`: a learned function of each bar, pooled over the bars.

    In each of `dims` it gives $\mathrm{pool}\{w(p)\,\phi(p)\}$ over the finite bars $p$, after
    `box` is mapped to the unit square. The weight $w$ is learned, and constant on each cell of a
    grid on that square. A bar outside takes the nearest cell's. The output therefore jumps where a
    bar changes its cell, and has no stability bound. The defaults are the authors' for ORBIT5K.
    Build it with `PersLay.fit`, unless the bars lie in the unit square.

    Parameters
    ----------
    units : int
        The number of values of $\phi$.
    phi : "linear", "tent" or "gaussian"
        "linear" is `h @ second + bias - max(h) @ gamma`, with `h = p @ first` and the maximum taken
        over the diagram. "tent" is the bar's tent at the learned samples `t`. "gaussian" is
        $\exp(-\lVert (b, d - b) - c \rVert^2 / 2\sigma^2)$ at the learned `centres` $c$.
    pool : "top", "max" or "sum"
        "top" keeps each unit's `k` largest values in descending order. Where bars are lacking, the
        output is 0.
    k : int
        How many values "top" keeps.
    cells : int
        The number of cells along each side of the grid of `weights`, which start at 1.
    sigma : float
        The spread of the Gaussians, in the unit square.
    dims : tuple of int
        The homology dimensions. Each has its own parameters, along their first axis.
    rng : int or numpy.random.Generator, optional
        Seeds the first parameters.
    box : array of shape (len(dims), 2, 2), optional
        For each dimension, `(low, high)` of the births and of the deaths. By default, `(0, 1)`.
    reach : float
        How far outside the unit square a bar can get: an end that lies $e$ beyond it is drawn in to
        $e / (1 + e / \mathrm{reach})$. If it is finite, essential bars die at `1 + reach`. They
        are pooled by themselves, so that they hide no finite bar, and the two results are added.

    Attributes
    ----------
    features : int
        The width of the output, which runs over dimensions, then units, then the `k` ranks.

    Examples
    --------
    >>> from pllay_ref import Diagrams, PersLay
    >>> layer = PersLay(2, "tent", "sum", dims=(0,))
    >>> layer.params["t"] = [[0.25, 0.75]]
    >>> layer(Diagrams.from_intervals([[(0, 0.5), (0, 1)]])).tolist()
    [0.5, 0.25]
    """

    takes = Diagrams

    def __init__(
        self,
        units: int,
        phi: str = "linear",
        pool: str = "top",
        k: int = 5,
        cells: int = 10,
        sigma: float = 0.1,
        dims: Any = (0, 1),
        rng: Seed = None,
        box: Any = None,
        reach: float = math.inf,
    ) -> None:
        self.units, self.k = integer(units, "units"), integer(k, "k")
        self.phi = choice(phi, "phi", ("linear", "tent", "gaussian"))
        self.pool = choice(pool, "pool", ("top", "max", "sum"))
        self.cells, self.sigma = integer(cells, "cells"), number(sigma, "sigma", "(0, inf)")
        self.dims = homology_dims(dims)
        count = len(self.dims)
        box = finite_array(np.tile([0, 1], (count, 2, 1)) if box is None else box, "box")
        if box.shape != (count, 2, 2) or not (box[..., 0] < box[..., 1]).all():
            raise ValueError(
                f"box must have shape {(count, 2, 2)}, with each low below its high: give the "
                "range of the births and of the deaths in each of dims, or use PersLay.fit"
            )
        self.box, self.reach = frozen(box), number(reach, "reach", "(0, inf]")
        self._ranks = self.k if pool == "top" else 1
        self.features = count * self.units * self._ranks
        size = self.cells**2 + self.units * (2 * self.units if phi == "linear" else 2)
        require_memory(32 * count * size, f"{units} units and {cells}² cells", "use fewer")
        random = np.random.default_rng(rng)
        params = {"weights": np.ones((count, self.cells, self.cells))}
        if phi == "tent":
            params["t"] = random.random((count, units))
        elif phi == "gaussian":
            params["centres"] = random.random((count, units, 2))
        else:  # each map keeps values of order 1 at that size
            params["first"] = random.normal(0, 1, (count, 2, units))
            for name in ("second", "gamma"):
                params[name] = random.normal(0, units**-0.5, (count, units, units))
            params["bias"] = np.zeros((count, units))
        self.params = Parameters(params)

    @classmethod
    def fit(
        cls,
        diagrams: Diagrams,
        units: int,
        rng: Seed = None,
        dims: Any = None,
        reach: float = 1,
        **settings: Any,
    ) -> "PersLay":
        """A layer whose `box` suits the training `diagrams`, in any unit of length.

        Each side of the box holds the bars of 95% of the samples. Tents and Gaussians get one range
        for births and deaths, and start on bars that are drawn in proportion to their length.
        One in eight starts on the bars of outliers, which may be a rare class.

        Parameters
        ----------
        diagrams : Diagrams
            The training diagrams.
        dims : tuple of int, optional
            By default, all dimensions that were computed.
        reach : float
            As for the constructor. By default, essential bars count and no bar's value is huge.
        units, rng, **settings
            As for the constructor: `phi`, `pool`, `k`, `cells` and `sigma`.

        Examples
        --------
        >>> from pllay_ref import Diagrams, PersLay
        >>> diagrams = Diagrams.from_intervals([[(0, 30), (0, 50)], [(40, 90)]])
        >>> PersLay.fit(diagrams, units=25, rng=0)(diagrams).shape
        (250,)
        """
        dims, random = fitted_dims(diagrams, dims), np.random.default_rng(rng)
        kind = "finite" if reach == math.inf else telling_kind(diagrams, dims)

        def by_dimension(rows: Index) -> list[Index]:
            # A dimension with no bars yet borrows those of the others.
            return [own if len(own := rows[diagrams.dim[rows] == dim]) else rows for dim in dims]

        linear = settings.get("phi", "linear") == "linear"
        groups = by_dimension(fitted_bars(diagrams, dims, kind))
        box = [_box(diagrams.sample[own], diagrams.bars[own], linear) for own in groups]
        layer = cls(units, dims=dims, rng=random, box=box, reach=reach, **settings)
        if linear:
            return layer
        wide = by_dimension(fitted_bars(diagrams, dims, kind, WIDE_FENCE))
        for slot, own in enumerate(groups):
            bars = diagrams.bars[own]
            starts = random.choice(bars, units, p=draw_shares(bars))
            far = diagrams.bars[np.setdiff1d(wide[slot], own)]
            ends = finite_ends(far)
            far = far[((ends < layer.box[slot, :, 0]) | (ends > layer.box[slot, :, 1])).any(axis=1)]
            if len(far) and reach < math.inf:
                starts[: followers(units)] = random.choice(far, followers(units))
            layer._start_on(starts, slot, random)
        return layer

    def _start_on(self, bars: Array, slot: int, random: np.random.Generator) -> None:
        """Put each tent's sample, or each Gaussian's centre, on one of `bars`."""
        births, deaths = self._scaled(bars, slot)[0].T
        if self.phi == "tent":
            # An essential bar's tent tells its birth only where it rises.
            ends = np.where(np.isinf(bars[:, 1]), (births + deaths) / 2, deaths)
            self.params["t"][slot] = random.uniform(births, ends)
        else:
            centres = np.column_stack([births, deaths - births])
            self.params["centres"][slot] = random.normal(centres, self.sigma / 2)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        diagrams, params = read_diagrams(x, self.dims), snapshot(self)
        shape = (*diagrams.shape, self.features)
        require_memory(32 * math.prod(shape), f"an output of shape {shape}", "pass fewer samples")
        y = np.zeros((diagrams.size, len(self.dims), self._ranks, self.units))
        blocks, used = list(self._blocks(diagrams)), []
        for slot, samples, rows in blocks:
            pooled = self._pool(diagrams, slot, samples, rows, params)
            y[samples, slot] += pooled.y
            used.append(rows[pooled.used])

        def pullback(dy: Any) -> Gradients:
            dy = cotangent(dy, shape).reshape(-1, len(self.dims), self.units, self._ranks)
            d_bars = np.zeros(diagrams.bars.shape)
            grads = {name: np.zeros(array.shape) for name, array in params.items()}
            # The bars that were not used change nothing, so the others give the same output alone.
            # Running them again costs less than keeping the values of all.
            for (slot, samples, _), rows in zip(blocks, used, strict=True):
                backward = self._pool(diagrams, slot, samples, rows, params).backward
                d_bars[rows], own = backward(dy[samples, slot].swapaxes(1, 2))
                for name, gradient in own.items():
                    grads[name][slot] += gradient
            return Gradients(d_bars, grads)

        return y.swapaxes(2, 3).reshape(shape), pullback

    def _blocks(self, diagrams: Diagrams) -> Iterator[tuple[int, slice, Index]]:
        """A place in `dims`, some consecutive samples, and their rows of one kind there."""
        kinds = ["finite"] if math.isinf(self.reach) else ["finite", "essential"]
        for (slot, dim), kind in itertools.product(enumerate(self.dims), kinds):
            rows = np.flatnonzero(selected(diagrams, (dim,), kind))
            sample = diagrams.sample[rows]
            firsts = np.unique(sample[:: max(1, _BLOCK.value // self.units)])
            parts = np.split(rows, np.searchsorted(sample, firsts))[1:]
            for first, part in zip(firsts, parts, strict=True):
                require_memory(64 * len(part) * self.units, f"{len(part)} bars", "use fewer units")
                yield slot, slice(first, diagrams.sample[part[-1]] + 1), part

    def _scaled(self, bars: Array, slot: int) -> tuple[Array, Array | float]:
        """`bars` in units of the box, drawn in to within `reach` of it, and that map's slopes."""
        low, high = self.box[slot].T
        with np.errstate(over="ignore"):
            points = (bars - low) / (high - low)
            if self.reach < math.inf:
                inside = points.clip(0, 1)
                beyond = points - inside
                left = 1 / (1 + np.abs(beyond) / self.reach)
                return inside + np.sign(beyond) * self.reach * (1 - left), left**2
        if not np.abs(points).max(initial=0) < _FARTHEST:
            raise ValueError("diagrams has a bar far outside the layer's box: use PersLay.fit")
        return points, 1.0

    def _pool(
        self, diagrams: Diagrams, slot: int, samples: slice, rows: Index, params: dict[str, Array]
    ) -> _Pooled:
        """The layer on `rows`, which are bars of `samples` in the dimension `dims[slot]`."""
        own = {name: array[slot] for name, array in params.items()}
        points, slopes = self._scaled(diagrams.bars[rows], slot)
        starts = np.searchsorted(diagrams.sample[rows], np.arange(samples.start, samples.stop + 1))
        cell = tuple((self.cells * points).clip(0, self.cells - 1).astype(np.int64).T)
        weights = own["weights"][cell][:, None]
        if self.phi == "linear":
            phi = maps.linear(points, starts, own)
        else:
            tents = self.phi == "tent"
            phi = maps.tent(points, own) if tents else maps.gaussian(points, own, self.sigma)
        values = weights * phi.values
        if self.pool == "sum":
            y, used = maps.sum_rows(values, starts)[:, None], np.arange(len(rows))
        else:
            winners = maps.largest_rows(values, starts, self._ranks)
            y, used = maps.gather(values, winners), np.union1d(winners[winners >= 0], phi.shared)

        def backward(dy: Array) -> tuple[Array, dict[str, Array]]:
            if self.pool == "sum":
                d_values = dy[:, 0].repeat(np.diff(starts), axis=0)
            else:
                d_values = maps.scatter(dy, winners, len(rows))
            d_points, grads = phi.backward(weights * d_values)
            grads["weights"] = np.zeros_like(own["weights"])
            np.add.at(grads["weights"], cell, (d_values * phi.values).sum(axis=1))
            return slopes * d_points / np.ptp(self.box[slot], axis=1), grads

        return _Pooled(y, used, backward)


def _box(sample: Index, bars: Array, separate: bool) -> Array:
    """The ranges of the births and of the deaths. Unless `separate`, each is the range of both."""
    box = np.array([bulk_range(sample, ends) for ends in finite_ends(bars).T])
    whole = box[0, 0], box[1, 1]
    if whole[0] == whole[1]:  # there are only essential bars, which are born together
        whole = whole[0], whole[0] + extent(box)
    box[(np.ptp(box, axis=1) <= 1e-9 * np.ptp(whole)) | (not separate)] = whole
    return box
