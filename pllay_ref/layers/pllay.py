"""The layer of Definition 3.1 and Algorithm 1."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._core.batch import Batch
from .._core.checks import choice, cotangent, finite_array, integer, integers, number
from .._core.limits import require_memory
from .._core.outliers import inlying_rows
from .._core.switches import Switch
from .._core.types import Array, Seed
from ..diagrams import Diagrams
from ..stage import Gradients, Parameters, Pullback, Stage, snapshot
from .landscape import Landscape

# Maps the cotangent to the gradients of the landscapes, of omega, and of g's own parameters.
_Backward: TypeAlias = Callable[[Array], tuple[Array, Array, dict[str, Array]]]
_Layer = TypeVar("_Layer", bound="StructureElements")

_BLOCK = Switch(2**20, low=1, high=2**40)  # entries of weighted landscapes in the log map at a time


class StructureElements(Stage):
    """Landscapes `(..., dimensions, k_max, samples)` to `(..., units)`: PLLay's learnable half.

    These are steps 3 and 4 of Algorithm 1, for landscapes that were computed beforehand. Each unit
    averages the levels of `scale * landscapes` with the weights `omega`, and applies `g`.

    Parameters
    ----------
    shape : (int, int, int)
        The shape of one sample's landscapes, as in `Landscape.shape`.
    units, g, rng, scale
        As for `PLLay`, which also lists the parameters.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref import StructureElements
    >>> StructureElements((2, 3, 10), units=4, rng=0)(np.ones((5, 2, 3, 10))).shape
    (5, 4)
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
        """Elements whose shape, `scale` and first `mu` suit training landscapes, as in `PLLay.fit`.

        Parameters
        ----------
        landscapes : array of shape (..., dimensions, k_max, samples)
            The output of a `Landscape` on the training diagrams.
        units, g, rng
            As for the constructor.

        Examples
        --------
        >>> from pllay_ref import StructureElements
        >>> StructureElements.fit([[[[0.0]]], [[[0.5]]]], units=3, rng=0).scale
        4.0
        """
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
        """Each unit's constant $L_g$ of Theorem 4.1, `(units,)`, with `scale` included.

        The unit's output changes by at most this times the bottleneck distance between two
        diagrams, taken in the dimension where that is largest.

        Examples
        --------
        >>> from pllay_ref import StructureElements
        >>> elements = StructureElements((1, 1, 2), units=1, scale=10)
        >>> elements.params["sigma"] = [[1, -2]]
        >>> elements.lipschitz().tolist()
        [30.0]
        """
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
    r"""`Diagrams` to `(..., units)`: the persistence landscape layer of Definition 3.1.

    It turns the bars of a diagram, however many, into a fixed number of features that can be
    trained. Each unit is one structure element of Algorithm 1:

    1. `landscape` samples the levels $\lambda_1, \dots, \lambda_K$ at its values `t`.
    2. They are averaged with learned weights, $x = \mathrm{scale} \sum_k \omega_k \lambda_k$, in
       each homology dimension. The dimensions are joined into `n = len(dims) * len(t)` numbers.
    3. A learned map $g$ makes one number of them.

    Gradients reach the parameters, and through the bars the data (Theorem 3.1). Build the layer
    with `PLLay.fit`, which takes the landscape and the scale from training diagrams.

    Parameters
    ----------
    landscape : Landscape
        The samples `t`, the number of levels `k_max`, and the dimensions `dims`.
    units : int
        The number of structure elements, which is the width of the output.
    g : "affine" or "log"
        The map: $\sigma^\top (x - \mu)$, or $\exp(-\sigma \lVert x - \mu \rVert)$.
    rng : int or numpy.random.Generator, optional
        Seeds the first parameters.
    scale : float
        Multiplies the landscapes. The first parameters suit values of order 1, and a layer that
        is fed far smaller ones hardly learns. With 1, this is the paper's layer as printed.

    Attributes
    ----------
    params : mapping
        `logits`, of shape `(units, len(dims), k_max)`, whose softmax is `omega`, and the centres
        `mu`, `(units, n)`. The affine map has the slopes `sigma`, `(units, n)`. The log map has
        `log_sigma`, `(units,)`, so that its rate stays positive.

    Examples
    --------
    >>> from pllay_ref import Diagrams, Landscape, PLLay
    >>> layer = PLLay(Landscape([1, 2, 3], k_max=2, dims=(0,)), units=1)
    >>> layer.params["mu"], layer.params["sigma"] = [[0, 0, 0]], [[0, 1, 0]]
    >>> diagrams = Diagrams.from_intervals([[(0, 4), (1, 3)]])
    >>> y, pullback = layer.vjp(diagrams)
    >>> y.tolist()  # the mean of the levels 2 and 1, at t = 2
    [1.5]
    >>> pullback([1]).input.tolist()  # it falls if either bar is born later
    [[-0.5, 0.0], [-0.5, 0.0]]
    """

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
        """A layer whose `scale`, first `mu` and `landscape` suit training diagrams, in any unit.

        The scale brings the differences between the samples' landscapes to order 1, and `mu` starts
        among them. Wild samples are left out. Nothing is trained yet: that is `nn.fit`.

        Parameters
        ----------
        diagrams : Diagrams
            The training diagrams.
        units, g, rng
            As for the constructor.
        landscape : Landscape, optional
            By default `Landscape.fit(diagrams)`, which reads every dimension that was computed.

        Examples
        --------
        >>> import numpy as np
        >>> from pllay_ref import Cubical, PLLay
        >>> diagrams = Cubical(2)(np.random.default_rng(0).random((10, 8, 8)))
        >>> PLLay.fit(diagrams, units=4, rng=0)(diagrams).shape
        (10, 4)
        """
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
    step = max(1, _BLOCK.value // mu.size)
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
