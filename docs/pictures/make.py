"""Draw every picture of the manual into this folder: python docs/pictures/make.py"""

import io
import re
from pathlib import Path

import numpy as np
from figure4 import figure4
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image

from pllay_ref import Cubical, Diagrams, Grid, PointDTM, Rips, plot

HERE = Path(__file__).parent


def panels(count, size):
    figure = Figure(size, layout="constrained")
    return figure, figure.subplots(1, count)


def ring(rng, n, radius=1.0, centre=(0, 0), noise=0.05):
    angles = 2 * np.pi * (np.arange(n) + rng.uniform(-0.3, 0.3, n)) / n
    return centre + radius * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, noise, (n, 2))


def layer():
    rng = np.random.default_rng(0)
    outliers = rng.uniform((-1.2, -1.2), (2.3, 1.2), (20, 2))
    points = np.vstack([ring(rng, 130), ring(rng, 80, 0.6, (1.6, 0)), outliers])
    grid = Grid.around(points, (70, 50))
    values = PointDTM(grid, m0=0.03)(points)
    diagrams = Cubical(2)(values)
    figure, axes = panels(4, (11, 2.6))
    plot.cloud(points, ax=axes[0]).set(title="a cloud with outliers", xticks=[], yticks=[])
    plot.field(values, grid, ax=axes[1]).set(title="its DTM", xticks=[], yticks=[])
    plot.diagram(diagrams, ax=axes[2]).set_title("the diagram")
    plot.landscapes(diagrams, ax=axes[3]).set_title("the landscapes")
    return figure


def _small_ring():
    return ring(np.random.default_rng(1), 12)


def filtration():
    points = _small_ring()
    lengths = np.linalg.norm(points[:, None] - points, axis=-1)
    steps = {0.5: "separate pieces", 0.9: "one loop", 1.3: "still one loop", 1.9: "filled in"}
    figure, axes = panels(4, (9, 2.5))
    for ax, (t, caption) in zip(axes, steps.items(), strict=True):
        joined = np.triu(lengths <= t, 1)
        triangles = np.argwhere(joined[:, :, None] & joined[:, None] & joined[None])
        ax.add_collection(PolyCollection(points[triangles], facecolors="#ffe2c4"))
        ax.add_collection(LineCollection(points[np.argwhere(joined)], color="C1", linewidth=0.8))
        ax.plot(*points.T, "o", color="C0", markersize=5)
        ax.set(title=f"$t = {t}$: {caption}", aspect="equal")
        ax.set_axis_off()
    return figure


def bars():
    diagrams = Rips()(_small_ring())
    figure, axes = panels(2, (7, 3))
    plot.barcode(diagrams, ax=axes[0]).set_title("as a barcode")
    plot.diagram(diagrams, ax=axes[1]).set_title("as a diagram")
    return figure


def tents():
    ends = np.array([(0, 4), (1, 6), (3, 5)])
    figure, axes = panels(2, (7, 2.3))
    for row, (birth, death) in enumerate(ends):
        axes[0].plot([birth, (birth + death) / 2, death], [0, (death - birth) / 2, 0], "0.4")
        axes[0].plot([birth, death], [-0.2 * (row + 1)] * 2, "k", linewidth=3)
    axes[0].set(title="three bars and their tents", xlabel="$t$")
    plot.landscapes(Diagrams.from_intervals([[], ends]), ax=axes[1])
    axes[1].set(title="the highest, the second, the third", ylabel="", ylim=axes[0].get_ylim())
    return figure


def loops():
    rng = np.random.default_rng(0)
    points = np.vstack([ring(rng, 70), ring(rng, 45, 0.6, (1.6, 0))])
    grid = Grid.around(points, (45, 30))
    figure, axes = panels(2, (8, 3.2))
    plot.loops(Rips(), points, top=2, ax=axes[0]).set_title("Rips")
    plot.loops(Cubical(2), PointDTM(grid, 0.03)(points), grid, top=2, ax=axes[1])
    axes[1].set_title("Cubical, on the DTM")
    return figure


def groups():
    """What the examples of comparing.md draw."""
    text, names = (HERE.parent / "comparing.md").read_text("utf-8"), {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)), names)
    names["ax"].figure.set_size_inches(6, 3)
    return names["ax"].figure


def speed():
    """The rows against peers, read from the tables of speed.md."""
    row = r"^\| ([^|]+) \| ([^|]+) \| [^|]+ \| [^|]+ \| ([\d.e+]+)× \|$"
    text = (HERE.parent / "speed.md").read_text("utf-8").split("### Two cores")[0]
    work, peers, ratios = zip(*re.findall(row, text, re.MULTILINE), strict=True)
    ratios, places = np.array(ratios, float), np.arange(len(work))
    figure, ax = panels(1, (8.5, 0.8 + 0.16 * len(work)))
    ax.barh(places, ratios - 1, left=1, color=np.where(ratios < 1, "C3", "C0"))
    names = [f"{name} ({peer.split(':')[0]})" for name, peer in zip(work, peers, strict=True)]
    ax.set_yticks(places, names, fontsize=7)
    ax.set(xscale="log", xlabel="our speed over the peer's", ylim=(len(work), -1))
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.grid(axis="x", alpha=0.4)
    return figure


if __name__ == "__main__":
    for draw in layer, filtration, bars, tents, loops, groups, speed, figure4:
        full_colour = io.BytesIO()
        draw().savefig(full_colour, dpi=90)
        small = Image.open(full_colour).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        small.save(HERE / f"{draw.__name__}.png", optimize=True)
