"""Shape classification from height functions along 32 directions, after Hofer et al. 2017."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ... import nn
from ..._core.checks import number
from ..._core.types import Array, Index, Mask
from ...compose import Parallel, Sequential
from ...diagrams import Diagrams
from ...layers.landscape import Landscape
from ...layers.slay import SLay
from ...nn.maxout import Maxout
from ...nn.splitting import Pick
from ...stage import Stage
from ..experiment import Experiment, Report, Run
from ..levelwise import levelwise_pllay
from ..networks import Schedule
from .shapes import DIRECTIONS, Shapes, height_diagrams, read_shapes, silhouette

_SCHEDULE = Schedule(rate=3e-3, weight_decay=0.1, epochs=30, batch_size=64)


@dataclass(frozen=True)
class Settings:
    """The elements of a branch, PLLay's landscapes, and the training."""

    units: int = 75
    k_max: int = 8
    samples: int = 32
    schedule: Schedule = _SCHEDULE
    smoothing: float = 0.1


def load(folder: Path | None) -> Shapes:
    if folder is None:
        raise ValueError("this experiment needs --data DIR, with a folder of images for each class")
    shapes = read_shapes(folder)
    sizes = np.bincount(shapes.labels)
    if len(sizes) < 2 or sizes.min() < 2:
        lone = shapes.names[np.flatnonzero(shapes.labels == sizes.argmin())[0]]
        raise ValueError(
            f"{folder} has {len(sizes)} classes, and that of {lone} has {sizes.min()} images: "
            "give two classes or more, each a folder of two images or more"
        )
    return shapes


def prepare(
    shapes: Shapes, models: Sequence[str], noise: float, seed: int, report: Report
) -> tuple[Diagrams, Index]:
    """The diagrams of each shape along each direction, and the labels."""

    def read(name: str, file: bytes) -> Mask:
        report(f"diagrams of {name}")
        return silhouette(name, file)

    return height_diagrams(map(read, shapes.names, shapes.files)), shapes.labels


def windows(diagrams: Diagrams) -> tuple[Diagrams, ...]:
    """The network's input: for branch `i`, the directions `i - 1`, `i` and `i + 1`."""
    return tuple(diagrams[:, [i - 1, i, (i + 1) % DIRECTIONS]] for i in range(DIRECTIONS))


def _elements(settings: Settings, model: str, window: Diagrams, rng: np.random.Generator) -> Stage:
    """The topological layer of one branch, fitted to its training diagrams."""
    if model == "pllay":
        t = np.linspace(-1, 1, settings.samples + 2)[1:-1]
        return levelwise_pllay(Landscape(t, settings.k_max, dims=(0,)), window, settings.units, rng)
    layer = SLay.fit(window, settings.units, rng=rng)
    layer.params["sigma"] *= 3  # a shape has few bars, and narrow elements tell them apart
    return Sequential(layer, nn.Standardize.fit(layer(window).reshape(-1, settings.units)))


def network(
    settings: Settings, model: str, diagrams: Diagrams, classes: int, rng: np.random.Generator
) -> Stage:
    """From `windows` to scores: an independent branch for each direction, and a head."""
    branches = [
        Sequential(
            Pick(i),
            _elements(settings, model, window, rng),
            Maxout(3, 8, rng),
            nn.Dense(settings.units, 25, rng),
            nn.ReLU(),
            nn.Dense(25, 25, rng),
            nn.ReLU(),
        )
        for i, window in enumerate(windows(diagrams))
    ]
    head = nn.Dense(25 * DIRECTIONS, 100, rng), nn.ReLU(), nn.Dense(100, classes, rng)
    return Sequential(Parallel(*branches), *head)


def jiggled(diagrams: Diagrams, rng: np.random.Generator) -> Diagrams:
    """The diagrams of the same shapes, each mirrored or not, and turned by up to one direction."""
    count = len(diagrams)
    mirror, turn = rng.choice([-1, 1], (count, 1)), rng.integers(-1, 2, (count, 1))
    return diagrams[np.arange(count)[:, None], (mirror * np.arange(DIRECTIONS) + turn) % DIRECTIONS]


def smoothed_cross_entropy(smoothing: float, scores: Array, labels: Index) -> tuple[float, Array]:
    """The cross-entropy, with the share `smoothing` of each label spread over all classes."""
    classes = scores.shape[1]
    value, gradient = nn.cross_entropy(scores, labels)
    moved = smoothing * (np.eye(classes)[labels] - 1 / classes) / len(labels)
    return value + float((moved * scores).sum()), gradient + moved


def train(
    settings: Settings, shared: tuple[Diagrams, Index], model: str, seed: int, report: Report
) -> Run:
    """One 90/10 split. It depends on the seed alone, so both models get the same."""
    diagrams, labels = shared
    rng = np.random.default_rng(seed)
    kept, test = nn.hold_out(labels, 0.1, rng)
    net = network(settings, model, diagrams[kept], int(labels.max()) + 1, rng)
    nn.fit(
        net,
        diagrams[kept],
        labels[kept],
        validation=None,
        loss=partial(smoothed_cross_entropy, number(settings.smoothing, "smoothing", "[0, 1)")),
        augment=lambda batch, random: windows(jiggled(batch, random)),
        rng=rng,
        on_epoch=lambda so_far: report(f"epoch {len(so_far.loss)} of {settings.schedule.epochs}"),
        **settings.schedule.arguments(),
    )
    return {"accuracy": nn.accuracy(nn.predict(net, windows(diagrams[test])), labels[test])}


MODELS = ("slay", "pllay")
PROTOCOLS = {
    "tuned": Experiment(
        "mpeg7",
        load,
        prepare,
        partial(train, Settings()),
        MODELS,
        MODELS,
        default_repeats=5,
        default_noise=None,
        redraws=False,
        published={("slay", 0.0): 0.918},
    )
}
