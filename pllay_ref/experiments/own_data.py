"""Any labelled clouds or images, through the models of ORBIT5K or MNIST."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import nn
from .._core.batch import Batch, read_clouds
from .._core.checks import choice, pair
from .._core.outliers import inliers
from .._core.types import Array, Index
from ..nn.samples import take
from . import digits, mnist, networks, orbit5k
from .branches import Branch, FittedLevels, Landscapes
from .experiment import Experiment
from .networks import Network
from .settings import vary
from .sources import CloudDTM, Coordinates, Histogram


class _Data(NamedTuple):
    """Samples, and classes from 0. The rows from `first_test` on, if any, are the test set."""

    x: Any
    labels: Index
    first_test: int


def from_clouds(
    clouds: Any, labels: Any, test: Any = None, protocol: str = "tuned", **settings: Any
) -> Experiment:
    """An experiment that puts your point clouds through the models of `orbit5k`.

    All clouds are moved and scaled alike, to fill the unit square or cube. Up to 5% that lie far
    beyond the others are clipped to it. Each PLLay takes its range from the training diagrams. The
    `cnn` models need clouds in the plane, and `mlp` needs clouds of one size.

    Parameters
    ----------
    clouds : array of shape (samples, points, d), or a list of (points, d) arrays
        `d` is 2 or 3.
    labels : array of shape (samples,)
        Numbers or strings, with at least three samples of each.
    test : (clouds, labels), optional
        The test set. Without it, each seed holds out 30% of each class.
    protocol, **settings
        As for `experiments.get`.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref.experiments.own_data import from_clouds
    >>> from pllay_ref.experiments.sweeps import sweep
    >>> blobs = np.random.default_rng(0).normal(size=(20, 50, 2))
    >>> rings = blobs / np.linalg.norm(blobs, axis=2, keepdims=True)
    >>> experiment = from_clouds([*blobs, *rings], ["blob"] * 20 + ["ring"] * 20, m0=0.1)
    >>> sweep(experiment, ["mlp+p"])[0]["accuracy"]
    1.0
    """
    data = _read(read_clouds, clouds, labels, test)
    ndims = sorted({cloud.shape[1] for cloud in data.x})
    if ndims not in ([2], [3]):
        raise ValueError(
            f"the points have {ndims} coordinates: these models need all to have 2, or all 3; "
            "in more dimensions, use PLLayClassifier with DTMRips"
        )
    x: Any = _in_unit_cube(data.x)
    unfit: list[Any] = [Histogram()] if ndims == [3] else []
    if len(set(map(len, x))) == 1:
        x = np.stack(x)
    else:
        unfit.append(Coordinates())
    models = {
        name: _adapted(network, coarser=ndims == [3])
        for name, network in orbit5k.NETWORKS[
            choice(protocol, "protocol", orbit5k.NETWORKS)
        ].items()
        if not any(branch.source in unfit for branch in network.branches)
    }
    return _experiment("clouds", data._replace(x=x), _scatter, models, settings)


def from_images(
    images: Any, labels: Any, test: Any = None, protocol: str = "tuned", **settings: Any
) -> Experiment:
    """An experiment that puts your grey images through the models of `mnist`.

    All images are scaled alike, to [0, 1]. Up to 5% that are far brighter than the others are
    clipped. Each PLLay on a DTM takes its range from the training diagrams.

    Parameters
    ----------
    images : array of shape (samples, height, width)
        The pixels are the DTM's weights, so the object must be bright, on a ground near 0.
    labels : array of shape (samples,)
        Numbers or strings, with at least three samples of each.
    test : (images, labels), optional
        The test set. Without it, each seed holds out 30% of each class.
    protocol, **settings
        As for `experiments.get`.

    Examples
    --------
    >>> import numpy as np
    >>> from pllay_ref.experiments.own_data import from_images
    >>> images = np.random.default_rng(0).integers(0, 256, (20, 8, 12))
    >>> from_images(images, np.arange(20) % 2, protocol="paper").models
    ('mlp', 'mlp+p', 'mlp+s', 'cnn', 'cnn+pi', 'cnn+p', 'cnn+s')
    """
    data = _read(_read_images, images, labels, test)
    if len(shapes := sorted({image.shape for image in data.x})) > 1:
        raise ValueError(f"the images have shapes such as {shapes[:2]}: pad or resize them to one")
    x = np.stack(data.x)
    peaks = x.max(axis=(1, 2))
    x = np.minimum(x / peaks[inliers(peaks)].max(), 1)
    chosen = mnist.NETWORKS[choice(protocol, "protocol", mnist.NETWORKS)]
    models = {name: _adapted(network, coarser=False) for name, network in chosen.items()}
    return _experiment("images", data._replace(x=x), digits.corrupt, models, settings)


def _read_images(images: Any) -> Batch:
    batch = Batch.read(images, 2, "images")
    batch.refuse_samples(batch.shapes.min(axis=1) < 2, "an image needs two pixels each way")
    batch.refuse_entries(batch.values < 0, "pixels are weights, so shift the ground to 0")
    if blank := [i for i in range(len(batch)) if not batch[i].any()]:
        batch.refuse(blank[0], "is blank, so it has no DTM: remove it")
    return batch


def _read(read: Callable[[Any], Batch], x: Any, labels: Any, test: Any) -> _Data:
    parts = [(x, labels)] if test is None else [(x, labels), pair(test, "test samples, labels")]
    samples: list[Array] = []
    for given, names in parts:
        batch = read(given)
        if len(batch.shape) != 1 or np.shape(names) != batch.shape or not len(batch):
            raise ValueError(
                f"{batch.name} have the batch shape {batch.shape}, and their labels the shape "
                f"{np.shape(names)}: give one or more samples of two axes, each with one label"
            )
        samples += [batch[i] for i in range(len(batch))]
    classes, codes = np.unique(np.concatenate([names for _, names in parts]), return_inverse=True)
    sizes = np.bincount(codes[: len(labels)], minlength=len(classes))
    if len(sizes) < 2 or sizes.min() < 3:
        raise ValueError(
            f"there are {len(sizes)} classes, and {classes[sizes.argmin()]} has {sizes.min()} "
            "samples to learn from: give two classes or more, with three samples or more of each"
        )
    return _Data(samples, codes, len(labels))


def _in_unit_cube(clouds: list[Array]) -> list[Array]:
    lows = np.array([cloud.min(axis=0) for cloud in clouds])
    highs = np.array([cloud.max(axis=0) for cloud in clouds])
    middle = np.median(lows + highs, axis=0) / 2
    usual = inliers(np.maximum(highs - middle, middle - lows).max(axis=1))
    low, high = lows[usual].min(axis=0), highs[usual].max(axis=0)
    side = (high - low).max() or 1.0
    return [np.clip((cloud - (low + high) / 2) / side + 0.5, 0, 1) for cloud in clouds]


def _scatter(clouds: Any, noise: float, random: np.random.Generator) -> Any:
    """Each point is replaced by a uniform one with probability `noise`."""
    if isinstance(clouds, list):
        return [_scatter(cloud, noise, random) for cloud in clouds]
    replaced = random.random((*clouds.shape[:-1], 1)) < noise
    return np.where(replaced, random.random(clouds.shape), clouds)


def _adapted(network: Network, coarser: bool) -> Network:
    """`network` with fitted ranges and, if `coarser`, grids of half the side."""

    def adapt(branch: Branch) -> Branch:
        if coarser and isinstance(branch.source, CloudDTM):
            branch = replace(branch, source=replace(branch.source, side=branch.source.side // 2))
        if isinstance(branch, Landscapes):
            return replace(branch, levels=FittedLevels(branch.levels.samples, branch.levels.k_max))
        return branch

    return replace(network, branches=tuple(map(adapt, network.branches)))


def _experiment(
    name: str, data: _Data, corrupt: Any, models: Mapping[str, Network], settings: Mapping[str, Any]
) -> Experiment:
    defaults = tuple(model for model in ("mlp", "mlp+p") if model in models)
    steps = partial(_load, data), partial(_draw, corrupt)
    return vary(networks.experiment(name, *steps, models, defaults), settings)


def _load(data: _Data, folder: Path | None) -> _Data:
    if folder is not None:
        raise ValueError("this experiment holds its data already: leave out the folder")
    return data


def _draw(corrupt: Any, data: _Data, noise: float, seed: int) -> Iterator[tuple[Any, Index]]:
    x, labels, first_test = data
    for_data, for_split, _ = networks.streams(seed)
    if first_test == len(labels):
        parts = networks.three_parts(labels, for_split)
    else:
        test = np.arange(first_test, len(labels))
        parts = [*nn.hold_out(labels[:first_test], 0.1, for_split), test]
    return ((corrupt(take(x, rows), noise, for_data), labels[rows]) for rows in parts)
