"""The paper's models on ORBIT5K, and one of topological features alone."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from .. import nn
from ..compose import Flatten, Sequential
from ..filtrations.dtm import PointDTM
from ..filtrations.negate import Negate
from ..grid import Grid
from ..layers.landscape import Landscape
from ..persistence.alpha.stage import Alpha
from ..persistence.cubical.stage import Cubical
from ..stage import Stage
from . import branches, networks
from .experiment import Experiment, Report, Run
from .networks import Branch, Feature, Network, Split
from .orbits import histograms, orbits


def _dtm(side: int, m0: float, superlevel: bool = False) -> Stage:
    """The diagrams of the DTM at the centres of `side` × `side` cells of the unit square.

    Components of the superlevel sets are the cloud's voids, with those that its border cuts open.
    """
    dtm = PointDTM(Grid([(0.5 / side, 1 - 0.5 / side)] * 2, (side, side)), m0)
    if superlevel:
        return Sequential(dtm, Negate(), Cubical(2, max_dim=0, construction="V"))
    return Sequential(dtm, Cubical(2))


def _pllay(name: str, source: Stage, landscape: Landscape, units: int = 32) -> Branch:
    build = partial(branches.pllay, units=units, pooled=True)
    return Branch(Feature(name, source, landscape), build)


_DTM, _ALPHA, _HISTOGRAM = _dtm(40, 0.02), Alpha(), Feature("histograms", histograms)

_POINTS = Branch(Feature("points", Flatten(2)), branches.plain)
_PLLAY = _pllay("landscapes", _DTM, Landscape(np.linspace(0.03, 0.16, 32), 5), units=64)
_SLAY = Branch(Feature("diagrams", _DTM), partial(branches.slay, units=64))
_CNN = Branch(_HISTOGRAM, partial(branches.convolutions, size=4))
_CNN_PLLAY = Branch(_HISTOGRAM, partial(branches.convolutions, size=4, k_max=2))
_SCALES = (
    _pllay("large alpha loops", _ALPHA, Landscape(np.linspace(0.01, 0.12, 45), 10, dims=(1,))),
    _pllay("small alpha loops", _ALPHA, Landscape(np.linspace(0.005, 0.05, 24), 40, dims=(1,))),
    _pllay("fine DTM", _dtm(64, 0.002), Landscape(np.linspace(0.01, 0.13, 40), 10)),
    _pllay("middle DTM", _dtm(64, 0.01), Landscape(np.linspace(0.02, 0.14, 40), 10)),
    _pllay("coarse DTM", _dtm(40, 0.05), Landscape(np.linspace(0.06, 0.2, 32), 5)),
    _pllay("coarsest DTM", _dtm(24, 0.15), Landscape(np.linspace(0.12, 0.3, 36), 4)),
    _pllay("small voids", _dtm(64, 0.01, True), Landscape(np.linspace(-0.2, -0.02, 46), 10, (0,))),
    _pllay("large voids", _dtm(24, 0.1, True), Landscape(np.linspace(-0.35, -0.1, 40), 6, (0,))),
)

_mlp = partial(Network, hidden=32, rate=1e-2, weight_decay=0.1, epochs=40)
_cnn = partial(Network, hidden=64, rate=1e-3, weight_decay=1.0, epochs=9, batch_size=16)

NETWORKS = {
    "mlp": _mlp((_POINTS,)),
    "mlp+p": _mlp((_PLLAY,)),
    "mlp+s": _mlp((_SLAY,), weight_decay=0.0),
    "cnn": _cnn((_CNN,)),
    "cnn+pi": _cnn((_CNN, _PLLAY)),
    "cnn+p": _cnn((_CNN_PLLAY, _PLLAY)),
    "cnn+s": _cnn((_CNN, _SLAY)),
    "multiscale": Network(_SCALES, hidden=64, rate=3e-3, weight_decay=0.2, epochs=20),
}

# Table 1 of the paper has the three clean figures of cnn models; the rest are read off its plots.
_PUBLISHED = {
    "mlp": (0.20, 0.20, 0.20),
    "mlp+p": (0.80, 0.74, 0.62),
    "cnn": (0.915, 0.89, 0.69),
    "cnn+p": (0.950, 0.905, 0.77),
    "cnn+s": (0.943,),
}


def load(folder: Path | None) -> tuple[int, int]:
    """The numbers of orbits in a class, and of points in an orbit."""
    if folder is not None:
        raise ValueError("orbit5k generates its data from the seed: leave out --data")
    return 1000, 1000


def prepare(
    sizes: tuple[int, int], models: Sequence[str], noise: float, seed: int, report: Report
) -> Split:
    """New orbits for each seed: 30% of each class to test, and a tenth of the rest to validate."""
    for_data, for_split, _ = networks.streams(seed)
    clouds, labels = orbits(*sizes, noise, for_data)
    rest, test = nn.hold_out(labels, 0.3, for_split)
    training, validation = (rest[rows] for rows in nn.hold_out(labels[rest], 0.1, for_split))
    chosen = [NETWORKS[model] for model in models]
    return Split(
        *(
            networks.extract(chosen, clouds[rows], labels[rows], report)
            for rows in (training, validation, test)
        )
    )


def train(split: Split, model: str, seed: int, report: Report) -> Run:
    return networks.train(NETWORKS[model], split, seed, report)


EXPERIMENT = Experiment(
    "orbit5k",
    load,
    prepare,
    train,
    models=tuple(NETWORKS),
    default_models=("mlp", "mlp+p"),
    published=networks.by_noise(_PUBLISHED),
)
