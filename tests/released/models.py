"""The models whose `state_dict`s the releases wrote. Their settings follow the size of the clouds.

To write a release's file, run this one with that release on the path, and the file's name.
"""

import sys

import numpy as np
import torch

import pllay_ref as p
from pllay_ref.frameworks.torch import StageModule

CLOUDS = np.random.default_rng(0).random((6, 12, 2))


def paper(clouds):
    size = clouds.max()
    topology = p.Sequential(p.PointDTM(p.Grid([(0, size)] * 2, (6, 5)), 0.2), p.Cubical(2))
    layer = p.PLLay(p.Landscape(np.linspace(0, size, 9), 2), 3, scale=5 / size)
    return p.Sequential(topology, p.Sequential(), layer)


def shared(clouds):
    layer, centre = p.SLay(3, scale=2 / clouds.max()), np.full(6, clouds.mean())
    front = p.Sequential(p.Rips(), p.Parallel(layer, layer))
    return p.Sequential(front, p.nn.Standardize(centre, 2 * centre), p.nn.Dense(6, 3))


def graph(clouds):
    path = p.LowerStar(p.closure([(i, i + 1) for i in range(23)]))
    landscape = p.Landscape(np.linspace(clouds.min(), clouds.max(), 3), 1, dims=(0,))
    return p.Sequential(p.Flatten(2), path, landscape, p.Flatten(3))


def perslay(clouds):
    rips = p.Rips(threshold=2 * clouds.max())
    return p.Sequential(rips, p.PersLay.fit(rips(clouds), 3), p.nn.Dense(30, 3))


def model(name, clouds):
    stage = globals()[name](clouds)
    return torch.nn.Sequential(StageModule(stage), torch.nn.Linear(3, 2).double())


if __name__ == "__main__":
    names = ["paper", "shared", "graph"] + (["perslay"] if hasattr(p, "PersLay") else [])
    models = {name: model(name, CLOUDS) for name in names}
    x = torch.tensor(CLOUDS)
    torch.save({name: (m.state_dict(), m(x).detach()) for name, m in models.items()}, sys.argv[1])
