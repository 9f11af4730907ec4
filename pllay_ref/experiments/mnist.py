"""The models of the paper's Figure 4 on MNIST, trained on its first 1,000 digits."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .. import nn
from .._core.types import Array, Index
from . import digits, networks
from .branches import Convolutions, Elements, Landscapes, Levels, Plain, Signatures
from .digits import Digits
from .networks import AS_PUBLISHED, NOISES, Network, Training
from .sources import Grey, ImageDTM, Pixels
from .store import cache_folder

TRAINING_DIGITS = 1000
_MAP_LEVELS = Levels(0.05, 0.95, samples=18, k_max=3)


def _paper() -> dict[str, Network]:
    fine, coarse = ImageDTM(m0=0.05), ImageDTM(m0=0.2)
    dense = Elements(32, "dense", centred=False)
    pllays = (
        Landscapes(fine, Levels(0.06, 0.30, samples=25, k_max=2), dense, scaled=False),
        Landscapes(coarse, Levels(0.14, 0.40, samples=27, k_max=3), dense, scaled=False),
    )
    slays = (
        Signatures(fine, 10, nu=0.01, scaled=False),
        Signatures(coarse, 10, nu=0.005, scaled=False),
    )
    pixels, cnn = Plain(Pixels(), scaled=False), Convolutions(Grey(), size=3, scaled=False)
    cnn_pllay = replace(cnn, pllay=(_MAP_LEVELS, replace(dense, units=64)))
    return {
        "mlp": Network((pixels,), 64, AS_PUBLISHED),
        "mlp+p": Network((pixels, *pllays), 64, AS_PUBLISHED),
        "mlp+s": Network((pixels, *slays), 64, AS_PUBLISHED),
        "cnn": Network((cnn,), 64, AS_PUBLISHED),
        "cnn+pi": Network((cnn, *pllays), 64, AS_PUBLISHED),
        "cnn+p": Network((cnn_pllay, *pllays), 64, AS_PUBLISHED),
        "cnn+s": Network((cnn, *slays), 64, AS_PUBLISHED),
    }


def _tuned() -> dict[str, Network]:
    dtms = {
        ImageDTM(m0=0.02): Levels(0.03, 0.35, samples=33, k_max=2),
        ImageDTM(m0=0.05, power=4.0): Levels(0.04, 0.44, samples=41, k_max=2),
    }
    pllays = [Landscapes(*dtm, Elements(32), pooled=False, scale=2.0) for dtm in dtms.items()]
    slays = [Signatures(dtm, 32) for dtm in dtms]
    pixels, cnn = Plain(Pixels(power=2.0)), Convolutions(Grey(), size=3)
    cnn_pllay = replace(cnn, pllay=(_MAP_LEVELS, Elements(64)))
    for_mlp = Training(rate=3e-3, weight_decay=5.0, epochs=20)
    for_cnn = Training(rate=3e-3, weight_decay=3.0, epochs=12)
    return {
        "mlp": Network((pixels,), 64, for_mlp),
        "mlp+p": Network((pixels, *pllays), 64, for_mlp),
        "mlp+s": Network((pixels, *slays), 64, replace(for_mlp, weight_decay=1.0)),
        "cnn": Network((cnn,), 64, for_cnn),
        "cnn+pi": Network((cnn, *pllays), 64, for_cnn),
        "cnn+p": Network((cnn_pllay, *pllays), 64, for_cnn),
        "cnn+s": Network((cnn, *slays), 64, for_cnn),
    }


NETWORKS = {"tuned": _tuned(), "paper": _paper()}

# The cnn rows are the coordinates in the authors' vector plots; the mlp rows are read by eye.
_CURVES = {
    "cnn": (0.858, 0.837, 0.807, 0.798, 0.773, 0.746, 0.694, 0.602),
    "cnn+s": (0.860, 0.840, 0.821, 0.790, 0.772, 0.738, 0.706, 0.627),
    "cnn+pi": (0.866, 0.831, 0.803, 0.785, 0.770, 0.748, 0.700, 0.623),
    "cnn+p": (0.874, 0.856, 0.834, 0.816, 0.782, 0.751, 0.699, 0.640),
}
_PUBLISHED = {
    "mlp": {0.0: 0.869, 0.15: 0.787, 0.35: 0.58},
    "mlp+p": {0.0: 0.878, 0.15: 0.794, 0.35: 0.58},
    **{model: dict(zip(NOISES, curve, strict=True)) for model, curve in _CURVES.items()},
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


def draw(data: tuple[Digits, Digits], noise: float, seed: int) -> Iterator[tuple[Array, Index]]:
    """The seed draws the noise, and the tenth of the training digits that validates."""
    (images, labels), test = data
    for_data, for_split, _ = networks.streams(seed)
    parts = [Digits(images[rows], labels[rows]) for rows in nn.hold_out(labels, 0.1, for_split)]
    return ((digits.corrupt(x / 255, noise, for_data), y) for x, y in (*parts, test))


PROTOCOLS = {
    protocol: networks.experiment("mnist", load, draw, models, published=_PUBLISHED)
    for protocol, models in NETWORKS.items()
}
