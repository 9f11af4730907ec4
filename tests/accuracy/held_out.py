"""Public tasks that no default was chosen on. Whoever tunes on one moves it to `tuning`.

They were fixed before any model had run on them, by this rule. There are two tasks for the
classifier on each of series, images and clouds, one on colour images and one on graphs. There is
one for the regressor on each of series, images and clouds. Each has 200 to 600 samples that do not
overlap, and that no tuning task reads. The label is the source's own, or else says which
sensor or photograph a sample comes from.
"""

from importlib.resources import files

import numpy as np
from skimage import color, data
from sklearn.datasets import load_digits

from pllay_ref import Alpha, Cubical, GraphBatch, ImageHeight, Rips, Sequential
from pllay_ref.experiments.digits import read_digits

from .tuning import public, standardised

COLOURED = "astronaut", "chelsea", "coffee", "hubble_deep_field", "immunohistochemistry", "rocket"


def recording(path, **options):
    return np.loadtxt(files("aeon.datasets") / "data" / path, delimiter=",", **options)


def devices():
    """Windows of a power meter's readings, and which of five kinds of device was running."""
    readings = recording("segmentation/ElectricDevices.csv", usecols=1)
    parts = np.split(readings, [1090, 4436, 5712, 7923])  # aeon's change points
    windows = [part[: len(part) // 32 * 32].reshape(-1, 32) for part in parts]
    return Cubical(1)(np.vstack(windows)), np.repeat(range(5), list(map(len, windows)))


def gait(steps):
    """Daphnet's accelerations at ankle, leg and trunk, as `(windows, sensors, axes, steps)`."""
    readings = recording("Daphnet_S06R02E0/S06R02E0.csv", skiprows=1, usecols=range(1, 10))
    return readings.reshape(-1, steps, 3, 3).transpose(0, 2, 3, 1)


def gait_axes():
    windows = gait(128).reshape(-1, 1, 128)
    return Cubical(1)(standardised(windows)[:, 0]), np.arange(len(windows)) % 9


def gait_clouds():
    clouds = gait(64).reshape(-1, 3, 64).swapaxes(1, 2)
    clouds = standardised(clouds - clouds.mean(axis=1, keepdims=True))
    return Rips()(clouds), np.arange(len(clouds)) % 3


def trunk_sway():
    """From the ankle's three series, how much the trunk's vertical acceleration varies."""
    windows = gait(32)
    return Cubical(1)(windows[:, 0]), np.log(windows[:, 2, 1].std(axis=1))


def tiles(image, side):
    """The squares that cover `image`, in a random order that depends on its size alone."""
    rows, columns = (range(0, size - side + 1, side) for size in image.shape[:2])
    found = np.array([image[i : i + side, j : j + side] for i in rows for j in columns])
    return np.random.default_rng(0).permutation(found)


def photographs():
    names = "camera", "cell", "coins", "moon", "page", "text"
    patches = np.concatenate([tiles(getattr(data, name)(), 16)[:100] for name in names])
    return Cubical(2)(patches - patches.mean((1, 2), keepdims=True)), np.repeat(range(6), 100)


def colour_photographs():
    patches = np.concatenate([tiles(getattr(data, name)(), 16)[:80] for name in COLOURED])
    patches = np.moveaxis(patches - patches.mean((1, 2), keepdims=True), -1, 1)
    return Cubical(2)(patches), np.repeat(range(6), 80)


def disparity():
    """From a patch of one picture of a stereo pair, how near it is."""
    left, _, shifts = data.stereo_motorcycle()
    targets = np.ma.masked_invalid(tiles(shifts, 16)).mean((1, 2))
    known = np.flatnonzero(~np.ma.getmaskarray(targets))[:500]
    return Cubical(2)(tiles(color.rgb2gray(left), 16)[known]), targets.data[known].astype(float)


def small_digits():
    """The UCI digits of 8 by 8 pixels."""
    digits = load_digits()
    heights = Sequential(ImageHeight(4), Cubical(2))
    return heights(digits.images[:600] >= 8), digits.target[:600]


def ink(start, count):
    """The inked pixels of MNIST's training digits, and their labels."""
    images, labels = (part[start : start + count] for part in read_digits(public("mnist"), "train"))
    return [np.argwhere(image > image.max() / 2) for image in images], labels


def sparse_digits():
    """Forty points of each digit, with jitter."""
    (clouds, labels), random = ink(0, 600), np.random.default_rng(0)
    clouds = [random.permutation(cloud)[:40] for cloud in clouds]
    return Rips()([cloud + random.uniform(-0.5, 0.5, cloud.shape) for cloud in clouds]), labels


def digit_graphs():
    """Inked pixels are joined to those beside them, and enter by their row."""
    clouds, labels = ink(600, 600)
    starts = np.cumsum([0, *map(len, clouds)])
    beside = [np.triu(np.abs(cloud[:, None] - cloud).sum(axis=2) == 1) for cloud in clouds]
    edges = np.vstack(
        [np.argwhere(own) + start for own, start in zip(beside, starts[:-1], strict=True)]
    )
    graph = np.repeat(range(600), np.diff(starts))
    return GraphBatch(edges, graph)(np.vstack(clouds)[:, 0]), labels


def jitter():
    """From a digit's points, the deviation of the noise that was added to them."""
    random = np.random.default_rng(0)
    clouds, spreads = ink(1200, 400)[0], random.uniform(0.2, 2, 400)
    return Alpha()(list(map(random.normal, clouds, spreads))), spreads


CLASSIFICATION = {
    "ElectricDevices": devices,
    "Daphnet series": gait_axes,
    "photographs": photographs,
    "UCI digits": small_digits,
    "Daphnet clouds": gait_clouds,
    "sparse MNIST clouds": sparse_digits,
    "colour photographs": colour_photographs,
    "MNIST graphs": digit_graphs,
}
REGRESSION = {"trunk sway": trunk_sway, "disparity": disparity, "jitter of a cloud": jitter}
