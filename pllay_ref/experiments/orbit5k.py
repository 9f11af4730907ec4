"""The models of the paper's Figure 4 and Table 1 on ORBIT5K, and one of topology alone."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .._core.types import Array, Index
from . import networks
from .branches import Convolutions, Elements, Landscapes, Levels, Plain, PooledBars, Signatures
from .networks import AS_PUBLISHED, NOISES, Network, Training
from .orbits import orbits
from .pointnet import PointNet
from .sources import AlphaComplex, CloudDTM, Coordinates, Histogram, Raw

_DTM = CloudDTM(side=40, m0=0.02)
_MAP_LEVELS = Levels(0.05, 0.95, samples=18, k_max=2)


def _paper() -> dict[str, Network]:
    dense = Elements(64, "dense", centred=False)
    pllay = Landscapes(_DTM, Levels(0.03, 0.10, samples=17, k_max=3), dense, scaled=False)
    slay = Signatures(_DTM, 10, nu=0.01, scaled=False)
    cnn = Convolutions(Histogram(), size=4, scaled=False)
    return {
        "mlp": Network((Plain(Coordinates(), scaled=False),), 32, AS_PUBLISHED),
        "mlp+p": Network((pllay,), 32, AS_PUBLISHED),
        "mlp+s": Network((slay,), 32, AS_PUBLISHED),
        "cnn": Network((cnn,), 64, AS_PUBLISHED),
        "cnn+pi": Network((cnn, pllay), 64, AS_PUBLISHED),
        "cnn+p": Network((replace(cnn, pllay=(_MAP_LEVELS, dense)), pllay), 64, AS_PUBLISHED),
        "cnn+s": Network((cnn, slay), 64, AS_PUBLISHED),
    }


def _tuned() -> dict[str, Network]:
    pllay = Landscapes(_DTM, Levels(0.03, 0.16, samples=32, k_max=5), Elements(64))
    slay, cnn = Signatures(_DTM, 64), Convolutions(Histogram(), size=4)
    for_mlp = Training(rate=1e-2, weight_decay=0.1, epochs=40)
    for_cnn = Training(rate=1e-3, weight_decay=1.0, epochs=9, batch_size=16)
    scales = tuple(Landscapes(source, levels, Elements(32)) for source, levels in _SCALES)
    return {
        "mlp": Network((Plain(Coordinates()),), 32, for_mlp),
        "mlp+p": Network((pllay,), 32, for_mlp),
        "mlp+s": Network((slay,), 32, replace(for_mlp, weight_decay=0.0)),
        "cnn": Network((cnn,), 64, for_cnn),
        "cnn+pi": Network((cnn, pllay), 64, for_cnn),
        "cnn+p": Network((replace(cnn, pllay=(_MAP_LEVELS, Elements(64))), pllay), 64, for_cnn),
        "cnn+s": Network((cnn, slay), 64, for_cnn),
        "pointnet": Network((PointNet(Raw(), 8, 64),), 64, Training(3e-3, 0.0, epochs=10)),
        "perslay": Network((PooledBars(AlphaComplex()),), None, Training(1e-2, 0.0, 20, 64)),
        "multiscale": Network(scales, 64, Training(rate=3e-3, weight_decay=0.2, epochs=20)),
    }


_SCALES = (
    (AlphaComplex(), Levels(0.01, 0.12, samples=45, k_max=10, dims=(1,))),
    (AlphaComplex(), Levels(0.005, 0.05, samples=24, k_max=40, dims=(1,))),
    (CloudDTM(64, 0.002), Levels(0.01, 0.13, samples=40, k_max=10)),
    (CloudDTM(64, 0.01), Levels(0.02, 0.14, samples=40, k_max=10)),
    (CloudDTM(40, 0.05), Levels(0.06, 0.2, samples=32, k_max=5)),
    (CloudDTM(24, 0.15), Levels(0.12, 0.3, samples=36, k_max=4)),
    (CloudDTM(64, 0.01, superlevel=True), Levels(-0.2, -0.02, samples=46, k_max=10, dims=(0,))),
    (CloudDTM(24, 0.1, superlevel=True), Levels(-0.35, -0.1, samples=40, k_max=6, dims=(0,))),
)

NETWORKS = {"tuned": _tuned(), "paper": _paper()}

# The cnn rows are the coordinates in the authors' vector plots; the mlp rows are read by eye.
_CURVES = {
    "cnn": (0.915, 0.920, 0.835, 0.890, 0.866, 0.701, 0.805, 0.692),
    "cnn+s": (0.943, 0.920, 0.903, 0.822, 0.791, 0.714, 0.678, 0.656),
    "cnn+pi": (0.948, 0.927, 0.906, 0.868, 0.854, 0.833, 0.801, 0.731),
    "cnn+p": (0.950, 0.911, 0.916, 0.905, 0.858, 0.837, 0.807, 0.767),
}
_PUBLISHED = {
    "pointnet": {0.0: 0.708},
    "perslay": {0.0: 0.877},
    "mlp": {0.0: 0.20, 0.15: 0.20, 0.35: 0.20},
    "mlp+p": {0.0: 0.80, 0.15: 0.74, 0.35: 0.62},
    **{model: dict(zip(NOISES, curve, strict=True)) for model, curve in _CURVES.items()},
}


def load(folder: Path | None, per_class: int = 1000) -> tuple[int, int]:
    """The numbers of orbits in a class, and of points in an orbit."""
    if folder is not None:
        raise ValueError("the orbits are generated from the seed: leave out --data")
    return per_class, 1000


def draw(sizes: tuple[int, int], noise: float, seed: int) -> Iterator[tuple[Array, Index]]:
    """New orbits for each seed."""
    for_data, for_split, _ = networks.streams(seed)
    clouds, labels = orbits(*sizes, noise, for_data)
    return ((clouds[rows], labels[rows]) for rows in networks.three_parts(labels, for_split))


PROTOCOLS = {
    protocol: networks.experiment("orbit5k", load, draw, models, published=_PUBLISHED)
    for protocol, models in NETWORKS.items()
}
