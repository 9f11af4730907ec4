"""Classifiers that join several branches before dense layers: their features and training."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import nn
from .._core.checks import choice
from .._core.types import Index
from ..compose import Parallel, Sequential
from ..nn.samples import take
from ..nn.splitting import Pick
from ..stage import Stage
from .branches import Branch, Feature
from .experiment import Experiment, Report, Run

NOISES = (0.0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35)  # those of the paper's Figure 4
_OPTIMIZERS: dict[str, Callable[..., nn.Optimizer]] = {
    "adam": nn.Adam,
    "rmsprop": partial(nn.RMSprop, epsilon=1e-7),  # as in Keras
    "sgd": nn.SGD,
}

# From what `load` gave, a noise and a seed to the raw samples and labels of a `Split`'s parts.
Draw: TypeAlias = Callable[[Any, float, int], Iterable[tuple[Any, Index]]]


@dataclass(frozen=True)
class Schedule:
    """The arguments of `nn.fit` that say how it steps."""

    rate: float
    weight_decay: float
    epochs: int
    batch_size: int = 32
    optimizer: str = "adam"
    anneal: bool = True

    def __post_init__(self) -> None:
        self.arguments()

    def arguments(self) -> dict[str, Any]:
        arguments = asdict(self)
        kind = _OPTIMIZERS[choice(self.optimizer, "optimizer", _OPTIMIZERS)]
        optimizer = kind(arguments.pop("rate"), weight_decay=arguments.pop("weight_decay"))
        return arguments | {"optimizer": optimizer}


@dataclass(frozen=True)
class Training(Schedule):
    """Those that say when it stops, too. `keep` is the epoch that is tested: "best" or "last"."""

    patience: int = 10
    min_gain: float = 0.0
    keep: str = "best"

    def __post_init__(self) -> None:
        choice(self.keep, "keep", ("best", "last"))
        super().__post_init__()


# The authors' scripts stop early, and do not go back to the best epoch.
AS_PUBLISHED = Training(
    1e-3, 0.0, 100, 16, "rmsprop", patience=3, min_gain=0.003, anneal=False, keep="last"
)


@dataclass(frozen=True)
class Network:
    """Branches, joined before a layer of `hidden` units, if any, and the scores."""

    branches: tuple[Branch, ...]
    hidden: int | None
    training: Training


class Samples(NamedTuple):
    """The values of each feature, and the labels."""

    features: dict[Feature, Any]
    labels: Index


class Split(NamedTuple):
    """All that the models of one noise and seed share."""

    training: Samples
    validation: Samples
    test: Samples


def experiment(
    name: str,
    load: Callable[[Path | None], Any],
    draw: Draw,
    networks: Mapping[str, Network],
    default_models: tuple[str, ...] = ("mlp", "mlp+p"),
    published: Mapping[str, Mapping[float, float]] | None = None,
) -> Experiment:
    """The experiment that trains `networks` on what `draw` gives."""
    figures = {(model, p): x for model, row in (published or {}).items() for p, x in row.items()}
    steps = partial(prepare, draw, networks), partial(_train_named, networks)
    return Experiment(name, load, *steps, tuple(networks), default_models, published=figures)


def streams(seed: int) -> list[np.random.Generator]:
    """Independent generators of a run: for the data, for its split, and for the network."""
    return np.random.default_rng(seed).spawn(3)


def three_parts(labels: Index, random: np.random.Generator) -> list[Index]:
    """The rows of a `Split`: 30% of each class test, and a tenth of the rest validate."""
    rest, test = nn.hold_out(labels, 0.3, random)
    return [*(rest[rows] for rows in nn.hold_out(labels[rest], 0.1, random)), test]


def prepare(
    draw: Draw,
    networks: Mapping[str, Network],
    data: Any,
    models: Sequence[str],
    noise: float,
    seed: int,
    report: Report,
) -> Split:
    """The features that `models` read."""
    features = dict.fromkeys(b.feature for model in models for b in networks[model].branches)
    return Split(*(extract(features, x, labels, report) for x, labels in draw(data, noise, seed)))


def extract(features: Iterable[Feature], x: Any, labels: Index, report: Report) -> Samples:
    """Each source runs once, and only the features made of its output are kept."""
    by_source: dict[Any, list[Feature]] = {}
    for feature in features:
        by_source.setdefault(feature.source, []).append(feature)
    values: dict[Feature, Any] = {}
    for group in by_source.values():
        values |= zip(group, _compute(group, x, report), strict=True)
    return Samples(values, labels)


def _compute(features: list[Feature], x: Any, report: Report) -> tuple[Any, ...]:
    source, done = features[0].source, 0
    landscapes = [levels.stage() if levels else None for _, levels in features]

    def compute(chunk: Any) -> tuple[Any, ...]:
        nonlocal done
        report(f"{type(source).__name__} {done}/{len(x)}")
        done += len(chunk)
        y = source(chunk)
        # Landscapes are most of a sweep's memory, and the authors keep them in single precision.
        return tuple(y if f is None else f(y).astype(np.float32) for f in landscapes)

    return nn.predict(compute, x)


def inputs(network: Network, samples: Samples) -> tuple[Any, ...]:
    """What the model of `network` takes: one feature for each branch."""
    return tuple(samples.features[branch.feature] for branch in network.branches)


def build(network: Network, training: Samples, random: np.random.Generator) -> Stage:
    """The untrained model, from `inputs` to scores."""
    x = inputs(network, training)
    stages = (branch.build(x[i], random) for i, branch in enumerate(network.branches))
    joined = Parallel(*(Sequential(Pick(i), stage) for i, stage in enumerate(stages)))
    width, classes = joined(take(x, np.arange(1))).shape[-1], int(training.labels.max()) + 1
    if network.hidden is None:
        return Sequential(joined, nn.Dense(width, classes, random))
    hidden = nn.Dense(width, network.hidden, random)
    return Sequential(joined, hidden, nn.ReLU(), nn.Dense(network.hidden, classes, random))


def train(network: Network, split: Split, seed: int, report: Report) -> Run:
    """Fit a model. The test samples are first looked at when it is finished."""
    random = streams(seed)[2]
    model = build(network, split.training, random)
    history = nn.fit(
        model,
        inputs(network, split.training),
        split.training.labels,
        validation=(inputs(network, split.validation), split.validation.labels),
        rng=random,
        on_epoch=lambda so_far: report(
            f"epoch {len(so_far.loss)}, validation loss {so_far.validation_loss[-1]:.3f}"
        ),
        **network.training.arguments(),
    )

    def accuracy(samples: Samples) -> float:
        scores = nn.predict(model, inputs(network, samples), network.training.batch_size)
        return nn.accuracy(scores, samples.labels)

    return {
        "accuracy": accuracy(split.test),
        "validation_accuracy": accuracy(split.validation),
        "validation_loss": history.validation_loss[history.best_epoch],
        "epochs": len(history.loss),
    }


def _train_named(
    networks: Mapping[str, Network], split: Split, model: str, seed: int, report: Report
) -> Run:
    return train(networks[model], split, seed, report)
