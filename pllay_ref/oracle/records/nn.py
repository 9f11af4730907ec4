"""The layers of `nn`, and `Flatten`. Their twins are one line each."""

import numpy as np

from ... import Flatten, nn
from ..._core.types import Array
from ..cases.draw import Draw
from ..record import Case, Record, register
from ..ties.rules import Rearranging


def _flatten(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(Flatten(len(shape)), d.arrays(*shape))


def _dense(d: Draw) -> Case:
    (n,) = d.axes(d.length())
    return Case(d.trained(nn.Dense(n, d.units())), d.arrays(n))


def _relu(d: Draw) -> Case:
    shape = d.image_shape()
    return Case(nn.ReLU(), d.batch(lambda: d.values(shape) - d.scale / 4))


def _standardize(d: Draw) -> Case:
    shape = d.axes(d.length())
    return Case(nn.Standardize(d.values(shape), d.values(shape) + d.scale), d.arrays(*shape))


def _ranks(d: Draw) -> Case:
    (n,) = d.axes(d.length())
    knots = d.scale * np.array([[0.125], [0.25], [0.25], [0.75]]) * np.resize([1, 1.25], n)
    return Case(nn.Ranks(knots, d.values((3, n))[[0, 1, 1, 2]]), d.arrays(n))


def _ranks_twin(stage: nn.Ranks, x: Array) -> list[float]:
    return list(map(np.interp, x, stage.knots.T, stage.levels.T))


def _gaussians(d: Draw) -> Case:
    (n,) = d.axes(d.length())
    return Case(nn.Gaussians(d.values((d.units(), n))), d.arrays(n))


def _conv(d: Draw) -> Case:
    sides = d.image_shape(2) if d.fixed is None else (d.length(), d.length())
    shape, size = d.axes(d.count(1, 3), *sides), d.setting("size", 3, 2, 1)
    return Case(d.trained(nn.Conv2D(shape[0], d.setting("filters", 3, 1), size)), d.arrays(*shape))


def _maxout(d: Draw) -> Case:
    shape = d.axes(d.count(1, 3), d.length())
    return Case(d.trained(nn.Maxout(shape[0], d.units())), d.arrays(*shape))


def _conv_twin(stage: nn.Conv2D, x: Array) -> list[Array]:
    padded = np.pad(x, [(0, 0), *[((stage.size - 1) // 2, stage.size // 2)] * 2])
    filters = zip(stage.params["weight"], stage.params["bias"], strict=True)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (stage.size,) * 2, (1, 2))
    return [np.einsum("chwij,cij->hw", windows, w) + bias for w, bias in filters]


register(
    Record(Flatten, _flatten, lambda s, x: x.ravel(), ties=Rearranging),
    Record(nn.Dense, _dense, lambda s, x: x @ s.params["weight"] + s.params["bias"]),
    Record(nn.ReLU, _relu, lambda s, x: np.where(x > 0, x, 0)),
    Record(nn.Standardize, _standardize, lambda s, x: (x - s.mean) / s.spread),
    Record(nn.Ranks, _ranks, _ranks_twin),
    Record(nn.Gaussians, _gaussians, lambda s, x: np.exp(-np.square(x - s.centres).sum(axis=1))),
    Record(nn.Conv2D, _conv, _conv_twin),
    Record(nn.Maxout, _maxout, lambda s, x: (x.T @ s.params["weight"].T + s.params["bias"]).max(1)),
)
