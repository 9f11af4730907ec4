"""The paper's Figure 4 as published, under its protocol, and tuned, from the runs in figure4.csv.

`python docs/pictures/figure4.py MNIST_FOLDER` makes all those runs again, and rewrites the file.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from pllay_ref import experiments
from pllay_ref.experiments.store import cache_folder
from pllay_ref.experiments.sweeps import sweep

RECORD = Path(__file__).with_suffix(".csv")
STYLES = {
    "mlp": ("tab:gray", "--"),
    "mlp+s": ("tab:orange", "--"),
    "mlp+p": ("tab:blue", "--"),
    "cnn": ("black", "-"),
    "cnn+p": ("tab:red", "-"),
}


def read():
    """The rows of the record, each with one accuracy for each seed from 0."""
    with RECORD.open(newline="") as file:
        return [
            (name, protocol, model, float(noise), np.array(accuracies.split(), float))
            for name, protocol, model, noise, accuracies in list(csv.reader(file))[1:]
        ]


def curves(name, column):
    """Each model's rows of noise, mean accuracy and standard error."""
    points = {model: [] for model in STYLES}
    if column == "published":
        for (model, noise), accuracy in experiments.get(name).published.items():
            points.get(model, []).append((noise, accuracy, 0))
    for *key, model, noise, x in read():
        if key == [name, column]:
            points.get(model, []).append((noise, x.mean(), x.std(ddof=1) / np.sqrt(len(x))))
    return {model: np.array(sorted(rows)) for model, rows in points.items() if rows}


def figure4():
    figure = Figure(figsize=(9, 5.6), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey="row")
    titles = {"published": "published", "paper": "the paper's protocol", "tuned": "tuned"}
    for row, name in zip(panels, ("orbit5k", "mnist"), strict=True):
        for axes, (column, title) in zip(row, titles.items(), strict=True):
            for model, rows in curves(name, column).items():
                colour, line = STYLES[model]
                axes.errorbar(*rows.T, color=colour, ls=line, lw=1.2, marker=".", label=model)
            axes.set_title(f"{name.upper()}, {title}", fontsize="medium")
            axes.grid(alpha=0.3)
        row[0].set_ylabel("test accuracy")
    panels[1, 1].set_xlabel("probability of noise")
    figure.legend(*panels[0, 1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def record(mnist):
    lines = ["experiment,protocol,model,noise,accuracies"]
    for name, protocol, model, noise, old in read():
        options = {"data": mnist if name == "mnist" else None, "keep": cache_folder() / "runs"}
        runs = sweep(experiments.get(name, protocol), [model], [noise], range(len(old)), **options)
        accuracies = " ".join(f"{run['accuracy']:.4f}" for run in runs)
        lines.append(f"{name},{protocol},{model},{noise:g},{accuracies}")
        print(lines[-1])
    RECORD.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
