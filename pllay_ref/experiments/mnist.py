"""The paper's models on MNIST, trained on its first 1,000 digits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from .. import nn
from .._core.types import Array
from ..compose import Flatten
from ..diagrams import Diagrams
from ..filtrations.weight_dtm import WeightDTM
from ..grid import Grid
from ..layers.landscape import Landscape
from ..persistence.cubical.stage import Cubical
from . import branches, digits, networks
from .digits import Digits
from .experiment import Experiment, Report, Run
from .networks import Branch, Feature, Network, Split
from .store import cache_folder

TRAINING_DIGITS = 1000


def _one_channel(images: Array) -> Array:
    return images[:, None]


def _squared_pixels(images: Array) -> Array:
    """Ink is near 1 and noise is uniform, so a power of the pixels dims the noise most."""
    return Flatten(2)(images) ** 2


def _dtm_diagrams(images: Array, m0: float, power: int) -> Diagrams:
    return Cubical(2)(WeightDTM(_GRID, m0)(images**power))


_GRID, _IMAGE = Grid([(-1, 1)] * 2, (28, 28)), Feature("images", _one_channel)
_DTMS = {
    "fine": (partial(_dtm_diagrams, m0=0.02, power=1), np.linspace(0.03, 0.35, 33)),
    "coarse": (partial(_dtm_diagrams, m0=0.05, power=4), np.linspace(0.04, 0.44, 41)),
}

_PIXELS = Branch(Feature("pixels", _squared_pixels), branches.plain)
_PLLAYS = [
    Branch(
        Feature(f"{name} landscapes", dtm, Landscape(t, 2)),
        partial(branches.pllay, units=32, pooled=False, scale=2),
    )
    for name, (dtm, t) in _DTMS.items()
]
_SLAYS = [
    Branch(Feature(f"{name} diagrams", dtm), partial(branches.slay, units=32))
    for name, (dtm, _) in _DTMS.items()
]
_CNN = Branch(_IMAGE, partial(branches.convolutions, size=3))
_CNN_PLLAY = Branch(_IMAGE, partial(branches.convolutions, size=3, k_max=3))

_mlp = partial(Network, hidden=64, rate=3e-3, weight_decay=5.0, epochs=20)
_cnn = partial(Network, hidden=64, rate=3e-3, weight_decay=3.0, epochs=12)

NETWORKS = {
    "mlp": _mlp((_PIXELS,)),
    "mlp+p": _mlp((_PIXELS, *_PLLAYS)),
    "mlp+s": _mlp((_PIXELS, *_SLAYS), weight_decay=1.0),
    "cnn": _cnn((_CNN,)),
    "cnn+pi": _cnn((_CNN, *_PLLAYS)),
    "cnn+p": _cnn((_CNN_PLLAY, *_PLLAYS)),
    "cnn+s": _cnn((_CNN, *_SLAYS)),
}

_PUBLISHED = {  # read off the paper's plots
    "mlp": (0.869, 0.787, 0.58),
    "mlp+p": (0.878, 0.794, 0.58),
    "cnn": (0.858, 0.797, 0.60),
    "cnn+p": (0.874, 0.816, 0.64),
}


def load(folder: Path | None) -> tuple[Digits, Digits]:
    """The first training digits, and all test digits, from `folder` or else the user's cache."""
    if folder is None:
        folder = digits.download(digits.URL, digits.CHECKSUMS, cache_folder() / "mnist")
    first, test = digits.read_digits(folder, "train"), digits.read_digits(folder, "t10k")
    if len(first.labels) < TRAINING_DIGITS or not len(test.labels):
        raise ValueError(
            f"{folder} holds {len(first.labels)} training and {len(test.labels)} test digits: "
            f"the experiment needs {TRAINING_DIGITS} to train on, and some to test"
        )
    return Digits(*(column[:TRAINING_DIGITS].copy() for column in first)), test


def prepare(
    data: tuple[Digits, Digits], models: Sequence[str], noise: float, seed: int, report: Report
) -> Split:
    """The seed draws the noise, and the tenth of the training digits that validates."""
    (images, labels), test = data
    for_data, for_split, _ = networks.streams(seed)
    parts = [Digits(images[rows], labels[rows]) for rows in nn.hold_out(labels, 0.1, for_split)]
    chosen = [NETWORKS[model] for model in models]
    return Split(
        *(
            networks.extract(chosen, digits.corrupt(x / 255, noise, for_data), y, report)
            for x, y in (*parts, test)
        )
    )


def train(split: Split, model: str, seed: int, report: Report) -> Run:
    return networks.train(NETWORKS[model], split, seed, report)


EXPERIMENT = Experiment(
    "mnist",
    load,
    prepare,
    train,
    models=tuple(NETWORKS),
    default_models=("mlp", "mlp+p"),
    published=networks.by_noise(_PUBLISHED),
)
