"""Means and standard errors of runs, as a table and as the paper's Figure 4."""

import math
import statistics
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._core.extras import require
from .experiment import Run


class Mean(NamedTuple):
    """The accuracy of one model at one noise. A single run has no standard error."""

    model: str
    noise: float
    runs: int
    accuracy: float
    error: float | None


def means(runs: Iterable[Run]) -> list[Mean]:
    """One row for each model and noise, in the order in which they first occur."""
    groups: dict[tuple[str, float], list[float]] = {}
    for run in runs:
        groups.setdefault((run["model"], run["noise"]), []).append(run["accuracy"])
    return [
        Mean(model, noise, len(values), statistics.fmean(values), _standard_error(values))
        for (model, noise), values in groups.items()
    ]


def _standard_error(values: list[float]) -> float | None:
    return statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None


def table(runs: Iterable[Run], published: Mapping[tuple[str, float], float]) -> str:
    """The means, beside the published figures."""
    rows = [("model", "noise", "runs", "accuracy", "std. error", "published")]
    for mean in means(runs):
        figure = published.get((mean.model, mean.noise))
        accuracy, error = (f"{x:.4f}" if x is not None else "-" for x in mean[3:])
        paper = "-" if figure is None else f"{figure:g}"
        rows.append((mean.model, f"{mean.noise:g}", str(mean.runs), accuracy, error, paper))
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )


def figure4(runs: Iterable[Run], published: Mapping[tuple[str, float], float], title: str) -> Any:
    """A Matplotlib figure of accuracy against noise, with the `cnn` models in their own panel."""
    rows = sorted(means(runs), key=lambda mean: mean.noise)
    panels: dict[bool, list[str]] = {}
    for model in dict.fromkeys(mean.model for mean in rows):
        panels.setdefault(model.startswith("cnn"), []).append(model)
    size = (5 * len(panels), 4)
    figure = require("matplotlib.figure", "plot").Figure(figsize=size, layout="constrained")
    figure.suptitle(title)
    all_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, models in zip(all_axes, panels.values(), strict=True):
        for model in models:
            _, noises, _, accuracies, errors = zip(
                *(m for m in rows if m.model == model), strict=True
            )
            errors = tuple(error or 0 for error in errors)
            line = axes.errorbar(noises, accuracies, errors, marker="o", capsize=3, label=model)[0]
            if known := [(p, published[model, p]) for p in noises if (model, p) in published]:
                label = f"{model}, published"
                axes.plot(*zip(*known, strict=True), "x", color=line.get_color(), label=label)
        axes.set(xlabel="probability of noise", ylabel="test accuracy ± standard error")
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    return figure
