"""Means of runs and their paired differences, as tables and as the paper's Figure 4."""

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from scipy.special import stdtrit

from .._core.checks import choice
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
    """One `Mean` for each model and noise, in the order in which they first occur.

    Parameters
    ----------
    runs : list of dict
        What `sweep` returns.

    Examples
    --------
    >>> from pllay_ref.experiments.summary import means
    >>> means([{"model": "mlp", "noise": 0.0, "accuracy": x} for x in (0.25, 0.75)])
    [Mean(model='mlp', noise=0.0, runs=2, accuracy=0.5, error=0.25)]
    """
    groups: dict[tuple[str, float], list[float]] = {}
    for run in runs:
        groups.setdefault((run["model"], run["noise"]), []).append(run["accuracy"])
    return [
        Mean(model, noise, len(values), statistics.fmean(values), _standard_error(values))
        for (model, noise), values in groups.items()
    ]


def _standard_error(values: list[float]) -> float | None:
    return statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None


class Difference(NamedTuple):
    """By how much a model beats the baseline. `margin` is half the width of a 95% interval."""

    model: str
    noise: float
    pairs: int
    gain: float
    margin: float | None


def differences(runs: Iterable[Run], baseline: str) -> list[Difference]:
    """Each other model's mean gain in accuracy over `baseline`, at each noise.

    Runs of one seed have the same data and split, so they are paired. The interval is Student's,
    and a single pair has none.

    Parameters
    ----------
    runs : list of dict
        What `sweep` returns. Those that have no partner are left out.
    baseline : str
        The model to compare with.

    Examples
    --------
    >>> from pllay_ref.experiments.summary import differences
    >>> accuracies = {"mlp": [0.5, 0.7, 0.6], "mlp+p": [0.6, 0.82, 0.68]}
    >>> runs = [
    ...     {"model": model, "noise": 0.0, "seed": seed, "accuracy": accuracy}
    ...     for model in accuracies
    ...     for seed, accuracy in enumerate(accuracies[model])
    ... ]
    >>> (row,) = differences(runs, "mlp")
    >>> round(row.gain, 2), round(row.margin, 2)
    (0.1, 0.05)
    """
    runs = list(runs)
    choice(baseline, "baseline", dict.fromkeys(run["model"] for run in runs))
    base = {(r["noise"], r["seed"]): r["accuracy"] for r in runs if r["model"] == baseline}
    gains = (
        run | {"accuracy": run["accuracy"] - base[run["noise"], run["seed"]]}
        for run in runs
        if run["model"] != baseline and (run["noise"], run["seed"]) in base
    )
    return [
        Difference(model, noise, n, gain, error and error * float(stdtrit(n - 1, 0.975)))
        for model, noise, n, gain, error in means(gains)
    ]


def difference_table(runs: Iterable[Run], baseline: str) -> str:
    """The `differences` of `runs` from `baseline`, as text."""
    rows = [("model", "noise", "pairs", f"gain over {baseline}", "95% interval")]
    for model, noise, pairs, gain, margin in differences(runs, baseline):
        interval = "-" if margin is None else f"{gain - margin:+.4f} to {gain + margin:+.4f}"
        rows.append((model, f"{noise:g}", str(pairs), f"{gain:+.4f}", interval))
    return _aligned(rows)


def table(runs: Iterable[Run], published: Mapping[tuple[str, float], float]) -> str:
    """The `means` as text, beside the published figures.

    Parameters
    ----------
    runs : list of dict
        What `sweep` returns.
    published : dict
        Accuracies by model and noise, such as an experiment's `published`.

    Examples
    --------
    >>> from pllay_ref.experiments.summary import table
    >>> print(table([{"model": "cnn", "noise": 0.0, "accuracy": 0.9}], {("cnn", 0.0): 0.915}))
    model  noise  runs  accuracy  std. error  published
    cnn        0     1    0.9000           -      0.915
    """
    rows = [("model", "noise", "runs", "accuracy", "std. error", "published")]
    for mean in means(runs):
        figure = published.get((mean.model, mean.noise))
        accuracy, error = (f"{x:.4f}" if x is not None else "-" for x in mean[3:])
        paper = "-" if figure is None else f"{figure:g}"
        rows.append((mean.model, f"{mean.noise:g}", str(mean.runs), accuracy, error, paper))
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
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
