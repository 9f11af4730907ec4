"""PLLay in JAX, with its own autodiff. Of the reference it reads only the settings."""

import math
from functools import lru_cache, partial

import jax
import jax.numpy as jnp
import numpy as np

from pllay_ref.frameworks.jax import candidate

from . import pairings


def power(squares, exponent):
    """`squares ** exponent`, with the gradient 0 at 0."""
    return jnp.where(squares > 0, jnp.where(squares > 0, squares, 1) ** exponent, 0)


def nodes(at):
    if isinstance(at, np.ndarray):
        return at, at.shape[:1]
    axes = [np.linspace(*ends, n) for ends, n in zip(at.bounds, at.shape, strict=True)]
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(axes)), at.shape


@partial(jax.jit, static_argnums=(0, 1, 2))
def dtm(whole, shape, axes, m0, r, queries, points, weights, kth, inside):
    """As `R^r - sum(w * (R^r - D^r)) / M`, over the neighbours before the k-th."""
    if weights is None:
        weights = jnp.ones_like(points[..., 0])
    batch = weights.shape[:-axes]
    weights = weights.reshape(*batch, 1, math.prod(weights.shape[-axes:]))
    powers = power(((points[..., None, :, :] - queries[:, None]) ** 2).sum(-1), r / 2)
    mass = m0 * weights.sum(-1, keepdims=True)
    if whole:
        return power((weights * powers).sum(-1) / mass[..., 0], 1 / r).reshape(*batch, *shape)
    last = jnp.take_along_axis(
        powers.reshape(*[1] * (kth.ndim - powers.ndim), *powers.shape), kth, -1
    )
    value = last - jnp.where(inside, weights * (last - powers), 0).sum(-1, keepdims=True) / mass
    return power(value, 1 / r).reshape(*batch, *shape)


def by_distance(queries, points):
    return np.square(points[..., None, :, :] - queries[:, None]).sum(-1).argsort(-1)


@lru_cache(1)
def on_grid(grid):
    return by_distance(nodes(grid)[0], nodes(grid)[0])


def measure(stage, at, points, weights, axes=1):
    """NumPy finds each query's neighbours, as GUDHI finds the pairs."""
    queries, shape = nodes(at)
    w = np.ones(points.shape[:-1]) if weights is None else concrete(weights)
    w = w.reshape(*w.shape[:-axes], 1, points.shape[-2])
    order = on_grid(at) if hasattr(stage, "grid") else by_distance(queries, concrete(points))
    order = np.broadcast_to(order, (*w.shape[:-2], *order.shape[-2:]))
    reached = np.take_along_axis(w, order, -1).cumsum(-1)
    k = (reached < stage.m0 * reached[..., -1:]).sum(-1, keepdims=True)
    kth, inside = np.take_along_axis(order, k, -1), np.empty(order.shape, bool)
    np.put_along_axis(inside, order, np.arange(order.shape[-1]) < k, -1)
    return dtm(stage.m0 == 1, shape, axes, stage.m0, stage.r, queries, points, weights, kth, inside)


def concrete(x):
    return np.asarray(x.to_concrete_value() if isinstance(x, jax.core.Tracer) else x)


@partial(jax.jit, static_argnums=(0, 1))
def select(batch, size, values, table):
    values = values.reshape(len(table), size)
    ends = jnp.broadcast_to(jnp.array([0, jnp.inf], values.dtype), (len(table), 2))
    bars = jnp.concatenate([values, ends], 1)[jnp.arange(len(table))[:, None, None, None], table]
    return bars.reshape(*batch, *table.shape[1:])


def cubical(stage, x, params):
    batch, shape = x.shape[: -stage.ndim], x.shape[-stage.ndim :]
    table = pairings.cubical(concrete(x).reshape(-1, *shape), stage)
    return select(batch, math.prod(shape), x, table)


@jax.jit
def edges(x):
    i, j = np.triu_indices(x.shape[-2], 1)
    return power(((x[..., i, :] - x[..., j, :]) ** 2).sum(-1), 0.5)


def rips(stage, x, params):
    lengths, batch = edges(x), x.shape[:-2]
    rows = concrete(lengths).reshape(math.prod(batch), lengths.shape[-1])
    return select(batch, lengths.shape[-1], lengths, pairings.rips(rows, x.shape[-2], stage))


@partial(jax.jit, static_argnums=1)
def levels(dims, k_max, t, x):
    bars = jnp.take(x, dims, -3, mode="clip")[..., None, :, :]
    tents = jnp.minimum(t[:, None] - bars[..., 0], bars[..., 1] - t[:, None])
    # `maximum` gives each of two equal branches half. Filling is no branch.
    tents = jnp.where(bars[..., 0] < bars[..., 1], jnp.maximum(tents, 0), 0)
    tents = jnp.concatenate([tents, jnp.zeros((*tents.shape[:-1], k_max), x.dtype)], -1)
    return jax.lax.top_k(tents, k_max)[0].mT


@partial(jax.jit, static_argnums=0)
def units(g, scale, x, params):
    mean = (jax.nn.softmax(params["logits"])[..., None] * scale * x[..., None, :, :, :]).sum(-2)
    offset = mean.reshape(*mean.shape[:-2], params["mu"].shape[1]) - params["mu"]
    if g == "affine":
        return (params["sigma"] * offset).sum(-1)
    return jnp.exp(-jnp.exp(params["log_sigma"]) * power((offset**2).sum(-1), 0.5))


def landscape(stage, x, params):
    return levels(np.array(stage.dims), stage.k_max, stage.t, x)


def sequential(stage, x, params):
    for i, part in enumerate(stage.stages):
        own = {k.split(".", 1)[1]: v for k, v in params.items() if k.startswith(f"{i}.")}
        x = FUNCTIONS[type(part).__name__](part, x, own)
    return x


FUNCTIONS = {
    "PointDTM": lambda s, x, params: measure(s, s.at, x, None),
    "WeightDTM": lambda s, x, params: measure(s, s.grid, nodes(s.grid)[0], x, s.grid.ndim),
    "DTM": lambda s, x, params: measure(s, s.at, *x),
    "Negate": lambda s, x, params: jax.jit(negate)(x),
    "Cubical": cubical,
    "Rips": rips,
    "Landscape": landscape,
    "StructureElements": lambda s, x, params: units(s.g, s.scale, x, params),
    "PLLay": lambda s, x, params: units(s.g, s.scale, landscape(s.landscape, x, {}), params),
    "Sequential": sequential,
    **{f"{first}Landscape": sequential for first in ("Cubical", "Rips", "PointDTM", "WeightDTM")},
}


def negate(x):
    return jnp.where(x < jnp.inf, -x, jnp.inf)


class Backend:
    def __init__(self, dtype=np.float64):
        self.dtype = dtype
        # JAX compiles for each shape, so like most JAX code this keeps to a few.
        self.shapes = {
            **dict.fromkeys(["PointDTM", "DTM", "Rips"], (2, 7, 2)),
            **dict.fromkeys(["PointDTMLandscape", "RipsLandscape"], (2, 7, 2)),
            **dict.fromkeys(["WeightDTMLandscape", "CubicalLandscape"], (2, 6, 5)),
            **dict.fromkeys(["WeightDTM", "Negate", "Cubical", "Sequential"], (2, 6, 5)),
            **dict.fromkeys(["Landscape", "PLLay"], (2, 2, 16, 2)),
            "StructureElements": (2, 2, 3, 5),
        }
        for name in FUNCTIONS:
            setattr(self, name, self.candidate)

    def candidate(self, stage):
        if getattr(stage, "metric", "euclidean") != "euclidean":
            return NotImplemented
        return candidate(partial(FUNCTIONS[type(stage).__name__], stage), stage.params)


float64, float32 = Backend(np.float64), Backend(np.float32)
