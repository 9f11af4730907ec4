"""Classifiers that join several branches before two dense layers: their features and training."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import nn
from .._core.types import Index
from ..compose import Parallel, Sequential
from ..nn.samples import take
from ..nn.splitting import Fork, Pick
from ..stage import Stage
from .experiment import Report, Run


class Feature(NamedTuple):
    """`summary(source(raw input))`, which learns nothing. Features may share a source."""

    name: str
    source: Callable[[Any], Any]
    summary: Stage = Sequential()


class Branch(NamedTuple):
    """`build(the training samples' feature, random)` makes the stage that reads `feature`."""

    feature: Feature
    build: Callable[[Any, np.random.Generator], Stage]


@dataclass(frozen=True)
class Network:
    """Branches, joined before a hidden layer, and how Adam trains them."""

    branches: tuple[Branch, ...]
    hidden: int
    rate: float
    weight_decay: float
    epochs: int
    batch_size: int = 32


class Samples(NamedTuple):
    """Features by name, and labels."""

    features: dict[str, Any]
    labels: Index


class Split(NamedTuple):
    """All that the models of one noise and seed share."""

    training: Samples
    validation: Samples
    test: Samples


def streams(seed: int) -> list[np.random.Generator]:
    """Independent generators of a run: for the data, for its split, and for the network."""
    return np.random.default_rng(seed).spawn(3)


def extract(networks: Iterable[Network], x: Any, labels: Any, report: Report) -> Samples:
    """The features that `networks` read. Each source runs once, and its output is not kept."""
    by_source: dict[Any, dict[str, Stage]] = {}
    for network in networks:
        for (name, source, summary), _ in network.branches:
            by_source.setdefault(source, {})[name] = summary
    features: dict[str, Any] = {}
    for source, summaries in by_source.items():
        features |= _summarise(source, summaries, x, report)
    return Samples(features, labels)


def _summarise(source: Any, summaries: dict[str, Stage], x: Any, report: Report) -> dict[str, Any]:
    fork, done = Fork(*summaries.values()), 0

    def compute(chunk: Any) -> tuple[Any, ...]:
        nonlocal done
        report(f"{next(iter(summaries))} {done}/{len(x)}")
        done += len(chunk)
        return fork(source(chunk))

    return dict(zip(summaries, nn.predict(compute, x), strict=True))


def inputs(network: Network, samples: Samples) -> tuple[Any, ...]:
    """What the model of `network` takes: one feature for each branch."""
    return tuple(samples.features[branch.feature.name] for branch in network.branches)


def build(network: Network, training: Samples, random: np.random.Generator) -> Stage:
    """The untrained model, from `inputs` to scores."""
    x = inputs(network, training)
    stages = (branch.build(x[i], random) for i, branch in enumerate(network.branches))
    joined = Parallel(*(Sequential(Pick(i), stage) for i, stage in enumerate(stages)))
    width, classes = joined(take(x, np.arange(1))).shape[-1], int(training.labels.max()) + 1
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
        optimizer=nn.Adam(network.rate, weight_decay=network.weight_decay),
        epochs=network.epochs,
        batch_size=network.batch_size,
        anneal=True,
        rng=random,
        on_epoch=lambda so_far: report(
            f"epoch {len(so_far.loss)}, validation loss {so_far.validation_loss[-1]:.3f}"
        ),
    )

    def accuracy(samples: Samples) -> float:
        scores = nn.predict(model, inputs(network, samples), network.batch_size)
        return nn.accuracy(scores, samples.labels)

    return {
        "accuracy": accuracy(split.test),
        "validation_accuracy": accuracy(split.validation),
        "validation_loss": history.validation_loss[history.best_epoch],
        "epochs": len(history.loss),
    }


def by_noise(figures: Mapping[str, tuple[float, ...]]) -> dict[tuple[str, float], float]:
    """Each model's published accuracies at the noises 0, 0.15 and 0.35, where given."""
    return {
        (model, noise): accuracy
        for model, row in figures.items()
        for noise, accuracy in zip((0.0, 0.15, 0.35), row, strict=False)
    }
