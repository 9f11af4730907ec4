"""The layer of Definition 3.1 and Algorithm 1."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._core.batch import Batch
from .._core.checks import choice, cotangent, finite_array, integer, integers, number
from .._core.outliers import inlying_rows
from .._core.types import Array, Seed
from ..diagrams import Diagrams
from ..resources import require_memory
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from .landscape import Landscape

# Maps the cotangent to the gradients of the landscapes, of omega, and of g's own parameters.
_Backward: TypeAlias = Callable[[Array], tuple[Array, Array, dict[str, Array]]]
_Layer = TypeVar("_Layer", bound="StructureElements")

_BLOCK = 2**20  # entries of weighted landscapes that the log map holds at a time


class StructureElements(Stage):
    """Landscapes `(..., dimensions, k_max, samples)` to `(..., units)`: PLLay's learnable half.

    Each unit averages the levels of `scale * landscapes` with weights `omega`, and applies `g`.
    """

    def __init__(
        self, shape: Any, units: int, g: str = "affine", rng: Seed = None, scale: float = 1
    ) -> None:
        self.shape = integers(shape, "shape")
        if len(self.shape) != 3:
            raise ValueError(f"shape is {self.shape}: it must be (len(dims), k_max, len(t))")
        self.units = integer(units, "units")
        self.g = choice(g, "g", ("affine", "log"))
        self.scale = number(scale, "scale", "(0, inf)")
        require_memory(
            32 * self.units * math.prod(self.shape), f"{units} units on {self.shape}", "use fewer"
        )
        random = np.random.default_rng(rng)
        dims, k_max, samples = self.shape
        n = dims * samples
        # For scaled landscapes of order 1, outputs and slopes start at order 1 too.
        params = {"logits": np.zeros((units, dims, k_max)), "mu": random.random((units, n))}
        if g == "affine":
            params["sigma"] = random.standard_normal((units, n)) / math.sqrt(n)
        else:
            params["log_sigma"] = np.full(units, -math.log(n) / 2)
        self.params = Parameters(params)

    @classmethod
    def fit(
        cls, landscapes: Any, units: int, g: str = "affine", rng: Seed = None
    ) -> "StructureElements":
        """Elements whose shape, `scale` and `mu` suit the training `landscapes`."""
        levels = finite_array(landscapes, "landscapes")
        if levels.ndim < 3:
            raise ValueError(f"landscapes has shape {levels.shape}: pass a Landscape's output")
        random = np.random.default_rng(rng)
        shape = levels.shape[-3:]
        scale, centres = _scale_and_centres(levels, units, g, random)
        return _centred(cls(shape, units, g, random, scale), centres)

    @property
    def omega(self) -> Array:
        """The weights of the levels, `(units, dimensions, k_max)`, summing to 1 over levels."""
        return _softmax(snapshot(self)["logits"])

    def lipschitz(self) -> Array:
        """Each unit's `L_g` for the sup norm, with `scale` included."""
        params = snapshot(self)
        if self.g == "affine":
            return self.scale * np.abs(params["sigma"]).sum(axis=1)
        return self.scale * np.exp(params["log_sigma"]) * math.sqrt(params["mu"].shape[1])

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        batch = Batch.read(x, 3, "landscapes")
        shape, scale = (*batch.shape, self.units), self.scale
        require_memory(8 * math.prod(shape), f"an output of shape {shape}", "pass fewer samples")
        params = snapshot(self)
        omega = _softmax(params["logits"])
        g = _affine if self.g == "affine" else _log
        y, backward = g(scale * batch.stacked(self.shape), omega, params)

        def pullback(dy: Any) -> Gradients:
            d_levels, d_omega, grads = backward(cotangent(dy, shape).reshape(-1, shape[-1]))
            d_logits = omega * (d_omega - (omega * d_omega).sum(axis=-1, keepdims=True))
            return Gradients(batch.restore(scale * d_levels), {"logits": d_logits, **grads})

        return y.reshape(shape), pullback


class PLLay(StructureElements):
    """`Diagrams` to `(..., units)`: a `Landscape`, then `StructureElements`."""

    takes = Diagrams

    def __init__(
        self,
        landscape: Landscape,
        units: int,
        g: str = "affine",
        rng: Seed = None,
        scale: float = 1,
    ) -> None:
        if not isinstance(landscape, Landscape):
            raise TypeError(f"landscape must be a Landscape, not {type(landscape).__name__}")
        super().__init__(landscape.shape, units, g, rng, scale)
        self.landscape = landscape

    @classmethod
    def fit(
        cls,
        diagrams: Diagrams,
        units: int,
        g: str = "affine",
        rng: Seed = None,
        landscape: Landscape | None = None,
    ) -> "PLLay":
        """A layer whose `scale`, `mu` and, by default, `landscape` suit the training `diagrams`."""
        landscape = landscape or Landscape.fit(diagrams)
        random = np.random.default_rng(rng)
        scale, centres = _scale_and_centres(landscape(diagrams), units, g, random)
        return _centred(cls(landscape, units, g, random, scale), centres)

    def vjp(self, x: Any) -> tuple[Array, Pullback]:
        levels, to_bars = self.landscape.vjp(x)
        y, to_levels = super().vjp(levels)

        def pullback(dy: Any) -> Gradients:
            d_levels, params = to_levels(dy)
            return Gradients(to_bars(d_levels).input, params)

        return y, pullback

    def split(self) -> tuple[Stage | None, Stage | None]:
        if type(self).vjp is not PLLay.vjp:  # a subclass may compute anything
            return super().split()
        elements = StructureElements(self.shape, self.units, self.g, 0, self.scale)
        elements.params = self.params
        return self.landscape, elements


def _scale_and_centres(
    levels: Array, units: int, g: str, random: np.random.Generator
) -> tuple[float, Array]:
    """The scale that brings the differences between samples to order 1, and a start for `mu`."""
    if not levels.any():
        raise ValueError("the landscapes are all zero: take t from the data with Landscape.fit")
    dims, _, samples = levels.shape[-3:]
    x = inlying_rows(levels.mean(axis=-2).reshape(-1, dims * samples))  # as omega starts uniform
    peak = np.abs(x).max() or 1.0
    x /= peak  # squares neither overflow nor underflow
    spread = math.sqrt(x.var(axis=0).mean())
    spread = spread if spread > 1e-6 else 1.0  # samples that are all alike have only a height
    centres = x.mean(axis=0) if g == "affine" else random.choice(x, integer(units, "units"))
    return float(1 / (peak * spread)), centres / spread


def _centred(layer: _Layer, centres: Array) -> _Layer:
    """A new `layer`, with `mu` moved close to `centres`, but off the kink at `x = mu`."""
    layer.params["mu"] = centres + (layer.params["mu"] - 0.5) / 10
    return layer


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _affine(levels: Array, omega: Array, params: dict[str, Array]) -> tuple[Array, _Backward]:
    """`sigma . (x - mu)`. It is linear in the landscapes, so `x` is never formed."""
    sigma, mu = params["sigma"], params["mu"]
    slope = sigma.reshape(*omega.shape[:2], 1, -1)
    weights = omega[..., None] * slope
    matrix = weights.reshape(len(weights), -1)
    rows = levels.reshape(len(levels), matrix.shape[1])

    def backward(dy: Array) -> tuple[Array, Array, dict[str, Array]]:
        d_weights = (dy.T @ rows).reshape(weights.shape)
        total = dy.sum(axis=0)[:, None]
        d_sigma = (omega[:, :, None, :] @ d_weights).reshape(sigma.shape) - total * mu
        d_omega = (d_weights * slope).sum(axis=-1)
        return dy @ matrix, d_omega, {"mu": -total * sigma, "sigma": d_sigma}

    return rows @ matrix.T - (sigma * mu).sum(axis=1), backward


def _log(levels: Array, omega: Array, params: dict[str, Array]) -> tuple[Array, _Backward]:
    """`exp(-sigma |x - mu|)`. At `x = mu` the norm has gradient 0."""
    if params["log_sigma"].max() > 700:
        raise ValueError("parameter 'log_sigma' is over 700, so sigma overflows: lower it")
    sigma = np.exp(params["log_sigma"])
    mu = params["mu"].reshape(*omega.shape[:2], -1)
    step = max(1, _BLOCK // mu.size)
    blocks = [slice(start, start + step) for start in range(0, len(levels), step)]

    def offsets(block: slice) -> Array:
        return np.einsum("udk,bdkt->budt", omega, levels[block]) - mu

    norm = np.empty((len(levels), len(omega)))
    for block in blocks:
        norm[block] = np.sqrt(np.square(offsets(block)).sum(axis=(2, 3)))
    y = np.exp(-sigma * norm)

    def backward(dy: Array) -> tuple[Array, Array, dict[str, Array]]:
        d_norm = -sigma * y * dy
        per_length = np.divide(d_norm, norm, out=np.zeros_like(norm), where=norm > 0)
        d_levels, d_omega, d_mu = np.empty_like(levels), np.zeros_like(omega), np.zeros_like(mu)
        for block in blocks:
            dx = per_length[block, :, None, None] * offsets(block)
            d_levels[block] = np.einsum("udk,budt->bdkt", omega, dx)
            d_omega += np.einsum("bdkt,budt->udk", levels[block], dx)
            d_mu -= dx.sum(axis=0)
        d_log_sigma = (d_norm * norm).sum(axis=0)
        return d_levels, d_omega, {"mu": d_mu.reshape(len(mu), -1), "log_sigma": d_log_sigma}

    return y.copy(), backward
