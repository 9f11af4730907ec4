"""Graph classification from the degree filtration, after Hofer et al. 2017."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ... import nn
from ..._core.types import Array, Index
from ...compose import Parallel, Sequential
from ...diagrams import Diagrams
from ...layers.landscape import Landscape
from ...layers.pllay import PLLay, StructureElements
from ...layers.slay import SLay
from ...persistence.simplicial.graph_batch import GraphBatch
from ...stage import Stage
from ..experiment import Experiment, Report, Run
from ..levelwise import spread_over_levels
from ..networks import Schedule
from .tu_format import Graphs, read_graphs

FOLDS = 10
SCHEDULE = Schedule(rate=3e-3, weight_decay=0.1, epochs=30, batch_size=64)


def load(folder: Path | None) -> Graphs:
    if folder is None:
        raise ValueError("this experiment needs --data DIR, a folder with graphs in TU format")
    graphs = read_graphs(folder)
    sizes = np.bincount(graphs.labels)
    if len(graphs.labels) < FOLDS or len(sizes) < 2 or sizes.min() < 2:
        raise ValueError(
            f"{graphs.name} has {len(graphs.labels)} graphs in {len(sizes)} classes, the smallest "
            f"of {sizes.min()}: cross-validation needs {FOLDS} graphs, two classes, and two "
            "graphs a class; check the labels"
        )
    return graphs


def prepare(
    graphs: Graphs, models: Sequence[str], noise: float, seed: int, report: Report
) -> tuple[Diagrams, Index]:
    """The diagrams of the degree filtrations, essential bars included, and the labels."""
    report("diagrams")
    _, edges, graph, labels = graphs
    degrees, largest = np.bincount(edges.ravel(), minlength=len(graph)), np.ones(len(labels))
    np.maximum.at(largest, graph, degrees)
    return GraphBatch(edges, graph)(degrees / largest[graph]), labels


def _layers(model: str, rng: np.random.Generator) -> Sequence[SLay | StructureElements]:
    """The topological layers, of 250 units in all."""
    if model == "slay":
        kinds = (150, 0, "finite"), (50, 0, "essential"), (50, 1, "essential")
        return [SLay(units, dims=(dim,), rng=rng, bars=bars) for units, dim, bars in kinds]
    # An essential bar's tent is a ramp, so samples beyond 1 see the bars born at 1.
    t = np.linspace(0.1, 1.2, 12)
    return [
        spread_over_levels(PLLay(Landscape(t, k_max, (dim,)), units, rng=rng))
        for units, dim, k_max in ((200, 0, 8), (50, 1, 256))
    ]


def _standardize(features: Array) -> Stage:
    """A unit that hardly varies at the start is not blown up: it would swamp the rest later."""
    return nn.Standardize(features.mean(axis=0), features.std(axis=0) + 0.1)


def network(model: str, diagrams: Diagrams, classes: int, rng: np.random.Generator) -> Stage:
    """One branch for each layer, standardised on the training `diagrams`, and a head."""
    branches = [
        Sequential(
            layer,
            _standardize(nn.predict(layer, diagrams)),
            nn.Dense(layer.units, layer.units // 2, rng),
            nn.ReLU(),
        )
        for layer in _layers(model, rng)
    ]
    head = nn.Dense(125, 100, rng), nn.ReLU(), nn.Dense(100, classes, rng)
    return Sequential(Parallel(*branches), *head)


def folds(labels: Index, rng: np.random.Generator) -> Index:
    """Each sample's fold. Every class is dealt out evenly."""
    order = rng.permutation(len(labels))
    fold = np.empty_like(order)
    fold[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % FOLDS
    return fold


def learn(
    settings: Schedule, model: str, diagrams: Diagrams, labels: Index, rng: np.random.Generator
) -> Stage:
    """A network trained on these graphs, for a fixed number of epochs."""
    net = network(model, diagrams, int(labels.max()) + 1, rng)
    nn.fit(net, diagrams, labels, validation=None, rng=rng, **settings.arguments())
    return net


def train(
    settings: Schedule, shared: tuple[Diagrams, Index], model: str, seed: int, report: Report
) -> Run:
    """One cross-validation. Its folds depend on the seed alone, so both models get the same."""
    diagrams, labels = shared
    rng = np.random.default_rng(seed)
    fold, accuracies = folds(labels, rng), []
    for k in range(FOLDS):
        report(f"fold {k + 1} of {FOLDS}")
        net = learn(settings, model, diagrams[fold != k], labels[fold != k], rng)
        accuracies.append(nn.accuracy(net(diagrams[fold == k]), labels[fold == k]))
    return {
        "accuracy": float(np.average(accuracies, weights=np.bincount(fold))),
        "folds": accuracies,
    }


MODELS = ("slay", "pllay")
PROTOCOLS = {
    "tuned": Experiment(
        "graphs",
        load,
        prepare,
        partial(train, SCHEDULE),
        MODELS,
        MODELS,
        default_noise=None,
        redraws=False,
    )
}
