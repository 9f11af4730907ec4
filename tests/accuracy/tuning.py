"""The public tasks on which the estimators' defaults were chosen, as diagrams and targets."""

import os
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np
from aeon.datasets import load_from_ts_file
from scipy import ndimage
from skimage import data, measure

from pllay_ref import Alpha, Cubical, Diagrams, ImageHeight, Sequential
from pllay_ref.experiments.digits import read_digits
from pllay_ref.experiments.graphs import prepare
from pllay_ref.experiments.graphs.tu_format import read_graphs
from pllay_ref.experiments.mpeg7.shapes import read_shapes, silhouette
from pllay_ref.experiments.orbits import orbits, twist_orbits


def public(*path):
    return Path(os.environ["PLLAY_DATA"], *path)


def series(name, most=None):
    """The training and test series of the UCR, UEA or Monash archive, joined."""
    folder = files("aeon.datasets") / "data" / name
    parts = [load_from_ts_file(str(folder / f"{name}_{part}.ts")) for part in ("TRAIN", "TEST")]
    samples = [sample for x, _ in parts for sample in x][:most]
    channels = [Cubical(1)(sample if len(sample) > 1 else sample[0]) for sample in samples]
    return Diagrams.stack(channels), np.concatenate([y for _, y in parts])[:most]


def patches(side, count):
    """`count` patches that do not overlap, from each of three photographs of textures."""
    random, found = np.random.default_rng(0), []
    for image in data.brick(), data.grass(), data.gravel():
        tiles = image.reshape(512 // side, side, -1, side).swapaxes(1, 2).reshape(-1, side, side)
        found.append(random.permutation(tiles)[:count])
    return np.concatenate(found).astype(float)


def standardised(images):
    return (images - images.mean((1, 2), keepdims=True)) / images.std((1, 2), keepdims=True)


def textures():
    return Cubical(2)(standardised(patches(16, 200))), np.repeat(range(3), 200)


def blur():
    widths = np.random.default_rng(0).uniform(0.3, 2, 450)
    blurred = list(map(ndimage.gaussian_filter, patches(32, 150), widths))
    return Cubical(2)(standardised(np.stack(blurred))), widths


def faces():
    return Cubical(2)(data.lfw_subset()), np.repeat([1, 0], 100)


def digit_images():
    images, labels = read_digits(public("mnist"), "t10k")
    return Cubical(2)(-images[:1000].astype(float)), labels[:1000]


def digit_clouds():
    images, labels = read_digits(public("mnist"), "t10k")
    clouds = [np.argwhere(image > image.max() / 2) for image in images[1000:2000]]
    return Alpha()(clouds), labels[1000:2000]


def shapes(classes):
    names, contents, labels = read_shapes(public("mpeg7"))
    rows = np.flatnonzero(np.isin(labels, classes))
    return [silhouette(names[i], contents[i]) for i in rows], labels[rows]


def silhouettes():
    masks, labels = shapes(range(0, 70, 2))
    return Sequential(ImageHeight(4), Cubical(2, max_dim=0))(masks), labels


def outlines():
    masks, labels = shapes(range(1, 70, 2))
    clouds = []
    for mask in masks:
        outline = np.concatenate(measure.find_contours(np.pad(mask, 1), 0.5))
        clouds.append(outline[np.linspace(0, len(outline) - 1, 150).astype(int)] / max(mask.shape))
    return Alpha()(clouds), labels


def short_orbits():
    clouds, labels = orbits(per_class=100, points=300, rng=1)
    return Alpha()(clouds), labels


def twists():
    random = np.random.default_rng(0)
    twist = random.uniform(3.5, 4.5, 400)
    return Alpha()(twist_orbits(random.random((400, 2)), twist, 500)), twist


def graphs(name):
    """The diagrams of the degree filtration, in which every cycle is an essential bar."""
    return prepare(read_graphs(public("graphs", name)), (), 0, 0, lambda step: None)


CLASSIFICATION = {
    "ACSF1": partial(series, "ACSF1"),
    "OSULeaf": partial(series, "OSULeaf"),
    "ItalyPowerDemand": partial(series, "ItalyPowerDemand", 500),
    "JapaneseVowels": partial(series, "JapaneseVowels"),
    "textures": textures,
    "MNIST images": digit_images,
    "short orbits": short_orbits,
    "MUTAG": partial(graphs, "MUTAG"),
    "PROTEINS": partial(graphs, "PROTEINS"),
    "GunPoint": partial(series, "GunPoint"),
    "ArrowHead": partial(series, "ArrowHead"),
    "BasicMotions": partial(series, "BasicMotions"),
    "PickupGestureWiimoteZ": partial(series, "PickupGestureWiimoteZ"),
    "faces": faces,
    "MPEG-7 silhouettes": silhouettes,
    "MPEG-7 outlines": outlines,
    "MNIST clouds": digit_clouds,
    "IMDB-BINARY": partial(graphs, "IMDB-BINARY"),
}
REGRESSION = {
    "Covid3Month": partial(series, "Covid3Month"),
    "twist of an orbit": twists,
    "CardanoSentiment": partial(series, "CardanoSentiment"),
    "blur of a texture": blur,
}
