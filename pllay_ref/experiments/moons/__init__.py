"""Two moons with flipped labels, learned with and without the penalty of Chen et al. 2019."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ... import nn
from ..._core.extras import require
from ..._core.types import Array, Index
from ...graphs import grid_edges
from ...grid import Grid
from ...losses.boundary_penalty import BoundaryPenalty
from ..experiment import Experiment, Report, Run
from .kernel_classifier import KernelClassifier

LOSSES = {"logistic": nn.cross_entropy, "hinge": nn.hinge, "quadratic": nn.quadratic}
GRID = Grid([(-1.5, 2.5), (-1.0, 1.5)], (80, 50))


@dataclass(frozen=True)
class Settings:
    """The kernel's width, narrow enough to fit flipped labels, and the penalty's weight."""

    width: float = 0.15
    strength: float = 1000.0


class Moons(NamedTuple):
    """Training points, some with the wrong label, and test points, all with the right one."""

    points: Array
    labels: Index
    test_points: Array
    test_labels: Index


def moons(count: int, rng: np.random.Generator) -> tuple[Array, Index]:
    """Points near two interlocking half circles, and which of the two each is from."""
    labels, angles = np.arange(count) % 2, rng.uniform(0, np.pi, count)
    upper = np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.where(labels[:, None] == 0, upper, (1, 0.5) - upper)
    return points + rng.normal(0, 0.15, points.shape), labels


def load(folder: Path | None) -> None:
    if folder is not None:
        raise ValueError("the moons are generated: leave out --data")


def prepare(data: None, models: Sequence[str], noise: float, seed: int, report: Report) -> Moons:
    rng = np.random.default_rng(seed)
    points, labels = moons(400, rng)
    return Moons(points, labels ^ (rng.random(len(labels)) < noise), *moons(4000, rng))


def learn(settings: Settings, data: Moons, model: str) -> KernelClassifier:
    """The classifier of that name, trained."""
    loss, _, penalised = model.partition("+")
    classifier = KernelClassifier(data.points, settings.width)
    strength = settings.strength if penalised else 0.0
    classifier.fit(data.labels, GRID.nodes, grid_edges(GRID.shape), strength, LOSSES[loss])
    return classifier


def train(settings: Settings, data: Moons, model: str, seed: int, report: Report) -> Run:
    report("training")
    classifier = learn(settings, data, model)
    rho = BoundaryPenalty(grid_edges(GRID.shape)).components(classifier(GRID.nodes)[:, 0]).rho
    accuracy = nn.accuracy(classifier(data.test_points), data.test_labels)
    return {"accuracy": accuracy, "spurious_components": len(rho)}


def _first_classifiers(
    settings: Settings, runs: Sequence[Run]
) -> tuple[Moons, list[tuple[str, KernelClassifier]]]:
    """The first noise and seed's data, and its classifiers, titled. A run keeps no weights."""
    noise, seed = runs[0]["noise"], runs[0]["seed"]
    data = prepare(None, (), noise, seed, print)
    return data, [
        (
            f"{run['model']}: {run['spurious_components']} spurious",
            learn(settings, data, run["model"]),
        )
        for run in runs
        if (run["noise"], run["seed"]) == (noise, seed)
    ]


def sketch(settings: Settings, runs: Sequence[Run]) -> str:
    """Each model's two regions as text, side by side, for the first noise and seed."""
    (left, right), (bottom, top) = GRID.bounds
    cells = np.stack(np.meshgrid(np.linspace(left, right, 38), np.linspace(top, bottom, 14)), -1)
    panels = []
    for title, classifier in _first_classifiers(settings, runs)[1]:
        marks = np.where(classifier(cells.reshape(-1, 2)).reshape(cells.shape[:2]) > 0, "#", ".")
        panels.append(["", title.ljust(cells.shape[1]), *map("".join, marks)])
    pairs = (zip(*panels[i : i + 2], strict=True) for i in range(0, len(panels), 2))
    return "\n".join("   ".join(line).rstrip() for pair in pairs for line in pair)


def draw(settings: Settings, runs: Sequence[Run], path: Path) -> None:
    """The training points and each model's boundary, for the first noise and seed."""
    data, classifiers = _first_classifiers(settings, runs)
    columns, rows = min(len(classifiers), 2), (len(classifiers) + 1) // 2
    size = (5.5 * columns, 3.9 * rows)
    figure = require("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")
    x, y = GRID.nodes.T
    # The penalty's own triangles, so that the picture shows the components that it counts.
    corner = np.arange(GRID.size).reshape(GRID.shape)[:-1, :-1].reshape(-1, 1)
    up = GRID.shape[1]
    triangles = np.concatenate([corner + np.array([0, side, up + 1]) for side in (1, up)])
    for place, (title, classifier) in enumerate(classifiers, 1):
        axes = figure.add_subplot(rows, columns, place, title=title, aspect="equal")
        f = classifier(GRID.nodes)[:, 0]
        axes.tricontourf(x, y, triangles, f, [-1e9, 0, 1e9], colors=["#dbe9f6", "#fde6d0"])
        axes.tricontour(x, y, triangles, f, [0], colors="red", linewidths=1.2)
        axes.scatter(*data.points.T, s=9, c=np.where(data.labels, "tab:orange", "tab:blue"))
    figure.savefig(path)


MODELS = tuple(loss + penalty for loss in LOSSES for penalty in ("", "+penalty"))
PROTOCOLS = {
    "tuned": Experiment(
        "moons",
        load,
        prepare,
        partial(train, Settings()),
        MODELS,
        MODELS[:2],
        default_noise=0.2,
        draw=partial(draw, Settings()),
        epilogue=partial(sketch, Settings()),
    )
}
