"""PLLay in PyTorch, with its own autodiff. Of the reference it reads only the settings."""

import math
from functools import lru_cache

import numpy as np
import torch

from pllay_ref.frameworks.torch import candidate

from . import pairings


def root(power, r):
    """`power ** (1 / r)`, with the gradient 0 at 0."""
    return torch.where(power > 0, torch.where(power > 0, power, 1) ** (1 / r), 0)


def nodes(at, like):
    if isinstance(at, np.ndarray):
        return torch.tensor(at).to(like), at.shape[:1]
    axes = [
        torch.linspace(*b, n, dtype=like.dtype) for b, n in zip(at.bounds, at.shape, strict=True)
    ]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"), -1).flatten(0, -2), at.shape


def by_distance(queries, points, r):
    return root((points[..., None, :, :] - queries[:, None]).square().sum(-1), 2 / r).sort(-1)


@lru_cache(1)
def on_grid(grid, r, dtype):
    points = nodes(grid, torch.zeros(0, dtype=dtype))[0]
    return by_distance(points, points, r)


def dtm(stage, at, points, weights):
    queries, shape = nodes(at, weights)
    powers, order = (
        by_distance(queries, points, stage.r)
        if points is not None
        else on_grid(at, stage.r, weights.dtype)
    )
    spread = weights[..., None, :].expand(*weights.shape[:-1], *order.shape[-2:])
    taken = spread.gather(-1, order.expand_as(spread))
    mass = stage.m0 * weights.sum(-1)[..., None]
    if stage.m0 < 1:
        reached = torch.minimum(taken.cumsum(-1), mass[..., None])
        taken = reached.diff(dim=-1, prepend=torch.zeros_like(reached[..., :1]))
    total = (powers * taken).sum(-1)
    return root(total / mass, stage.r).reshape(*weights.shape[:-1], *shape)


def select(values, table, batch):
    ends = torch.tensor([0, math.inf]).to(values).expand(len(values), 2)
    samples = torch.arange(len(values))[:, None, None, None]
    return torch.cat([values, ends], 1)[samples, torch.tensor(table)].reshape(
        *batch, *table.shape[1:]
    )


def point_dtm(stage, x, params):
    return dtm(stage, stage.at, x, torch.ones_like(x[..., 0]))


def weight_dtm(stage, x, params):
    return dtm(stage, stage.grid, None, x.flatten(-stage.grid.ndim))


def cubical(stage, x, params):
    images = x.reshape(-1, *x.shape[-stage.ndim :])
    table = pairings.cubical(images.detach().numpy(), stage)
    return select(images.flatten(1), table, x.shape[: -stage.ndim])


def rips(stage, x, params):
    samples, n = x.reshape(-1, *x.shape[-2:]), x.shape[-2]
    i, j = torch.triu_indices(n, n, 1)
    if stage.metric == "precomputed":
        lengths = (samples[:, i, j] + samples[:, j, i]) / 2
    else:
        lengths = torch.linalg.vector_norm(samples[:, i] - samples[:, j], dim=-1)
    return select(lengths, pairings.rips(lengths.detach().numpy(), n, stage), x.shape[:-2])


def landscape(stage, x, params):
    t, bars = torch.tensor(stage.t).to(x), x[..., list(stage.dims), :, :]
    tents = torch.minimum(t - bars[..., :1], bars[..., 1:] - t).relu()  # an apex has slope 0
    return torch.nn.functional.pad(tents, (0, 0, 0, stage.k_max)).topk(stage.k_max, dim=-2).values


def elements(stage, x, params):
    mean = torch.einsum("udk,...dkt->...udt", params["logits"].softmax(-1), stage.scale * x)
    offset = mean.flatten(-2) - params["mu"]
    if stage.g == "affine":
        return (params["sigma"] * offset).sum(-1)
    return torch.exp(-params["log_sigma"].exp() * torch.linalg.vector_norm(offset, dim=-1))


def apply(stage, x, params):
    return FUNCTIONS[type(stage).__name__](stage, x, params)


def own(params, i):
    return {k.split(".", 1)[1]: v for k, v in params.items() if k.startswith(f"{i}.")}


def sequential(stage, x, params):
    for i, part in enumerate(stage.stages):
        x = apply(part, x, own(params, i))
    return x


FUNCTIONS = {
    "PointDTM": point_dtm,
    "WeightDTM": weight_dtm,
    "DTM": lambda stage, x, params: dtm(stage, stage.at, *x),
    "Negate": lambda stage, x, params: torch.where(x < math.inf, -x, math.inf),
    "Cubical": cubical,
    "Rips": rips,
    "Landscape": landscape,
    "StructureElements": elements,
    "PLLay": lambda stage, x, params: elements(stage, landscape(stage.landscape, x, {}), params),
    "Sequential": sequential,
    **{f"{first}Landscape": sequential for first in ("Cubical", "Rips", "PointDTM", "WeightDTM")},
    "Parallel": lambda stage, x, params: torch.cat(
        [apply(part, x, own(params, i)) for i, part in enumerate(stage.stages)], -1
    ),
}


class Backend:
    def __init__(self, dtype=np.float64):
        self.dtype = dtype
        for name in FUNCTIONS:
            setattr(self, name, self.candidate)

    def candidate(self, stage):
        return candidate(lambda x, params: apply(stage, x, params), stage.params)


float64, float32 = Backend(np.float64), Backend(np.float32)
